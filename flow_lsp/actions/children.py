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

from flow_lsp.actions.errors import os_errors, quoted_path
from flow_lsp.base.status import invalid

_POLL_SECONDS = 0.01


class ExitStatus(NamedTuple):
    code: int
    """Negative for the signal that ended the process."""
    usage: struct_rusage


class ChildProcess:
    """A child in a session of its own. The session id identifies its orphaned descendants."""

    def __init__(
        self,
        command: Sequence[str],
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
        # asyncio would reap the child itself, and lose its usage. A shared pool could fill up.
        waiter = ThreadPoolExecutor(1)
        self._exit_status = asyncio.wrap_future(waiter.submit(self._reap))
        waiter.shutdown(wait=False)

    def _reap(self) -> ExitStatus:
        _, status, usage = os.wait4(self.pid, 0)
        self._process.returncode = os.waitstatus_to_exitcode(status)
        return ExitStatus(self._process.returncode, usage)

    @property
    def has_ended(self) -> bool:
        return self._process.returncode is not None

    async def exit_status(self) -> ExitStatus:
        return await asyncio.shield(self._exit_status)

    def signal_group(self, number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, number)

    async def stop(self, grace: float) -> None:
        """Send the process tree `SIGTERM`, then `SIGKILL` after `grace` seconds or if cancelled."""
        processes = self._process_tree()
        try:
            _send(processes, signal.SIGTERM)
            _send(processes, signal.SIGCONT)
            with suppress(TimeoutError):
                async with asyncio.timeout(grace):
                    while any(map(_is_alive, processes)):
                        await asyncio.sleep(_POLL_SECONDS)
        finally:
            _send(processes | self._process_tree(), signal.SIGKILL)
            self.signal_group(signal.SIGKILL)
        await self.exit_status()

    def close(self) -> None:
        for pipe in (self.stdin, self.stdout, self.stderr):
            pipe.close()

    def _process_tree(self) -> set[psutil.Process]:
        """The processes of the child's session, and their descendants in other sessions."""
        processes: set[psutil.Process] = set()
        for pid in psutil.pids():
            with suppress(OSError, psutil.Error):
                if os.getsid(pid) == self.pid and (member := psutil.Process(pid)) not in processes:
                    processes.update([member], member.children(recursive=True))
        return processes


def _started(
    command: Sequence[str], folder: str, environment: Mapping[str, str], one_output: bool
) -> subprocess.Popen[bytes]:
    program = command[0]
    if not os.path.isdir(folder):
        with os_errors("run a program in", folder):
            os.listdir(folder)
    try:
        with os_errors("run", program):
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
        raise invalid(f"cannot run {quoted_path(program)}: {error}") from None


def _send(processes: set[psutil.Process], number: int) -> None:
    for member in processes:
        with suppress(psutil.Error):
            member.send_signal(number)


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
