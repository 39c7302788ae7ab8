"""The catalogue of the standard actions, which ships with the package.

`standard.json` lists the actions. `standard_types.json` has the types of their options and
records, and is generated from the definitions that a run uses.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from flow_lsp.language.types import Type
from flow_lsp.schema.catalogue import Catalogue
from flow_lsp.schema.catalogue_json import decode_catalogue
from flow_lsp.schema.json_schema.keywords import Schema
from flow_lsp.schema.json_schema.reader import read_type
from flow_lsp.schema.signature import Signature

FLOW_TOOLS = ("flow_actions", "flow_check", "flow_run")
MODEL_STEPS = ("decide", "choose", "extract", "compress")

_Entry = TypeVar("_Entry", Signature, Type)


@cache
def catalogue_as_written() -> Catalogue:
    return decode_catalogue(_shipped("standard.json"), "standard.json")


@cache
def standard_catalogue() -> Catalogue:
    written, typed = catalogue_as_written(), Catalogue()
    typed.actions = _Typed(written.actions, _with_port_types)
    typed.types = _Typed(written.types, _with_field_types)
    return typed


@cache
def standard_headers() -> frozenset[str]:
    actions = catalogue_as_written().actions.values()
    return frozenset(name for action in actions for name in action.headers)


class _Typed(Mapping[str, _Entry]):
    """Reads an entry's types when it is first used, so that a check pays only for what it calls."""

    def __init__(
        self, entries: Mapping[str, _Entry], refine: Callable[[_Entry, dict[str, Schema]], _Entry]
    ) -> None:
        self._entries: Mapping[str, _Entry] = entries
        self._refine: Callable[[_Entry, dict[str, Schema]], _Entry] = refine
        self._refined: dict[str, _Entry] = {}

    def __getitem__(self, name: str) -> _Entry:
        if name not in self._refined:
            entry, schemas = self._entries[name], _generated().get(name)
            refined = self._refine(entry, msgspec.json.decode(schemas)) if schemas else entry
            self._refined[name] = refined
        return self._refined[name]

    def __contains__(self, name: object) -> bool:
        return name in self._entries

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)


@cache
def _generated() -> dict[str, msgspec.Raw]:
    data = _shipped("standard_types.json")
    return msgspec.json.decode(data, type=dict[str, msgspec.Raw])


def _shipped(name: str) -> bytes:
    return Path(__file__).with_name(name).read_bytes()


def _with_port_types(action: Signature, schemas: dict[str, Schema]) -> Signature:
    sides = {"inputs": dict(action.inputs), "outputs": dict(action.outputs)}
    for key, schema in schemas.items():
        side, _, name = key.partition(".")
        sides[side][name] = replace(sides[side][name], type=read_type(schema))
    return replace(action, **sides)


def _with_field_types(record: Type, schemas: dict[str, Schema]) -> Type:
    fields = {
        key: replace(each, type=read_type(schemas[key])) for key, each in record.fields.items()
    }
    return replace(record, fields=fields)
