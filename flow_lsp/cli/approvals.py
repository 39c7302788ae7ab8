"""Asks for approvals at a terminal."""

import asyncio
import sys

from flow_lsp.report.escapes import visible
from flow_lsp.runtime.api.actions import SyncHandlerThread
from flow_lsp.runtime.api.events import ApprovalAsked
from flow_lsp.runtime.api.policy import Approver
from flow_lsp.runtime.api.values import displayed, jsonable, utf8_json


def terminal_approver() -> Approver | None:
    """None unless somebody can both see a question and answer it."""
    return _Terminal() if sys.stdin and sys.stdin.isatty() and sys.stderr.isatty() else None


class _Terminal:
    def __init__(self) -> None:
        self._turn = asyncio.Lock()
        self._line: asyncio.Future[bytes] | None = None

    async def __call__(self, request: ApprovalAsked) -> bool:
        doubt = " had started, and may have had its effect. Starting it again" * request.in_doubt
        lines = [f"{request.name}{doubt} needs approval:"]
        for name, value in request.arguments.items():
            lines.append(f"  {name}: {utf8_json(jsonable(value, displayed))}")
        async with self._turn:
            question = "Approve? [y/N] "
            print(*map(visible, lines), question, sep="\n", end="", file=sys.stderr, flush=True)
            # A read cannot be stopped, so one that a cancelled step left serves the next question.
            if self._line is None or self._line.done():
                self._line = asyncio.ensure_future(SyncHandlerThread().run(_read_line))
            try:
                return (await asyncio.shield(self._line)).strip().lower() in (b"y", b"yes")
            except asyncio.CancelledError:
                print("(withdrawn)", file=sys.stderr, flush=True)
                raise


def _read_line() -> bytes:
    """Unbuffered, since a thread that holds the lock of `sys.stdin` would abort Python's exit."""
    with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as terminal:
        return terminal.readline()
