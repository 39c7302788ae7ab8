"""Flow files made ready to run: checked as `flow-check` does, with the flows that they reach."""

import os
import shlex
from collections.abc import Callable
from functools import partial
from pathlib import Path

from flow_lsp.base.diagnostic import Severity
from flow_lsp.base.errors import InputError
from flow_lsp.base.wording import listed, quoted
from flow_lsp.embedded import FLOW, language_of
from flow_lsp.loader.configured_actions import ConfiguredActions
from flow_lsp.loader.documents import analyse
from flow_lsp.loader.programs import (
    FlowPlan,
    FlowSyntaxError,
    Program,
    document_in,
    handler_of,
    report_of,
)
from flow_lsp.project.diagnosis import final_diagnostics
from flow_lsp.project.files import read_source, read_standard_input
from flow_lsp.project.project import Project
from flow_lsp.project.projects import Projects
from flow_lsp.project.walk import FLOW_SUFFIX, walk
from flow_lsp.report.model import STANDARD_INPUT, FileReport
from flow_lsp.runtime.api.actions import ActionRegistry
from flow_lsp.runtime.api.programs import FlowHandler
from flow_lsp.runtime.failures import Source
from flow_lsp.schema.catalogue import Catalogue
from flow_lsp.schema.environment import Environment
from flow_lsp.schema.live import live_catalogue
from flow_lsp.schema.signature import Provenance
from flow_lsp.schema.standard import standard_catalogue

Report = Callable[[FileReport, bool, str], None]
"""Is given the errors and warnings of each file, whether the file fails, and a closing note."""

_SHOWN = (Severity.ERROR, Severity.WARNING)


class CheckFailed(Exception):
    """A file does not pass, and its findings have been reported."""


