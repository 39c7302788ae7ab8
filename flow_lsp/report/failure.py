"""A failed run for people: its status, the line of Flow, and the calls that led there."""

import sysconfig
from pathlib import Path
from traceback import extract_tb

from flow_lsp.base.diagnostic import Diagnostic, Label, Severity
from flow_lsp.base.status import StatusException
from flow_lsp.base.wording import counted, quoted
from flow_lsp.report.escapes import visible
from flow_lsp.report.model import FileReport, Style
from flow_lsp.report.text import blocks
from flow_lsp.runtime.failures import FlowFailure, Site

_MOST_CALLS = 8


def failure_text(error: StatusException, style: Style) -> str:
    status, causes = error.status, _causes(error.__cause__)
    title, *details = status.message.strip().split("\n")
    sites = error.sites if isinstance(error, FlowFailure) else []
    if not isinstance(error, FlowFailure) or not sites:
        notes = (f"  = {note}" for note in (*details, *causes))
        lines = [f"error[{status.code.name}]: {title}", *notes]
        return "".join(f"{visible(line)}\n" for line in lines)
    at, *callers = sites
    at = _first_line(at)
    waiting = (_first_line(site) for site in error.related if site.source is at.source)
    found = Diagnostic(
        status.code.name,
        Severity.ERROR,
        at.start,
        at.end,
        title,
        f"in {_flow(at)}",
        tuple(Label(site.start, site.end, "waits too") for site in waiting),
        (*details, *_calls(callers), *causes),
    )
    report = FileReport(at.source.name or "<flow>", at.source.text, [found])
    return "".join(blocks(report, style)).removesuffix("\n")


def _first_line(site: Site) -> Site:
    line_end = site.source.lines.bounds(site.line)[1]
    return Site(site.source, site.flow, site.start, min(site.end, line_end))


def _flow(site: Site) -> str:
    return quoted(site.flow) if site.flow else "the entry flow"


def _calls(sites: list[Site]) -> list[str]:
    def note(site: Site) -> str:
        return f"run by {_flow(site)} at {site}"

    if len(sites) <= _MOST_CALLS:
        return list(map(note, sites))
    half = _MOST_CALLS // 2
    gap = f"through {counted(len(sites) - _MOST_CALLS, 'more call')}"
    return [*map(note, sites[:half]), gap, *map(note, sites[-half:])]


def _causes(cause: BaseException | None) -> list[str]:
    """The Python exception behind a failure. None is shown if the handler raised a status."""
    if cause is None or isinstance(cause, StatusException):
        return []
    frames = list(extract_tb(cause.__traceback__))
    frames = [frame for frame in frames if not _is_library(frame.filename)] or frames
    where = f" at {frames[-1].filename}:{frames[-1].lineno}" if frames else ""
    return [f"caused by {type(cause).__name__}{where}"]


def _is_library(file: str) -> bool:
    """Whether a frame is a library's, which tells the user less than their own line does."""
    folders = (sysconfig.get_path("stdlib"), str(Path(__file__).parents[1]))
    if {"site-packages", "dist-packages"}.intersection(Path(file).parts):
        return True
    return file.startswith("<frozen ") or any(map(Path(file).is_relative_to, folders))
