"""The flows that `flow ui` lists, loaded again whenever their files change."""

import argparse
import os
import sys
from collections.abc import Iterator

from flow_lsp.base.diagnostic import Severity
from flow_lsp.base.errors import InputError
from flow_lsp.base.lines import LineIndex
from flow_lsp.base.wording import listed
from flow_lsp.cli import hosting
from flow_lsp.cli.loading import print_findings
from flow_lsp.loader.project_files import CheckFailed, ProjectLoader, served_files
from flow_lsp.project.files import read_source
from flow_lsp.project.projects import Projects
from flow_lsp.project.texts import Stamp, stamp_on_disk
from flow_lsp.report.escapes import well_formed
from flow_lsp.report.model import FileReport
from flow_lsp.runtime.api.actions import ActionRegistry
from flow_lsp.runtime.api.traces import Redactor
from flow_lsp.runtime.failures import is_library
from flow_lsp.schema.catalogue import Catalogue
from flow_lsp.ui.drawings import drawing_of
from flow_lsp.ui.flow_entries import FlowEntry
from flow_lsp.view.diagram import Diagram

_MAX_ERRORS = 20


class FollowedFiles:
    """`own` has the actions of `--actions` and `--mcp`, which each load starts from."""

    def __init__(
        self,
        options: argparse.Namespace,
        projects: Projects,
        own: ActionRegistry,
        peers: Catalogue | None,
    ) -> None:
        self._options, self._projects, self._own, self._peers = options, projects, own, peers
        self.registry = own
        self.entries: list[FlowEntry] = []
        self.problems: list[str] = []
        """Why a file, or all of them, could not be loaded."""
        self._stamps: dict[str, Stamp] = {}
        self._modules: dict[str, Stamp] = {}
        self._libraries: set[str] = set()
        self._printed: dict[str, object] = {}
        self._errors: list[str] = []

    @property
    def notices(self) -> list[str]:
        """Why the page is not running what is on the disk, if it is not."""
        self._note_modules()
        edited = [path for path, stamp in self._modules.items() if stamp_on_disk(path) != stamp]
        names = listed(map(os.path.basename, edited))
        stale = f"{names} changed, and runs still use the Python code as it was. Restart `flow ui`."
        return list(map(well_formed, [*self.problems, *[stale] * bool(edited)]))

    def refresh(self) -> set[str] | None:
        """Load the flows if anything has changed. Gives the real paths of the files that have."""
        try:
            is_changed = self._projects.refresh()
            names = served_files(self._options.paths or ["."], self._projects)
            # Stamps are taken before the files are read, so an edit in between is not missed.
            stamps, before = self._stamps_of(names), self._stamps
            if not is_changed and stamps == before:
                return None
            self._load(names)
        except InputError as error:
            if self.problems == [str(error)] and not self.entries:
                return None
            before, stamps, self.entries, self.problems = self._stamps, {}, [], [str(error)]
        self._stamps = stamps
        return {path for path in {*stamps, *before} if stamps.get(path) != before.get(path)}

    def _stamps_of(self, names: list[str]) -> dict[str, Stamp]:
        projects = {self._projects.project_of(name) for name in names}
        reachable = (path for project in projects for path in project.flow_files())
        return {path: stamp_on_disk(path) for path in map(os.path.realpath, [*names, *reachable])}

    def _note_modules(self) -> None:
        for module in list(sys.modules.values()):
            path = getattr(module, "__dict__", {}).get("__file__")
            if isinstance(path, str) and path not in self._modules and path not in self._libraries:
                if is_library(path):
                    self._libraries.add(path)
                else:
                    self._modules[path] = stamp_on_disk(path)

    def _load(self, names: list[str]) -> None:
        registry, entries, problems = self._own.copy(), list[FlowEntry](), []
        files = ProjectLoader(self._projects, registry, self._report, self._peers)
        for name in names:
            try:
                entries += self._entries_of(name, files)
            except InputError as error:
                problems.append(str(error))
        hosting.add_allowed_actions(registry, self._options, is_server=True)
        self.registry, self.entries, self.problems = registry, entries, [*dict.fromkeys(problems)]
        self._note_modules()

    def _report(self, report: FileReport, fails: bool, note: str) -> None:
        if self._printed.get(report.name) != (found := (report.source, report.diagnostics)):
            self._printed[report.name] = found
            print_findings(report, fails, note)
        if fails:
            errors = [each for each in report.diagnostics if each.severity is Severity.ERROR]
            line_of, hide = LineIndex(report.source).line_of, Redactor({}).text
            self._errors = [
                well_formed(f"{report.name}:{line_of(each.start)}: {hide(each.full_message)}")
                for each in (errors or report.diagnostics)[:_MAX_ERRORS]
            ]

    def _entries_of(self, name: str, files: ProjectLoader) -> Iterator[FlowEntry]:
        try:
            program = files.load(name)
            plans = [*filter(None, [program.entry]), *program]
            for plan in plans:
                files.supply(plan)
            for plan in plans if self._options.allow_llm else ():
                files.offer_as_tools(program, plan)
        except CheckFailed:
            text, shown = Redactor({}).text(read_source(name).decode()), well_formed(name)
            drawing = drawing_of(shown, text, files.environment_for(name), with_errors=True)
            drawing.flows = drawing.flows or [Diagram("", "", 1, errors=self._errors)]
            for each in drawing.flows:
                yield FlowEntry(
                    each.flow, shown, each.description, lambda _: drawing, None, self._errors
                )
        else:
            yield from map(FlowEntry.of, plans)
