"""Code actions: the fixes of the linter, and those that only an editor offers."""

from collections.abc import Iterable, Iterator
from enum import Enum, auto

from msgspec import Struct

from flow_lsp.base.diagnostic import Diagnostic, Edit, Fix, Severity
from flow_lsp.ide import additions, directives
from flow_lsp.ide.extraction import extraction
from flow_lsp.ide.files import Cursor, FlowDocument, SourceFile
from flow_lsp.ide.workspace import Workspace
from flow_lsp.project.diagnosis import Diagnosis, diagnose
from flow_lsp.project.fixes import repair
from flow_lsp.syntax.grammar import changed_range

_MOST_DIAGNOSTICS = 50
"""A selection may hold thousands of diagnostics, which is too many for a menu."""


class CodeActionKind(Enum):
    FIX = auto()
    FIX_ALL = auto()
    EXTRACT = auto()


class CodeAction(Struct, frozen=True):
    title: str
    kind: CodeActionKind
    file: SourceFile
    edits: tuple[Edit, ...]
    diagnostic: Diagnostic | None = None
    preferred: bool = False


def quick_fixes(workspace: Workspace, file: SourceFile, start: int, end: int) -> list[CodeAction]:
    """For the diagnostics that touch a range of the file. Suppressing comes last."""
    offered: list[CodeAction] = []
    hiding: list[CodeAction] = []
    for document in file.documents():
        near = [d for d in document.diagnostics() if d.start <= end and start <= d.end]
        for found in near[:_MOST_DIAGNOSTICS]:
            for number, fix in enumerate(found.fixes):
                edits = _with_line_endings(file, fix.edits)
                offered.append(
                    CodeAction(fix.label, CodeActionKind.FIX, file, edits, found, number == 0)
                )
            if (offset := document.region.from_host(found.start)) is not None:
                cursor = Cursor(document, offset)
                for changed, fix in additions.fixes_for(workspace, cursor, found.code):
                    offered += _in_file(changed, [fix], found)
                if _can_be_ignored(found):
                    hiding += _in_file(document, directives.ignoring(cursor, found.code), found)
    return list({(each.title, each.edits): each for each in offered + hiding}.values())


def _can_be_ignored(found: Diagnostic) -> bool:
    is_fatal = found.family == "syntax" and found.severity is Severity.ERROR
    return not is_fatal and found.code != "flow.unused.suppression"


def _in_file(
    document: FlowDocument, fixes: Iterable[Fix], diagnostic: Diagnostic | None
) -> Iterator[CodeAction]:
    for fix in fixes:
        if edits := document.region.host_edits(fix.edits):
            kind = CodeActionKind.FIX if diagnostic else CodeActionKind.EXTRACT
            file = document.file
            yield CodeAction(fix.label, kind, file, _with_line_endings(file, edits), diagnostic)


def _with_line_endings(file: SourceFile, edits: Iterable[Edit]) -> tuple[Edit, ...]:
    ending = "\r\n" if file.source.startswith(b"\r\n", file.lines.end(0)) else "\n"
    return tuple(
        Edit(edit.start, edit.end, edit.text.replace("\r\n", "\n").replace("\n", ending))
        for edit in edits
    )


def fix_all(file: SourceFile) -> list[CodeAction]:
    """What `flow-check --fix` would do."""
    if not any(fix.safe for found in file.diagnostics() for fix in found.fixes):
        return []
    env, config = file.settings

    def check(source: bytes) -> Diagnosis:
        return diagnose(source, env, config, file.path)

    repaired = repair(check(file.source), check).diagnosis.source
    if repaired == file.source:
        return []
    edit = _lines_changed(file, repaired)
    return [CodeAction("Apply every safe fix", CodeActionKind.FIX_ALL, file, (edit,))]


def _lines_changed(file: SourceFile, new: bytes) -> Edit:
    """Whole lines, so that neither end falls inside a character or a line break."""
    start, old_end, new_end = changed_range(file.source, new)
    lines = file.lines
    start, end = lines.start(lines.line_of(start)), lines.start(lines.line_of(old_end) + 1)
    return Edit(start, end, new[start : new_end + end - old_end].decode())


def refactorings(file: SourceFile, start: int, end: int) -> list[CodeAction]:
    cursor = file.cursor(start) if start < end else None
    last = cursor.document.region.from_host(end) if cursor else None
    if cursor is None or last is None:
        return []
    fix = extraction(cursor.document, cursor.offset, last)
    return list(_in_file(cursor.document, [fix] if fix else [], None))
