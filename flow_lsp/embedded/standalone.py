"""A flow of a host file as a document that runs without its host."""

import re
from typing import NamedTuple

from flow_lsp.base.errors import InputError
from flow_lsp.base.lines import LineIndex
from flow_lsp.base.wording import listed, quoted
from flow_lsp.embedded.hosts import FLOW, language_of, regions_of
from flow_lsp.embedded.region import Region
from flow_lsp.syntax import nodes
from flow_lsp.syntax.document import parse


class Declared(NamedTuple):
    region: Region
    name: str
    """Empty for the entry flow."""
    is_flow: bool


def split_line(argument: str) -> tuple[str, int | None]:
    """The parts of `app.py:12`, which chooses the string on that line of a host file."""
    path, _, line = argument.rpartition(":")
    is_placed = re.fullmatch("[0-9]{1,9}", line) and language_of(path) not in (FLOW, None)
    return (path, int(line)) if is_placed else (argument, None)


def is_computed(region: Region) -> bool:
    """Whether the host puts text into the string. What it joins to either end does not count."""
    text = region.text
    return any(
        hole.start < hole.end or (text[: hole.start].strip() and text[hole.end :].strip())
        for hole in region.holes
    )


def declared_in(regions: list[Region]) -> list[Declared]:
    return [
        Declared(region, each.name.text if each.name else "", isinstance(each, nodes.Flow))
        for region in regions
        for _, each in parse(region.text).declarations
    ]


def standalone_text(path: str, source: bytes, flow: str | None, line: int | None = None) -> bytes:
    """The string on `line`, or else the first with `flow`, laid out as it is in the file.

    A fence comes with the other fences of its page whose declarations it uses.
    """
    lines = LineIndex(source)
    declared = declared_in(regions_of(source, language_of(path) or FLOW))
    chosen = _chosen(path, [each for each in declared if each.is_flow], lines, flow, line)
    if is_computed(chosen):
        raise InputError(
            f"{path}:{lines.line_of(chosen.start)}: the program around this flow computes "
            "part of its text, so only that program can run it"
        )
    pieces, reached = [], 1
    for region in sorted(_with_borrowed(chosen, declared), key=lambda each: each.start):
        first, column = lines.position(region.to_host(0, 0)[0])
        head, *rest = region.text.splitlines(keepends=True)
        # A margin inside a string of several lines would change its value.
        margin = b"" if b'"""' in region.text else b" " * len(region.margin)
        gap = b"\n" * (first - reached) + b" " * (column - 1) * bool(head.strip())
        pieces.append(margin.join([gap + head, *rest]))
        reached += pieces[-1].count(b"\n")
    return b"".join(pieces)


def _chosen(
    path: str, flows: list[Declared], lines: LineIndex, flow: str | None, line: int | None
) -> Region:
    if line is not None:
        flows = [
            each
            for each in flows
            if lines.line_of(each.region.start) <= line <= lines.line_of(each.region.end)
        ]
        path = f"{path}:{line}"
    if not flows:
        raise InputError(f"{path}: there is no flow to run")
    if named := [each for each in flows if each.name == (flow or "")]:
        return named[0].region
    if flow:
        names = listed(dict.fromkeys(each.name for each in flows if each.name))
        raise InputError(f"{path}: there is no flow {quoted(flow)}{names and f', only {names}'}")
    return flows[0].region


def _with_borrowed(chosen: Region, declared: list[Declared]) -> list[Region]:
    """Of several fences that declare a name, the last one above is taken, or else the next."""
    above = [each for each in declared if each.region.start < chosen.start]
    homes = {each.name: each.region for each in (*reversed(declared), *above)}
    regions = [chosen]
    for region in regions:
        for name in _used_by(region):
            is_there = any(each.name == name and each.region in regions for each in declared)
            if name in homes and not is_there:
                regions.append(homes[name])
    return regions


def _used_by(region: Region) -> list[str]:
    if not region.borrowed:
        return []
    from flow_lsp.rules.checker import check
    from flow_lsp.schema.environment import Environment

    program = check(region.text, Environment(standard=False, provisional=True)).program
    names = [use.name for _, each in program.declarations for use in each.type_uses]
    for flow in program.flows.values():
        names += (*flow.used_structs, *flow.used_actions)
    return [name for name in names if name in region.borrowed]
