"""Flow files made ready to run: checked as `flow-check` does, with the flows that they reach."""

import argparse
import os
import shlex
import sys
from functools import cache, partial
from pathlib import Path

from flow_lsp.base.diagnostic import Severity
from flow_lsp.base.errors import InputError
from flow_lsp.base.wording import listed, quoted
from flow_lsp.cli import hosting
from flow_lsp.embedded import FLOW, language_of
from flow_lsp.flow import FlowPlan, FlowSyntaxError, Program, explain
from flow_lsp.project.diagnosis import final_diagnostics
from flow_lsp.project.files import read_source, read_standard_input
from flow_lsp.project.projects import Projects
from flow_lsp.project.walk import FLOW_SUFFIX, walk
from flow_lsp.report.colours import takes_colour
from flow_lsp.report.model import STANDARD_INPUT, FileReport, Style
from flow_lsp.report.text import blocks
from flow_lsp.rules.checker import check
from flow_lsp.runtime.actions.action import ActionRegistry
from flow_lsp.runtime.failures import Source
from flow_lsp.schema.catalogue import Catalogue
from flow_lsp.schema.environment import Environment
from flow_lsp.schema.live import live_catalogue
from flow_lsp.schema.signature import Provenance

_SHOWN = (Severity.ERROR, Severity.WARNING)


class CheckFailed(Exception):
    """A file does not pass, and its findings are on standard error."""


class FlowFiles:
    """`registry` has the host's own actions. Add the standard ones last: flows may hide them."""

    def __init__(
        self,
        projects: Projects,
        registry: ActionRegistry,
        *,
        quiet: bool,
        peers: Catalogue | None = None,
    ) -> None:
        """`peers` has the actions that `call` reaches, if there is a peer."""
        self._peers = peers
        self._projects = projects
        self._registry = registry
        self._own_actions = cache(partial(live_catalogue, registry.copy()))
        self._quiet = quiet
        self._programs: dict[str, Program] = {}

    def load(self, name: str) -> Program:
        """Check a file, or `-`, and print its warnings. Raises `CheckFailed` or `InputError`."""
        path = os.path.realpath(name)
        if path not in self._programs:
            if language_of(name) not in (FLOW, None):
                raise InputError(f"{name}: only a file of Flow can be run")
            text = read_standard_input(name) if name == STANDARD_INPUT else read_source(name)
            self._programs[path] = self._checked(Source(name, text))
        return self._programs[path]

    def supply(self, program: Program, plan: FlowPlan) -> None:
        """Register the flows of other files that a flow reaches."""
        pending, seen = [(program, plan.name)], set()
        while pending:
            if (reached := pending.pop()) not in seen:
                seen.add(reached)
                program, flow = reached
                for need in program._document.needs[flow]:
                    if need.is_remote and self._peers:
                        continue
                    if home := program if need.name in program else self._home(need.name, program):
                        pending.append((home, need.name))

    def offer_as_tools(self, program: Program, running: FlowPlan) -> None:
        """Register the file's other flows, which a model may be allowed to call."""
        for plan in program:
            if plan is not running and not self._registry.is_registered(plan.name):
                plan.register(self._registry)
                self.supply(program, plan)

    def _checked(self, source: Source) -> Program:
        name = source.name
        config = self._projects.project_of(name).config
        analysis = check(source.text, self._with_called(self.environment_for(name), source))
        found = [d for d in final_diagnostics(analysis, config, name) if d.severity in _SHOWN]
        fails, colour = any(map(config.fails, found)), takes_colour(sys.stderr)
        if fails or not self._quiet:
            sys.stderr.writelines(blocks(FileReport(name, source.text, found), Style(colour)))
        if fails:
            raise CheckFailed
        lowered = (code for code, given in config.severity.items() if given is not Severity.ERROR)
        try:
            return Program(source, analysis, config.disabled_in(name).union(lowered))
        except FlowSyntaxError as error:
            print(explain(error, colour=colour), file=sys.stderr)
            print("A flow with such an error cannot run, even if it is ignored.", file=sys.stderr)
            raise CheckFailed from None

    def _with_called(self, env: Environment, source: Source) -> Environment:
        """What the source calls has the ports that it has on the peer."""
        if (peers := self._peers) is None:
            return env
        flows = check(
            source.text, Environment(standard=False, provisional=True)
        ).program.flows.values()
        called = {call.action.text for flow in flows for call in flow.calls if call.remote}
        actions = tuple(entry for name, entry in peers.actions.items() if name in called)
        return env.behind(partial(Catalogue, actions, tuple(peers.types.values())))

    def environment_for(self, name: str) -> Environment:
        return self._projects.environment_for(name).behind(self._own_actions)

    def _home(self, action: str, asker: Program) -> Program | None:
        """The file whose flow the checker takes `action` for. For a stranger, leave advice."""
        if action in self._own_actions().actions:
            return None
        env, registry = self.environment_for(asker.source_name), self._registry
        signature = env.action(action)
        if signature and signature.provenance is Provenance.STANDARD:
            return None
        origin = signature.origin if signature else None
        if origin and origin.file.endswith(FLOW_SUFFIX) and os.path.isfile(origin.file):
            home = self.load(_nearby(origin.file))
            if action in home:
                home[action].register(registry)
                return home
        advice = "name the registry that has it with `--actions MODULE:NAME`"
        if origin:
            if (file := _nearby(origin.file)).endswith(".py"):
                advice = f"add `--actions {shlex.quote(file)}`, or {advice}"
            registry.withheld[action] = f"{file} declares it, so {advice}"
        elif conflicting_definitions := env.conflicting_definitions(action):
            files = listed(_nearby(rival.file) for rival in conflicting_definitions)
            registry.withheld[action] = f"{files} declare it, so none of them is used"
        elif signature or not self._own_actions().actions:
            registry.withheld[action] = advice
        return None


