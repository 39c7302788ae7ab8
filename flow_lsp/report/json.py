"""`flow.diagnostics/v1`: one envelope per file, one after another."""

from collections.abc import Iterable, Iterator

from flow_lsp.base.diagnostic import Diagnostic, Severity
from flow_lsp.report.escapes import indented_json, well_formed
from flow_lsp.report.model import FileReport, Style
from flow_lsp.report.places import Position, positions_in

_SEVERITIES = [severity.value for severity in Severity]


def render(reports: Iterable[FileReport], style: Style) -> Iterator[str]:
    return (indented_json(_envelope(report)) for report in reports if not report.failure)


def diagnostics_as_json(report: FileReport) -> list[dict[str, object]]:
    positions = positions_in(report)
    return [_diagnostic(found, positions) for found in report.diagnostics]


def _envelope(report: FileReport) -> dict[str, object]:
    counts = dict.fromkeys(_SEVERITIES, 0)
    for found in report.diagnostics:
        counts[found.severity] += 1
    return {
        "format": "flow.diagnostics/v1",
        "source": well_formed(report.name),
        "diagnostics": diagnostics_as_json(report),
        "counts": counts,
    }


def _diagnostic(found: Diagnostic, positions: dict[int, Position]) -> dict[str, object]:
    def point(offset: int) -> dict[str, int]:
        position = positions[offset]
        return {"offset": offset, "line": position.line, "column": position.column}

    entry: dict[str, object] = {
        "code": found.code,
        "severity": found.severity,
        "family": found.family,
        "message": found.full_message,
        "range": {"start": point(found.start), "end": point(found.end)},
        "fixes": [{"label": fix.label, "edits": fix.edits} for fix in found.fixes],
    }
    if found.flow is not None:
        entry["flow"] = found.flow
    return entry
