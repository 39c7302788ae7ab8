"""The codes for the HTTP statuses with which a provider of models or an MCP server refuses."""

from flow_lsp.base.status import StatusCode

BY_HTTP_STATUS = {
    401: StatusCode.UNAUTHENTICATED,
    402: StatusCode.RESOURCE_EXHAUSTED,
    403: StatusCode.PERMISSION_DENIED,
    404: StatusCode.NOT_FOUND,
    408: StatusCode.DEADLINE_EXCEEDED,
    429: StatusCode.RESOURCE_EXHAUSTED,
    501: StatusCode.UNIMPLEMENTED,
    504: StatusCode.DEADLINE_EXCEEDED,
}
