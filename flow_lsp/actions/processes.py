"""`spawn_process`."""

import asyncio
import os
import signal
import sys
from contextlib import aclosing, closing, suppress
from typing import IO

from flow_lsp.actions.children import ChildProcess, ExitStatus
from flow_lsp.actions.context import ActionContext
from flow_lsp.actions.descriptors import read_chunks, write_all
from flow_lsp.actions.environment import inherited
from flow_lsp.actions.errors import quoted_path
from flow_lsp.actions.options import SpawnOptions
from flow_lsp.actions.outputs import StreamOutputs
from flow_lsp.actions.paths import confined
from flow_lsp.actions.quotas import LineQuota, Quota
from flow_lsp.actions.records import Usage
from flow_lsp.actions.tasks import background_tasks
from flow_lsp.actions.texts import ValueEncoder
from flow_lsp.base.status import StatusCode, failure, invalid
from flow_lsp.base.wording import listed, quoted
from flow_lsp.language.constants import Value
from flow_lsp.runtime.api.actions import GRACE_SECONDS, ProgramFailure, task_group
from flow_lsp.runtime.api.values import deep_normalize, text

_NO_SANDBOX = "none: the program is not confined"
_OUTPUT_PORTS = ("stdout", "stdout_lines", "stderr", "stderr_lines")
_SIGNALS = ("TERM", "KILL", "INT", "HUP", "QUIT", "USR1", "USR2", "CONT")
_SIGNAL_NAMES = {int(number): number.name for number in signal.Signals}
_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


async def spawn_process(call: ActionContext) -> None:
    command = [await call.text("program"), *_arguments(await call.value("arguments"))]
    options, permissions = await call.options(SpawnOptions), call.permissions
    folder = confined(permissions, options.cwd) if options.cwd else permissions.current_directory
    environment = {} if options.clear_environment else inherited(permissions)
    environment |= {
        name: _os_text(value) for name, value in options.environment.items() if value is not None
    }
    with call.running_a_program(), closing(ChildProcess(command, folder, environment)) as child:
        try:
            await _Supervisor(call, command[0], child, options).supervise()
        except BaseException:
            # A run that has ended waits only `GRACE_SECONDS` for its handlers.
            await child.stop(min(options.grace, GRACE_SECONDS - 1))
            raise


def _arguments(given: Value) -> list[str]:
    given = [] if given is None else deep_normalize(given)
    items = [given] if isinstance(given, str) else given
    if not isinstance(items, list) or any(isinstance(item, list | dict | None) for item in items):
        raise invalid("`arguments` must be a list of strings, one for each argument")
    return list(map(_os_text, items))


def _os_text(value: Value) -> str:
    """An argument or a variable. Bytes reach the program unchanged."""
    return os.fsdecode(value) if isinstance(value, bytes) else text(value)


class _Supervisor:
    """Connects a running program to the ports of its call."""

    def __init__(
        self, call: ActionContext, program: str, child: ChildProcess, options: SpawnOptions
    ) -> None:
        self._call = call
        self._program = quoted_path(program)
        self._child = child
        self._options = options
        self._bytes = Quota(options.max_output_bytes, "max_output_bytes", "the program's output")
        self._lines = LineQuota(options.max_output_lines) if options.max_output_lines else None
        self._is_status_read = call.had_readers("exit_code", "signal")
        self._truncated = False
        self._must_stop = asyncio.Event()

    async def supervise(self) -> None:
        """The output ports stay open until the exit status says whether they are complete."""
        call, child = self._call, self._child
        await call.finish("pid", child.pid)
        await call.finish("sandbox", _NO_SANDBOX)
        async with background_tasks(self._feed, self._handle_commands, self._stop_on_request):
            async with task_group() as readers:
                readers.create_task(self._relay(child.stdout, "stdout"))
                readers.create_task(self._relay(child.stderr, "stderr"))
            exit_status = await child.exit_status()
        await self._report(exit_status)

    async def _feed(self) -> None:
        encoder = ValueEncoder("stdin", self._options.charset)
        async with aclosing(self._call.chunks("stdin", encoder)) as chunks:
            async for chunk in chunks:
                with suppress(BrokenPipeError):  # A program need not read all of its input.
                    await write_all(self._child.stdin.fileno(), chunk)
        self._child.stdin.close()

    async def _handle_commands(self) -> None:
        async with aclosing(self._call.commands("stop", "signal")) as commands:
            async for command in commands:
                if command["command"] == "stop":
                    self._must_stop.set()
                else:
                    self._child.signal_group(_signal_named(text(command.get("signal"))))

    async def _stop_on_request(self) -> None:
        await self._must_stop.wait()
        await self._child.stop(self._options.grace)

    async def _relay(self, pipe: IO[bytes], port: str) -> None:
        subject = f"`{port}` of {self._program}"
        outputs = StreamOutputs(self._call, subject, self._options.charset, port, f"{port}_lines")
        async with aclosing(read_chunks(pipe.fileno())) as chunks:
            async for chunk in chunks:
                if kept := self._within_the_line_limit(chunk):
                    self._bytes.spend(len(kept))
                    await outputs.feed(kept)
        await outputs.flush(was_cut=self._must_stop.is_set())

    def _within_the_line_limit(self, chunk: bytes) -> bytes:
        kept = self._lines.take(chunk) if self._lines else chunk
        if len(kept) < len(chunk):
            self._truncated = True
            self._must_stop.set()
        return kept

    async def _report(self, exit_status: ExitStatus) -> None:
        call, (code, usage) = self._call, exit_status
        exit_code = code if code >= 0 else 128 - code
        signal_name = _SIGNAL_NAMES.get(-code, f"SIG{-code}") if code < 0 else None
        if exit_code not in self._options.success_codes:
            how = f"was ended by {signal_name}" if signal_name else f"exited with {code}"
            self._failed(f"{self._program} {how}")
        if self._truncated:
            call.mark_incomplete(f"the output of {self._program} was truncated", *_OUTPUT_PORTS)
        await call.finish("exit_code", exit_code)
        await call.finish("signal", signal_name)
        await call.finish("output_truncated", self._truncated)
        used: Usage = {
            "user_ms": int(usage.ru_utime * 1000),
            "system_ms": int(usage.ru_stime * 1000),
            "max_rss_bytes": usage.ru_maxrss * _RSS_UNIT,
            "output_bytes": self._bytes.spent,
        }
        await call.finish("usage", used)

    def _failed(self, reason: str) -> None:
        was_stopped = self._must_stop.is_set()
        self._call.mark_incomplete(
            reason if was_stopped else ProgramFailure(reason), *_OUTPUT_PORTS
        )
        if not self._is_status_read and not was_stopped:
            advice = "read `exit_code` to handle that, or list the code in `options.success_codes`"
            raise failure(StatusCode.FAILED_PRECONDITION, f"{reason}; {advice}")


def _signal_named(given: str) -> int:
    name = given.upper().removeprefix("SIG")
    if name not in _SIGNALS:
        raise invalid(f"the signal {quoted(given)} is not {listed(_SIGNALS, 'or')}")
    return signal.Signals[f"SIG{name}"]
