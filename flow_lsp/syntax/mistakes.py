"""Makes the diagnostic for a place where the parser missed a part, or met a stray token."""

from tree_sitter import Node

from flow_lsp.base.advice import Advice, Suggest
from flow_lsp.base.diagnostic import Diagnostic, Edit, Finding, Fix, Label, replacement
from flow_lsp.base.span import Span
from flow_lsp.base.wording import listed, nearest, quoted
from flow_lsp.language.operators import ARITHMETIC
from flow_lsp.language.words import KEYWORDS, KeywordPlace, keyword_form
from flow_lsp.syntax.literals import unterminated
from flow_lsp.syntax.slips import advice
from flow_lsp.syntax.tokens import next_token, starts_statement, string_closes, token_at

UNEXPECTED = "flow.syntax.unexpected"

PLACEHOLDERS = {
    "missing_value": "a value",
    "missing_name": "a name",
    "missing_type": "a type",
    "missing_string": "a string",
    "missing_number": "a number",
    "missing_duration": "a duration such as `30s`",
    "missing_action": "the name of an action",
    "missing_stage": "a stage",
    "missing_block": "`{`",
    "missing_step": "`run`, `call`, `node()`, `wait`, `drain`, `try`, a loop or a block",
    "missing_format": "a format string",
    "missing_log_value": "a value to log",
    "missing_seed": "a constant to start from",
    "missing_code": "a status code such as `UNAVAILABLE`",
    "missing_else": "`else` and the other value",
}
"""Nodes that stand where a part should be, and what that part is."""

OMISSIONS = {
    "missing_colon": "`:`",
    "missing_equals": "`=`",
    "missing_comma": "`,`",
    "missing_dots": "`..`",
    "missing_arrow": "`->` and a destination",
    "missing_arguments": "`(`",
    "missing_node_parentheses": "`(`",
    "missing_in": "`in`",
    "missing_of": "`of`",
    "missing_headers": "`headers`",
    "missing_accumulator": "`as` and a name",
    "misplaced_break": "`{`",
}
"""Nodes that mark absent punctuation, which lowering has no use for."""

_CODES = {
    "missing_format": "flow.form.log-format",
    "missing_log_value": "flow.form.log-value",
    "missing_seed": "flow.form.fold-start",
    "missing_accumulator": "flow.form.fold-name",
}
_AFTER_LOG = ("", "}", "->", "|", "after")
_HINTS = {
    "missing_step": "to name a value, write `let NAME = ...`",
    "missing_arguments": "a call needs parentheses, even without arguments",
    "missing_dots": "a range is written `1..5`, `1..` or `..5`",
    "missing_accumulator": "write it as `fold 0 as total, total + it`",
    "missing_format": 'write it as `logf "%s" value`',
    "missing_else": "a choice is written `A if CONDITION else B`",
    "misplaced_break": "move the `{` up to this line",
}
_DOUBLE_QUOTES = "strings are written in double quotes"
_STRAY_CHARACTERS: dict[str, str | Advice] = {
    **dict.fromkeys("*/^", f"the only arithmetic is {listed(ARITHMETIC)}"),
    "'": Advice(_DOUBLE_QUOTES).respelling(r"@'([^'\"\\]*)'", r'"\1"'),
    "`": _DOUBLE_QUOTES,
    ";": "a statement ends with its line",
    "!": Advice("write `not`").respelling("@! ?", "not "),
    "&": Advice("write `and`").respelling("@&&", "and"),
    "\\": "to go on, start the next line with `|` or `->`",
}
_AMBIGUOUS_CHARACTERS = "/`?"
_SYMBOL_CHARACTERS = frozenset('.-<>=+|:,()[]{}"_$')
_FOREIGN_OPERATORS = (b"**", b"//", b"/*")
_ONE_LINE_BRACKETS = ("index", "node", "type_parameters", "list_suffix")
_CLOSERS = {"(": ")", "[": "]", "{": "}"}


def describe_token(text: str, source: bytes, at: int) -> str:
    if text:
        return quoted(text)
    return "the end of the file" if at >= len(source) else "the end of the line"


