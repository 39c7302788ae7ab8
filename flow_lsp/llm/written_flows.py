"""A source that a model wrote, checked against the actions that it may use."""

from collections.abc import Iterable, Iterator

from flow_lsp.base.diagnostic import Diagnostic, Severity
from flow_lsp.base.status import Status, StatusCode, StatusException, failure
from flow_lsp.base.wording import counted
from flow_lsp.report import text
from flow_lsp.report.json import diagnostics_as_json
from flow_lsp.report.model import FileReport, Style
from flow_lsp.resolve.checked import Program
from flow_lsp.rules.checker import Analysis, check
from flow_lsp.runtime.failures import Source
from flow_lsp.runtime.host.action import Action, activation_of
from flow_lsp.runtime.host.registry import ActionRegistry
from flow_lsp.runtime.programs.document import Checked, Document
from flow_lsp.runtime.running.allow_list import ALLOWED_ACTIONS, AllowList
from flow_lsp.runtime.running.mandate import RESERVED_HEADERS, allow_list_in, reserved_header
from flow_lsp.schema.catalogue import Catalogue
from flow_lsp.schema.live import live_catalogue
from flow_lsp.schema.standard import standard_catalogue
from flow_lsp.schema.world import World

FLOW_TOOLS = ("flow_actions", "flow_check", "flow_run")
MAX_SOURCE_BYTES = 128 * 2**10

_MOST_SHOWN = 50


class Offer:
    """The actions that a flow may use, on behalf of one call of a flow tool.

    The flow tools are never among them: a flow that ran another would get its limits anew.
    """

    def __init__(self, action: Action, *, runs: bool) -> None:
        """Without a list nothing `runs`. But then no model is asking, so all may be looked at."""
        run = activation_of(action).run
        is_listed = runs or action.has_header(ALLOWED_ACTIONS)
        self._allowed = allow_list_in(action.headers) if is_listed else AllowList("*")
        self._has_peer = bool(run and run.options.peer)
        self.registry = action.get_registry() or ActionRegistry()
        whole = live_catalogue(self.registry)
        actions = (entry for name, entry in whole.actions.items() if self._has(name))
        types = (*standard_catalogue().types.values(), *whole.types.values())
        self.catalogue = Catalogue(tuple(actions), types)
        self.world = World([lambda: self.catalogue], closed=True, standard=False)

    def _has(self, name: str) -> bool:
        return name in self._allowed and name not in FLOW_TOOLS

    def checked(self, source: Source) -> Analysis:
        """Fails with all the findings, which no comment in the source can turn off."""
        if len(source.text) > MAX_SOURCE_BYTES:
            message = f"the source has more than {MAX_SOURCE_BYTES:,} bytes"
            raise failure(StatusCode.RESOURCE_EXHAUSTED, message)
        analysis = check(source.text, self.world)
        refusals = list(self._refusals(source, analysis))
        errors = _errors(analysis)
        if not refusals and not errors:
            return analysis
        code = StatusCode.PERMISSION_DENIED if refusals else StatusCode.INVALID_ARGUMENT
        summary = "; ".join(refusals) or f"the source has {counted(len(errors), 'error')}"
        findings = analysis.diagnostics
        message = f"{summary}\n\n{_rendered(source, findings)}".rstrip()
        raise StatusException(Status(code, message, as_json(source, findings)))

    def document(self, source: Source) -> Document:
        def check_again(catalogue: Catalogue) -> Checked:
            analysis = check(source.text, World([lambda: catalogue], standard=False))
            return analysis.program, _errors(analysis)

        return Document(source, self.checked(source).program, check_again)

    def _refusals(self, source: Source, analysis: Analysis) -> Iterator[str]:
        program = analysis.program
        if _errors(analysis):
            # Only in this world is an unknown function taken for an action.
            program = check(source.text, World(standard=False, provisional=True)).program
        names = list(dict.fromkeys(self._foreign_names(program)))
        if nested := [name for name in names if name in FLOW_TOOLS]:
            yield f"a model's flow cannot run `{nested[0]}`"
        if refused := [name for name in names if name not in self._allowed]:
            yield self._allowed.refusal(*refused).status.message
        for name in dict.fromkeys(_headers_set_in(program)):
            if name in RESERVED_HEADERS:
                yield reserved_header(name).status.message

    def _foreign_names(self, program: Program) -> Iterator[str]:
        for flow in program.flows.values():
            for call in flow.calls:
                if call.action.text not in program.flows or (call.remote and self._has_peer):
                    yield call.action.text
            for name in (use.action.text for use in flow.action_uses):
                # Any other is more likely a misspelt function, which has its own finding.
                if name not in program.flows and self._exists(name):
                    yield name

    def _exists(self, name: str) -> bool:
        return self.registry.is_registered(name) or name in self.registry.withheld


def as_json(source: Source, findings: list[Diagnostic]) -> list[dict[str, object]]:
    return diagnostics_as_json(FileReport(source.name, source.text, findings))


def _headers_set_in(program: Program) -> Iterable[str]:
    calls = (call for flow in program.flows.values() for call in flow.calls)
    return (name.text.lower() for call in calls for name, _ in call.headers)


def _errors(analysis: Analysis) -> list[Diagnostic]:
    return [found for found in analysis.findings if found.severity is Severity.ERROR]


def _rendered(source: Source, findings: list[Diagnostic]) -> str:
    report = FileReport(source.name, source.text, findings[:_MOST_SHOWN])
    left = len(findings) - _MOST_SHOWN
    return "".join(text.blocks(report, Style())) + (f"And {left:,} more." if left > 0 else "")
