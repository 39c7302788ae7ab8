"""Breakpoints, with their conditions, hit counts and log messages."""

import operator
import os
import re
from collections.abc import Callable, Iterator
from itertools import chain, count

from msgspec import Struct

from flow_lsp.base.errors import InputError
from flow_lsp.base.status import StatusException
from flow_lsp.base.wording import quoted
from flow_lsp.debug import expressions
from flow_lsp.debug.connection import Refusal
from flow_lsp.debug.literals import Secrets
from flow_lsp.debug.sources import File, Location, Sources
from flow_lsp.runtime.api.debugging import Visit
from flow_lsp.runtime.api.traces import HIDDEN
from flow_lsp.runtime.api.values import truth

_HIT_COUNT = re.compile(r"\s*(==|>=|<=|[=<>%]|)\s*([1-9][0-9]{0,17})\s*")
_COMPARISONS: dict[str, Callable[[int, int], bool]] = {
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
    "%": lambda hits, every: hits % every == 0,
}
_BRACE_OR_STRING = re.compile(r'[{}]|"(?:\\.|[^"\\])*"')
_WRITTEN = re.compile(r"(.+?):([0-9]{1,9})(?:\s+if\s+(.+))?\s*", re.DOTALL)
_LOGGED_LENGTH = 10_000


class SourceBreakpoint(Struct, frozen=True, rename="camel"):
    """A breakpoint as the editor asks for it, but with lines and columns from 1."""

    line: int
    column: int | None = None
    condition: str | None = None
    hit_condition: str | None = None
    log_message: str | None = None


class Breakpoint(Struct):
    id: int
    wanted: SourceBreakpoint
    location: Location | None = None
    """None if the breakpoint can never stop the run."""
    problem: str = ""
    hits: int = 0


class Breakpoints:
    def __init__(self, sources: Sources, secrets: Secrets, say: Callable[[str], None]) -> None:
        self._sources, self._secrets, self._say = sources, secrets, say
        self._by_path: dict[str, list[Breakpoint]] = {}
        self._written: list[Breakpoint] = []
        self._by_location: dict[Location, list[Breakpoint]] = {}
        self._ids = count(1)

    def replace(self, path: str, wanted: list[SourceBreakpoint]) -> list[Breakpoint]:
        """Set all breakpoints of a file, as an editor does at each change.

        Those that stay keep their hits.
        """
        old = {each.wanted: each for each in self._by_path.get(path, ())}
        new = [
            old.pop(each) if each in old else Breakpoint(next(self._ids), each) for each in wanted
        ]
        for each in new:
            try:
                each.location, each.problem = _place(each.wanted, self._sources.current(path)), ""
            except (InputError, Refusal) as error:
                each.location, each.problem = None, str(error)
        self._by_path[path] = new
        self._index()
        return new

    def add_written(self, written: list[str], folder: str) -> None:
        """Add the breakpoints of a launch configuration, which no later request replaces."""
        for text in written:
            if not (parts := _WRITTEN.fullmatch(text)):
                raise Refusal(f"write `FILE:LINE` or `FILE:LINE if CONDITION`, not {quoted(text)}")
            wanted = SourceBreakpoint(int(parts[2]), condition=parts[3])
            location = _place(wanted, self._sources.current(os.path.join(folder, parts[1])))
            self._written.append(Breakpoint(next(self._ids), wanted, location))
        self._index()

    def _index(self) -> None:
        self._by_location = {}
        for each in chain(self._written, *self._by_path.values()):
            if each.location:
                self._by_location.setdefault(each.location, []).append(each)

    def hit(self, visit: Visit) -> list[int]:
        """The ids of the breakpoints that stop the run here. Log points print instead."""
        location = self._sources.locate(visit.point) if self._by_location else None
        here = self._by_location.get(location, ()) if location else ()
        return [each.id for each in here if self._stops(each, visit)]

    def _stops(self, point: Breakpoint, visit: Visit) -> bool:
        wanted = point.wanted
        if condition := (wanted.condition or "").strip():
            try:
                if not truth(expressions.evaluate(condition, visit).value):
                    return False
            except (Refusal, StatusException) as error:
                self._say(self._secrets.hide(f"The condition {quoted(condition)} failed: {error}"))
                return not wanted.log_message
        point.hits += 1
        if rule := _HIT_COUNT.fullmatch(wanted.hit_condition or ""):
            compare = _COMPARISONS.get(rule[1], operator.eq)
            if not compare(point.hits, int(rule[2])):
                return False
        if wanted.log_message:
            pieces = _pieces_of(wanted.log_message)
            self._say("".join(text + self._filled(code, visit) for text, code in pieces))
        return not wanted.log_message

    def _filled(self, expression: str | None, visit: Visit) -> str:
        if expression is None:
            return ""
        try:
            result = expressions.evaluate(expression, visit)
        except Refusal as error:
            return self._secrets.hide(f"<{error}>")
        if result.is_secret:
            return HIDDEN
        if isinstance(result.value, str):
            return self._secrets.hide(result.value)
        return self._secrets.literal(result.value, _LOGGED_LENGTH)


def _place(wanted: SourceBreakpoint, file: File) -> Location:
    location = file.location_for(wanted.line, wanted.column)
    if location is None or not file.has_flow_at(wanted.line):
        raise Refusal("no Flow runs on this line or after it")
    if (wanted.hit_condition or "").strip() and not _HIT_COUNT.fullmatch(
        wanted.hit_condition or ""
    ):
        raise Refusal("a hit count is a number from 1, such as `3`, `>= 3` or `% 3`")
    if (wanted.condition or "").strip():
        expressions.check(wanted.condition or "", location.flow, location.part)
    return location


def _pieces_of(message: str) -> Iterator[tuple[str, str | None]]:
    """Pairs of a text and the expression in braces after it."""
    position = 0
    while (start := message.find("{", position)) >= 0:
        depth = 0
        for token in _BRACE_OR_STRING.finditer(message, start):
            depth += (token[0] == "{") - (token[0] == "}")
            if not depth:
                yield message[position:start], message[start + 1 : token.start()]
                position = token.end()
                break
        else:
            break
    yield message[position:], None
