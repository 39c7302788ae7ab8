"""`flow replay`: turn a trace or a stored run into one page that plays it."""

import argparse
import asyncio
import os
from pathlib import Path
from urllib.parse import quote

from flow_lsp.base.drafts import PRIVATE_MODE
from flow_lsp.base.errors import InputError
from flow_lsp.base.status import StatusException
from flow_lsp.cli.durable_flags import add_store_argument
from flow_lsp.cli.loading import report_failure
from flow_lsp.cli.output import REPLAY, deliver
from flow_lsp.cli.playback import opened
from flow_lsp.cli.process import complain
from flow_lsp.loader.project_files import CheckFailed
from flow_lsp.project.files import unreadable
from flow_lsp.report.escapes import well_formed
from flow_lsp.runtime.api.traces import decode_trace
from flow_lsp.ui.pages import replay_page
from flow_lsp.ui.stored_runs import stored_run_page

MAX_TRACE_BYTES = 128 * 2**20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    parser.usage = "%(prog)s [OPTION...] TRACE\n       %(prog)s [OPTION...] --run-id ID [FILE]"
    purpose = "a file that `flow run --trace` wrote; with `--run-id`, the flow's, if it has moved"
    add("file", nargs="?", metavar="FILE", help=purpose)
    add("--run-id", metavar="ID", help="show this stored run, from its journal")
    add_store_argument(parser)
    purpose = "a registry with the classes that a stored run's flow builds (repeatable)"
    add("--actions", action="append", default=[], metavar="MODULE:NAME", help=purpose)
    add("--no-previews", action="store_true", help="keep a stored run's values out of the page")
    purpose = "the page to write, or `-` (default: the trace's name or the id, with `.html`)"
    add("-o", "--output", metavar="FILE", help=purpose)


def run(options: argparse.Namespace) -> int:
    if options.run_id is not None:
        return _show_stored(options)
    if options.store or options.actions or options.no_previews:
        raise InputError("`--store`, `--actions` and `--no-previews` need `--run-id ID`")
    if (name := options.file) is None:
        raise InputError("name a trace, or a stored run with `--run-id ID`")
    trace = decode_trace(_read(name), name)
    output = options.output or str(Path(name).with_suffix(".html"))
    page = replay_page(trace, well_formed(os.path.basename(name)))
    deliver(page, output, REPLAY, PRIVATE_MODE)
    if trace.is_cut_off:
        complain(f"{name}: the trace ends before its run did; the page shows what there is")
    if not options.output:
        complain(f"wrote {output}")
    return 0


def _show_stored(options: argparse.Namespace) -> int:
    try:
        page = asyncio.run(_page_of_stored(options))
    except CheckFailed:
        return 1
    except StatusException as error:
        return report_failure(error)
    output = options.output or f"{quote(options.run_id, safe='')}.html"
    deliver(page, output, REPLAY, PRIVATE_MODE)
    if not options.output:
        complain(f"wrote {output}")
    return 0


async def _page_of_stored(options: argparse.Namespace) -> str:
    async with opened(options) as stored:
        page, notes = await stored_run_page(
            stored.plan, stored.recording, stored.registry, previews=not options.no_previews
        )
    for note in notes:
        complain(note)
    return page


def _read(name: str) -> bytes:
    try:
        with open(name, "rb") as file:
            data = file.read(MAX_TRACE_BYTES + 1)
    except OSError as error:
        raise unreadable(name, error) from None
    if len(data) > MAX_TRACE_BYTES:
        raise InputError(f"{name}: a page holds a trace of up to {MAX_TRACE_BYTES >> 20} MiB")
    return data
