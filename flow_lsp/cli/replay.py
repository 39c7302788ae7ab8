"""`flow replay`: turn a trace into one page that plays it."""

import argparse
import os
from pathlib import Path

from flow_lsp.base.drafts import PRIVATE_MODE
from flow_lsp.base.errors import InputError
from flow_lsp.cli.output import REPLAY, deliver
from flow_lsp.cli.process import complain
from flow_lsp.project.files import unreadable
from flow_lsp.report.escapes import well_formed
from flow_lsp.runtime.api.traces import decode_trace
from flow_lsp.ui.pages import replay_page

MAX_TRACE_BYTES = 128 * 2**20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("trace", metavar="TRACE", help="a file that `flow run --trace` wrote")
    purpose = "the page to write, or `-` (default: the trace's name, with `.html`)"
    add("-o", "--output", metavar="FILE", help=purpose)


def run(options: argparse.Namespace) -> int:
    name = options.trace
    trace = decode_trace(_read(name), name)
    output = options.output or str(Path(name).with_suffix(".html"))
    page = replay_page(trace, well_formed(os.path.basename(name)))
    deliver(page, output, REPLAY, PRIVATE_MODE)
    if trace.is_cut_off:
        complain(f"{name}: the trace ends before its run did; the page shows what there is")
    if not options.output:
        complain(f"wrote {output}")
    return 0


def _read(name: str) -> bytes:
    try:
        with open(name, "rb") as file:
            data = file.read(MAX_TRACE_BYTES + 1)
    except OSError as error:
        raise unreadable(name, error.strerror or str(error)) from None
    if len(data) > MAX_TRACE_BYTES:
        raise InputError(f"{name}: a page holds a trace of up to {MAX_TRACE_BYTES >> 20} MiB")
    return data
