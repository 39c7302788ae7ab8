"""What to write instead, for the slips that habits from other languages lead to.

Each pattern is matched against the broken statement, with `@` standing just before the token at
which it stopped making sense. The first that matches gives the hint. A `respelling` is what an
editor offers to write instead.
"""

import re

from flow_lsp.base.advice import Advice
from flow_lsp.language.stages import STAGES

_CONTEXT_BYTES = 160
_NAME = r"[\w$-]+"
_ACTION = r"[\w$.-]+"
_STAGE = f"(?:{'|'.join(STAGES)})"
_AMOUNTS = "first|last|drop|batch|window|truncate|parallel|max|retry|backoff|pace|within|timeout"
_CALL = rf"^(?:{_NAME} *= *)?(?:try +)?(?:run|call) "
_PORT = rf"^(?:in|out) +{_NAME} *:"
_FIELD = rf"^{_NAME} *:"
_LINE_END = r"(?:#|\r?\n|$)"

_BIND_THE_CALL = "a call is a statement: write `x = run ACTION(...)`, then read `x.PORT`"
_INVISIBLE = "this line has an invisible character, which counts as part of a name"
_NAME_THE_PORT = "each argument names its port: `PORT: SOURCE`"
_START_WITH_RUN = Advice("to start an action, write `run ACTION(PORT: SOURCE)`").respelling(
    r"(?<![\w$.-])@?([\w$.-]+\(.*)", r"run \1"
)
_LONG_EXPRESSION = "to break an expression, put it in parentheses and the operator on the next line"
_LOOP = "to loop, write `repeat { ... }` with `until CONDITION` or `while CONDITION` inside"

_Slips = tuple[tuple[str, str | Advice], ...]

