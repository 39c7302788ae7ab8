"""Finds the files that `flow-check` is asked about, and checks each. Nothing here writes."""

import gc
import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from flow_lsp.base.errors import InputError
from flow_lsp.embedded import FLOW, HOST_SUFFIXES, MARKDOWN, language_of, regions_of
from flow_lsp.project.config import Config
from flow_lsp.project.diagnosis import diagnose
from flow_lsp.project.files import read_source, read_standard_input
from flow_lsp.project.project import Project
from flow_lsp.project.projects import Projects
from flow_lsp.project.suppressions import UNUSED
from flow_lsp.project.texts import Texts
from flow_lsp.project.walk import FLOW_SUFFIX
from flow_lsp.report.model import STANDARD_INPUT, FileReport
from flow_lsp.rules.parts import Spread
from flow_lsp.schema.environment import Environment

_BYTES_PER_PROCESS = 32 * 1024
"""Less than this is checked sooner than a worker is set up."""
_MOST_PROCESSES = 8


class Target(Struct, frozen=True):
    """A file to check. `piped` is its text if that came from standard input."""

    name: str
    piped: bytes | None = None


class Outcome(Struct):
    """With fixes, the report is of the fixed text, and `original` is the text before them."""

    report: FileReport
    piped: bool = False
    original: bytes = b""
    fixes: int = 0
    problem: str | None = None
    """Why the file was checked without the actions of its project."""


def find_targets(
    paths: Sequence[str], projects: Projects, piped_name: str | None
) -> tuple[list[Target], list[FileReport]]:
    """Each file once, in the order given, and a report for what cannot be listed or read."""
    targets: dict[str, Target] = {}
    failures: list[FileReport] = []
    projects.join(filter(os.path.isdir, paths))
    for path in dict.fromkeys(paths):
        problems: list[InputError] = []
        try:
            for target in _targets_at(path, projects, piped_name, problems):
                targets.setdefault(os.path.abspath(target.name), target)
        except InputError as error:
            problems.append(error)
        failures += (FileReport(path, failure=str(problem)) for problem in problems)
    return list(targets.values()), failures


def _targets_at(
    path: str, projects: Projects, piped_name: str | None, problems: list[InputError]
) -> list[Target]:
    if path == STANDARD_INPUT:
        name = piped_name or STANDARD_INPUT
        return [Target(name, read_standard_input(name))]
    if os.path.isdir(path):
        holds_flows = partial(_holds_flows, projects, problems)
        files = projects.files_under(path, (FLOW_SUFFIX, *HOST_SUFFIXES), problems, holds_flows)
        return [Target(str(file)) for file in files]
    return [Target(path)]


def _holds_flows(projects: Projects, problems: list[InputError], path: str) -> bool:
    """A host that cannot be read, or is too large to be a program's source, is passed over."""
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
    return bool(regions_of(Texts().read(path)[1], language))


class FileChecker:
    def __init__(self, projects: Projects, *, fix: bool, unsafe: bool) -> None:
        self._projects = projects
        self._fix = fix
        self._unsafe = unsafe
        self._unusable: dict[Project, str] = {}

    def outcomes(self, targets: Sequence[Target], *, may_fork: bool) -> Iterator[Outcome]:
        """In the order of the targets, however many processes share the work."""
        # The first file loads what all of them need, once, and shows what never is garbage.
        spread: Spread = _on_every_core if may_fork else map
        yield from (self.outcome(target, spread) for target in targets[:1])
        rest = targets[1:]
        if may_fork and (processes := _processes_for(rest)) > 1:
            yield from _on_every_core(self.outcome, rest, processes)
        else:
            yield from (self.outcome(target, spread) for target in rest)

    def outcome(self, target: Target, spread: Spread = map) -> Outcome:
        gc.collect(0)  # The graph of the file before, which is all garbage now and was not earlier.
        try:
            return self._checked(target, spread)
        except InputError as error:
            return Outcome(FileReport(target.name, failure=str(error)))

    def _checked(self, target: Target, spread: Spread) -> Outcome:
        name, piped = target.name, target.piped is not None
        source = read_source(name) if target.piped is None else target.piped
        project = self._projects.project_of(name)
        env, config = self._surroundings(project, name)
        problem = self._unusable.get(project)
        check = partial(diagnose, env=env, config=config, path=name, spread=spread)
        diagnosis, fixes = check(source), 0
        if self._fix and problem is None:
            from flow_lsp.project.fixes import repair

            diagnosis, fixes = repair(diagnosis, check, unsafe=self._unsafe)
        failing = frozenset(
            found.severity for found in diagnosis.diagnostics if config.fails(found)
        )
        report = FileReport(name, diagnosis.source, diagnosis.diagnostics, failing)
        return Outcome(report, piped, source, fixes, problem)

    def _surroundings(self, project: Project, name: str) -> tuple[Environment, Config]:
        """Without its catalogues a file is still checked, in a world that knows no action."""
        config = project.config
        if project not in self._unusable:
            try:
                return project.environment_for(name), config
            except InputError as error:
                self._unusable[project] = str(error)
        return Environment(standard=False), replace(config, disabled=config.disabled | {UNUSED})


def _on_every_core(
    work: Callable[[Any], Any], items: Sequence[Any], most: int = _MOST_PROCESSES
) -> Iterator[Any]:
    from flow_lsp.cli.workers import forked_map

    gc.freeze()
    return forked_map(work, items, min(_cores(), len(items), most))


def _cores() -> int:
    """Those that workers can use."""
    if not hasattr(os, "fork"):
        return 1
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _processes_for(targets: Sequence[Target]) -> int:
    most, size = min(_cores(), len(targets), _MOST_PROCESSES), 0
    for target in targets:
        size += os.path.getsize(target.name) if os.path.isfile(target.name) else 0
        if size >= most * _BYTES_PER_PROCESS:
            break
    return min(most, size // _BYTES_PER_PROCESS)
