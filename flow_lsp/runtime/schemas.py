"""How Python code declares an action. Everything else works with the `Signature` read from it."""

from collections.abc import Mapping
from functools import cache
from typing import Any, ClassVar, Self

from msgspec import UNSET
from msgspec.structs import replace
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from flow_lsp.base.status import invalid
from flow_lsp.base.wording import listed, quoted
from flow_lsp.language.types import Kind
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


class _Schema(BaseModel):
    """Takes its fields by position too, and refuses bad ones with `INVALID_ARGUMENT`."""

    model_config = ConfigDict(extra="forbid", defer_build=True)
    _POSITIONAL: ClassVar[tuple[str, ...]] = ()

    def __init__(self, *positional: Any, **named: Any) -> None:
        kind = type(self).__name__
        if len(positional) > len(self._POSITIONAL):
            raise TypeError(f"{kind} takes only {listed(self._POSITIONAL)} by position")
        try:
            super().__init__(**dict(zip(self._POSITIONAL, positional, strict=False)), **named)
        except ValidationError as error:
            first = error.errors()[0]
            field = quoted(".".join(map(str, first["loc"])))
            raise invalid(f"{field} of an {kind} is wrong: {first['msg']}") from None


class ActionPortSchema(_Schema):
    """A port. `unary` says whether it has one value or many; without it, the count is unknown."""

    _converts: ClassVar[bool] = False
    _POSITIONAL = ("name", "type", "description", "required", "unary")

    name: str = Field(min_length=1)
    type: str
    description: str = ""
    required: bool = False
    unary: bool = False
    typeinfo: Any = Field(default=None, exclude=True)
    """The Python class or annotation of its values."""
    json_schema: str | dict[str, Any] = ""

    def __init__(self, *positional: Any, **named: Any) -> None:
        super().__init__(*positional, **named)

    @property
    def _stated_fields(self) -> set[str]:
        return self.model_fields_set

    @model_validator(mode="before")
    @classmethod
    def _take_class_as_type(cls, given: Any) -> Any:
        if isinstance(given, Mapping) and not isinstance(given.get("type") or "", str):
            kind = given["type"]
            return {"typeinfo": kind, **given, "type": getattr(kind, "__name__", str(kind))}
        return given


class ParameterSchema(ActionPortSchema):
    """An input of a typed function, which converts what pydantic can."""

    _converts: ClassVar[bool] = True

    def __init__(self, *positional: Any, **named: Any) -> None:
        super().__init__(*positional, **named)


class ActionHeaderSchema(_Schema):
    _POSITIONAL = ("name", "description", "default")

    name: str = Field(min_length=1)
    description: str = ""
    default: bytes | None = None

    def __init__(self, *positional: Any, **named: Any) -> None:
        super().__init__(*positional, **named)


class RequiredHeaderSchema(ActionHeaderSchema):
    """A header that a typed function takes, and has no default for."""

    _required: ClassVar[bool] = True

    def __init__(self, *positional: Any, **named: Any) -> None:
        super().__init__(*positional, **named)


class ActionSchema(_Schema):
    """An action's name, with its ports and headers by theirs."""

    __slots__ = (SIGNATURE_SLOT,)
    _POSITIONAL = ("name", "description", "inputs", "outputs", "headers")

    name: str = Field(min_length=1)
    description: str = ""
    inputs: dict[str, ActionPortSchema] = {}
    outputs: dict[str, ActionPortSchema] = {}
    headers: dict[str, ActionHeaderSchema] = {}
    output_to_json_field: dict[str, str] = {}
    confirm: bool = False
    """Whether each start waits for an approval."""
    destructive: bool = False
    """Whether it waits for one when a model starts it, or a flow that a model wrote."""
    once: bool = False
    """Whether a call that may have had its effect never starts again unasked."""
    limiter: Any = Field(default=None, exclude=True, repr=False)
    """Set by a registry, for `concurrency` and `rate`. Copies of the schema share it."""

    def __init__(self, *positional: Any, **named: Any) -> None:
        super().__init__(*positional, **named)

    @model_validator(mode="before")
    @classmethod
    def _name_by_key(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        named = {**given, "description": given.get("description") or ""}
        for side in ("inputs", "outputs", "headers"):
            if isinstance(members := given.get(side), Mapping):
                named[side] = {
                    key: {"name": key, **member} if isinstance(member, Mapping) else member
                    for key, member in members.items()
                }
        return named

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        action = quoted(self.name)
        for key, port in (*self.inputs.items(), *self.outputs.items()):
            if key != port.name:
                raise invalid(f"{action} lists the port {quoted(port.name)} as {quoted(key)}")
        if both := [name for name in self.inputs if name in self.outputs]:
            raise invalid(f"{action} has {listed(both)} among both its inputs and its outputs")
        return self


def schema_from(signature: Signature) -> ActionSchema:
    """A flow, a standard action or a peer's action, as Python code sees it."""
    schema = ActionSchema(
        signature.name,
        signature.description,
        {name: _port_schema(port) for name, port in signature.inputs.items()},
        {name: _port_schema(port) for name, port in signature.outputs.items()},
        {name: {"description": each.description} for name, each in signature.headers.items()},
        confirm=signature.confirm,
        destructive=signature.destructive,
        once=signature.once,
    )
    # A span or an origin would point into a text that the reader of the schema does not have.
    kept = signature.with_ports(lambda port: replace(port, span=None, origin=None))
    object.__setattr__(schema, SIGNATURE_SLOT, replace(kept, span=None, origin=None))
    return schema


def _port_schema(port: PortSignature) -> ActionPortSchema:
    declared, described = write_port_type(port)
    if port.default is not UNSET:
        described = write_type(port.type) | {"default": json_constant(port.default)}
    return (ParameterSchema if port.converts else ActionPortSchema)(
        port.name,
        declared,
        port.description,
        port.required,
        *([] if port.unknown_count else [not port.stream]),
        typeinfo=None if port.media_type else _PYTHON_TYPES.get(port.type.kind),
        json_schema="" if described is None else described,
    )


@cache
def standard_schema(name: str) -> ActionSchema:
    return schema_from(standard_catalogue().actions[name])
