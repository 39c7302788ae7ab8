"""Checks each file of a run, or takes its findings from the cache. Nothing here writes."""

import gc
import os
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from flow_lsp.base.diagnostic import Diagnostic
from flow_lsp.base.errors import InputError
from flow_lsp.cli.check_targets import Target
from flow_lsp.project.cache import Cache, Evidence
from flow_lsp.project.config import Config
from flow_lsp.project.diagnosis import diagnose
from flow_lsp.project.files import read_source
from flow_lsp.project.project import Project
from flow_lsp.project.projects import Projects
from flow_lsp.project.suppressions import UNUSED
from flow_lsp.report.model import FileReport
from flow_lsp.rules.parts import Spread
from flow_lsp.schema.environment import Environment

_BYTES_PER_PROCESS = 32 * 1024
"""The least text that is worth a worker. Less is checked sooner than one is set up."""
_MAX_PROCESSES = 8


class Outcome(Struct):
    """The result for one file. With fixes, `report` is of the fixed text."""

    report: FileReport
    piped: bool = False
    original: bytes = b""
    fixes: int = 0
    problem: str | None = None
    """Why the file was checked without the actions of its project."""
    evidence: Evidence | None = None


class FileChecker:
    def __init__(self, projects: Projects, cache: Cache | None, *, fix: bool, unsafe: bool) -> None:
        self._cache = cache
        self._projects = projects
        self._fix = fix
        self._unsafe = unsafe
        self._unusable: dict[Project, str] = {}

    def outcomes(self, targets: Sequence[Target], *, may_fork: bool) -> Iterator[Outcome]:
        """The outcomes, in the order of the targets, however many processes share the work."""
        known = [self._from_cache(target) for target in targets]
        unknown = [each for each in known if isinstance(each, Target)]
        with closing(self._checked_afresh(unknown, may_fork)) as fresh:
            for each in known:
                yield self._stored_in_cache(next(fresh)) if isinstance(each, Target) else each

    def _from_cache(self, target: Target) -> Outcome | Target:
        """The outcome, or else what is to be checked."""
        if not self._cache or target.piped is not None:
            return target
        path = os.path.abspath(target.name)
        project = self._projects.project_in(os.path.dirname(path))
        if not ((cache := self._cache.of(project)) and cache.has(path)):
            return target
        try:
            source = read_source(target.name)
        except InputError as error:
            return Outcome(FileReport(target.name, failure=str(error)))
        findings = cache.findings(path, source)
        # What is written to a file never comes from the cache.
        if findings is None or (self._fix and any(found.fixes for found in findings)):
            return Target(target.name, read=source)
        return Outcome(_report(target.name, source, findings, project.config))

    def _stored_in_cache(self, outcome: Outcome) -> Outcome:
        if self._cache and (evidence := outcome.evidence):
            self._cache.take_probes(evidence)
            report, path = outcome.report, os.path.abspath(outcome.report.name)
            is_plain = not (outcome.piped or outcome.fixes or outcome.problem or report.failure)
            if is_plain and (cache := self._cache.of(self._projects.project_of(path))):
                cache.keep(path, report.source, report.diagnostics, evidence)
        return outcome

    def _checked_afresh(
        self, targets: list[Target], may_fork: bool
    ) -> Generator[Outcome, None, None]:
        # The first file is checked before forking, so that workers inherit what it loads.
        spread: Spread = _on_every_core if may_fork else map
        yield from (self.outcome(target, spread) for target in targets[:1])
        rest = targets[1:]
        if may_fork and (processes := _processes_for(rest)) > 1:
            yield from _on_every_core(self.outcome, rest, processes)
        else:
            yield from (self.outcome(target, spread) for target in rest)

    def outcome(self, target: Target, spread: Spread = map) -> Outcome:
        gc.collect(0)  # Frees the graph of the previous file, while the collector is paused.
        if not self._cache:
            return self._checked_or_failed(target, spread)
        with self._cache.recording(spread) as (evidence, recorded):
            outcome = self._checked_or_failed(target, recorded)
        outcome.evidence = evidence
        return outcome

    def _checked_or_failed(self, target: Target, spread: Spread) -> Outcome:
        try:
            return self._checked(target, spread)
        except InputError as error:
            return Outcome(FileReport(target.name, failure=str(error)))

    def _checked(self, target: Target, spread: Spread) -> Outcome:
        name, piped = target.name, target.piped is not None
        source = target.piped if piped else target.read
        source = read_source(name) if source is None else source
        project = self._projects.project_of(name)
        env, config = self._environment(project, name)
        problem = self._unusable.get(project)
        check = partial(diagnose, env=env, config=config, path=name, spread=spread)
        diagnosis, fixes = check(source), 0
        if self._fix and problem is None:
            from flow_lsp.project.fixes import repair

            diagnosis, fixes = repair(diagnosis, check, unsafe=self._unsafe)
        report = _report(name, diagnosis.source, diagnosis.diagnostics, config)
        return Outcome(report, piped, source, fixes, problem)

    def _environment(self, project: Project, name: str) -> tuple[Environment, Config]:
        """A file's environment and settings. If a catalogue is unusable, it has no actions."""
        config = project.config
        if project not in self._unusable:
            try:
                return project.environment_for(name), config
            except InputError as error:
                self._unusable[project] = str(error)
        return Environment(standard=False), replace(config, disabled=config.disabled | {UNUSED})


def _report(name: str, source: bytes, findings: list[Diagnostic], config: Config) -> FileReport:
    failing = frozenset([found.severity for found in findings if config.fails(found)])
    return FileReport(name, source, findings, failing)


def _on_every_core(
    work: Callable[[Any], Any], items: Sequence[Any], most: int = _MAX_PROCESSES
) -> Iterator[Any]:
    from flow_lsp.cli.forking import forked_map

    gc.freeze()
    return forked_map(work, items, min(_cores(), len(items), most))


def _cores() -> int:
    """The number of cores that workers can use."""
    if not hasattr(os, "fork"):
        return 1
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _processes_for(targets: Sequence[Target]) -> int:
    most, size = min(_cores(), len(targets), _MAX_PROCESSES), 0
    for target in targets:
        size += os.path.getsize(target.name) if os.path.isfile(target.name) else 0
        if size >= most * _BYTES_PER_PROCESS:
            break
    return min(most, size // _BYTES_PER_PROCESS)
