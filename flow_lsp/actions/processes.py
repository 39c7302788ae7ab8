"""`spawn_process`."""

import asyncio
import signal
import sys
from contextlib import aclosing, closing, suppress
from typing import IO

from msgspec import field

from flow_lsp.actions.children import ChildProcess, ExitStatus
from flow_lsp.actions.context import ActionContext
from flow_lsp.actions.descriptors import read_chunks, write_all
from flow_lsp.actions.environment import inherited
from flow_lsp.actions.options import Count, Options, Quota, Seconds
from flow_lsp.actions.outputs import StreamOutputs
from flow_lsp.actions.paths import confined
from flow_lsp.actions.tasks import background_tasks, task_group
from flow_lsp.actions.texts import within_lines
from flow_lsp.base.status import invalid
from flow_lsp.base.wording import listed, quoted
from flow_lsp.language.constants import Value
from flow_lsp.runtime.execution.base_run import GRACE_SECONDS
from flow_lsp.runtime.values.conversions import text
from flow_lsp.runtime.values.sizes import deep_normalize

_NO_SANDBOX = "none: the program is not confined"
_SIGNALS = ("TERM", "KILL", "INT", "HUP", "QUIT", "USR1", "USR2", "CONT")
_SIGNAL_NAMES = {int(number): number.name for number in signal.Signals}
_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


class SpawnOptions(Options, frozen=True):
    cwd: str = ""
    environment: dict[str, Value] = field(default_factory=dict)
    clear_environment: bool = False
    grace: Seconds = Seconds(5)
    max_output_bytes: Count = 0
    max_output_lines: Count = 0


async def spawn_process(call: ActionContext) -> None:
    command = [await call.text("program"), *_arguments(await call.value("arguments"))]
    options, permissions = await call.options(SpawnOptions), call.permissions
    folder = confined(permissions, options.cwd) if options.cwd else permissions.current_directory
    environment = {} if options.clear_environment else inherited(permissions)
    environment |= {name: text(value) for name, value in options.environment.items()}
    with closing(ChildProcess(command, folder, environment)) as child:
        try:
            await _Supervisor(call, child, options).run_in_task()
        except BaseException:
            # A run that has ended waits only `GRACE_SECONDS` for its handlers.
            await child.stop(min(options.grace, GRACE_SECONDS - 1))
            raise


def _arguments(given: Value) -> list[str | bytes]:
    given = [] if given is None else deep_normalize(given)
    items = [given] if isinstance(given, str) else given
    if not isinstance(items, list) or any(isinstance(item, list | dict | None) for item in items):
        raise invalid("`arguments` must be a list of strings, one for each argument")
    return [item if isinstance(item, bytes) else text(item) for item in items]


class _Supervisor:
    def __init__(self, call: ActionContext, child: ChildProcess, options: SpawnOptions) -> None:
        self._call = call
        self._child = child
        self._grace = options.grace
        self._bytes = Quota(options.max_output_bytes, "max_output_bytes", "the program's output")
        self._lines_left = options.max_output_lines or None
        self._truncated = False
        self._must_stop = asyncio.Event()

    async def run_in_task(self) -> None:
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
        async with aclosing(self._call.chunks("stdin")) as chunks:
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
        await self._child.stop(self._grace)

    async def _relay(self, pipe: IO[bytes], port: str) -> None:
        content = StreamOutputs(self._call, port, f"{port}_lines")
        async with aclosing(read_chunks(pipe.fileno())) as chunks:
            async for chunk in chunks:
                if kept := self._within_the_line_limit(chunk):
                    self._bytes.spend(len(kept))
                    await content.feed(kept)
        await content.finish()

    def _within_the_line_limit(self, chunk: bytes) -> bytes:
        if self._lines_left is None:
            return chunk
        kept = within_lines(chunk, self._lines_left)
        self._lines_left -= kept.count(b"\n")
        if len(kept) < len(chunk):
            self._truncated = True
            self._must_stop.set()
        return kept

    async def _report(self, exit_status: ExitStatus) -> None:
        call, (code, usage) = self._call, exit_status
        await call.finish("exit_code", code if code >= 0 else 128 - code)
        if code < 0:
            await call.finish("signal", _SIGNAL_NAMES.get(-code, f"SIG{-code}"))
        await call.finish("output_truncated", self._truncated)
        used = {
            "user_ms": int(usage.ru_utime * 1000),
            "system_ms": int(usage.ru_stime * 1000),
            "max_rss_bytes": usage.ru_maxrss * _RSS_UNIT,
            "output_bytes": self._bytes.spent,
        }
        await call.finish("usage", used)


def _signal_named(given: str) -> int:
    name = given.upper().removeprefix("SIG")
    if name not in _SIGNALS:
        raise invalid(f"the signal {quoted(given)} is not {listed(_SIGNALS, 'or')}")
    return signal.Signals[f"SIG{name}"]
