"""The OpenAPI document, from the signatures of the flows."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, get_args

from flow_lsp.base.status import StatusCode
from flow_lsp.base.version import VERSION
from flow_lsp.http.bodies import JSON, LONGEST_REASON
from flow_lsp.http.events import LONGEST_EVENT_ID
from flow_lsp.runtime.api.durable import State
from flow_lsp.schema.json_schema.keywords import Schema
from flow_lsp.schema.json_schema.references import as_components
from flow_lsp.schema.json_schema.writer import Purpose, write_ports
from flow_lsp.schema.signature import Signature

LONGEST_KEY = 255

_SCHEMAS = "#/components/schemas/"
_TEXT, _FLAG = {"type": "string"}, {"type": "boolean"}
_CODE = {"type": "string", "enum": [code.name for code in StatusCode]}
_REFUSALS = {
    401: "The request has no valid credentials.",
    403: "The caller may not do this.",
    404: "There is no such flow, run or approval.",
    409: "The run has ended, the approval was decided, or the key was used with other inputs.",
    413: "The body is too large.",
    415: "A page sent a body that is not declared as JSON.",
    422: "The body or a header is wrong. The message names the port.",
    429: "There are too many runs or streams.",
    503: "The store of runs cannot be used.",
}


def document(
    flows: Mapping[str, Signature], client_headers: Collection[str], prefix: str
) -> dict[str, Any]:
    schemas, paths = _common_schemas(flows), {}
    headers = [_parameter(name, "header", _TEXT, "A flow header.") for name in client_headers]
    for name, flow in flows.items():
        inputs = write_ports(flow.inputs.values(), Purpose.REQUEST)
        inputs["additionalProperties"] = False
        outputs = write_ports(flow.outputs.values(), Purpose.RESPONSE)
        outputs |= {"required": list(flow.outputs), "additionalProperties": False}
        schemas |= as_components(inputs, f"{_key(name)}.Inputs", _SCHEMAS)
        schemas |= as_components(outputs, f"{_key(name)}.Outputs", _SCHEMAS)
        paths[f"/flows/{name}/runs"] = {"post": _start(name, flow, headers)}
    return {
        "openapi": "3.1.0",
        "info": {"title": "Flows", "version": VERSION},
        "servers": [{"url": prefix or "/"}],
        "security": [{"bearer": []}],
        "paths": paths | _paths_of_runs(),
        "components": {
            "securitySchemes": {"bearer": {"type": "http", "scheme": "bearer"}},
            "schemas": schemas,
        },
    }


def _key(flow: str) -> str:
    """The name of a component has only ASCII letters, digits, `.`, `-` and `_`."""
    return "".join(c if c.isascii() and c != "$" else f".{ord(c):x}." for c in flow)


def _start(name: str, flow: Signature, headers: list[Schema]) -> Schema:
    key = {"type": "string", "minLength": 1, "maxLength": LONGEST_KEY}
    created = _json("The run is stored, and has started.", "Run")
    created["headers"] = {"Location": {"schema": _TEXT, "description": "The path of the run."}}
    return {
        "operationId": f"start_{name}",
        "summary": f"Start {name}",
        "description": flow.description,
        "parameters": [
            _parameter("Idempotency-Key", "header", key, "The same key gives the same run again."),
            *headers,
        ],
        "requestBody": _json("The inputs.", f"{_key(name)}.Inputs")
        | {"required": any(port.required for port in flow.inputs.values())},
        "responses": {"201": created, **_refusals(403, 409, 413, 415, 422, 429)},
    }


def _paths_of_runs() -> dict[str, Schema]:
    run_id = _parameter("id", "path", _TEXT, "The id of the run.")
    number = _parameter("number", "path", {"type": "integer", "minimum": 1}, "From 1 in each run.")
    event_id = {"type": "string", "pattern": f"^[0-9]{{0,{LONGEST_EVENT_ID}}}$"}
    events = {
        "description": "A value's event has an id and the data `{port, value}`. A `reset` has "
        "`{port, keep}`. A `state` has the run without its outputs. The stream ends with the run.",
        "content": {"text/event-stream": {"schema": _reference("Event")}},
    }
    run = _json("The run.", "Run")
    decide = _operation("decide", "Decide an approval", run, 403, 409, 413, 415, 422)
    return {
        "/runs/{id}": {
            "parameters": [run_id],
            "get": _operation("get_run", "Get a run", run),
            "delete": _operation("cancel_run", "Cancel a run", run, 403, 409),
        },
        "/runs/{id}/events": {
            "parameters": [
                run_id,
                _parameter("Last-Event-ID", "header", event_id, "Go on after this event."),
            ],
            "get": _operation("get_events", "Follow a run", events, 422, 429),
        },
        "/runs/{id}/approvals/{number}": {
            "parameters": [run_id, number],
            "post": decide | {"requestBody": _json("", "Decision") | {"required": True}},
        },
    }


def _common_schemas(flows: Iterable[str]) -> dict[str, Schema]:
    nothing = {"type": "null"}
    outputs = [_reference(f"{_key(name)}.Outputs") for name in flows]
    reason = {"type": "string", "maxLength": LONGEST_REASON}
    return {
        "Run": _object(
            id=_TEXT,
            flow=_TEXT,
            state={"type": "string", "enum": list(get_args(State))},
            outputs={
                "anyOf": [*outputs, nothing],
                "description": "What it has written so far. Null if that is too large.",
            },
            status={"anyOf": [_reference("Status"), nothing], "description": "Null until it ends."},
            approvals={"type": "array", "items": _reference("Approval")},
            missing_headers={
                "type": "array",
                "items": _TEXT,
                "description": "Credentials to send again, since the server has restarted.",
            },
        ),
        "Status": _object(ok=_FLAG, code=_CODE, number={"type": "integer"}, message=_TEXT),
        "Approval": _object(
            number={"type": "integer"},
            step=_TEXT,
            action=_TEXT,
            arguments={"type": "object"},
            in_doubt=_FLAG | {"description": "The call had started, and may have had its effect."},
            asked_at={"type": "string", "format": "date-time"},
        ),
        "Decision": _object(approve=_FLAG, reason=reason)
        | {"required": ["approve"], "additionalProperties": False},
        "Event": _object(data=_TEXT | {"contentMediaType": JSON}, event=_TEXT, id=_TEXT)
        | {"required": ["data"]},
        "Refusal": _object(code=_CODE, message=_TEXT),
    }


def _operation(name: str, summary: str, answer: Schema, *refusals: int) -> Schema:
    responses = {"200": answer, **_refusals(404, *refusals)}
    return {"operationId": name, "summary": summary, "responses": responses}


def _refusals(*numbers: int) -> dict[str, Schema]:
    return {str(n): _json(_REFUSALS[n], "Refusal") for n in sorted((401, *numbers, 503))}


def _parameter(name: str, place: str, schema: Mapping[str, Any], description: str) -> Schema:
    described = {"schema": schema, "description": description}
    return {"name": name, "in": place, "required": place == "path", **described}


def _json(description: str, schema: str) -> Schema:
    return {"description": description, "content": {JSON: {"schema": _reference(schema)}}}


def _reference(name: str) -> Schema:
    return {"$ref": _SCHEMAS + name}


def _object(**properties: Mapping[str, Any]) -> Schema:
    return {"type": "object", "properties": properties, "required": list(properties)}
