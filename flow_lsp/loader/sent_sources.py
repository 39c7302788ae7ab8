"""A source that a model wrote or a peer sent. It is not trusted, and is refused with a status."""

from collections.abc import Set

from flow_lsp.base.diagnostic import Diagnostic, Severity
from flow_lsp.base.status import Status, StatusCode, StatusException, failure, invalid
from flow_lsp.base.wording import counted, listed, quoted
from flow_lsp.loader.documents import analyse, blocking_errors, document_of
from flow_lsp.report import text
from flow_lsp.report.json import diagnostics_as_json
from flow_lsp.report.model import FileReport, Style
from flow_lsp.runtime.api.programs import FlowHandler
from flow_lsp.runtime.failures import Source
from flow_lsp.schema.catalogue import Catalogue, combined
from flow_lsp.schema.environment import Environment
from flow_lsp.schema.standard import standard_catalogue

MAX_SOURCE_BYTES = 128 * 2**10
_MAX_SHOWN = 50


def closed_environment(actions: Catalogue) -> Environment:
    """Just these actions, with the standard types. Any other name is an error."""
    whole = combined(standard_catalogue().with_actions(()), actions)
    return Environment([lambda: whole], closed=True, standard=False)


class SentSource:
    """`actions` are all that it may use. None leaves them to the peer that will run it."""

    def __init__(
        self, text: bytes, actions: Catalogue | None, peer: Catalogue | None = None
    ) -> None:
        if len(text) > MAX_SOURCE_BYTES:
            message = f"the source has more than {MAX_SOURCE_BYTES:,} bytes"
            raise failure(StatusCode.RESOURCE_EXHAUSTED, message)
        try:
            text.decode()
        except UnicodeDecodeError as error:
            raise invalid(f"the source is not UTF-8, from byte {error.start:,} on") from None
        self.source = Source("source", text)
        env = None if actions is None else closed_environment(actions)
        self.analysis = analyse(self.source, env, peer)
        self.errors = blocking_errors(self.analysis, None)

    @property
    def findings(self) -> list[dict[str, object]]:
        """As `flow-check --format json` writes them."""
        return diagnostics_as_json(self._report(self.analysis.diagnostics))

    def require_no_errors(self, missing: Set[str] = frozenset()) -> None:
        """The status is `NOT_FOUND` if the first error has one of the codes in `missing`."""
        if errors := self.errors:
            code = (
                StatusCode.NOT_FOUND if errors[0].code in missing else StatusCode.INVALID_ARGUMENT
            )
            raise self.refusal(code, f"the source has {counted(len(errors), 'error')}")

    def require_no_warnings(self) -> None:
        found = self.analysis.diagnostics
        if count := sum(each.severity is Severity.WARNING for each in found):
            summary = f"nothing was run, since the source has {counted(count, 'warning')} to mend"
            raise self.refusal(StatusCode.INVALID_ARGUMENT, summary)

    def refusal(self, code: StatusCode, summary: str) -> StatusException:
        """It has all the findings, for the sender to mend the source by."""
        findings = self.analysis.diagnostics
        shown = "".join(text.blocks(self._report(findings[:_MAX_SHOWN]), Style()))
        rest = f"And {left:,} more." if (left := len(findings) - _MAX_SHOWN) > 0 else ""
        return StatusException(Status(code, f"{summary}\n\n{shown}{rest}".rstrip(), self.findings))

    def handler(self, name: str | None) -> FlowHandler:
        """That of the flow with this name, or else of the first."""
        self.require_no_errors()
        names = [each for each in self.analysis.program.flows if each]
        if not names:
            raise invalid("the source has no flow with a name; write `flow NAME { ... }`")
        if name and name not in names:
            message = f"the source has no flow {quoted(name)}, only {listed(names)}"
            raise failure(StatusCode.NOT_FOUND, message)
        return FlowHandler.of(document_of(self.source, self.analysis, None), name or names[0])

    def _report(self, findings: list[Diagnostic]) -> FileReport:
        return FileReport(self.source.name, self.source.text, findings)
