"""One line per diagnostic: `PATH:LINE:COLUMN: SEVERITY: MESSAGE [CODE]`."""

from collections.abc import Iterable, Iterator

from flow_lsp.base.paths import STANDARD_INPUT
from flow_lsp.report.colours import SEVERITY_COLOURS, painted
from flow_lsp.report.escapes import visible
from flow_lsp.report.model import FileReport, Style
from flow_lsp.report.places import positions_in


def render(reports: Iterable[FileReport], style: Style) -> Iterator[str]:
    for report in reports:
        yield from all_clear(report, style)
        yield from lines(report, style)


def lines(report: FileReport, style: Style) -> Iterator[str]:
    positions, prefix = positions_in(report), path_prefix(report)
    for found in report.diagnostics:
        at = positions[found.start]
        severity = painted(found.severity, SEVERITY_COLOURS[found.severity], style)
        message = visible(found.full_message)
        yield f"{prefix}{at.line}:{at.column}: {severity}: {message} [{found.code}]\n"


def all_clear(report: FileReport, style: Style) -> Iterator[str]:
    if not (report.diagnostics or report.failure or style.quiet):
        prefix = path_prefix(report)
        yield f"{prefix} no problems found\n" if prefix else "no problems found\n"


def path_prefix(report: FileReport) -> str:
    return "" if report.name == STANDARD_INPUT else f"{visible(report.name)}:"
