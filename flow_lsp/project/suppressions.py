"""`# flow: ignore[code]` covers a statement, and `# flow: ignore-file[code]` a document."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator

from tree_sitter import Node

from flow_lsp.base.diagnostic import Diagnostic, Edit, Finding, Fix, in_order
from flow_lsp.base.lazy_regex import lazy_regex
from flow_lsp.base.lines import LineIndex
from flow_lsp.base.span import Span
from flow_lsp.base.wording import quoted
from flow_lsp.project.selection import UnknownCode, codes_of
from flow_lsp.rules.codes import CODES
from flow_lsp.syntax.document import Document
from flow_lsp.syntax.grammar import parse_tree
from flow_lsp.syntax.tokens import next_token

UNUSED = "flow.unused.suppression"

_DIRECTIVE = lazy_regex(
    rb"#[ \t]*+flow:[ \t]*+ignore(?P<file>-file)?[ \t]*+"
    rb"(?:\[(?P<codes>[^]\[#\r\n]*+)(?P<closed>])?|(?=[\r\n]|\Z))"
)
_SELECTOR = lazy_regex(rb"[^,\s]+")


class _Selector(Span):
    """One code or family between the brackets."""

    text: str
    used: bool = False


class _Suppression(Span):
    """A directive, from its `#` to its `]`. `covered` includes its end."""

    selectors: list[_Selector]
    covered: Span | None
    whole_file: bool


def unsuppressed(
    findings: list[Diagnostic], document: Document, unchecked: frozenset[str] = frozenset()
) -> list[Diagnostic]:
    """The sorted `findings` that no comment covers, and one for each comment that is unused.

    A comment about `unchecked` codes never counts as unused: another run may need it.
    """
    if not _DIRECTIVE.search(document.source):
        return findings
    lines = LineIndex(document.source)
    suppressions = list(_suppressions(document, lines))
    kept = _without_covered(findings, suppressions)
    if document.diagnostics:
        return kept  # The finding that a comment ignores may be in the part that did not parse.
    for selector in (each for suppression in suppressions for each in suppression.selectors):
        selector.used |= frozenset() < _codes(selector) <= unchecked
    idle = [
        found.coded(UNUSED, CODES[UNUSED])
        for s in suppressions
        for found in _unused_findings(s, lines)
    ]
    return in_order(kept + _without_covered(in_order(idle), _suppressing_unused(suppressions)))


def _suppressions(document: Document, lines: LineIndex) -> Iterator[_Suppression]:
    source = document.source
    root = (document.tree or parse_tree(source)).root_node
    statements = _Statements(root, lines)
    for match in _DIRECTIVE.finditer(source):
        comment = root.descendant_for_byte_range(match.start(), match.start() + 1)
        if comment is None or comment.type != "comment":
            continue
        listed = _SELECTOR.finditer(source, *match.span("codes")) if match["closed"] else ()
        selectors = [_Selector(word.start(), word.end(), word[0].decode()) for word in listed]
        whole_file = bool(match["file"])
        covered = Span(0, len(source)) if whole_file else statements.meant_by(comment)
        yield _Suppression(match.start(), match.end(), selectors, covered, whole_file)


class _Statements:
    """Finds the statement that each comment applies to. Ask about comments in source order."""

    def __init__(self, root: Node, lines: LineIndex) -> None:
        self._root = root
        self._lines = lines
        self._code = -1  # Remembered, so that a long run of comments is crossed only once.

    def meant_by(self, comment: Node) -> Span | None:
        """The whole lines of a statement, member or declaration, with any blocks that it has."""
        lines, at = self._lines, comment.start_byte
        if at > self._code:
            line_start, _ = lines.bounds(lines.line_of(at))
            self._code = _first_code(lines.source, line_start, at)
        node = self._root.descendant_for_byte_range(self._code, self._code + 1)
        if node is None or self._code == len(lines.source):
            return None
        if self._code > at and node.type == "}" and _is_in_block(node):
            return None
        while (parent := node.parent) and not (node.is_named and _is_in_block(node)):
            node = parent
        first, last = lines.line_of(node.start_byte), lines.line_of(node.end_byte)
        return Span(lines.bounds(first)[0], lines.bounds(last)[1])


def _first_code(source: bytes, line_start: int, comment: int) -> int:
    """Where the code on a comment's line starts, or else the code below it."""
    if before := source[line_start:comment].lstrip():
        return comment - len(before)
    return next_token(source, comment, across_lines=True).start


