"""Breaks the tokens into lines, and indents those."""

from collections.abc import Iterable, Iterator

from msgspec import Struct, field

from flow_lsp.format.tokens import Token

_OPENERS, _CLOSERS = frozenset("([{"), frozenset(")]}")
_CONTINUERS = frozenset((b"|", b"->", b"then", b"where"))
_CALL_MODIFIERS = frozenset(("via", "timeout", "retry", "after", "id", "with", "forward"))


class Line(Struct):
    """Code, a comment, or both."""

    after_blank: bool
    code: list[Token] = field(default_factory=list)
    comment: str = ""
    level: int = 0


def lines_of(tokens: Iterable[Token]) -> list[Line]:
    lines: list[Line] = []
    for token in tokens:
        if not lines or token.breaks or token.starts_statement or token.closes_block:
            at_edge = not lines or _opens_block(lines[-1]) or token.closes_block
            lines.append(Line(after_blank=token.breaks > 1 and not at_edge))
        if token.is_comment:
            lines[-1].comment = token.text.decode()
        else:
            lines[-1].code.append(token)
    _indent(lines)
    return lines


def _opens_block(line: Line) -> bool:
    return bool(line.code) and line.code[-1].opens_block


def _indent(lines: list[Line]) -> None:
    blocks = 0
    brackets: list[int] = []  # For each open bracket, the indentation level of its line.
    after_comma = False
    for comments, line in _with_comments_above(lines):
        first = line.code[0]
        if first.closes_block:
            line.level = blocks - 1
        elif brackets:
            line.level = brackets[-1] + _levels_in_brackets(first)
        else:
            line.level = blocks + _levels_in_statement(first, after_comma)
        for comment in comments:
            comment.level = line.level + first.closes_block
        for token in line.code:
            if token.parent == "block":
                blocks += 1 if token.opens_block else -1
            elif token.kind in _OPENERS:
                brackets.append(line.level)
            elif token.kind in _CLOSERS:
                brackets.pop()
        after_comma = line.code[-1].kind == ","


def _with_comments_above(lines: list[Line]) -> Iterator[tuple[list[Line], Line]]:
    comments: list[Line] = []
    for line in lines:
        if line.code:
            yield comments, line
            comments = []
        else:
            comments.append(line)


def _levels_in_brackets(first: Token) -> int:
    if first.kind in _CLOSERS:
        return 0
    return (
        3 if first.outer == "stage" and first.parent == "retry" else 2 if first.kind == "|" else 1
    )


def _levels_in_statement(first: Token, after_comma: bool) -> int:
    if first.starts_statement:
        return 0
    if after_comma or first.kind == "tee" or first.parent in _CALL_MODIFIERS:
        return 2
    return 1 if first.parent == "description" or first.text.lower() in _CONTINUERS else 0
