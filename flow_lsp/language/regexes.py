"""The regular expressions of `matching`: ECMAScript's syntax, run under a time limit."""

import re
from functools import lru_cache
from typing import TYPE_CHECKING

from flow_lsp.base.lazy_regex import lazy_regex
from flow_lsp.base.wording import quoted

if TYPE_CHECKING:
    import regex

MAX_MATCHING_SECONDS = 1.0
# The engine writes a counted repeat out in full, and compiling has no time limit.
_MAX_ATOMS = 100_000

_ESCAPE = r"\\(?:c[A-Za-z]|x[\da-fA-F]{2}|u[\da-fA-F]{4}|u\{[\da-fA-F]+\}|[pP]\{[\w=]+\}|.)"
_TOKEN = lazy_regex(
    r"(?P<reference>\\k<\w+>|\\[1-9]\d*)"
    rf"|(?P<escape>{_ESCAPE})"
    r"|\[(?P<negated>\^?+)(?P<members>(?:\[:[a-z]+:\]|\\.|[^\]\\])*+)\]"
    r"|(?P<unclosed>\[.*)|\{(?P<count>\d{1,9})(?:,\d*)?\}|.",
    re.DOTALL | re.ASCII,
)
_MEMBER = lazy_regex(rf"{_ESCAPE}|\[(?!:[a-z]+:\])|\^", re.DOTALL | re.ASCII)

_EVERYTHING = r"\x00-\U0010ffff"
_SETS = {
    "d": "0-9",
    "D": r"\x00-/:-\U0010ffff",
    "w": "0-9A-Z_a-z",
    "W": r"\x00-/:-@\[-\^`{-\U0010ffff",
}
_RESPELT = {
    "$": r"\Z",
    ".": r"[^\n\r\u2028\u2029]",
    "{": r"\{",
    r"\b": r"(?a:\b)",
    r"\B": r"(?a:\B)",
    **{f"\\{letter}": f"[{members}]" for letter, members in _SETS.items()},
}


class MatchingTimeout(Exception):
    """A `matching` expression ran past its time limit. The text says which."""


class RegexError(ValueError):
    """A `matching` expression is malformed. The text says how."""


def is_found(pattern: str, text: str) -> bool:
    """Whether the expression matches anywhere in the text."""
    try:
        return compile_regex(pattern).search(text, timeout=MAX_MATCHING_SECONDS) is not None
    except (TimeoutError, MemoryError):
        limit = f"{MAX_MATCHING_SECONDS:g}s"
        raise MatchingTimeout(f"matching {quoted(pattern)} takes more than {limit}") from None


@lru_cache(maxsize=256)
def compile_regex(pattern: str) -> "regex.Pattern[str]":
    import regex

    tokens = list(_TOKEN.finditer(pattern))
    if _is_too_large(tokens):
        raise RegexError(f"its repeats come to more than {_MAX_ATOMS:,} characters")
    try:
        return regex.compile("".join(map(_respell, tokens)), regex.VERSION0)
    except regex.error as error:
        raise RegexError(str(error).partition(" at position")[0]) from None
    except RecursionError:
        raise RegexError("its groups are nested too deeply") from None
    except (ValueError, KeyError, OverflowError) as error:  # Raised for flags and huge numbers.
        raise RegexError(str(error)) from None


def _is_too_large(tokens: list[re.Match[str]]) -> bool:
    total, last, groups = 0, 0, []
    for token in tokens:
        if token[0] == "(":
            groups.append(total)
        elif token[0] == ")" and groups:
            last = total - groups.pop()
        elif token["count"]:
            total += last * max(int(token["count"]) - 1, 0)
        else:
            total, last = total + 1, 1
        if total > _MAX_ATOMS:
            return True
    return False


def _respell(token: re.Match[str]) -> str:
    """One token in the syntax of the `regex` package."""
    text = token[0]
    if text in _RESPELT:
        return _RESPELT[text]
    if token["reference"]:
        return text.replace(r"\k", r"\g")
    if token["escape"]:
        return _respell_escape(text)
    if token["members"] is None:
        return text
    if not token["members"]:
        return f"[{_EVERYTHING}]" if token["negated"] else "(?:(?!))"
    return f"[{token['negated']}{_MEMBER.sub(_respell_member, token['members'])}]"


def _respell_member(member: re.Match[str]) -> str:
    text = member[0]
    return f"\\{text}" if len(text) == 1 else _SETS.get(text[1]) or _respell_escape(text)


def _respell_escape(text: str) -> str:
    letter, operand = text[1], text[2:]
    if not operand:
        # A letter that ECMAScript gives no meaning stands for itself.
        return letter if letter.isalpha() and letter not in "bfnrsStv" else text
    if letter == "c":
        return f"\\x{ord(operand) % 32:02x}"
    return f"\\U{operand.strip('{}'):0>8}" if letter == "u" else text
