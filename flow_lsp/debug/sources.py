"""Where the statements and stages of a running flow stand in the user's files.

A flow in a host's string runs without a file name, and perhaps with another indentation. So each
file is parsed by itself, and a running flow is matched to one of its flows, part for part.
"""

import os
import sys
from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

from flow_lsp.base.errors import InputError
from flow_lsp.base.lines import LineIndex
from flow_lsp.embedded import FLOW, Region, language_of, regions_of
from flow_lsp.loader.documents import analyse
from flow_lsp.project.files import read_source
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import Flow, flow_key
from flow_lsp.runtime.api.debugging import Part, Point, parts_that_run, span_of
from flow_lsp.runtime.failures import Site, Source, is_library


class Position(NamedTuple):
    """A line and a column, both from 1. The column counts UTF-16 code units."""

    line: int
    column: int


class Location(Struct, eq=False):
    """A statement or a stage in a file."""

    file: "File"
    start: Position
    end: Position
    flow: Flow
    part: Part


class _Written(Struct):
    flow: Flow
    is_interpolated: bool
    locations: list[Location]


class File:
    def __init__(self, path: str, text: bytes) -> None:
        self.path, self.text = path, text
        self.is_running = False
        """Whether a running flow has been matched to this file."""
        self._lines = LineIndex(text)
        self._regions = regions_of(text, language_of(path) or FLOW)
        self._flows = [written for region in self._regions for written in self._flows_in(region)]
        found = (location for written in self._flows for location in written.locations)
        self.locations = sorted(found, key=lambda location: location.start)

    def _flows_in(self, region: Region) -> Iterator[_Written]:
        program, lines = analyse(Source("", region.text), None).program, self._lines
        for name, flow in program.flows.items():
            offset, locations = program.offsets[flow_key(name)], []
            for part in parts_that_run(flow):
                span = span_of(part)
                edges = region.to_host(offset + span.start, offset + span.end)
                start, end = (position_of(lines, edge) for edge in edges)
                locations.append(Location(self, start, end, flow, part))
            yield _Written(flow, bool(region.holes), locations)

    def match(self, running: Flow) -> dict[Part, Location] | None:
        parts, words = list(parts_that_run(running)), running.syntax.text.split()
        kinds = list(map(type, parts))
        named = (each for each in self._flows if each.flow.name == running.name)
        for written in sorted(named, key=lambda each: each.is_interpolated):
            is_alike = written.is_interpolated or written.flow.syntax.text.split() == words
            if is_alike and [type(location.part) for location in written.locations] == kinds:
                self.is_running = True
                return dict(zip(parts, written.locations, strict=True))
        return None

    def has_flow_at(self, line: int) -> bool:
        """False for a line of the host's own code, whose breakpoint is for the host's debugger."""
        line_of = self._lines.line_of
        return any(line_of(each.start) <= line <= line_of(each.end) for each in self._regions)

    def location_for(self, line: int, column: int | None) -> Location | None:
        """Where a breakpoint goes: on this line, or else on the next one that runs."""
        first = next((each.start.line for each in self.locations if each.start.line >= line), 0)
        here = [each for each in self.locations if each.start.line == first]
        stages = [each for each in here if isinstance(each.part, graph.Stage)]
        if column is not None and first == line:
            at = Position(line, column)
            exact = [each for each in (*stages, *here) if each.start == at]
            around = [each for each in reversed(stages) if each.start <= at < each.end]
            after = [each for each in stages if each.start > at]
            here = [*exact, *around, *after, *stages[-1:], *here]
            return here[0]
        return next(iter(stages or here), None)


def position_of(lines: LineIndex, offset: int) -> Position:
    line = lines.line_of(offset)
    before = lines.source[lines.bounds(line)[0] : offset].decode(errors="ignore")
    return Position(line, len(before.encode("utf-16-le")) // 2 + 1)


class Sources:
    def __init__(self) -> None:
        self.folder = os.getcwd()
        """The folder that the relative names of the run's sources start from."""
        self._files: dict[str, File] = {}
        self._matches: dict[Flow, dict[Part, Location]] = {}

    def current(self, path: str) -> File:
        """A file that the editor names. Raises `InputError` if the run has an older version."""
        text, known = read_source(path), self._files.get(_key(path))
        if known and known.text == text:
            known.path = path
            return known
        if known and known.is_running:
            raise InputError("the file has changed since the run started; restart the run")
        self._matches = {flow: found for flow, found in self._matches.items() if found}
        file = self._files[_key(path)] = File(path, text)
        return file

    def locate(self, point: Point) -> Location | None:
        """None for a flow that is in no file, such as one that a model wrote."""
        if point.flow not in self._matches:
            matches = (file.match(point.flow) for file in self._candidates(point.site.source))
            self._matches[point.flow] = next(filter(None, matches), {})
        return self._matches[point.flow].get(point.part)

    def position(self, point: Point, site: Site) -> Position:
        """Where a site of `point`'s flow is in the user's file, or else in its own source."""
        location, own = self.locate(point), position_of(site.source.lines, site.start)
        if location is None or location.file.text == site.source.text:
            return own
        anchor = position_of(site.source.lines, point.site.start)
        line = location.start.line + own.line - anchor.line
        return Position(max(line, 1), max(location.start.column + own.column - anchor.column, 1))

    def _candidates(self, source: Source) -> Iterator[File]:
        named = os.path.join(self.folder, source.name)
        if os.path.isfile(named):
            yield from self._read(named)
            if language_of(named) in (FLOW, None):
                return
        yield from list(self._files.values())
        for path in _own_modules():
            yield from self._read(path)

    def _read(self, path: str) -> list[File]:
        if (key := _key(path)) not in self._files:
            try:
                self._files[key] = File(os.path.normpath(path), read_source(path))
            except InputError:
                return []
        return [self._files[key]]


def _key(path: str) -> str:
    return os.path.normcase(os.path.realpath(path))


def _own_modules() -> Iterator[str]:
    """The files of the imported modules that are not libraries."""
    for module in list(sys.modules.values()):
        path = getattr(module, "__dict__", {}).get("__file__")
        if isinstance(path, str) and path.endswith(".py") and not is_library(path):
            yield path
