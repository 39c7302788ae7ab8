"""A GitLab Code Quality report."""

from collections.abc import Iterable, Iterator

from flow_lsp.base.diagnostic import Severity
from flow_lsp.report.escapes import indented_json, well_formed
from flow_lsp.report.fingerprints import fingerprinted
from flow_lsp.report.model import FileReport, Style
from flow_lsp.report.places import from_here, positions_in

_SEVERITIES = {Severity.ERROR: "major", Severity.WARNING: "minor"}


def render(reports: Iterable[FileReport], style: Style) -> Iterator[str]:
    yield indented_json([issue for report in reports for issue in _issues(report)])


def _issues(report: FileReport) -> Iterator[dict[str, object]]:
    path, positions = well_formed(from_here(report.name)), positions_in(report)
    for found, fingerprint in fingerprinted(report):
        lines = {"begin": positions[found.start].line, "end": positions[found.end].line}
        yield {
            "description": found.full_message,
            "check_name": found.code,
            "fingerprint": fingerprint,
            "severity": _SEVERITIES.get(found.severity, "info"),
            "location": {"path": path, "lines": lines},
        }
