"""All that some files of a project declare, as one catalogue."""

import os
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from flow_lsp.base.span import Origin
from flow_lsp.base.wording import listed, quoted
from flow_lsp.discovery.merging import merged
from flow_lsp.project.files import unreadable
from flow_lsp.project.flow_index import FlowIndex
from flow_lsp.project.nearness import is_test_file
from flow_lsp.project.project import Project
from flow_lsp.project.python_index import PythonIndex
from flow_lsp.project.texts import Texts
from flow_lsp.project.walk import FLOW_SUFFIX, PYTHON_SUFFIX, walk
from flow_lsp.schema.catalogue import Catalogue
from flow_lsp.schema.signature import Definition, readable_ones

_SUFFIXES = (FLOW_SUFFIX, PYTHON_SUFFIX)


class Survey(Struct):
    catalogue: Catalogue
    """Its origins are relative to the project's folder, so it is the same on every machine."""
    omissions: list[str]
    """A line for each thing that may be missing from it."""


def survey(project: Project, paths: Sequence[Path] = ()) -> Survey:
    """Scan these files and folders, or without any the whole project."""
    files = _files(project, paths) if paths else project.flow_files() + project.python_files()
    root, texts = str(project.root), Texts()
    flow_files, python_files = ([f for f in files if f.endswith(end)] for end in _SUFFIXES)
    python = PythonIndex(root, texts, lambda: python_files, list if paths else project.registries)
    flows = FlowIndex(root, texts, lambda: flow_files)

    def relative(origin: Origin) -> Origin:
        return replace(origin, file=_relative(origin.file, root))

    def counted(found: list[Definition]) -> list[Definition]:
        """Leave out the definitions in tests, unless paths were given and only tests have any."""
        real = [each for each in found if not is_test_file(each.path, root)]
        return real or (found if paths else [])

    actions, omissions = [], []
    for name in dict.fromkeys(name for _, name in python.action_names("") + flows.action_names("")):
        declared = counted(python.definitions(name) or python.registered(name))
        declared = python.configured(name, None) or declared
        declared = declared or ([] if paths else python.installed(name, ""))
        if declared := readable_ones(declared):
            action = merged([each.action for each in declared])
            actions.append(python.as_registered(action, lambda *_: True))
        elif len(places := counted(flows.definitions(name, ""))) > 1:
            declaring = listed(_relative(each.path, root) for each in places)
            omissions.append(f"{quoted(name)} is left out, since {declaring} declare it")
        else:
            actions += (project.summaries.added_to(each.action) for each in places)
    found = Catalogue(actions, filter(None, map(python.host_type, python.tags())))
    omissions += (
        f"part of {quoted(_relative(path, root))} could not be parsed, and is left out"
        for path in sorted(python.unparsed_files())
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
