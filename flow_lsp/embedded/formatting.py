"""Formats the flows of a host file in place. Only white space inside their quotes changes."""

import re
from collections.abc import Iterator

from flow_lsp.base.diagnostic import Diagnostic, Edit
from flow_lsp.embedded.hosts import FLOW, regions_of
from flow_lsp.embedded.layers import Layer
from flow_lsp.embedded.region import Region
from flow_lsp.format.formatter import Formatted, format_source

_GAP = re.compile(rb"[ \t\r\n]++")


def format_file(source: bytes, language: str) -> Formatted:
    """Format a file's flows, except those with interpolations or in one-line literals."""
    if language == FLOW:
        return format_source(source)
    edits: list[Edit] = []
    errors: list[Diagnostic] = []
    for region in filter(_is_laid_out, regions_of(source, language)):
        formatted = format_source(region.text)
        errors += map(region.host_diagnostic, formatted.diagnostics)
        edits += _host_edits(region, formatted.text)
    if errors:
        return Formatted(source, tuple(errors))
    edits.sort(key=lambda edit: edit.start)
    return Formatted(Layer(source, ((e.start, e.end, e.text.encode()) for e in edits)).text)


def formatting_edits(region: Region) -> tuple[Edit, ...]:
    """An edit for each run of white space that changes, which keeps a cursor in place."""
    if not region.layers:
        return tuple(_respaced(region.text, format_source(region.text).text))
    return _host_edits(region, format_source(region.text).text) if _is_laid_out(region) else ()


def _host_edits(region: Region, formatted: bytes) -> tuple[Edit, ...]:
    """The edits in the host file. Trailing white space belongs to the host, and is kept."""
    return region.host_edits(_respaced(region.text.rstrip(), formatted.rstrip())) or ()


def _is_laid_out(region: Region) -> bool:
    return not region.holes and len(region.literals) == 1 and region.literals[0].quoting.multiline


def _respaced(text: bytes, formatted: bytes) -> Iterator[Edit]:
    """The edits between two texts that differ only in white space."""
    old, new = _gaps(text), _gaps(formatted)
    shift = 0
    for place in sorted(old.keys() | new.keys()):
        before, after = old.get(place, b""), new.get(place, b"")
        if before != after:
            yield Edit(place + shift, place + shift + len(before), after.decode())
        shift += len(before)


def _gaps(text: bytes) -> dict[int, bytes]:
    """Each run of white space, by the number of other bytes before it."""
    gaps, blank = {}, 0
    for gap in _GAP.finditer(text):
        gaps[gap.start() - blank] = gap[0]
        blank += len(gap[0])
    return gaps
