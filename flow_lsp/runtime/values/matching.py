"""`match`: finds a pattern with holes, in time proportional to the pattern times the text.

Working back from the last step gives every position from which the rest of the pattern fits.
Each hole then picks its end among those, so nothing is ever tried twice. Most lines need less: if
each hole's first choice works out, one regular expression that never goes back finds that.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from typing import TypeAlias

from msgspec import Struct

from flow_lsp.base.limits import MAX_NUMBER_DIGITS
from flow_lsp.base.status import StatusCode, StatusException, invalid
from flow_lsp.base.wording import quoted
from flow_lsp.language.constants import Value
from flow_lsp.language.patterns import Hole, Pattern, PatternError, read_pattern
from flow_lsp.language.readings import read_number
from flow_lsp.runtime.values.conversions import duration, instant, integer, text
from flow_lsp.runtime.values.json_values import read_json
from flow_lsp.runtime.values.positions import Positions

# The first try is quadratic in the length of a run of spaces or digits.
_LONGEST_FIRST_TRY = 512

_SPACE, _DIGIT, _SIGN, _DOT = r"[^\S\n]", "[0-9]", "[-+]", r"\."
_IN_LINE, _ANYTHING = r"[^\n]", r"(?s:.)"
_BOOLS = [[f"[{letter}{letter.upper()}]" for letter in word] for word in ("true", "false")]

_Starts: TypeAlias = Callable[[Positions, int], int]


class _Step(Struct, frozen=True):
    regex: str
    """Matches the longest text that the step can take."""
    starts: _Starts
    """Gives the positions where the step may start, from those where it may end."""
    captures: bool = False
    stretches: bool = False
    """Whether the step may take less than the longest match."""
    lazy: bool = False


def _before_each(sequence: Sequence[str], text: Positions, ends: int) -> int:
    for chars in reversed(sequence):
        ends = text.before_one(chars, ends)
    return ends


def _before_line_break(text: Positions, ends: int) -> int:
    return text.before_any(_SPACE, text.before_one(r"\n", text.before_any(_SPACE, ends)))


def _before_integer(text: Positions, ends: int) -> int:
    digits = text.before_all(_DIGIT, ends)
    return digits | text.before_one(_SIGN, digits)


def _before_number(text: Positions, ends: int) -> int:
    fractions = text.before_one(_DOT, text.at(_DIGIT))
    fitting_fractions = text.before_one(_DOT, text.before_all(_DIGIT, ends))
    return _before_integer(text, fitting_fractions | ends & ~fractions)


def _before_bool(text: Positions, ends: int) -> int:
    return _before_each(_BOOLS[0], text, ends) | _before_each(_BOOLS[1], text, ends)


def _stretching(chars: str, *, lazy: bool = False) -> _Step:
    return _Step(f"{chars}+", lambda text, ends: text.before_some(chars, ends), True, True, lazy)


_SPACES = _Step(f"{_SPACE}++", lambda text, ends: text.before_all(_SPACE, ends))
_LINE_BREAK = _Step(rf"{_SPACE}*+\n{_SPACE}*+", _before_line_break)
_AS_LITTLE = _stretching(_IN_LINE, lazy=True)
_HOLES = {
    "word": _stretching(r"\S"),
    "line": _stretching(_IN_LINE),
    "rest": _stretching(_ANYTHING),
    "int": _Step(f"{_SIGN}?{_DIGIT}++", _before_integer, captures=True),
    "number": _Step(f"{_SIGN}?{_DIGIT}++(?:{_DOT}{_DIGIT}++)?+", _before_number, captures=True),
    "bool": _Step("|".join(map("".join, _BOOLS)), _before_bool, captures=True),
}


_READERS: dict[str, Callable[[str], Value]] = {
    "int": lambda taken: int(taken) if len(taken) <= MAX_NUMBER_DIGITS else integer(taken),
    "number": lambda taken: read_number(taken.removeprefix("+")),
    "bool": lambda taken: taken.lower() == "true",
    "duration": duration,
    "time": instant,
    "json": read_json,
}


def _steps(pattern: Pattern) -> Iterator[_Step]:
    for position, part in enumerate(pattern.parts, 1):
        if isinstance(part, Hole):
            is_last = position == len(pattern.parts)
            yield _HOLES.get(part.kind, _HOLES["line"] if is_last else _AS_LITTLE)
            continue
        for run in re.findall(r"\s+|\S+", part):
            if run.isspace():
                yield _LINE_BREAK if "\n" in run else _SPACES
            else:
                yield _Step(re.escape(run), partial(_before_each, [*map(re.escape, run)]))


def _first_try(steps: Sequence[_Step]) -> re.Pattern[str]:
    """A regex without backtracking: each variable-length hole takes the first end that fits."""
    regex = f"(?>{_ANYTHING}*?"
    for step in steps:
        taken = step.regex + ("?" if step.lazy else "")
        regex += (")(?>" if step.stretches else "") + (f"({taken})" if step.captures else taken)
    return re.compile(regex + ")")


class Matcher:
    """A compiled pattern."""

    def __init__(self, pattern: Pattern) -> None:
        holes = pattern.holes
        self._steps = list(_steps(pattern))
        self._regexes = [re.compile(step.regex) for step in self._steps]
        self._first_try = _first_try(self._steps).match
        words = [word for part in pattern.parts if isinstance(part, str) for word in part.split()]
        self._needed = max(words, key=len, default="")
        self._names = [hole.name for hole in holes] if all(hole.name for hole in holes) else None
        self._readers = [(i, _READERS[h.kind]) for i, h in enumerate(holes) if h.kind in _READERS]

    def match(self, value: Value) -> Value:
        """What the holes capture from the value's text, or null."""
        subject = value if type(value) is str else text(value)
        if self._needed not in subject:
            return None
        found = self._first_try(subject) if len(subject) <= _LONGEST_FIRST_TRY else None
        taken: list[Value] | None = list(found.groups()) if found else self._search(subject)
        if taken is None:
            return None
        try:
            for position, read in self._readers:
                taken[position] = read(taken[position])
        except StatusException as error:
            if error.status.code is not StatusCode.INVALID_ARGUMENT:
                raise
            return None  # A hole that cannot be read as its kind does not fit.
        return dict(zip(self._names, taken, strict=False)) if self._names else taken

    def _search(self, subject: str) -> list[str] | None:
        positions = Positions(subject)
        fits = [positions.everywhere]
        for step in reversed(self._steps):
            fits.append(step.starts(positions, fits[-1]))
            if not fits[-1]:
                return None
        start, taken = positions.flags(fits.pop()).index("1"), []
        for step, regex, ends in zip(self._steps, self._regexes, reversed(fits), strict=True):
            most = regex.match(subject, start)
            assert most, "a step starts only where it fits"
            end = most.end()
            if step.stretches:
                flags = positions.flags(ends)
                end = (flags.index if step.lazy else flags.rindex)("1", start + 1, end + 1)
            if step.captures:
                taken.append(subject[start:end])
            start = end
        return taken


@lru_cache(maxsize=64)
def compile_pattern(pattern: str) -> Matcher:
    try:
        return Matcher(read_pattern(pattern))
    except PatternError as error:
        raise invalid(f"the pattern {quoted(pattern)} is malformed: {error}") from None


def match(pattern: Value, value: Value) -> Value:
    return compile_pattern(text(pattern)).match(value)
