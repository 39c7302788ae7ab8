"""What an editor asks before it runs a flow, and the check of each answer."""

import json
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec import UNSET, Struct
from msgspec.structs import replace

from flow_lsp.base.status import StatusException
from flow_lsp.ide.files import FlowDocument, SourceFile
from flow_lsp.ide.lenses import can_run
from flow_lsp.ide.outline import heading_of
from flow_lsp.language.spelling import spelt_value
from flow_lsp.language.types import Kind, Type
from flow_lsp.resolve.checked import Flow
from flow_lsp.runtime.api.actions import check_names, check_values, schema_from
from flow_lsp.runtime.api.traces import Redactor, is_secret_name
from flow_lsp.runtime.api.values import read_port
from flow_lsp.schema.signature import ENTRY_ACTION, PortSignature

_LARGEST_EXACT = 2**53
"""An editor that is written in JavaScript rounds an integer above this."""


class Runnable(NamedTuple):
    document: FlowDocument
    flow: Flow
    line: int
    """The line of the flow's heading in the file, from 0."""

    @property
    def inputs(self) -> dict[str, PortSignature]:
        """The inputs to ask for. `flow run` itself fills the entry flow's `argc` and `argv`."""
        ports = self.flow.signature.inputs.items()
        return {n: port for n, port in ports if self.flow.name or n not in ("argc", "argv")}


class Question(Struct):
    kind: Literal["input", "header"]
    name: str
    title: str
    prompt: str
    secret: bool


def runnables(file: SourceFile) -> list[Runnable]:
    return [
        Runnable(document, flow, file.lines.line_of(place.start))
        for document in file.documents()
        for base, flow in document.declarations
        if isinstance(flow, Flow) and can_run(document, flow)
        for place in [document.place(heading_of(flow.syntax), base)]
    ]


def questions(runnable: Runnable) -> list[Question]:
    asked = [
        Question("input", name, str(port), _prompt(port), is_secret_name(name))
        for name, port in runnable.inputs.items()
    ]
    for each in runnable.flow.headers:
        name, empty = each.header_name, "for its default" if each.default else "to send none"
        prompt = f"{each.description} Leave it empty {empty}.".strip()
        is_secret = is_secret_name(name) or is_secret_name(each.name)
        asked.append(Question("header", name, f"header {name}", prompt, is_secret))
    return asked


def _prompt(port: PortSignature) -> str:
    parts = [port.description]
    if choices := port.type.constraints.one_of:
        parts.append(f"One of {', '.join(map(str, choices))}.")
    elif port.type.fields:
        fields = ", ".join(f'"{name}": {each.type}' for name, each in port.type.fields.items())
        parts.append(f"JSON: {{{fields}}}.")
    if port.stream:
        parts.append("One value, or a JSON list of them.")
    if port.default is not UNSET:
        parts.append(f"Leave it empty for {spelt_value(port.default)}.")
    elif not port.required:
        parts.append("Leave it empty for no value.")
    return " ".join(filter(None, parts))


def holds_secret(name: str, text: str) -> bool:
    """Whether an answer is a secret, by its name or its text, such as a URL with a password."""
    return is_secret_name(name) or Redactor({}).text(text) != text


def is_empty(text: str, port: PortSignature) -> bool:
    return not (text if port.type.kind is Kind.STRING else text.strip())


def problem_with(runnable: Runnable, name: str, text: str) -> str | None:
    """Why a run would refuse this answer for an input. An empty answer gives no value."""
    port = runnable.inputs.get(name)
    alone = replace(runnable.flow.signature, inputs={name: port} if port else {})
    schema = schema_from(replace(alone, name=alone.name or ENTRY_ACTION))
    try:
        if port is None:
            check_names(replace(alone, inputs=runnable.inputs), [name])
        elif is_empty(text, port):
            check_values(schema, {}, {})
        else:
            check_values(schema, {name: read_port(text, port)}, {})
    except StatusException as error:
        return error.status.message
    return None


def as_json(text: str, port: PortSignature) -> Any:
    """A checked answer as the `inputs` of a launch configuration have it."""
    if not port.stream:
        return _json_value(text, port.type)
    values = read_port(text, port)
    if port.type.kind is Kind.STRING:
        return values
    try:
        items = [bytes(each).decode() for each in msgspec.json.decode(text, type=list[msgspec.Raw])]
    except msgspec.DecodeError:
        return [_json_value(text, port.type)]
    is_text = port.type.kind is Kind.BYTES
    if is_text and not all(each.startswith('"') for each in items):
        return [text]
    return [json.loads(e) if e.startswith('"') else _json_value(e, port.type) for e in items]


def _json_value(text: str, type_: Type) -> Any:
    """An answer as a JSON value. One that JSON would round, such as a decimal, stays text."""
    if type_.kind in (Kind.STRING, Kind.BYTES):
        return text

    def integer(digits: str) -> int | str:
        return int(digits) if abs(int(digits)) < _LARGEST_EXACT else digits

    try:
        value = msgspec.json.decode(text)
        exact = json.loads(text, parse_float=str, parse_int=integer)
    except (ValueError, RecursionError, msgspec.DecodeError):
        return text
    is_float = type_.kind is Kind.NUMBER and isinstance(value, float) and not value.is_integer()
    is_kept = type_.is_unknown or is_float or (exact == value and not isinstance(value, str))
    return value if is_kept else text
