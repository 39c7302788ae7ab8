"""Catalogue files, and the places that a catalogue names."""

import os
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from flow_lsp.base.span import Origin
from flow_lsp.base.wording import quoted
from flow_lsp.project.files import read_source
from flow_lsp.schema.catalogue import Action, Catalogue, HostType, Port, TypeField, decode_catalogue

_Placed = TypeVar("_Placed", Action, HostType, Port, TypeField)


def read_catalogue(path: Path, root: Path) -> Catalogue:
    """A catalogue with absolute origins. They count from its folder, or else from `root`."""

    @cache
    def absolute(file: str) -> str:
        beside, in_project = (os.path.abspath(folder / file) for folder in (path.parent, root))
        return in_project if os.path.exists(in_project) and not os.path.exists(beside) else beside

    name = shown(path)
    catalogue = decode_catalogue(read_source(path, name), name)
    return with_origins(catalogue, lambda origin: replace(origin, file=absolute(origin.file)))


def differences(old: Catalogue, new: Catalogue) -> list[str]:
    """A line for each entry that is not the same in both. Where it is declared does not count."""
    old, new = (with_origins(catalogue, lambda _: None) for catalogue in (old, new))
    return [*_changes("action", old.actions, new.actions), *_changes("type", old.types, new.types)]


def _changes(noun: str, old: Mapping[str, object], new: Mapping[str, object]) -> Iterator[str]:
    for name in sorted({*old, *new}):
        if name not in old:
            yield f"the {noun} {quoted(name)} is new"
        elif name not in new:
            yield f"the {noun} {quoted(name)} is gone"
        elif _as_json(old[name]) != _as_json(new[name]):
            yield f"the {noun} {quoted(name)} has changed"


def _as_json(entry: object) -> bytes:
    return msgspec.json.encode(entry, order="deterministic")


def shown(path: Path) -> str:
    """An absolute path as a message gives it: from the working folder, if it is inside."""
    return str(path).removeprefix(os.path.join(os.getcwd(), ""))


def with_origins(catalogue: Catalogue, change: Callable[[Origin], Origin | None]) -> Catalogue:
    """A copy in which every origin has gone through `change`."""

    def moved(entry: _Placed) -> _Placed:
        if entry.origin is None:
            return entry
        return replace(entry, origin=change(entry.origin) if entry.origin.file else None)

    actions = (
        replace(
            moved(action),
            inputs=tuple(moved(port) for port in action.inputs),
            outputs=tuple(moved(port) for port in action.outputs),
            headers=tuple(moved(port) for port in action.headers),
        )
        for action in catalogue.actions.values()
    )
    types = (
        replace(moved(host_type), fields=tuple(moved(field) for field in host_type.fields))
        for host_type in catalogue.types.values()
    )
    return Catalogue(tuple(actions), tuple(types))
