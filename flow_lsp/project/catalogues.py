"""Catalogue files, and the places that a catalogue names."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from msgspec.structs import replace

from flow_lsp.base.paths import from_working_folder
from flow_lsp.base.span import Origin
from flow_lsp.base.wording import quoted
from flow_lsp.project.files import read_source
from flow_lsp.project.lookups import digest
from flow_lsp.schema.catalogue import Catalogue
from flow_lsp.schema.catalogue_json import decode_catalogue, same_entry


class CatalogueFile(Catalogue):
    identity: object = None
    """A value that changes with the file's text, or with the file that an origin resolves to."""


def read_catalogue(path: Path, root: Path) -> CatalogueFile:
    """A catalogue with absolute origins. They count from its folder, or else from `root`."""
    files: dict[str, str] = {}

    def absolute(origin: Origin) -> Origin:
        if (file := origin.file) not in files:
            beside, in_project = (os.path.abspath(folder / file) for folder in (path.parent, root))
            is_in_project = os.path.exists(in_project) and not os.path.exists(beside)
            files[file] = in_project if is_in_project else beside
        return replace(origin, file=files[file])

    name = from_working_folder(path)
    source = read_source(path, name)
    placed = decode_catalogue(source, name).with_origins(absolute)
    catalogue = CatalogueFile(placed.actions.values(), placed.types.values())
    catalogue.identity = digest(source), files
    return catalogue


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
