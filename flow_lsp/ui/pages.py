"""The page as HTML: the one that a server gives, and the one that replays a trace by itself."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from flow_lsp.runtime.api.traces import End, Trace
from flow_lsp.ui.drawings import for_the_page
from flow_lsp.ui.markdown import as_html
from flow_lsp.ui.outputs import ANSWERS
from flow_lsp.view.pages import page

_STATIC = [Path(__file__).with_name("static")]


def live_page() -> str:
    return page("Flow", "ui/app.js", None, _STATIC, connects=True)


def replay_page(
    trace: Trace,
    title: str,
    exchange: Mapping[str, object] | None = None,
    notes: Sequence[str] = (),
) -> str:
    """`exchange` has what a trace lacks: a turn's message or a form's inputs, and whole outputs."""
    data = {
        "title": title,
        "started": trace.heading.started,
        "previews": trace.heading.previews,
        "isCutOff": trace.is_cut_off,
        "records": for_the_page(trace.records),
        "exchange": exchange,
        "notes": notes,
        "answers": {
            f"{position} {passed.to}": as_html("".join(passed.previews))
            for position, record in enumerate(trace.records)
            for passed in (record.values if isinstance(record, End) else ())
            if passed.to in ANSWERS
        },
    }
    return page(title, "ui/replay.js", data, _STATIC)
