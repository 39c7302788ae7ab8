"""A failed run for people: its status, the line of Flow, and the calls that led there."""

from flow_lsp.base.diagnostic import Diagnostic, Label, Severity
from flow_lsp.base.status import StatusException
from flow_lsp.base.wording import counted, quoted
from flow_lsp.report.escapes import visible
from flow_lsp.report.model import FileReport, Style
from flow_lsp.report.text import blocks
from flow_lsp.runtime.failures import FlowFailure, Site, python_cause

_MAX_CALLS = 8


def failure_text(error: StatusException, style: Style) -> str:
    status, cause = error.status, python_cause(error)
    causes = [f"caused by {cause}"] if cause else []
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

    if len(sites) <= _MAX_CALLS:
        return list(map(note, sites))
    half = _MAX_CALLS // 2
    gap = f"through {counted(len(sites) - _MAX_CALLS, 'more call')}"
    return [*map(note, sites[:half]), gap, *map(note, sites[-half:])]
