"""What a provider's failure means to a flow."""

from typing import Any

from pydantic_ai import exceptions

from flow_lsp.base.status import Status, StatusCode
from flow_lsp.base.wording import quoted
from flow_lsp.llm.headers import LlmHeaders
from flow_lsp.llm.http_statuses import BY_HTTP_STATUS
from flow_lsp.llm.providers.endpoints import Endpoint

_LONGEST_DETAIL = 500
_BY_KIND: tuple[tuple[type[Exception], StatusCode], ...] = (
    (exceptions.ModelAuthenticationError, StatusCode.UNAUTHENTICATED),
    (exceptions.ModelQuotaExceededError, StatusCode.RESOURCE_EXHAUSTED),
    (exceptions.ModelRateLimitError, StatusCode.RESOURCE_EXHAUSTED),
    (exceptions.ModelTimeoutError, StatusCode.DEADLINE_EXCEEDED),
    (exceptions.ModelRequestRejectedError, StatusCode.INVALID_ARGUMENT),
    (exceptions.ContentFilterError, StatusCode.FAILED_PRECONDITION),
    (exceptions.UserError, StatusCode.INVALID_ARGUMENT),
    (NotImplementedError, StatusCode.INVALID_ARGUMENT),
)


def status_of(error: Exception, endpoint: Endpoint) -> Status:
    """Providers repeat a key that they refuse, so it is taken out of what they say."""
    who, code = f"{quoted(endpoint.provider.name)} at {endpoint.host}", _code(error)
    if isinstance(error, exceptions.ModelHTTPError):
        what, detail = f"{who} answered {error.status_code}", _said(error.body)
    elif isinstance(error, exceptions.ModelConnectionError):
        what, detail = f"the connection to {who} failed", error.message
    else:
        what, detail = f"the request to {who} failed", str(error) or type(error).__name__
    message = f"{what}: {endpoint.without_key(detail)[:_LONGEST_DETAIL]}".removesuffix(": ")
    if code is StatusCode.UNAUTHENTICATED and endpoint.is_from_header and not endpoint.key:
        message += f"; with `{LlmHeaders.BASE_URL}`, only `{LlmHeaders.API_KEY}` gives a key"
    return Status(code, message)


def is_transient(error: Exception) -> bool:
    """Whether the same request may succeed a little later."""
    if isinstance(error, exceptions.ModelQuotaExceededError):
        return False
    is_passing = _code(error) in (StatusCode.UNAVAILABLE, StatusCode.RESOURCE_EXHAUSTED)
    return is_passing and isinstance(error, exceptions.ModelAPIError)


def _code(error: Exception) -> StatusCode:
    number = error.status_code if isinstance(error, exceptions.ModelHTTPError) else 500
    by_kind = (code for kind, code in _BY_KIND if isinstance(error, kind))
    by_class = StatusCode.UNAVAILABLE if number >= 500 else StatusCode.INVALID_ARGUMENT
    return BY_HTTP_STATUS.get(number) or next(by_kind, by_class)


def _said(body: Any) -> str:
    match body:
        case {"error": inner} | {"message": inner}:
            return _said(inner)
    return "" if body is None else str(body)