def _is_in_block(node: Node) -> bool:
    parent = node.parent
    return parent is not None and parent.type in ("block", "source_file")


def _without_covered(
    findings: list[Diagnostic], suppressions: list[_Suppression]
) -> list[Diagnostic]:
    """Marks the selectors that cover something as used."""
    by_code: dict[str, list[Diagnostic]] = {}
    for found in findings:
        by_code.setdefault(found.code, []).append(found)
    hidden = {code: bytearray(len(group)) for code, group in by_code.items()}
    for suppression in suppressions:
        if (covered := suppression.covered) is None:
            continue
        for selector in suppression.selectors:
            for code in _codes(selector) & by_code.keys():
                low = bisect_left(by_code[code], covered.start, key=_start)
                high = bisect_right(by_code[code], covered.end, key=_start)
                hidden[code][low:high] = b"\1" * (high - low)
                selector.used |= low < high
    return in_order(
        found
        for code, group in by_code.items()
        for found, is_hidden in zip(group, hidden[code], strict=True)
        if not is_hidden
    )


def _start(found: Diagnostic) -> int:
    return found.start


def _codes(selector: _Selector) -> frozenset[str]:
    try:
        return codes_of(selector.text)
    except UnknownCode:
        return frozenset()


def _suppressing_unused(suppressions: list[_Suppression]) -> list[_Suppression]:
    """The suppressions that name `unused.suppression` exactly. Its family would hide itself."""
    return [
        _Suppression(s.start, s.end, [selector], s.covered if s.whole_file else s, s.whole_file)
        for s in suppressions
        for selector in s.selectors
        if _codes(selector) == {UNUSED}
    ]


def _unused_findings(suppression: _Suppression, lines: LineIndex) -> Iterator[Finding]:
    if not suppression.selectors:
        example = f"# flow: ignore{'-file' * suppression.whole_file}[unused.value]"
        yield Finding(suppression, "this comment names no code to ignore", f"write `{example}`")
    for place, selector in enumerate(suppression.selectors):
        if selector.used:
            continue
        try:
            codes_of(selector.text)
        except UnknownCode as error:
            yield Finding(selector, error.message, error.hint)
        else:
            scope = "in this file" if suppression.whole_file else "here"
            message = f"there is no {quoted(selector.text)} to ignore {scope}"
            yield Finding(selector, message, fixes=(_removal(suppression, place, lines),))


def _removal(suppression: _Suppression, place: int, lines: LineIndex) -> Fix:
    selectors = suppression.selectors
    if len(selectors) == 1:
        return _comment_removal(suppression, lines)
    own = selectors[place]
    start, end = (selectors[place - 1].end, own.end) if place else (own.start, selectors[1].start)
    return Fix(f"Remove {quoted(own.text)}", (Edit(start, end, ""),), safe=True)


def _comment_removal(suppression: _Suppression, lines: LineIndex) -> Fix:
    """Remove the comment. That is safe unless more text follows the directive."""
    source, line = lines.source, lines.line_of(suppression.start)
    line_start, end = lines.bounds(line)
    start = line_start + len(source[line_start : suppression.start].rstrip())
    safe = not source[suppression.end : end].strip()
    if start == line_start and line < len(lines):
        end = lines.bounds(line + 1)[0]
    return Fix("Remove the comment", (Edit(start, end, ""),), safe)