def _allows_line_break(marker: Node, parent: Node) -> bool:
    """Whether the marker may be followed by a line break, and so blames the next token."""
    if marker.type == "unclosed":
        return parent.type not in _ONE_LINE_BRACKETS
    if marker.type == "missing_value":
        return parent.type == "group"
    if marker.type == "missing_stage":
        return all(child.type != "try" for child in parent.children)
    return marker.type in ("unclosed_block", "early_close")


class Mistake:
    """Builds the diagnostic for one marker node.

    `base` is where its declaration starts, and `statement` where its statement does.
    """

    def __init__(
        self, source: bytes, base: int, statement: int, marker: Node, parent: Node
    ) -> None:
        self._source, self._base, self._statement = source, base, statement
        self._marker, self._parent = marker, parent
        start = marker.end_byte if marker.type == "early_close" else marker.start_byte
        found = next_token(source, start, across_lines=_allows_line_break(marker, parent))
        self._found = source[found.start : found.end].decode()
        self._described = describe_token(self._found, source, found.start)
        self._at = Span(found.start - base, found.end - base)

    def diagnostic(self) -> Diagnostic:
        kind = self._marker.type
        if bad := self._bad_token():
            return bad
        if kind in ("unclosed", "unclosed_block"):
            return self._unclosed()
        if kind == "junk":
            return self._junk()
        if kind == "early_close":
            closer = self._label(self._marker.start_byte, "this `}` closes the declaration")
            message = f"{self._described} is outside any flow or struct"
            return Finding(self._at, message, related=(closer,)).coded(UNEXPECTED)
        if kind == "missing_node_parentheses":
            at = Span(self._parent.start_byte - self._base, self._marker.start_byte - self._base)
            fix = Fix("Add `()`", (Edit(at.end, at.end, "()"),), safe=True)
            finding = Finding(at, "`node` needs parentheses", "write `node()`", fixes=(fix,))
            return finding.coded("flow.form.node-parentheses")
        return self._missing(kind)

    def after_statement(self) -> Diagnostic:
        """The diagnostic for stray text after a complete statement on its line."""
        message = f"expected the end of the statement, found {self._described}"
        hint = ""
        if keyword_form(self._found) in _FIRST_WORDS or starts_statement(
            self._source, self._marker.start_byte
        ):
            hint = "each statement has a line of its own"
        finding = Finding(self._at, message, self._advice() or hint)
        return self._bad_token() or finding.coded("flow.syntax.statement-end")

    def outside_declarations(self) -> Diagnostic:
        message = f"expected `flow` or `struct`, found {self._described}"
        finding = Finding(self._at, message, "statements belong inside `flow NAME { ... }`")
        if meant := nearest(self._found, ("flow", "struct")):
            fix = replacement(self._at, meant)
            finding = Finding(self._at, message, f"did you mean `{meant}`?", fixes=(fix,))
        elif self._found == "}":
            finding = Finding(self._at, message, "no `{` is open here")
        return self._bad_token() or finding.coded(UNEXPECTED)

    def _advice(self) -> str | Advice:
        return advice(self._source, self._statement, self._at.start + self._base)

    def _label(self, offset: int, text: str) -> Label:
        token = token_at(self._source, offset)
        return Label(token.start - self._base, token.end - self._base, text)

    def _bad_token(self) -> Diagnostic | None:
        found = self._found
        if found[:1] == '"' and not string_closes(self._source, self._at.start + self._base):
            return unterminated(found, self._at)
        if len(found) != 1 or not found.isascii() or found.isalnum() or found in _SYMBOL_CHARACTERS:
            return None
        start = self._at.start + self._base
        if found in ARITHMETIC and not self._source.startswith(_FOREIGN_OPERATORS, start):
            return None
        fixes: tuple[Fix, ...] = ()
        following = next_token(self._source, self._at.end + self._base)
        if found == ";" and following.start == following.end:
            fixes = (Fix("Remove `;`", (Edit(self._at.start, self._at.end, ""),), safe=True),)
        spelt = self._source[start : start + 2].decode() if found in ARITHMETIC else found
        message = f"{'a backtick' if found == '`' else quoted(spelt)} has no meaning in Flow"
        hint = _STRAY_CHARACTERS.get(found, "")
        if found in _AMBIGUOUS_CHARACTERS:
            hint = self._advice() or hint
        finding = Finding(self._at, message, hint, fixes=fixes)
        return finding.coded("flow.syntax.unexpected-character")

    def _opener(self) -> Node | None:
        return next((child for child in self._parent.children if child.type in _CLOSERS), None)

    def _unclosed(self) -> Diagnostic:
        opener = self._opener()
        assert opener is not None
        before = self._marker.prev_sibling
        wants_item = before is not None and before.type in (",", opener.type)
        ended = self._at.start + self._base >= len(self._source)
        closer = _CLOSERS[opener.type]
        finding = Finding(
            self._at,
            f"expected `{closer}`, found {self._described}",
            self._why_unclosed(opener),
            related=(self._label(opener.start_byte, f"this `{opener.type}` is still open"),),
        )
        if (ended and closer == "}") or (wants_item and (ended or self._found == "}")):
            return finding.coded("flow.syntax.unclosed")
        return finding.coded(UNEXPECTED)

    def _why_unclosed(self, opener: Node) -> str | Advice:
        if self._parent.type == "block":
            nested = keyword_form(self._found) in ("flow", "struct")
            return "close it before the next flow or struct" if nested else ""
        # A `{` that was meant to open a block, after a word that takes none, opens an object.
        if opener.type == "{":
            return advice(self._source, self._statement, opener.start_byte)
        return self._advice()

    def _junk(self) -> Diagnostic:
        hint = ""
        if self._parent.type == "block":
            message = f"{self._described} cannot start a line here"
        elif opener := self._opener():
            expected = f"`{_CLOSERS[opener.type]}`"
            before = self._marker.prev_sibling
            if before is not None and before.type in (",", opener.type):
                named = self._parent.type in ("arguments", "object")
                expected = f"{'a name and `:`' if named else 'a value'} or {expected}"
            elif self._parent.type not in ("group", "index", "node"):
                expected = f"`,` or {expected}"
            message = f"expected {expected}, found {self._described}"
            if self._found == "|" and self._parent.type == "group":
                hint = "inside parentheses, end the line above with the `|`"
            elif self._found == "|":
                hint = "a pipeline needs parentheses of its own here"
        else:
            message = f"expected `{{`, found {self._described}"
        return Finding(self._at, message, hint or self._advice()).coded(UNEXPECTED)

    def _missing(self, kind: str) -> Diagnostic:
        message = f"expected {PLACEHOLDERS.get(kind) or OMISSIONS[kind]}, found {self._described}"
        if hint := self._advice():
            finding = Finding(self._at, message, hint)
        elif kind == "missing_arrow":
            finding = self._not_a_pipe(message)
        elif kind == "missing_colon" and self._parent.type == "argument":
            finding = Finding(self._at, message, "an argument names its port: `PORT: SOURCE`")
        else:
            finding = Finding(self._at, message, _HINTS.get(kind, ""))
        if kind == "missing_log_value" and keyword_form(self._found) not in _AFTER_LOG:
            return finding.coded(UNEXPECTED)  # The value is not absent, but malformed.
        return finding.coded(_CODES.get(kind, UNEXPECTED))

    def _not_a_pipe(self, message: str) -> Finding:
        """Whatever starts no other statement is read as a pipe, so say what else it may be."""
        first = self._label(self._parent.start_byte, "")
        word = self._source[first.start + self._base : first.end + self._base].decode()
        alone = self._marker.start_byte - self._base == first.end
        hint: str | Advice = ""
        block = self._parent.parent
        if self._found == ":" and block and block.parent and block.parent.type == "block_statement":
            hint = Advice(
                "a `{` that starts a statement opens a block; put an object in parentheses"
            ).respelling(r"^(\s*)(\{.*\})(?= *(?:->|\|))", r"\1(\2)")
        elif self._found == ":" and alone:
            hint = "a port starts with `in` or `out`"
        elif alone and self._found and (meant := nearest(word, _FIRST_WORDS)):
            fix = replacement(Span(first.start, first.end), meant)
            guess = Label(first.start, first.end, f"did you mean `{meant}`?")
            return Finding(self._at, message, related=(guess,), fixes=(fix,))
        elif not self._found:
            hint = Advice("end it with `-> NAME`, or with `-> _` to discard its values").suggesting(
                Suggest.DISCARD_VALUES
            )
        return Finding(self._at, message, hint)


_FIRST_WORDS = [
    k.name for k in KEYWORDS.values() if k.places & (KeywordPlace.STATEMENT | KeywordPlace.MEMBER)
]
