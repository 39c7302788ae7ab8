"""Code actions: the fixes of the linter, and those that only an editor offers.

Each is tried out before it is offered, so one that would break the text never reaches a user.
"""

from collections.abc import Iterable, Iterator
from enum import Enum, auto

from msgspec import Struct
from msgspec.structs import replace

from flow_lsp.base.diagnostic import Diagnostic, Edit, Fix, Severity
from flow_lsp.base.edits import with_line_endings_of
from flow_lsp.ide import additions, directives, suggested_fixes, trials
from flow_lsp.ide.files import Changes, Cursor, FlowDocument, SourceFile
from flow_lsp.ide.refactorings.inputs import remove_input
from flow_lsp.ide.refactorings.stages import extract_stages
from flow_lsp.ide.refactorings.statements import extract_statements
from flow_lsp.ide.refactorings.values import extract_value, inline_value
from flow_lsp.ide.stale_names import rename_fixes
from flow_lsp.ide.text_edits import trimmed
from flow_lsp.ide.workspace import Workspace
from flow_lsp.project.diagnosis import Diagnosis, diagnose
from flow_lsp.project.fixes import repair
from flow_lsp.syntax.grammar import changed_range

_MAX_DIAGNOSTICS = 10
"""A selection may hold thousands of diagnostics, which is too many for a menu."""


class CodeActionKind(Enum):
    FIX = auto()
    FIX_ALL = auto()
    EXTRACT = auto()
    INLINE = auto()
    REWRITE = auto()


class CodeAction(Struct, frozen=True):
    title: str
    kind: CodeActionKind
    changes: Changes
    diagnostic: Diagnostic | None = None
    preferred: bool = False
    suppresses: bool = False
    """Whether it only adds a comment that ignores the diagnostic."""


def quick_fixes(workspace: Workspace, file: SourceFile, start: int, end: int) -> list[CodeAction]:
    """The fixes for the diagnostics that touch a range of the file. Suppressions come last."""
    distinct: dict[object, CodeAction] = {}
    for action in sorted(_fixes(workspace, file, start, end), key=_only_ignores):
        distinct.setdefault(tuple(action.changes.items()), action)
    tried = [
        each
        for each in distinct.values()
        if each.diagnostic and trials.mends(workspace, file, each.changes, each.diagnostic)
    ]
    renames = {
        tuple(each.changes.items()): each for each in _rename_fixes(workspace, file, start, end)
    }
    others = [each for key, each in renames.items() if key not in distinct]
    if any(each.preferred for each in others):
        return [*others, *(replace(each, preferred=False) for each in tried)]
    return sorted([*tried, *others], key=_only_ignores)


def _rename_fixes(workspace: Workspace, file: SourceFile, start: int, end: int) -> list[CodeAction]:
    """The fixes for a name that was changed in Python. They have been tried out already."""
    near = [each for each in file.diagnostics() if each.start <= end and start <= each.end]
    return [
        CodeAction(each.title, CodeActionKind.FIX, each.changes, found, each.is_certain)
        for found in near[:_MAX_DIAGNOSTICS]
        if (cursor := file.cursor(found.start))
        for each in rename_fixes(workspace, cursor, found)
    ]


def _only_ignores(action: CodeAction) -> bool:
    return action.suppresses


def _fixes(workspace: Workspace, file: SourceFile, start: int, end: int) -> Iterator[CodeAction]:
    kind = CodeActionKind.FIX
    for document in file.documents():
        near = [d for d in document.diagnostics() if d.start <= end and start <= d.end]
        for found in near[:_MAX_DIAGNOSTICS]:
            for number, fix in enumerate(found.fixes):
                changes = {file: with_line_endings_of(file.source, fix.edits)}
                yield CodeAction(fix.label, kind, changes, found, number == 0)
            if (offset := document.region.from_host(found.start)) is None:
                continue
            cursor = Cursor(document, offset)
            own = [*additions.fixes_for(workspace, cursor, found.code)]
            own += ((document, fix) for fix in suggested_fixes.fixes_for(cursor, found))
            for changed, fix in own:
                if in_files := _in_files([(changed, fix.edits)]):
                    yield CodeAction(fix.label, kind, in_files, found)
            for fix in directives.ignoring(cursor, found.code) if _can_be_ignored(found) else ():
                if in_files := _in_files([(document, fix.edits)]):
                    yield CodeAction(fix.label, kind, in_files, found, suppresses=True)


def _can_be_ignored(found: Diagnostic) -> bool:
    is_fatal = found.family == "syntax" and found.severity is Severity.ERROR
    return not is_fatal and found.code != "flow.unused.suppression"


def _in_files(edits: Iterable[tuple[FlowDocument, Iterable[Edit]]]) -> Changes | None:
    """The documents' edits as edits of their files, or None if a host's string refuses one."""
    changes: dict[SourceFile, tuple[Edit, ...]] = {}
    for document, each in edits:
        if not (in_host := document.region.host_edits(each)):
            return None
        file = document.file
        changes[file] = changes.get(file, ()) + with_line_endings_of(file.source, in_host)
    return changes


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
    return [CodeAction("Apply every safe fix", CodeActionKind.FIX_ALL, {file: (edit,)})]


def _lines_changed(file: SourceFile, new: bytes) -> Edit:
    """One edit from the file's text to `new`. It covers whole lines, so it cuts no character."""
    start, old_end, new_end = changed_range(file.source, new)
    lines = file.lines
    start, end = lines.start(lines.line_of(start)), lines.start(lines.line_of(old_end) + 1)
    return Edit(start, end, new[start : new_end + end - old_end].decode())


def refactorings(workspace: Workspace, file: SourceFile, start: int, end: int) -> list[CodeAction]:
    if (cursor := file.cursor(start)) is None:
        return []
    document = cursor.document
    fixes: list[tuple[CodeActionKind, Fix | None]] = [(CodeActionKind.INLINE, inline_value(cursor))]
    first, last = trimmed(document.text, cursor.offset, document.region.from_host(end) or 0)
    if first < last:
        ways = (extract_value, extract_stages, extract_statements)
        fixes += ((CodeActionKind.EXTRACT, way(document, first, last)) for way in ways)
    found = [(kind, fix.label, _in_files([(document, fix.edits)])) for kind, fix in fixes if fix]
    if removing := remove_input(workspace, cursor):
        found.append((CodeActionKind.REWRITE, removing.title, _in_files(removing.edits)))
    return [
        CodeAction(title, kind, changes)
        for kind, title, changes in found
        if changes
        and trials.adds_no_mistake(workspace, changes, lints=kind is not CodeActionKind.REWRITE)
    ]