_PASTED: _Slips = (
    (
        r"[\u201c\u201d\u2018\u2019].*@|@[\u201c\u201d\u2018\u2019]",
        Advice('quote strings with a plain `"`').respelling(
            r'@?[\u201c\u2018]([^"\u201c\u201d\u2018\u2019]*)[\u201d\u2019]', r'"\1"'
        ),
    ),
    (r"@[\u2192\u21d2]", Advice("an arrow is written `->`").respelling(r"@[\u2192\u21d2]", "->")),
    (r"[\u200b-\u200f\u2060\ufeff].*@|@\S*[\u200b-\u200f\u2060\ufeff]", _INVISIBLE),
)
"""Characters from a web page or a word processor. They are legal in a name."""
_ADVICE: _Slips = (
    # Characters
    (r"@```", "remove the Markdown fence"),
    (r"(?:^| )@(?://|/\*|-- )", Advice("a comment starts with `#`").respelling(r"@(?://|--)", "#")),
    *_PASTED,
    (r"\|@\||@\|\|", Advice("write `or`").respelling(r"\|@\||@\|\|", "or")),
    (r"\|@>", Advice("a stage follows a plain `|`").respelling(r"\|@>", "|")),
    (
        rf"(?:{_PORT}|{_FIELD})[^|]*@\?|^(?:(?:in|out) +)?{_NAME}@\? *:",
        "without `required`, a port or field is optional",
    ),
    (r"@\?", "write `A if CONDITION else B`, or `default(VALUE, FALLBACK)`"),
    # Declarations
    (r"^flow\b[^{]*@\(", "declare ports inside the braces: `in NAME: TYPE`, `out NAME: TYPE`"),
    (r"^(?:flow|struct|if|else|for|repeat)\b.*@:|^if .*@then\b", "a body goes between `{` and `}`"),
    (r"^(?:in|out|input|output)s? *@:|^(?:in|out)put +@", "a port is `in NAME: TYPE` or `out ...`"),
    (
        r"^(?:in|out) +(?:stream|required) +@",
        Advice("`stream` and `required` come after the type").respelling(
            r"(stream|required) +@([\w$-]+: *[\w.\[\]]+)", r"\2 \1"
        ),
    ),
    (rf"^(?:in|out) +{_NAME} *@,", "each port has a line of its own"),
    (rf"^(?:in|out) +@{_NAME} *:", "ports are declared directly in a flow, not in a block"),
    (r"^header +@[^\"]", 'the name of a header is a string: `header "x-name" as name`'),
    (r"^(?:describe|description|doc) *@[^\"]|^(?:description|doc) *@", 'write `describe "TEXT"`'),
    (r"^(?:header|describe) +@", "this belongs directly in a flow, not in a block"),
    (rf"(?:{_PORT}|{_FIELD}).*@optional\b", "without `required`, a port or field is optional"),
    (
        rf"(?:{_PORT}|{_FIELD}) *(?:@\[|\w+@<)",
        Advice("a list type is written `list[T]` or `T[]`").respelling(
            r"@\[(\w+)\]|\w+@<(\w+)>", r"\1\2[]"
        ),
    ),
    (rf"(?:{_PORT}|{_FIELD}).*@\|", "there are no union types; use `any`"),
    (rf"(?:{_PORT}|{_FIELD}).*@=", Advice("write `default VALUE`").respelling("@=", "default")),
    (rf"{_FIELD}.*@(?:min|max)", "bounds are written as a range: `1..5`, `1..` or `..5`"),
    (rf"{_FIELD}.*@stream\b", "only a port can be a stream; a field can be a list"),
    (rf"(?:{_PORT}|{_FIELD}).*@,", "ports and fields go on lines of their own, without commas"),
    # Names and calls
    (
        rf"^{_NAME} *@:=|^(?:var|const|val|set) +@",
        Advice("to name a value, write `let NAME = ...`").respelling(
            r"(\S+) *@:=|(?:var|const|val|set) +@([\w$-]+) *=", r"let \1\2 ="
        ),
    ),
    (rf"^let +{_NAME} *@:", "`let` takes no type; cast the value with `as`"),
    (rf"^let .*= *(?:try +)?(?:run|call) +@{_ACTION}", "bind a call without `let`"),
    (rf"\b(?:run|call) +@{_ACTION}\(|{_CALL}.*\) *@(?:->|\||\.)", _BIND_THE_CALL),
    (rf"{_CALL}{_ACTION}\((?:[^()]*,)?\s*(?:@[\"\d\[{{]|{_NAME}@[,)])", _NAME_THE_PORT),
    (r"@await\b|^await +@", "there is no `await`; reading `call.PORT` waits for its values"),
    (rf"^{_NAME} *= *@{_ACTION}\( *(?:\)|{_NAME} *:)", _START_WITH_RUN),
    (rf"^{_ACTION}\(\s*{_NAME} *@:|^{_ACTION}\(.*\) *@{_LINE_END}", _START_WITH_RUN),
    (rf"^{_NAME} *=@>", Advice("send values with `->`").respelling("=@>", "->")),
    (r"^(?:return|yield|emit)\b *@", "send a result to an `out` port: `VALUE -> PORT`"),
    (r"^after +@", "only a call goes on with `after` below it; move this to the line above"),
    (r"\bafter .*@\.", "`after` takes the name of a call, not one of its ports"),
    # Control
    (
        r"@el(?:se?)?if\b|^el(?:se?)?if\b",
        Advice("write `else if`").respelling(r"@?\bel(?:se?)?if\b", "else if"),
    ),
    (r"^else\b", "`else` must follow the `}` of an `if`"),
    (r"@(?:catch|except|finally)\b", "name the block, `x = try { ... }`, and test `status x`"),
    (r"^(?:break|continue)\b *@", "end a loop with `until CONDITION`"),
    (r"^(?:while|until|loop|do)\b.*@\{|^repeat +(?:until|while) +@", _LOOP),
    (r"^repeat +@\d", Advice("write `repeat max N`").respelling(r"@(\d)", r"max \1")),
    (r"^for +@\(", "write `for NAME in SOURCE {`, without parentheses"),
    (r"^for .*@\.\.", "to count, write `repeat max N` and read `index`"),
    (r"^for .*\| *(?:sum|min|max|avg|log) *@\{", "put the pipeline in parentheses"),
    (r"^parallel *@\{", "statements already run at the same time"),
    (r"^(?:if|until|while|log|try) +\[.*@", "a `[` after this keyword needs parentheses around it"),
    (
        r"^(?:fail|abort)\b.*@,",
        Advice("no comma stands between the code and the message").respelling("@,", ""),
    ),
    (r"^logf\b[^,]*\" *@,", Advice("no comma follows the format").respelling("@,", "")),
    (r"^log\b.*@(?:,|[\w\"])", 'to log several values, write `logf "%s %s" a, b`'),
    (
        r"^wait +(?!(?:first|all) +of\b)(?:.*@,|(?:first|all) +@)",
        Advice("write `wait all of a, b`").respelling(r"\bwait +(?:all +)?(.*)", r"wait all of \1"),
    ),
    # Pipelines
    (r"->.*@->", "a pipe has one `->`; separate several destinations with commas"),
    (r"->.*@\|", "stages come before the `->`"),
    (rf"-> *@{_LINE_END}", "start the next line with the `->` instead"),
    (rf"(?:[+<>=*/%-]|\b(?:and|or)) *@{_LINE_END}", _LONG_EXPRESSION),
    (r"@\r?\n\s*(?:[+*/%]|- |and |or )", _LONG_EXPRESSION),
    (r"@\r?\n\s*\.\w", "a line cannot start with `.`"),
    (r"@=>|\| *\w+ *\( *\w+ *@->", "a stage names no parameter; its value is `it`"),
    (rf"\| *{_STAGE}@\(", "a stage takes no parentheses"),
    (
        r"\| *sort\b.*@asc",
        Advice("`sort` ascends unless `desc` follows").respelling(r" +@asc\w*", ""),
    ),
    (r"\| *sort +@(?!by\b)\w", Advice("write `sort by KEY`").respelling(r"@(\w)", r"by \1")),
    (r"\| *(?:distinct|index) +@(?!by\b)\w", "write `by` before the key"),
    (rf"\b(?:{_AMOUNTS}) +[\w$.-]+ *@[-+*/%(\[]", "put a computed amount in parentheses"),
    (
        rf"[^|] @{_STAGE}\b(?! *[(=:])",
        Advice("a stage needs a `|` before it").respelling(r"@(\w)", r"| \1"),
    ),
    # Expressions
    (r"[({,]\s*[\w$\"-]+ *@=", Advice("write `:` after the name").respelling(" *@=", ":")),
    (
        r"(?:^(?:if|until|while)|\bwhere)\b.*@=",
        Advice("to compare, write `==`").respelling("@=", "=="),
    ),
    (
        r"@is\b",
        Advice("to compare, write `==` or `!=`")
        .respelling(r"@is\b(?! not)", "==")
        .respelling(r"@is not\b", "!="),
    ),
    (
        r"@not +in\b",
        Advice("write `not x in xs`").respelling(r"([\w$.-]+) +@not +in\b", r"not \1 in"),
    ),
    (
        r"@<-",
        Advice("`<-` carries a loop's variable; to compare, write `< -`").respelling(
            " *@<-", " < -"
        ),
    ),
    (
        r"[\w)\]\"] *@-\d",
        Advice("to subtract, put a space after the `-`").respelling(" *@-", " - "),
    ),
    (r"\bf@\"", 'to fill in a text, write `strformat("%s", VALUE)`'),
    (
        r"\.\w+@\(|@(?:contains|starts-with|ends-with) ",
        "write a function first: `NAME(VALUE, ...)`",
    ),
    (r"[=:(,] *if +@|@if\b[^\n]*\belse\b", "a choice is written `A if CONDITION else B`"),
    (r"\[[^\]\[{(]*@:", "to take a part, write `slice(VALUE, START, END)`"),
    (r"\.@\d", Advice("to take an item, write `[0]`").respelling(r"\.@(\d+)", r"[\1]")),
    (r"@\.\d", Advice("a number starts with a digit, as in `0.5`").respelling(r"@\.", "0.")),
    (r"\d@_\d", "a number has no separators"),
)


def advice(source: bytes, start: int, offset: int) -> str | Advice:
    """The hint for a statement that begins at `start` and goes wrong at `offset`, if any."""
    # The patterns need only the start and the end of a long statement.
    cut = min(start + _CONTEXT_BYTES, offset)
    before = source[start:cut] + source[max(cut, offset - _CONTEXT_BYTES) : offset]
    after = source[offset : offset + _CONTEXT_BYTES]
    text = b"@".join(part.replace(b"@", b"_") for part in (before, after)).decode(errors="ignore")
    return next((hint for slip, hint in _ADVICE if re.search(slip, text, re.DOTALL)), "")


def pasted_character(name: str) -> str | Advice:
    """Why a name that nothing declares may not be what it looks like."""
    if name.isascii():
        return ""
    return next((hint for slip, hint in _PASTED if re.search(slip, f"@{name}")), "")
