"""Diagnostics as the protocol has them."""

from lsprotocol import types as lsp

from flow_lsp.base.diagnostic import Diagnostic, Label, Severity
from flow_lsp.ide.files import Location, SourceFile
from flow_lsp.ide.navigation import places_of
from flow_lsp.server.session import Session

MAX_SHOWN = 1000

_SEVERITIES = {
    Severity.ERROR: lsp.DiagnosticSeverity.Error,
    Severity.WARNING: lsp.DiagnosticSeverity.Warning,
    Severity.WEAK_WARNING: lsp.DiagnosticSeverity.Hint,
    Severity.INFORMATION: lsp.DiagnosticSeverity.Information,
}
_UNNECESSARY = (
    *("flow.unused.barrier-name", "flow.unused.header", "flow.unused.loop-variable"),
    *("flow.unused.node-map", "flow.unused.struct", "flow.unused.suppression"),
    *("flow.unused.value", "flow.unused.output-port"),
    *("flow.sequence.redundant-stage", "flow.barrier.duplicate"),
)


def diagnostics_of(session: Session, file: SourceFile) -> list[lsp.Diagnostic]:
    found = file.diagnostics()
    if len(found) > MAX_SHOWN:
        found = sorted(found, key=lambda each: _SEVERITIES[each.severity])[:MAX_SHOWN]
    run = session.last_run if file.path in session.opened else None
    of_run = run.diagnostics(file, session.positions) if run else []
    return [*(converted(session, file, each) for each in found), *of_run]


def converted(session: Session, file: SourceFile, found: Diagnostic) -> lsp.Diagnostic:
    can, lines, related = session.can, [found.full_message, *found.notes], []
    for label in found.related:
        place = _place(session, file, label)
        if can.related_places:
            related.append(lsp.DiagnosticRelatedInformation(session.location(place), label.text))
        else:
            lines.append(f"{place}: {label.text}")
    tag = lsp.DiagnosticTag.Unnecessary
    page = session.pages.uri(found.code) if can.rule_links else None
    return lsp.Diagnostic(
        range=session.positions.range(Location(file, found.start, found.end)),
        message="\n".join(lines),
        severity=_SEVERITIES[found.severity],
        code=found.code,
        code_description=lsp.CodeDescription(page) if page else None,
        source="flow",
        tags=[tag] if found.code in _UNNECESSARY and tag in can.diagnostic_tags else None,
        related_information=related or None,
    )


def _place(session: Session, file: SourceFile, label: Label) -> Location:
    elsewhere = places_of(session.files, [label.origin])
    return elsewhere[0] if elsewhere else Location(file, label.start, label.end)
