"""Finds the files that `flow-check` is asked about."""

import os
from collections.abc import Sequence
from functools import partial

from msgspec import Struct

from flow_lsp.base.errors import InputError
from flow_lsp.base.paths import STANDARD_INPUT
from flow_lsp.embedded import FLOW, HOST_SUFFIXES, MARKDOWN, language_of, regions_of
from flow_lsp.project.cache import Cache, ProjectCache
from flow_lsp.project.files import read_standard_input
from flow_lsp.project.projects import Projects
from flow_lsp.project.texts import Texts
from flow_lsp.project.walk import FLOW_SUFFIX
from flow_lsp.report.model import FileReport


class Target(Struct, frozen=True):
    """A file to check. `piped` is its text if that came from standard input."""

    name: str
    piped: bytes | None = None
    read: bytes | None = None
    """Its text, if it has been read already. A named pipe cannot be read twice."""


def find_targets(
    paths: Sequence[str], projects: Projects, piped_name: str | None, cache: Cache | None
) -> tuple[list[Target], list[FileReport]]:
    """Each file once, in the order given, and a report for what cannot be listed or read."""
    targets: dict[str, Target] = {}
    failures: list[FileReport] = []
    folders = dict.fromkeys(filter(os.path.isdir, paths))
    projects.join(folders)
    for path in dict.fromkeys(paths):
        if path not in folders and path != STANDARD_INPUT:
            targets.setdefault(os.path.abspath(path), Target(path))
            continue
        problems: list[InputError] = []
        try:
            for target in _targets_at(path, projects, piped_name, cache, problems):
                targets.setdefault(os.path.abspath(target.name), target)
        except InputError as error:
            problems.append(error)
        failures += (FileReport(path, failure=str(problem)) for problem in problems)
    return list(targets.values()), failures


def _targets_at(
    path: str,
    projects: Projects,
    piped_name: str | None,
    cache: Cache | None,
    problems: list[InputError],
) -> list[Target]:
    """The targets in a folder, or the one on standard input."""
    if path == STANDARD_INPUT:
        name = piped_name or STANDARD_INPUT
        return [Target(name, read_standard_input(name))]
    kept = cache.of(projects.project_in(path)) if cache else None
    holds_flows = partial(_holds_flows, projects, kept, problems)
    files = projects.files_under(path, (FLOW_SUFFIX, *HOST_SUFFIXES), problems, holds_flows)
    return [Target(str(file)) for file in files]


def _holds_flows(
    projects: Projects, cache: ProjectCache | None, problems: list[InputError], path: str
) -> bool:
    """Whether to check a file. A host that is unreadable or too large is passed over."""
    language = language_of(path) or FLOW
    if language == FLOW:
        return True
    if language == MARKDOWN:
        try:
            if not projects.project_of(path).config.markdown:
                return False
        except InputError as error:
            problems.append(error)
            return False

    def has_regions(source: bytes) -> bool:
        return bool(regions_of(source, language))

    return (
        cache.holds_flows.get(path, has_regions)[1] if cache else has_regions(Texts().read(path)[1])
    )
