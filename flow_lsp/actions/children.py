"""A child process, and ending it together with everything that it started."""

import asyncio
import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from resource import struct_rusage
from shutil import which
from typing import IO, NamedTuple, cast

import psutil

from flow_lsp.actions.errors import attempt, shown
from flow_lsp.base.status import invalid

_POLL_SECONDS = 0.01


class Ending(NamedTuple):
    code: int
    """Negative for the signal that ended the process."""
    usage: struct_rusage


class Child:
    """It leads a session of its own, which is how its orphans are told from other processes."""

    def __init__(
        self,
        command: Sequence[str | bytes],
        folder: str,
        environment: Mapping[str, str],
        *,
        one_output: bool = False,
    ) -> None:
        self._process = _started(command, folder, environment, one_output)
        self.pid = self._process.pid
        self.stdin = cast(IO[bytes], self._process.stdin)
        self.stdout = cast(IO[bytes], self._process.stdout)
        self.stderr = self._process.stderr or self.stdout
        os.set_blocking(self.stdin.fileno(), False)
        # asyncio would reap the child itself, and lose its usage. A shared pool could run dry.
        waiter = ThreadPoolExecutor(1)
        self._ending = asyncio.wrap_future(waiter.submit(self._reap))
        waiter.shutdown(wait=False)

    def _reap(self) -> Ending:
        _, status, usage = os.wait4(self.pid, 0)
        self._process.returncode = os.waitstatus_to_exitcode(status)
        return Ending(self._process.returncode, usage)

    @property
    def has_ended(self) -> bool:
        return self._process.returncode is not None

    async def ending(self) -> Ending:
        return await asyncio.shield(self._ending)

    def signal_group(self, number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, number)

    async def stop(self, grace: float) -> None:
        """Ask the whole family to end, and after `grace` seconds or a cancellation, kill it."""
        family = self._family()
        try:
            _send(family, signal.SIGTERM)
            _send(family, signal.SIGCONT)
            with suppress(TimeoutError):
                async with asyncio.timeout(grace):
                    while any(map(_is_alive, family)):
                        await asyncio.sleep(_POLL_SECONDS)
        finally:
            _send(family | self._family(), signal.SIGKILL)
            self.signal_group(signal.SIGKILL)
        await self.ending()

    def close(self) -> None:
        for pipe in (self.stdin, self.stdout, self.stderr):
            pipe.close()

    def _family(self) -> set[psutil.Process]:
        """The session, and its descendants that have left it."""
        family: set[psutil.Process] = set()
        for pid in psutil.pids():
            with suppress(OSError, psutil.Error):
                if os.getsid(pid) == self.pid and (member := psutil.Process(pid)) not in family:
                    family.update([member], member.children(recursive=True))
        return family


def _started(
    command: Sequence[str | bytes], folder: str, environment: Mapping[str, str], one_output: bool
) -> subprocess.Popen[bytes]:
    program = os.fsdecode(command[0])
    if not os.path.isdir(folder):
        with attempt("run a program in", folder):
            os.listdir(folder)
    try:
        with attempt("run", program):
            return subprocess.Popen(
                command,
                bufsize=0,
                executable=None
                if os.sep in program
                else which(program, path=environment.get("PATH")),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT if one_output else subprocess.PIPE,
                cwd=folder,
                env=environment,
                start_new_session=True,
            )
    except ValueError as error:
        raise invalid(f"cannot run {shown(program)}: {error}") from None


def _send(family: set[psutil.Process], number: int) -> None:
    for member in family:
        with suppress(psutil.Error):
            member.send_signal(number)


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
