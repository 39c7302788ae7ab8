"""Reports made from marked-up sources: `«` and `»` enclose what is flagged."""

import re

from flow_lsp.base.diagnostic import Diagnostic, Severity
from flow_lsp.report.formats import render
from flow_lsp.report.model import FileReport, Style

CODE = "flow.name.unknown"


def report(marked, name="a.flow", message="wrong", severity=Severity.ERROR, **details):
    pieces = [piece.encode() for piece in re.split("[«»]", marked)]
    diagnostics, offset = [], 0
    for place, piece in enumerate(pieces):
        if place % 2:
            span = (offset, offset + len(piece))
            diagnostics.append(Diagnostic(CODE, severity, *span, message, **details))
        offset += len(piece)
    return FileReport(name, b"".join(pieces), diagnostics, frozenset({Severity.ERROR}))


def rendered(format_name, *reports, **style):
    return "".join(render(format_name, reports, Style(**style)))
