"""Importing a registry of the user's. This runs their code, so it is done only on request."""

import os
import sys
from contextlib import redirect_stdout
from importlib import import_module
from operator import attrgetter
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from flow_lsp.base.errors import InputError
from flow_lsp.schema.catalogue import Catalogue, Port
from flow_lsp.schema.live import live_catalogue

_METHODS = ("list_registered_actions", "get_schema")


def import_registry(reference: str, root: Path) -> Any:
    """The registry that `MODULE:NAME` names. `NAME` may also be a function that gives one."""
    module, _, name = reference.rpartition(":")
    if not module or not name:
        raise InputError(f"{reference}: write a registry as MODULE:NAME, such as app.main:registry")
    folders = (os.getcwd(), str(root), str(root / "src"))
    sys.path[:0] = [folder for folder in dict.fromkeys(folders) if folder not in sys.path]
    try:
        with redirect_stdout(sys.stderr):
            found = attrgetter(name)(import_module(module))
            if callable(found) and not _is_registry(found):
                found = found()
    except (Exception, SystemExit) as error:
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        raise InputError(f"{reference}: cannot import: {cause}") from error
    if isinstance(found, type) or not _is_registry(found):
        raise InputError(f"{reference}: it is a `{type(found).__name__}`, not an action registry")
    return found


def imported_catalogue(reference: str, root: Path) -> Catalogue:
    """The catalogue of a registry. Ports are sorted, since A11's come in no fixed order."""
    catalogue = live_catalogue(import_registry(reference, root))
    actions = (
        replace(a, inputs=_sorted(a.inputs), outputs=_sorted(a.outputs), headers=_sorted(a.headers))
        for a in catalogue.actions.values()
    )
    return Catalogue(tuple(actions), tuple(catalogue.types.values()))


def _is_registry(found: object) -> bool:
    return all(hasattr(found, method) for method in _METHODS)


def _sorted(ports: tuple[Port, ...]) -> tuple[Port, ...]:
    return tuple(sorted(ports, key=attrgetter("name")))
