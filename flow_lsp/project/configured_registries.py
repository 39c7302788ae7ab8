"""The files of the registries that the setting `actions` names."""

import os
from collections.abc import Sequence

from msgspec import Struct

from flow_lsp.base.errors import InputError
from flow_lsp.base.wording import quoted
from flow_lsp.project.config import split_reference
from flow_lsp.project.texts import Texts


class ConfiguredRegistry(Struct, frozen=True):
    reference: str
    path: str
    name: str
    """Empty if the module has just one registry."""


def configured_registries(
    references: Sequence[str], root: str, folders: list[str]
) -> list[ConfiguredRegistry]:
    """`folders` are searched as an import would search them, and then the installed packages."""
    found = []
    for reference in references:
        module, name = split_reference(reference)
        if (path := _file_of(module, root, folders)) is None:
            raise _wrong(root, reference, f"there is no module {quoted(module)}")
        source, first = Texts().read(path)[1], name.partition(".")[0]
        if not any(word in source for word in (first.encode(), b"import *", b"__getattr__")):
            raise _wrong(root, reference, f"{quoted(module)} has no {quoted(first)}")
        found.append(ConfiguredRegistry(reference, path, name))
    return found


def _file_of(module: str, root: str, folders: list[str]) -> str | None:
    if module.endswith(".py"):
        path = os.path.normpath(os.path.join(root, module))
        return path if os.path.isfile(path) else None
    if found := _file_in(folders, module):
        return found
    from flow_lsp.discovery.installed import package_folders

    return _file_in(package_folders(root), module)


def _file_in(folders: list[str], module: str) -> str | None:
    stems = (os.path.join(folder, *module.split(".")) for folder in folders)
    files = (file for stem in stems for file in (os.path.join(stem, "__init__.py"), stem + ".py"))
    return next(filter(os.path.isfile, files), None)


def _wrong(root: str, reference: str, cause: str) -> InputError:
    return InputError(f"{root}: the setting `actions` names {quoted(reference)}, but {cause}")
