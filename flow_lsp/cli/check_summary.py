"""The closing lines of `flow-check` that name the actions it could not check."""

from collections.abc import Iterator

from msgspec.structs import replace

from flow_lsp.base.diagnostic import Diagnostic, Severity
from flow_lsp.base.wording import counted, listed
from flow_lsp.report.model import FileReport
from flow_lsp.resolve.missing_actions import UNCHECKED_ACTION


class UncheckedActions:
    """Gathers the findings about unchecked actions, which would repeat in file after file."""

    def __init__(self) -> None:
        self._names_by_reason: dict[str, dict[str, None]] = {}

    def taken_from(self, report: FileReport) -> FileReport:
        """The report without those findings, which are kept for the summary."""
        if not (hints := list(filter(_is_hint, report.diagnostics))):
            return report
        for hint in hints:
            name = hint.message.rpartition("`")[0].removeprefix("`")
            self._names_by_reason.setdefault(hint.hint, {})[name] = None
        return replace(report, diagnostics=[d for d in report.diagnostics if not _is_hint(d)])

    def summary(self) -> Iterator[str]:
        for reason, names in self._names_by_reason.items():
            amount = counted(len(names), "action")
            yield f"note: {amount} went unchecked, since {reason}: {listed(sorted(names))}"


def _is_hint(found: Diagnostic) -> bool:
    """Whether it belongs in the summary. With a raised severity, each is reported in place."""
    return found.code == UNCHECKED_ACTION and found.severity is Severity.WEAK_WARNING
