"""Tries edits out, to see what the checker would say after them."""

from collections import Counter
from collections.abc import Iterable

from flow_lsp.base.diagnostic import Diagnostic, Edit, Severity
from flow_lsp.base.edits import edited
from flow_lsp.ide.files import Changes, SourceFile
from flow_lsp.ide.workspace import Workspace


def mends(workspace: Workspace, file: SourceFile, changes: Changes, found: Diagnostic) -> bool:
    """Whether the edits remove a finding of `file`, and leave no syntax error in its place."""
    files = list(dict.fromkeys([file, *changes]))
    parsers = {d.code for each in file.documents() for d in each.analysis.document.diagnostics}
    most_faults = sum(map(_syntax_errors, files)) - (found.code in parsers)
    alike = sum(_is_alike(each, found) for each in file.diagnostics())
    place = _moved(found.start, changes.get(file, ()))
    with workspace.trying(_sources(changes)):
        left = file.diagnostics()
        return (
            sum(map(_syntax_errors, files)) <= most_faults
            and sum(_is_alike(each, found) for each in left) < alike
            and not any(each.code == found.code and each.start == place for each in left)
        )


def adds_no_mistake(workspace: Workspace, changes: Changes, *, lints: bool) -> bool:
    """Whether the edits add no error or warning. Without `lints`, unused things are allowed."""

    def mistakes() -> Counter[str]:
        return Counter(
            found.code
            for file in changes
            for found in file.diagnostics()
            if found.severity in (Severity.ERROR, Severity.WARNING)
            and (lints or found.family != "unused")
        )

    before, faults = mistakes(), sum(map(_syntax_errors, changes))
    with workspace.trying(_sources(changes)):
        return not mistakes() - before and sum(map(_syntax_errors, changes)) <= faults


def _sources(changes: Changes) -> dict[SourceFile, bytes]:
    return {file: edited(file.source, edits) for file, edits in changes.items()}


def _syntax_errors(file: SourceFile) -> int:
    """The number of syntax errors, with those that a comment or a setting hides."""
    return sum(len(each.analysis.document.diagnostics) for each in file.documents())


def _is_alike(one: Diagnostic, other: Diagnostic) -> bool:
    return (one.code, one.message) == (other.code, other.message)


def _moved(offset: int, edits: Iterable[Edit]) -> int | None:
    """Where an offset is after the edits, or None if the text there is removed."""
    shift = 0
    for edit in edits:
        if edit.end <= offset:
            shift += len(edit.text.encode()) - (edit.end - edit.start)
        elif edit.start <= offset and not edit.text:
            return None
    return offset + shift
