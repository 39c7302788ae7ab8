"""Workflow commands, which GitHub Actions turns into annotations."""

from collections.abc import Iterable, Iterator

from flow_lsp.base.diagnostic import Severity
from flow_lsp.report.escapes import visible
from flow_lsp.report.model import FileReport, Style
from flow_lsp.report.places import explanation, from_here, positions_in

_COMMANDS = {Severity.ERROR: "error", Severity.WARNING: "warning"}
_IN_MESSAGE = str.maketrans({"%": "%25", "\n": "%0A"})
_IN_PROPERTY = str.maketrans({"%": "%25", ":": "%3A", ",": "%2C"})


def render(reports: Iterable[FileReport], style: Style) -> Iterator[str]:
    for report in reports:
        path, positions = from_here(report.name), positions_in(report)
        if report.failure:
            yield _command("error", {"file": path}, [report.failure])
        for found in report.diagnostics:
            start, end = positions[found.start], positions[found.end]
            properties = {"title": found.code, "file": path, "line": start.line}
            properties["endLine"] = end.line
            if start.line == end.line:  # GitHub takes columns only within one line.
                properties |= {"col": start.column, "endColumn": end.column}
            # GitHub's log shows only the message, so the message repeats the location.
            first, *rest = explanation(found, positions)
            lines = [f"{path}:{start.line}:{start.column}: {first}", *rest]
            yield _command(_COMMANDS.get(found.severity, "notice"), properties, lines)


def _command(name: str, properties: dict[str, object], lines: list[str]) -> str:
    listed = (f"{k}={visible(str(v)).translate(_IN_PROPERTY)}" for k, v in properties.items())
    message = "\n".join(map(visible, lines)).translate(_IN_MESSAGE)
    return f"::{name} {','.join(listed)}::{message}\n"
