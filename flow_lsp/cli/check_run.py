"""One run of `flow-check`: what becomes of each file's outcome, and the exit status."""

import argparse
import sys
from collections.abc import Iterable, Iterator
from typing import TextIO

from msgspec.structs import replace

from flow_lsp.base.errors import InputError
from flow_lsp.base.paths import STANDARD_INPUT
from flow_lsp.base.wording import counted
from flow_lsp.cli.check_files import FileChecker, Outcome
from flow_lsp.cli.check_summary import UncheckedActions
from flow_lsp.cli.check_targets import Target, find_targets
from flow_lsp.cli.output import REPORT, deliver, require_replaceable
from flow_lsp.cli.process import UNUSABLE_INPUT, complain
from flow_lsp.cli.progress import with_progress
from flow_lsp.project.baseline import Baseline
from flow_lsp.project.cache import Cache
from flow_lsp.project.files import write_atomically
from flow_lsp.project.projects import Projects
from flow_lsp.report.colours import takes_colour
from flow_lsp.report.formats import render
from flow_lsp.report.model import FileReport, Style


class CheckRun:
    def __init__(self, options: argparse.Namespace, projects: Projects) -> None:
        self._options = options
        self._projects = projects
        self._problems: set[str] = set()
        self._fails = False
        self._unchecked = UncheckedActions()
        self._fixes: list[int] = []  # How many, for each file that has any.

    def status(self) -> int:
        """Check the files, print the report, and give the exit status."""
        options = self._options
        if options.write_baseline:
            self._write_baseline(Baseline.to_update(options.baseline))
        else:
            baseline = Baseline.read(options.baseline) if options.baseline else None
            reports = self._against_baseline(self._reports(), baseline)
            (self._preview if options.diff else self._print)(reports)
        for line in self._unchecked.summary():  # Even if quiet: silence would look like a pass.
            complain(line)
        if self._fixes and not options.quiet:
            verb = "Would mend" if options.diff else "Mended"
            problems, files = (
                counted(sum(self._fixes), "problem"),
                counted(len(self._fixes), "file"),
            )
            complain(f"{verb} {problems} in {files}.")
        return UNUSABLE_INPUT if self._problems else int(self._fails)

    def _reports(self) -> Iterator[FileReport]:
        options = self._options
        projects = self._projects
        cache = None if options.no_cache else Cache(projects, options.cache_dir)
        targets, failures = find_targets(options.paths, projects, options.stdin_filename, cache)
        if options.force_exclude:
            targets = list(filter(self._is_included, targets))
        if not (targets or failures or options.quiet):
            complain("warning: there are no flows to check")
        yield from map(self._reporting_problem, failures)
        fix = options.fix or options.diff
        checker = FileChecker(projects, cache, fix=fix, unsafe=options.unsafe_fixes)
        # A watcher has threads, and forking would copy the locks that they hold.
        outcomes = checker.outcomes(targets, may_fork=not options.watch)
        outcomes = with_progress(outcomes, len(targets), "Checked")
        # Files are fixed once all are checked, so that no check depends on how far fixing has got.
        for outcome in list(outcomes) if options.fix else outcomes:
            if outcome.problem and outcome.problem not in self._problems:
                yield self._reporting_problem(
                    FileReport(outcome.report.name, failure=outcome.problem)
                )
            yield self._unchecked.taken_from(
                self._reporting_problem(self._with_fixes_delivered(outcome))
            )
        if cache:
            cache.save()

    def _is_included(self, target: Target) -> bool:
        if target.name == STANDARD_INPUT or not self._projects.is_excluded(target.name):
            return True
        if self._options.fix and target.piped is not None:
            sys.stdout.buffer.write(target.piped)  # The caller takes this for the file's new text.
        return False

    def _reporting_problem(self, report: FileReport) -> FileReport:
        """Print a report's failure, once: a bad setting stops many files."""
        if report.failure and report.failure not in self._problems:
            self._problems.add(report.failure)
            complain(report.failure)
        return report

    def _with_fixes_delivered(self, outcome: Outcome) -> FileReport:
        report = outcome.report
        if self._options.diff and outcome.fixes:
            from flow_lsp.cli.diffs import print_diff

            print_diff(report.name, outcome.original, report.source)
            self._fails = True
        elif self._options.fix and outcome.piped:
            sys.stdout.buffer.write(report.source)
        elif outcome.fixes:
            try:
                write_atomically(report.name, report.source, original=outcome.original)
            except InputError as error:
                return FileReport(report.name, failure=str(error))
        if outcome.fixes:
            self._fixes.append(outcome.fixes)
        return report

    def _against_baseline(
        self, reports: Iterable[FileReport], baseline: Baseline | None
    ) -> Iterator[FileReport]:
        for report in reports:
            if baseline:
                new = baseline.new_among(report.name, report.source, report.diagnostics)
                report = replace(report, diagnostics=new)
            self._fails |= any(found.severity in report.failing for found in report.diagnostics)
            yield report

    def _print(self, reports: Iterable[FileReport]) -> None:
        options = self._options
        if options.output:
            require_replaceable(options.output, REPORT)  # Before any file is checked or fixed.
            text = "".join(render(options.format, reports, Style(quiet=options.quiet)))
            options.output.parent.mkdir(parents=True, exist_ok=True)
            deliver(text, options.output, REPORT)
        else:
            stream = self._report_stream()
            style = Style(colour=takes_colour(stream), quiet=options.quiet)
            stream.writelines(render(options.format, reports, style))

    def _report_stream(self) -> TextIO:
        """Standard output, unless that carries the fixed text of standard input."""
        taken = self._options.fix and STANDARD_INPUT in self._options.paths
        return sys.stderr if taken else sys.stdout

    def _preview(self, reports: Iterable[FileReport]) -> None:
        left = sum(len(report.diagnostics) for report in reports)
        if left and not self._options.quiet:
            complain(f"{counted(left, 'problem')} would be left.")

    def _write_baseline(self, baseline: Baseline) -> None:
        recorded = 0
        for report in self._reports():
            baseline.record(report.name, report.source, report.diagnostics)
            recorded += len(report.diagnostics)
        path = self._options.baseline
        if self._problems:
            complain(f"{path}: not written, since not everything could be checked")
            return
        baseline.write()
        if not self._options.quiet:
            complain(f"Recorded {counted(recorded, 'problem')} in {path}.")