class ProjectLoader:
    """`registry` has the host's own actions.

    Register the standard actions after loading, since a flow of the same name wins over one.
    """

    def __init__(
        self,
        projects: Projects,
        registry: ActionRegistry,
        report: Report,
        peers: Catalogue | None = None,
    ) -> None:
        """`peers` has the actions that `call` reaches, if there is a peer."""
        self._peers = peers
        self._projects = projects
        self._registry = registry
        self._own_actions = live_catalogue(registry)
        self._report = report
        self._programs: dict[str, Program] = {}
        self._configured: dict[Project, ConfiguredActions] = {}
        self._has_clients = False
        self._shadowing_flows: dict[str, dict[str, FlowPlan]] = {}
        """By name and then by calling file: flows whose name means another action elsewhere."""
        self._shadowing_registries: dict[FlowPlan, ActionRegistry] = {}

    def load(self, name: str) -> Program:
        """Check a file, or `-`, and report its findings. Raises `CheckFailed` or `InputError`."""
        path = os.path.realpath(name)
        if path not in self._programs:
            if language_of(name) not in (FLOW, None):
                raise InputError(f"{name}: only a file of Flow can be run")
            text = read_standard_input(name) if name == STANDARD_INPUT else read_source(name)
            self._programs[path] = self._checked(Source(name, text))
        return self._programs[path]

    def supply(self, plan: FlowPlan) -> None:
        """Register the flows of other files that a flow reaches."""
        pending, seen = [handler_of(plan)], set()
        while pending:
            if (flow := pending.pop()) not in seen:
                seen.add(flow)
                document = flow.document
                for ref in document.action_refs[flow.name]:
                    if ref.is_remote and self._peers:
                        continue
                    if ref.name in document.program.flows:
                        pending.append(FlowHandler.of(document, ref.name))
                    elif found := self._register_callee(ref.name, document.source.name):
                        pending.append(handler_of(found))

    def serve(self, names: list[str]) -> list[str]:
        """Register every named flow of these files. Gives their names, after the host's own.

        The flows find the actions of the setting `actions`, and the registry does not get them.
        """
        self._has_clients = True
        definers = dict.fromkeys(
            self._registry.list_registered_actions(), "a registry or an MCP server"
        )
        programs = list(dict.fromkeys(map(self.load, names)))
        for program in programs:
            if not program.flows:
                raise InputError(f"{program.source_name}: there is no named flow to serve")
            for plan in program:
                if plan.name in definers:
                    wrong = f"{quoted(plan.name)} is in {definers[plan.name]} too"
                    raise InputError(f"{program.source_name}: {wrong}; one name can serve only one")
                definers[plan.name] = program.source_name
                plan.register(self._registry)
        for program in programs:
            for plan in program:
                self.supply(plan)
        return list(definers)

    def offer_as_tools(self, program: Program, running: FlowPlan) -> None:
        """Register the file's other flows, which a model may be allowed to call."""
        for plan in program:
            if plan is not running and not self._registry.is_registered(plan.name):
                plan.register(self._registry)
                self.supply(plan)

    def _checked(self, source: Source) -> Program:
        name = source.name
        config = self._projects.project_of(name).config
        analysis = analyse(source, self.environment_for(name), self._peers)
        found = [d for d in final_diagnostics(analysis, config, name) if d.severity in _SHOWN]
        fails = any(map(config.fails, found))
        self._report(FileReport(name, source.text, found), fails, "")
        if fails:
            raise CheckFailed
        lowered = (code for code, given in config.severity.items() if given is not Severity.ERROR)
        try:
            program = Program(source, analysis, config.disabled_in(name).union(lowered))
        except FlowSyntaxError as error:
            note = "A flow with such an error cannot run, even if it is ignored.\n"
            self._report(report_of(error), True, note)
            raise CheckFailed from None
        document_in(program).registry_with = partial(self._registry_with, name)
        return program

    def _registry_with(self, caller: str, action: str) -> ActionRegistry | None:
        """The registry in which a file's flows find an action, if it may not be the run's own."""
        if configured := self._configured_for(caller).registry_with(action):
            return configured
        if action not in self._shadowing_flows:
            return None
        plan = self._shadowing_flows[action].get(caller)
        if plan and plan not in self._shadowing_registries:
            self._shadowing_registries[plan] = self._registry.copy()
            plan.register(self._shadowing_registries[plan])
        return self._shadowing_registries[plan] if plan else self._registry

    def _add_flow(self, plan: FlowPlan, caller: str) -> FlowPlan:
        """Files in other folders may mean another flow by its name, or a standard action."""
        registry, name = self._registry, plan.name
        if not (registry.is_registered(name) or name in standard_catalogue().actions):
            plan.register(registry)
        elif not (registry.is_registered(name) and registry.get_handler(name) is plan.handler):
            self._shadowing_flows.setdefault(name, {})[caller] = plan
        return plan

    def environment_for(self, name: str) -> Environment:
        env = self._projects.environment_for(name)
        return env.between(self._configured_for(name).catalogue).between(self._own_actions)

    def _configured_for(self, name: str) -> ConfiguredActions:
        project = self._projects.project_of(name)
        if project not in self._configured:
            actions = ConfiguredActions(project, self._registry, self._own_actions)
            self._configured[project] = actions
            if not self._has_clients:
                actions.share()
        return self._configured[project]

    def _register_callee(self, action: str, caller: str) -> FlowPlan | None:
        """Register the flow that the checker takes `action` for. Else note how to supply it."""
        if action in self._own_actions.actions or self._configured_for(caller).registry_with(
            action
        ):
            return None
        env, registry = self.environment_for(caller), self._registry
        signature = env.action(action)
        if signature and signature.provenance is Provenance.STANDARD:
            return None
        origin = signature.origin if signature else None
        if origin and origin.file.endswith(FLOW_SUFFIX) and os.path.isfile(origin.file):
            program = self.load(_reported_path(origin.file))
            if action in program:
                return self._add_flow(program[action], caller)
        advice = "name the registry that has it with `--actions MODULE:NAME`, or in `actions`"
        if origin:
            if (file := _reported_path(origin.file)).endswith(".py"):
                advice = f"add `--actions {shlex.quote(file)}`, or {advice}"
            registry.withheld[action] = f"{file} declares it, so {advice}"
        elif places := env.conflicting_definitions(action):
            files = listed(_reported_path(place.file) for place in places)
            registry.withheld[action] = f"{files} declare it, so none of them is used"
        elif signature or not self._own_actions.actions:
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


def _reported_path(path: str) -> str:
    """A path as a report should spell it."""
    is_below = Path(path).is_relative_to(Path.cwd())
    return os.path.relpath(path) if is_below else path
