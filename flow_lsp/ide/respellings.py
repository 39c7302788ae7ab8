"""Fixes for the slips whose hints give the right spelling, such as `or` for `||`."""

import re
from collections.abc import Iterator

from flow_lsp.base.diagnostic import Edit, Fix
from flow_lsp.base.lines import line_end, line_start

# A part of the hint, the text around the finding with `@` at its start, and what to write for it.
_RESPELLINGS = (
    ("write `or`", r"\|@\||@\|\|", "or"),
    ("`and`", r"@&&", "and"),
    ("`not`", r"@! ?", "not "),
    ("a plain `|`", r"\|@>", "|"),
    ("an arrow is written", r"@[→⇒]", "->"),
    ("send values with `->`", r"=@>", "->"),
    ('plain `"`', r"@?[“‘]([^\"“”‘’]*)[”’]", r'"\1"'),  # noqa: RUF001
    ("in double quotes", r"@'([^'\"\\]*)'", r'"\1"'),
    ("a comment starts with `#`", r"@(?://|--)", "#"),
    ("to compare, write `==`", r"@(?:=|is\b)(?! not)", "=="),
    ("to compare, write `==`", r"@is not\b", "!="),
    ("write `else if`", r"@?\bel(?:se?)?if\b", "else if"),
    ("write `repeat max N`", r"@(\d)", r"max \1"),
    ("write `sort by KEY`", r"@(\w)", r"by \1"),
    ("without `by`", r"\bby +@", ""),
    ("`sort` ascends", r" +@asc\w*", ""),
    ("a stage needs a `|`", r"@(\w)", r"| \1"),
    ("write `:` after the name", r" *@=", ":"),
    ("write `default VALUE`", r"@=", "default"),
    ("write `let NAME = ...`", r"(\S+) *@:=|(?:var|const|val|set) +@([\w$-]+) *=", r"let \1\2 ="),
    ("put a space after the `-`", r" *@-", " - "),
    ("to take an item, write `[0]`", r"\.@(\d+)", r"[\1]"),
    ("as in `0.5`", r"@\.", "0."),
    ("no comma", r"@,", ""),
    ("come after the type", r"(stream|required) +@([\w$-]+: *[\w.\[\]]+)", r"\2 \1"),
    ("write it as `", r"@(stream|required) +([\w.\[\]]+)", r"\2 \1"),
    ("a list type is written", r"@\[(\w+)\]|\w+@<(\w+)>", r"\1\2[]"),
    ("to start an action", r"(?<![\w$.-])@?([\w$.-]+\(.*)", r"run \1"),
    ("write `wait all of a, b`", r"\bwait +(?:all +)?(.*)", r"wait all of \1"),
    ("write `not x in xs`", r"([\w$.-]+) +@not +in\b", r"not \1 in"),
    ("to compare, write `< -`", r" *@<-", " < -"),
    ("two comparisons with `and`", r"([<>]=? *([\w$.-]+)) *@?(?=[<>])", r"\1 and \2 "),
    ("give it a unit", r"@([\d.]+)", r"\1s"),
    ("put an object in parentheses", r"^(\s*)(\{.*\})(?= *(?:->|\|))", r"\1(\2)"),
    ("add `max N`", r"@(repeat\b.*?) *\{(?=\s*(?:#.*)?$)", r"\1 max 100 {"),
    ("write `%s`", r"%[\d.]*[dfi]", "%s"),
    ("write `%%`", r"(?<!%)%(?= )", "%%"),
    ('`one of ["a", "b"]`', r'@("[^"]*"|[\d.]+)', r"[\1]"),
    ("write a plain `wait`", r"(?:first|all) +of +", ""),
    ("write `NAME = try ...`", r"@try\b", "attempt = try"),
    ("use `call`", r"\brun( +)@", r"call\1"),
    ("a slot is written `%s`", r'("[^"]*?)\{\w*\}(.*)', r"\1%s\2"),
)


def respellings(text: bytes, offset: int, hint: str) -> Iterator[Fix]:
    start, end = line_start(text, offset), line_end(text, offset)
    line = f"{text[start:offset].decode()}\0{text[offset:end].decode()}"
    for hinted, pattern, replacement in _RESPELLINGS:
        for match in re.finditer(pattern.replace("@", "\0"), line) if hinted in hint else ():
            before = line[: match.start()].replace("\0", "")
            old, new = (each.replace("\0", "") for each in (match[0], match.expand(replacement)))
            after = line[match.end() :].replace("\0", "")
            at = start + len(before.encode())
            edit = Edit(at, at + len(old.encode()), new)
            yield Fix(f"Write `{(before + new + after).strip()}`", (edit,))
