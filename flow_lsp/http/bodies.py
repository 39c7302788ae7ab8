"""The JSON of requests and responses."""

from collections.abc import Mapping
from typing import Annotated, Any

import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from flow_lsp.base.status import Status, StatusCode, invalid
from flow_lsp.language.constants import Value
from flow_lsp.language.types import Field, Kind, Type, list_of
from flow_lsp.runtime.api.actions import PortValues
from flow_lsp.runtime.api.durable import StoredRun
from flow_lsp.runtime.api.values import decode_as, refusal, to_json
from flow_lsp.schema.signature import Signature

JSON = "application/json"
LONGEST_REASON = 2_000

_HTTP_STATUSES = {
    StatusCode.UNAUTHENTICATED: 401,
    StatusCode.PERMISSION_DENIED: 403,
    StatusCode.NOT_FOUND: 404,
    StatusCode.ALREADY_EXISTS: 409,
    StatusCode.ABORTED: 409,
    StatusCode.FAILED_PRECONDITION: 409,
    StatusCode.INVALID_ARGUMENT: 422,
    StatusCode.RESOURCE_EXHAUSTED: 429,
    StatusCode.UNAVAILABLE: 503,
}
_CODES = {number: code for code, number in _HTTP_STATUSES.items()} | {
    405: StatusCode.UNIMPLEMENTED,
    413: StatusCode.RESOURCE_EXHAUSTED,
}
_FURTHER_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}


class Decision(msgspec.Struct, forbid_unknown_fields=True):
    approve: bool
    reason: Annotated[str, msgspec.Meta(max_length=LONGEST_REASON)] = ""


async def body_of(request: Request, most_bytes: int) -> bytes:
    """Read a body.

    A browser's must be JSON: another site can post a form with the user's cookies.
    """
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if "origin" in request.headers and media_type != JSON:
        raise HTTPException(415, f"send the header `Content-Type: {JSON}`")
    too_large = HTTPException(413, f"the body is over `max_body_bytes`, which is {most_bytes:,}")
    declared, body = request.headers.get("content-length", ""), bytearray()
    if declared.isdecimal() and int(declared) > most_bytes:
        raise too_large
    async for piece in request.stream():
        body += piece
        if len(body) > most_bytes:
            raise too_large
    return bytes(body)


def inputs_in(body: bytes, flow: Signature) -> dict[str, PortValues]:
    """A stream takes a list, and null leaves it out."""
    fields = {
        name: Field(list_of(port.type) if port.stream else port.type)
        for name, port in flow.inputs.items()
    }
    try:
        given = decode_as(body.decode("utf-8-sig") or "{}", Type(Kind.RECORD, fields=fields))
    except ValueError as error:
        raise invalid(f"the body is not JSON: {error}") from None
    except RecursionError:
        raise invalid("the body is nested too deeply") from None
    if not isinstance(given, dict):
        raise invalid("the body must be a JSON object, with a member for each input")
    inputs = {}
    for name, value in given.items():
        if not (name in flow.inputs and flow.inputs[name].stream):
            inputs[name] = PortValues([value])
        elif isinstance(value, list):
            inputs[name] = PortValues(value)
        elif value is not None:
            raise invalid(f"{refusal(name, flow.name)}: it is a stream, so give a list")
    return inputs


def decision_in(body: bytes) -> Decision:
    try:
        return msgspec.json.decode(body, type=Decision)
    except (ValueError, RecursionError) as error:
        raise invalid(f'the body must be like {{"approve": true}}: {error}') from None


def run_as_json(run: StoredRun, missing_headers: list[str]) -> dict[str, Value]:
    missing = missing_headers if run.status is None and not run.is_active else []
    state = "running" if run.is_queued else run.state
    return {
        "id": run.id,
        "flow": run.flow,
        "state": "waiting" if missing else state,
        "status": run.status and run.status.to_record(),
        "approvals": [msgspec.structs.asdict(each) for each in run.approvals],
        "missing_headers": missing,
    }


def json_response(
    content: Any, status: int = 200, headers: Mapping[str, str] | None = None
) -> Response:
    own = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
    further = _FURTHER_HEADERS.get(status, {})
    return Response(to_json(content), status, {**own, **further, **(headers or {})}, JSON)


def status_refusal(status: Status) -> Response:
    content = {"code": status.code.name, "message": status.message}
    return json_response(content, _HTTP_STATUSES.get(status.code, 500))


def http_refusal(error: HTTPException) -> Response:
    code = _CODES.get(error.status_code, StatusCode.INVALID_ARGUMENT)
    content = {"code": code.name, "message": error.detail}
    return json_response(content, error.status_code, error.headers)
