"""Runs `flow` for the lens "Run", in a process of its own: the server imports no user's code."""

import subprocess
import sys
from collections.abc import Callable
from functools import partial
from threading import Thread

from flow_lsp.server.protocol import Job

_MAX_KEPT = 1 << 20
"""Characters of output. A flow may write without end."""
_GRACE_SECONDS = 2


class Runs:
    """One process at a time: starting another stops it, and so does the server's end."""

    def __init__(self, post: Callable[[Job], None]) -> None:
        self._post = post
        self._process: subprocess.Popen[str] | None = None

    def start(
        self,
        words: list[str],
        folder: str,
        ended: Callable[[int, str], None],
        printed: Callable[[str], None] | None = None,
    ) -> None:
        """`ended` gets the exit status and the output, unless the process was stopped."""
        self.stop()
        process = self._process = subprocess.Popen(
            # `-P` keeps the project's modules from hiding ours.
            [sys.executable, "-P", "-X", "utf8", "-m", "flow_lsp", *words],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )

        def follow() -> None:
            lines, size = [], 0
            with process:
                while process.stdout and (line := process.stdout.readline(_MAX_KEPT)):
                    if size < _MAX_KEPT:
                        size += len(line)
                        lines.append(line if size < _MAX_KEPT else f"{line}\n(cut off here)\n")
                        if printed:
                            self._post(partial(printed, line))
            if self._process is process:
                self._post(partial(ended, process.returncode, "".join(lines)))

        Thread(target=follow, daemon=True).start()

    def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            process.terminate()
            try:
                process.wait(_GRACE_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()
