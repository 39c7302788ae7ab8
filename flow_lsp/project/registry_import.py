"""Importing a registry of the user's. This runs their code, so it is done only on request."""

import os
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from importlib import import_module
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any
from zlib import crc32

from flow_lsp.base.errors import InputError
from flow_lsp.base.status import StatusException
from flow_lsp.base.wording import listed
from flow_lsp.project.config import split_reference
from flow_lsp.schema.catalogue import Catalogue
from flow_lsp.schema.live import live_catalogue

_METHODS = ("list_registered_actions", "get_schema")


def import_registry(reference: str, root: Path, folders: Sequence[str] = ()) -> Any:
    """The registry that `MODULE:NAME` names. `NAME` may also be a function that gives one.

    The module may be given as its file, and the name left out if it has just one registry.
    It is looked for in `folders`, or else from the working folder and then the project's.
    """
    module, name = split_reference(reference)
    folders = list(folders or (os.getcwd(), str(root), str(root / "src")))
    file = None
    if module.endswith(".py"):
        module = os.path.join(folders[0], module)
        if not os.path.isfile(module):
            raise InputError(f"{reference}: cannot import: there is no such file")
        folder, module = _importable(file := Path(module).resolve())
        folders.insert(0, folder)
    sys.path[:0] = [folder for folder in dict.fromkeys(folders) if folder not in sys.path]
    try:
        with redirect_stdout(sys.stderr):
            imported = _import_file(module, file) if file else import_module(module)
            found = attrgetter(name)(imported) if name else imported
            if callable(found) and not _is_registry(found):
                found = found()
    except (Exception, SystemExit) as error:
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        raise InputError(f"{reference}: cannot import: {cause}") from error
    if not name:
        found = _only_registry(imported, reference)
    if isinstance(found, type) or not _is_registry(found):
        raise InputError(f"{reference}: it is a `{type(found).__name__}`, not an action registry")
    try:
        with redirect_stdout(sys.stderr):
            for action in found.list_registered_actions():
                found.get_schema(action)  # Postponed annotations are read only now.
    except StatusException as error:
        raise InputError(f"{reference}: {error.status.message}") from None
    return found


def _importable(file: Path) -> tuple[str, str]:
    """The folder from which a file is imported, and its name there, as its neighbours import it."""
    folder = file.parent
    while (folder / "__init__.py").is_file() and folder != folder.parent:
        folder = folder.parent
    parts = file.relative_to(folder).with_suffix("").parts
    return str(folder), ".".join(parts).removesuffix(".__init__")


def _import_file(name: str, file: Path) -> ModuleType:
    """Its name may mean another module already, as with two `actions.py` or an `email.py`."""
    known = None if "." in name else find_spec(name)
    if known is None or Path(known.origin or "").resolve() == file:
        return import_module(name)
    name = f"{name}_{crc32(bytes(file)):08x}"
    if name not in sys.modules:
        spec = spec_from_file_location(name, file)
        assert spec and spec.loader
        sys.modules[name] = module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
    return sys.modules[name]


def _only_registry(module: ModuleType, reference: str) -> Any:
    found = {
        id(member): (name, member)
        for name, member in vars(module).items()
        if _is_registry(type(member))
    }
    if len(found) != 1:
        has = listed(name for name, _ in found.values()) or "none"
        raise InputError(f"{reference}: write a registry as MODULE:NAME; this module has {has}")
    return found.popitem()[1][1]


def imported_catalogue(reference: str, root: Path) -> Catalogue:
    """The catalogue of a registry. Ports are sorted, since A11's come in no fixed order."""
    catalogue = live_catalogue(import_registry(reference, root))
    return catalogue.with_actions(each.with_sorted_ports() for each in catalogue.actions.values())


def _is_registry(found: object) -> bool:
    return all(hasattr(found, method) for method in _METHODS)
