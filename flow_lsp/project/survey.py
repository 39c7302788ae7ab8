"""All that some files of a project declare, as one catalogue."""

import os
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from flow_lsp.base.span import Origin
from flow_lsp.base.wording import listed, quoted
from flow_lsp.project.files import unreadable
from flow_lsp.project.flow_index import FlowIndex
from flow_lsp.project.index import IndexView
from flow_lsp.project.project import Project
from flow_lsp.project.python_index import PythonIndex
from flow_lsp.project.texts import Texts
from flow_lsp.project.walk import FLOW_SUFFIX, PYTHON_SUFFIX, walk
from flow_lsp.schema.catalogue import Catalogue

_SUFFIXES = (FLOW_SUFFIX, PYTHON_SUFFIX)


class Survey(Struct):
    catalogue: Catalogue
    """Its origins count from the project's folder, so it is the same on every machine."""
    omissions: list[str]
    """A line for each thing that may be missing from it."""


def survey(project: Project, paths: Sequence[Path] = ()) -> Survey:
    """Scan these files and folders, or without any the whole project."""
    files = _files(project, paths) if paths else project.flow_files() + project.python_files()
    root, texts = str(project.root), Texts()
    python_index = PythonIndex(root, texts, lambda: [f for f in files if f.endswith(PYTHON_SUFFIX)])
    flow_index = FlowIndex(texts, lambda: [f for f in files if f.endswith(FLOW_SUFFIX)])
    python, flows = IndexView(python_index, ""), IndexView(flow_index, "")

    def relative(origin: Origin) -> Origin:
        return replace(origin, file=_relative(origin.file, root))

    usable_flows = (action for name in flows.actions if (action := flows.actions.get(name)))
    found = Catalogue((*usable_flows, *python.actions.values()), python.types.values())
    omissions = [
        f"{quoted(name)} is left out, since {listed(relative(o).file for o in places)} declare it"
        for name, places in flows.ambiguous.items()
        if name not in found.actions
    ]
    omissions += (
        f"part of {quoted(_relative(path, root))} could not be parsed, and is left out"
        for path in sorted(python_index.unparsed_files())
    )
    return Survey(found.with_origins(relative), omissions)


def _files(project: Project, paths: Sequence[Path]) -> list[str]:
    files: list[str] = []
    for path in paths:
        if os.path.isdir(path):
            files += walk(path, _SUFFIXES, project.config.exclude)
        elif not os.path.exists(path):
            raise unreadable(str(path), "No such file or directory")
        elif path.suffix in _SUFFIXES:
            files.append(os.path.abspath(path))
        else:
            raise unreadable(str(path), f"only {listed(_SUFFIXES)} files are scanned")
    return list(dict.fromkeys(files))


def _relative(file: str, root: str) -> str:
    try:
        return Path(os.path.relpath(file, root)).as_posix()
    except ValueError:  # It is on another drive.
        return Path(file).as_posix()
