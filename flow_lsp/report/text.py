"""The report for people: each diagnostic with its source, and a closing count."""

from collections import Counter
from collections.abc import Iterable, Iterator

from flow_lsp.base.diagnostic import Diagnostic, Severity
from flow_lsp.base.lines import LineIndex
from flow_lsp.base.wording import counted
from flow_lsp.report.colours import BLUE, BOLD, SEVERITY_COLOURS, painted
from flow_lsp.report.concise import all_clear, path_prefix
from flow_lsp.report.escapes import visible
from flow_lsp.report.excerpts import Excerpt, Mark, excerpts
from flow_lsp.report.model import FileReport, Style
from flow_lsp.report.places import label_text, positions_in

_NOUNS = {
    Severity.ERROR: "error",
    Severity.WARNING: "warning",
    Severity.WEAK_WARNING: "weak warning",
    Severity.INFORMATION: "note",
}


def render(reports: Iterable[FileReport], style: Style) -> Iterator[str]:
    severities: Counter[Severity] = Counter()
    files = 0
    gap = ""
    for report in reports:
        for line in all_clear(report, style):
            yield line
            gap = "\n"
        for block in blocks(report, style):
            yield gap + block
            gap = ""
        files += bool(report.diagnostics)
        severities.update(found.severity for found in report.diagnostics)
    if files:
        yield gap + painted(_closing_count(severities, files), BOLD, style) + "\n"


def blocks(report: FileReport, style: Style) -> Iterator[str]:
    """Each diagnostic of a file, ending in a blank line."""
    if not report.diagnostics:
        return
    index, positions, prefix = LineIndex(report.source), positions_in(report), path_prefix(report)
    for found in report.diagnostics:
        at = positions[found.start]
        lines = _block(found, f"{prefix}{at.line}:{at.column}", index, style)
        yield "\n".join(lines) + "\n\n"


def _block(found: Diagnostic, place: str, index: LineIndex, style: Style) -> Iterator[str]:
    related = (Mark(label.start, label.end, label_text(label), False) for label in found.related)
    shown = excerpts(index, [Mark(found.start, found.end, found.hint, True), *related])
    margin = " " * len(str(shown[-1].line))
    bar = painted(f"{margin} |", BLUE, style)
    colour = SEVERITY_COLOURS[found.severity]

    heading = painted(f"{found.severity}[{found.code}]", colour, style)
    yield heading + painted(f": {visible(found.message)}", BOLD, style)
    yield f"{painted(f'{margin}-->', BLUE, style)} {place}"
    yield bar
    yield from _source(shown, margin, colour, style)
    if notes := [*found.notes, *_fix_notes(found)]:
        yield bar
        yield from (f"{painted(f'{margin} =', BLUE, style)} {visible(note)}" for note in notes)


def _source(shown: list[Excerpt], margin: str, colour: str, style: Style) -> Iterator[str]:
    previous = shown[0].line
    for excerpt in shown:
        if excerpt.line > previous + 1:
            yield painted(f"{margin} :", BLUE, style)
        previous = excerpt.line
        number = painted(f"{excerpt.line:{len(margin)}} |", BLUE, style)
        yield f"{number} {excerpt.text}".rstrip()
        for under in excerpt.underlines:
            stroke, stroke_colour = ("^", colour) if under.primary else ("-", BLUE)
            drawn = f"{stroke * under.width} {visible(under.text)}".rstrip()
            bar = painted(f"{margin} |", BLUE, style)
            yield f"{bar} {' ' * under.indent}{painted(drawn, stroke_colour, style)}"


def _fix_notes(found: Diagnostic) -> Iterator[str]:
    for fix in found.fixes:
        yield f"{'fix' if fix.safe else 'unsafe fix'}: {fix.label}"


def _closing_count(severities: Counter[Severity], files: int) -> str:
    *most, last = (counted(severities[s], noun) for s, noun in _NOUNS.items() if severities[s])
    amounts = f"{', '.join(most)} and {last}" if most else last
    return f"Found {amounts} in {counted(files, 'file')}."
