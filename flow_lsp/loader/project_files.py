"""Flow files made ready to run: checked as `flow-check` does, with the flows that they reach."""

import os
import shlex
from collections.abc import Callable
from functools import partial
from pathlib import Path

from flow_lsp.base.diagnostic import Severity
from flow_lsp.base.errors import InputError
from flow_lsp.base.paths import STANDARD_INPUT, from_working_folder
from flow_lsp.base.wording import listed, quoted
from flow_lsp.embedded import FLOW, language_of
from flow_lsp.embedded.standalone import split_line, standalone_text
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
from flow_lsp.project.files import read_argument, read_source
from flow_lsp.project.project import Project
from flow_lsp.project.projects import Projects
from flow_lsp.project.walk import walk
from flow_lsp.report.model import FileReport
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
        *,
        imports_actions: bool = True,
    ) -> None:
        """`peers` has the actions that `call` reaches, if there is a peer.

        Without `imports_actions`, the setting `actions` is not followed.
        """
        self._peers, self._imports_actions = peers, imports_actions
        self._projects = projects
        self._registry = registry
        self._own_actions = live_catalogue(registry)
        self._report = report
        self._programs: dict[tuple[str, bytes], Program] = {}
        """By file, and for a host file by the text of the string."""
        self._configured: dict[Project, ConfiguredActions] = {}
        self._has_clients = False
        self._shadowing_flows: dict[str, dict[str, FlowPlan]] = {}
        """By name and then by calling file: flows whose name means another action elsewhere."""
        self._shadowing_registries: dict[FlowPlan, ActionRegistry] = {}

    def load(self, name: str, flow: str | None = None) -> Program:
        """Check a file, or `-`, and report its findings. Raises `CheckFailed` or `InputError`.

        Of a host file, one string is loaded: that of `FILE:LINE`, or else the first with `flow`.
        """
        name, line = split_line(name)
        is_host = language_of(name) not in (FLOW, None)
        text = standalone_text(name, read_source(name), flow, line) if is_host else b""
        key = os.path.realpath(name), text
        if key not in self._programs:
            if not is_host:
                text = read_argument(name)
            self._programs[key] = self._checked(Source(name, text))
        return self._programs[key]

    def supply(self, plan: FlowPlan) -> None:
        """Register the flows of other files that a flow reaches."""
        pending, seen = [handler_of(plan)], set()
        lacking: dict[str, str] = {}
        while pending:
            if (flow := pending.pop()) not in seen:
                seen.add(flow)
                document = flow.document
                for ref in document.action_refs[flow.name]:
                    if ref.is_remote and self._peers:
                        continue
                    if ref.name in document.program.flows:
                        pending.append(FlowHandler.of(document, ref.name))
                    elif self._is_supplied(ref.name, document.source.name):
                        continue
                    elif found := self._register_callee(ref.name, document.source.name):
                        pending.append(handler_of(found))
                    else:
                        lacking[ref.name] = document.source.name
        if lacking:
            self._advise(lacking)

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
        """Register a flow of another file. If its name is taken, it is for `caller` alone."""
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
            references = project.config.actions if self._imports_actions else ()
            actions = ConfiguredActions(project, references, self._registry, self._own_actions)
            self._configured[project] = actions
            if not self._has_clients:
                actions.share()
        return self._configured[project]

    def _is_supplied(self, action: str, caller: str) -> bool:
        if action in self._own_actions.actions:
            return True
        signature = self.environment_for(caller).action(action)
        is_standard = signature is not None and signature.provenance is Provenance.STANDARD
        return is_standard or self._configured_for(caller).registry_with(action) is not None

    def _register_callee(self, action: str, caller: str) -> FlowPlan | None:
        """Register the flow that the checker takes `action` for, if it takes it for one."""
        from flow_lsp.project.needed_registries import flow_source

        signature = self.environment_for(caller).action(action)
        origin = signature.origin if signature else None
        if origin is None or flow_source(origin, action) is None:
            return None
        line = "" if language_of(origin.file) == FLOW else f":{origin.line}"
        program = self.load(from_working_folder(origin.file) + line, action)
        return self._add_flow(program[action], caller) if action in program else None

    def _advise(self, lacking: dict[str, str]) -> None:
        """Note how to supply each action, given with its caller. The flags cover all of them."""
        from flow_lsp.project.needed_registries import registry_for

        project_of, withheld = self._projects.project_of, self._registry.withheld
        found = {name: registry_for(project_of, caller, name) for name, caller in lacking.items()}
        flags = " ".join(
            f"--actions {shlex.quote(each.reference(os.getcwd()))}"
            for each in dict.fromkeys(filter(None, found.values()))
        )
        for action, caller in lacking.items():
            env = self.environment_for(caller)
            signature = env.action(action)
            advice = "name the registry that has it with `--actions MODULE:NAME`, or in `actions`"
            if found[action]:
                advice = f"add `{flags}`, or name its registry in the setting `actions`"
            if signature and signature.origin:
                file = from_working_folder(signature.origin.file)
                withheld[action] = f"{file} declares it, so {advice}"
            elif places := env.conflicting_definitions(action):
                files = listed(from_working_folder(place.file) for place in places)
                withheld[action] = f"{files} declare it, so none of them is used"
            elif signature or not self._own_actions.actions:
                withheld[action] = advice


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