def served_files(paths: list[str], projects: Projects) -> list[str]:
    """A folder stands for the .flow files under it."""
    if STANDARD_INPUT in paths:
        raise InputError("a server reads its flows from files, not from standard input")
    found: dict[str, str] = {}
    for path in paths:
        names = [path]
        if os.path.isdir(path):
            exclude = projects.project_in(Path(path)).config.exclude
            names = list(map(os.path.relpath, walk(path, exclude=exclude)))
        found |= {os.path.realpath(name): name for name in names}
    if not found:
        raise InputError(f"{', '.join(paths)}: there is no .flow file")
    return list(found.values())


def served_actions(
    paths: list[str], options: argparse.Namespace
) -> tuple[ActionRegistry, list[str]]:
    """All that a server can run, and the names of the flows and actions that it was given."""
    projects = Projects()
    names = served_files(paths, projects) if paths else []
    root = projects.project_of(names[0]).root if names else projects.project_in(Path()).root
    registry = hosting.own_actions(options, root)
    files = FlowFiles(projects, registry, quiet=False)
    homes = dict.fromkeys(registry.list_registered_actions(), "a registry or an MCP server")
    programs = list(dict.fromkeys(map(files.load, names)))
    for program in programs:
        if not program.flows:
            raise InputError(f"{program.source_name}: there is no named flow to serve")
        for plan in program:
            if plan.name in homes:
                wrong = f"{quoted(plan.name)} is in {homes[plan.name]} too"
                raise InputError(f"{program.source_name}: {wrong}; one name can serve only one")
            homes[plan.name] = program.source_name
            plan.register(registry)
    for program in programs:
        for plan in program:
            files.supply(program, plan)
    hosting.add_allowed_actions(registry, options, standard_streams=False)
    return registry, list(homes)


def _nearby(path: str) -> str:
    """A path as a report should spell it."""
    is_below = Path(path).is_relative_to(Path.cwd())
    return os.path.relpath(path) if is_below else path
