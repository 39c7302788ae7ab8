"""Catalogue files, and the places that a catalogue names."""

import os
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from flow_lsp.base.wording import quoted
from flow_lsp.project.files import read_source
from flow_lsp.schema.catalogue import Catalogue
from flow_lsp.schema.catalogue_json import decode_catalogue, same_entry


def read_catalogue(path: Path, root: Path) -> Catalogue:
    """A catalogue with absolute origins. They count from its folder, or else from `root`."""

    @cache
    def absolute(file: str) -> str:
        beside, in_project = (os.path.abspath(folder / file) for folder in (path.parent, root))
        return in_project if os.path.exists(in_project) and not os.path.exists(beside) else beside

    name = shown(path)
    catalogue = decode_catalogue(read_source(path, name), name)
    return catalogue.with_origins(lambda origin: replace(origin, file=absolute(origin.file)))


def differences(old: Catalogue, new: Catalogue) -> list[str]:
    """A line for each entry that is not the same in both. Where it is declared does not count."""
    old, new = (catalogue.with_origins(lambda _: None) for catalogue in (old, new))
    return [*_changes("action", old.actions, new.actions), *_changes("type", old.types, new.types)]


def _changes(noun: str, old: Mapping[str, object], new: Mapping[str, object]) -> Iterator[str]:
    for name in sorted({*old, *new}):
        if name not in old:
            yield f"the {noun} {quoted(name)} is new"
        elif name not in new:
            yield f"the {noun} {quoted(name)} is gone"
        elif not same_entry(old[name], new[name]):
            yield f"the {noun} {quoted(name)} has changed"


def shown(path: Path) -> str:
    """An absolute path as a message gives it: from the working folder, if it is inside."""
    return str(path).removeprefix(os.path.join(os.getcwd(), ""))
