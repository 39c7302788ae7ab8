"""A source that a model wrote, checked against the actions that it may use."""

from collections.abc import Iterable, Iterator, Set

from msgspec.structs import replace

from flow_lsp.base.diagnostic import Diagnostic, Severity
from flow_lsp.base.status import Status, StatusCode, StatusException, failure, invalid
from flow_lsp.base.wording import counted, listed, quoted
from flow_lsp.report import text
from flow_lsp.report.json import diagnostics_as_json
from flow_lsp.report.model import FileReport, Style
from flow_lsp.resolve.checked import Program
from flow_lsp.rules.checker import Analysis, check
from flow_lsp.runtime.actions.action import Action, ActionRegistry, activation_of
from flow_lsp.runtime.execution.allow_list import ALLOWED_ACTIONS, AllowList
from flow_lsp.runtime.execution.tool_policy import RESERVED_HEADERS, allow_list_in, reserved_header
from flow_lsp.runtime.failures import Source
from flow_lsp.runtime.programs.document import Checked, Document
from flow_lsp.runtime.programs.linking import FlowHandler
from flow_lsp.schema.catalogue import Catalogue
from flow_lsp.schema.environment import Environment
from flow_lsp.schema.live import live_catalogue
from flow_lsp.schema.standard import standard_catalogue

FLOW_TOOLS = ("flow_actions", "flow_check", "flow_run")
MAX_SOURCE_BYTES = 128 * 2**10

_MOST_SHOWN = 50


class Offer:
    """The actions that a flow may use, on behalf of one call of a flow tool.

    The flow tools are never among them: a flow that ran another would get its limits anew.
    """

    def __init__(self, action: Action, *, runs: bool) -> None:
        """Without a list nothing `runs`. But then no model is asking, so all may be looked at.

        A peer that sends no list may run them all, as it could by calling each.
        """
        activation = activation_of(action)
        is_listed = action.has_header(ALLOWED_ACTIONS) or (runs and not activation.is_from_peer)
        self.allowed = allow_list_in(action.headers) if is_listed else AllowList("*")
        peer = activation.run.peer if activation.run else None
        self._has_peer = peer is not None
        self.registry = action.get_registry() or ActionRegistry()
        whole = live_catalogue(self.registry)
        self._own = self._allowed_of(whole)
        listed_by_peer = peer.catalogue if peer else None
        self._peers = None if listed_by_peer is None else self._allowed_of(listed_by_peer)
        self.env = closed_environment(self._own, self._peers)

    def _allowed_of(self, whole: Catalogue) -> Catalogue:
        actions = (entry for name, entry in whole.actions.items() if self._has(name))
        return Catalogue(tuple(actions), tuple(whole.types.values()))

    def _has(self, name: str) -> bool:
        return name in self.allowed and name not in FLOW_TOOLS

    def checked(self, source: Source) -> Analysis:
        """Fails with all the findings, which no comment in the source can turn off."""
        analysis = analysis_of(source, self._own, self._peers)
        if refusals := list(self._refusals(source, analysis)):
            raise _refusal(source, analysis, StatusCode.PERMISSION_DENIED, "; ".join(refusals))
        require_no_errors(source, analysis)
        return analysis

    def document(self, source: Source) -> Document:
        return document_of(source, self.checked(source).program)

    def _refusals(self, source: Source, analysis: Analysis) -> Iterator[str]:
        program = analysis.program
        if _errors(analysis):
            # Only in this world is an unknown function taken for an action.
            program = provisional_analysis(source).program
        names = list(dict.fromkeys(self._foreign_names(program)))
        if nested := [name for name in names if name in FLOW_TOOLS]:
            yield f"a model's flow cannot run `{nested[0]}`"
        if refused := [name for name in names if name not in self.allowed]:
            yield self.allowed.refusal(*refused).status.message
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


def closed_environment(
    own: Catalogue, peers: Catalogue | None, called: Set[str] = frozenset()
) -> Environment:
    """A name that is `called` means the peer's action, and any other this side's if it has one."""
    actions, types = list(own.actions.values()), list(own.types.values())
    if peers:
        actions = [replace(entry, runnable=False) for entry in peers.actions.values()]
        actions += (entry for name, entry in own.actions.items() if name not in called)
        both = (name for name in called if name in own.actions and name in peers.actions)
        actions += (replace(peers.actions[n], runnable=own.actions[n].runnable) for n in both)
        types[:0] = peers.types.values()
    catalogue = Catalogue(tuple(actions), (*standard_catalogue().types.values(), *types))
    return Environment([lambda: catalogue], closed=True, standard=False)


def provisional_analysis(source: Source) -> Analysis:
    if len(source.text) > MAX_SOURCE_BYTES:
        message = f"the source has more than {MAX_SOURCE_BYTES:,} bytes"
        raise failure(StatusCode.RESOURCE_EXHAUSTED, message)
    try:
        source.text.decode()
    except UnicodeDecodeError as error:
        raise invalid(f"the source is not UTF-8, from byte {error.start:,} on") from None
    return check(source.text, Environment(standard=False, provisional=True))


def analysis_of(source: Source, own: Catalogue, peers: Catalogue | None) -> Analysis:
    flows = provisional_analysis(source).program.flows.values()
    called = {call.action.text for flow in flows for call in flow.calls if call.remote}
    return check(source.text, closed_environment(own, peers, called))


def require_no_errors(source: Source, analysis: Analysis, missing: Set[str] = frozenset()) -> None:
    """The status is `NOT_FOUND` if the first error has one of the codes in `missing`."""
    if errors := _errors(analysis):
        code = StatusCode.NOT_FOUND if errors[0].code in missing else StatusCode.INVALID_ARGUMENT
        raise _refusal(source, analysis, code, f"the source has {counted(len(errors), 'error')}")


def _refusal(source: Source, analysis: Analysis, code: StatusCode, summary: str) -> StatusException:
    findings = analysis.diagnostics
    message = f"{summary}\n\n{_rendered(source, findings)}".rstrip()
    return StatusException(Status(code, message, as_json(source, findings)))


def document_of(source: Source, program: Program) -> Document:
    def check_again(catalogue: Catalogue) -> Checked:
        analysis = check(source.text, Environment([lambda: catalogue], standard=False))
        return analysis.program, _errors(analysis)

    return Document(source, program, check_again)


def chosen_flow(document: Document, name: str | None) -> FlowHandler:
    names = [each for each in document.program.flows if each]
    if not names:
        raise invalid("the source has no flow with a name; write `flow NAME { ... }`")
    if name and name not in names:
        message = f"the source has no flow {quoted(name)}, only {listed(names)}"
        raise failure(StatusCode.NOT_FOUND, message)
    return FlowHandler.of(document, name or names[0])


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
