"""`flow.catalogue/v1`: actions and host types as data, whatever their source."""

from codecs import BOM_UTF8
from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec import UNSET, Struct

from flow_lsp.base.errors import InputError
from flow_lsp.base.json_errors import json_problem
from flow_lsp.base.span import Origin

FORMAT = "flow.catalogue/v1"


class Port(Struct, frozen=True, omit_defaults=True):
    name: str = ""
    type: str = ""
    """A media type, perhaps with `;type=TAG`, or a type as Flow spells it."""
    unary: bool = True
    required: bool = False
    description: str = ""
    json_schema: dict[str, Any] | bool | None = None
    origin: Origin | None = None


class Action(Struct, frozen=True, omit_defaults=True):
    name: str = ""
    description: str = ""
    inputs: tuple[Port, ...] = ()
    outputs: tuple[Port, ...] = ()
    headers: tuple[Port, ...] = ()
    runnable: bool = True
    open_inputs: bool = False
    """Part of the schema is computed, so there may be inputs besides those listed."""
    open_outputs: bool = False
    origin: Origin | None = None
    confirm: bool = False
    """Whether each start waits for an approval."""


class TypeField(Struct, frozen=True, omit_defaults=True):
    name: str = ""
    type: str = ""
    element: str | None = None
    required: bool = False
    default: Any = UNSET
    description: str = ""
    json_schema: dict[str, Any] | bool | None = None
    origin: Origin | None = None


class HostType(Struct, frozen=True, omit_defaults=True):
    tag: str = ""
    description: str = ""
    fields: tuple[TypeField, ...] = ()
    open: bool = False
    """Its values may have fields besides those listed."""
    origin: Origin | None = None


class Catalogue:
    """Actions by name and types by tag. A later entry replaces an earlier one whole."""

    def __init__(self, actions: tuple[Action, ...] = (), types: tuple[HostType, ...] = ()) -> None:
        self.actions: Mapping[str, Action] = {a.name: a for a in actions if a.name}
        self.types: Mapping[str, HostType] = {t.tag: t for t in types if t.tag}
        self.ambiguous: Mapping[str, tuple[Origin, ...]] = {}
        """Names that several files declare, so that none is used. Only a scan fills this."""


class _Document(Struct):
    format: str = FORMAT
    actions: tuple[Action, ...] = ()
    types: tuple[HostType, ...] = ()


class _Heading(Struct):
    format: str | None = None
    actions: msgspec.Raw = msgspec.Raw()
    types: msgspec.Raw = msgspec.Raw()


def decode_catalogue(data: bytes, name: str) -> Catalogue:
    """Read a catalogue. `name` is what an error calls it."""
    data = data.removeprefix(BOM_UTF8)
    try:
        # The format comes first, so that a newer one is refused by name and not by its contents.
        heading = msgspec.json.decode(data, type=_Heading)
        if heading.format is None and not (heading.actions or heading.types):
            raise InputError(f'{name}: not a catalogue: it has no "format": "{FORMAT}"')
        if heading.format not in (FORMAT, None):
            raise InputError(f"{name}: its format is {heading.format!r}; we read {FORMAT!r}")
        document = msgspec.json.decode(data, type=_Document)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{name}: not a valid catalogue: {json_problem(error, data)}") from error
    except RecursionError as error:
        raise InputError(f"{name}: not a valid catalogue: it is nested too deeply") from error
    return Catalogue(document.actions, document.types)


def encode_catalogue(catalogue: Catalogue) -> bytes:
    """A catalogue as JSON, sorted by name so that a committed copy changes little."""
    types = [msgspec.to_builtins(catalogue.types[tag]) for tag in sorted(catalogue.types)]
    for host_type in types:
        host_type.setdefault("fields", [])
    actions = [catalogue.actions[name] for name in sorted(catalogue.actions)]
    document = {"format": FORMAT, "actions": actions, "types": types}
    return msgspec.json.format(msgspec.json.encode(document), indent=2) + b"\n"
