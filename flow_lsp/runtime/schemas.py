"""How Python code declares an action. Everything else works with the `Signature` read from it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any, ClassVar

from msgspec import UNSET
from msgspec.structs import replace

from flow_lsp.base.status import invalid
from flow_lsp.base.wording import listed, quoted
from flow_lsp.language.types import Kind
from flow_lsp.runtime.values.pydantic_records import PydanticRecord, unvalidated
from flow_lsp.schema.json_schema.writer import json_constant, write_type
from flow_lsp.schema.live import SIGNATURE_SLOT
from flow_lsp.schema.port_types import write_port_type
from flow_lsp.schema.signature import PortSignature, Signature
from flow_lsp.schema.standard import standard_catalogue

_PYTHON_TYPES: dict[Kind, type] = {
    Kind.STRING: str,
    Kind.BYTES: bytes,
    Kind.INTEGER: int,
    Kind.NUMBER: float,
    Kind.BOOL: bool,
}
_NOT_EMPTY = {"min_length": 1}
_NOT_DUMPED = {"exclude": True}


@dataclass(init=False)
class ActionPortSchema(PydanticRecord):
    """A port. `unary` says whether it has one value or many; without it, the count is unknown."""

    _converts: ClassVar[bool] = False
    _POSITIONAL = ("name", "type", "description", "required", "unary")

    name: str = field(metadata=_NOT_EMPTY)
    type: str
    description: str = ""
    required: bool = False
    unary: bool = False
    typeinfo: Any = field(default=None, metadata=_NOT_DUMPED)
    """The Python class or annotation of its values."""
    json_schema: str | dict[str, Any] = ""

    @classmethod
    def _spelt_out(cls, given: Mapping[str, Any]) -> Mapping[str, Any]:
        """A class may stand as the `type`."""
        if isinstance(given.get("type") or "", str):
            return given
        kind = given["type"]
        return {"typeinfo": kind, **given, "type": getattr(kind, "__name__", str(kind))}


class ParameterSchema(ActionPortSchema):
    """An input of a typed function, which converts what pydantic can."""

    _converts: ClassVar[bool] = True


@dataclass(init=False)
class ActionHeaderSchema(PydanticRecord):
    _POSITIONAL = ("name", "description", "default")

    name: str = field(metadata=_NOT_EMPTY)
    description: str = ""
    default: bytes | None = None


class RequiredHeaderSchema(ActionHeaderSchema):
    """A header that a typed function takes, and has no default for."""

    _required: ClassVar[bool] = True


@dataclass(init=False)
class ActionSchema(PydanticRecord):
    """An action's name, with its ports and headers by theirs."""

    __slots__ = (SIGNATURE_SLOT,)
    _POSITIONAL = ("name", "description", "inputs", "outputs", "headers")

    name: str = field(metadata=_NOT_EMPTY)
    description: str = ""
    inputs: dict[str, ActionPortSchema] = field(default_factory=dict)
    outputs: dict[str, ActionPortSchema] = field(default_factory=dict)
    headers: dict[str, ActionHeaderSchema] = field(default_factory=dict)
    output_to_json_field: dict[str, str] = field(default_factory=dict)
    confirm: bool = False
    """Whether each start waits for an approval."""
    destructive: bool = False
    """Whether it waits for one when a model starts it, or a flow that a model wrote."""
    once: bool = False
    """Whether a call that may have had its effect never starts again unasked."""
    limiter: Any = field(default=None, repr=False, metadata=_NOT_DUMPED)
    """Set by a registry, for `concurrency` and `rate`. Copies of the schema share it."""

    @classmethod
    def _spelt_out(cls, given: Mapping[str, Any]) -> Mapping[str, Any]:
        """A port or header may leave its name to its key."""
        named = {**given, "description": given.get("description") or ""}
        for side in ("inputs", "outputs", "headers"):
            if isinstance(members := given.get(side), Mapping):
                named[side] = {
                    key: {"name": key, **member} if isinstance(member, Mapping) else member
                    for key, member in members.items()
                }
        return named

    def _check(self) -> None:
        action = quoted(self.name)
        for key, port in (*self.inputs.items(), *self.outputs.items()):
            if key != port.name:
                raise invalid(f"{action} lists the port {quoted(port.name)} as {quoted(key)}")
        if both := [name for name in self.inputs if name in self.outputs]:
            raise invalid(f"{action} has {listed(both)} among both its inputs and its outputs")


def no_such_port(action: str, kind: str, name: str, known: Iterable[str]) -> str:
    """The message for a port that an action lacks. `kind` is `input`, `output` or `port`."""
    return f"{quoted(action)} has no {kind} {quoted(name)}; it has {listed(known) or 'none'}"


def schema_from(signature: Signature) -> ActionSchema:
    """A flow, a standard action or a peer's action, as Python code sees it."""
    schema = unvalidated(
        ActionSchema,
        name=signature.name,
        description=signature.description,
        inputs={name: _port_schema(port) for name, port in signature.inputs.items()},
        outputs={name: _port_schema(port) for name, port in signature.outputs.items()},
        headers={
            name: unvalidated(ActionHeaderSchema, name=name, description=each.description)
            for name, each in signature.headers.items()
        },
        confirm=signature.confirm,
        destructive=signature.destructive,
        once=signature.once,
    )
    # A span or an origin would point into a text that the reader of the schema does not have.
    kept = signature.with_ports(lambda port: replace(port, span=None, origin=None))
    setattr(schema, SIGNATURE_SLOT, replace(kept, span=None, origin=None))
    return schema


def _port_schema(port: PortSignature) -> ActionPortSchema:
    declared, described = write_port_type(port)
    if port.default is not UNSET:
        described = write_type(port.type) | {"default": json_constant(port.default)}
    return unvalidated(
        ParameterSchema if port.converts else ActionPortSchema,
        name=port.name,
        type=declared,
        description=port.description,
        required=port.required,
        typeinfo=None if port.media_type else _PYTHON_TYPES.get(port.type.kind),
        json_schema="" if described is None else described,
        **({} if port.unknown_count else {"unary": not port.stream}),
    )


@cache
def standard_schema(name: str) -> ActionSchema:
    return schema_from(standard_catalogue().actions[name])
