"""`shell_start`, `shell_execute`, `shell_list` and `shell_exit`."""

import asyncio
import os
import re
import secrets
import shlex
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, suppress
from shutil import which

from flow_lsp.actions.children import ChildProcess
from flow_lsp.actions.context import ActionContext
from flow_lsp.actions.descriptors import read_chunks, write_all
from flow_lsp.actions.environment import inherited
from flow_lsp.actions.options import ShellOptions
from flow_lsp.actions.permissions import Permissions
from flow_lsp.actions.quotas import LineQuota
from flow_lsp.actions.sessions import current_session
from flow_lsp.actions.tasks import LoopLocal
from flow_lsp.actions.texts import TextDecoder, ValueEncoder
from flow_lsp.base.status import StatusCode, failure, invalid
from flow_lsp.base.wording import counted, quoted
from flow_lsp.runtime.api.actions import ProgramFailure

_SHELL_HEADER = "x-a11-shell-id"
_MAX_SHELLS = 10
_LONGEST_SECONDS = 600
_GRACE_SECONDS = 1
"""How long a command gets to end after its output is truncated, or after `SIGTERM`."""


class _Shell:
    """A shell that reads commands from a pipe. A random mark and the exit code end each output."""

    def __init__(self, permissions: Permissions) -> None:
        folder, environment = permissions.current_directory, inherited(permissions)
        self.child = ChildProcess([which("bash") or "sh"], folder, environment, one_output=True)
        self.lock = asyncio.Lock()
        self.is_idle = True
        self._exit_code: int | None = None
        """That of the last command. None while it runs, or if it ended the shell."""

    async def output_of(self, command: bytes) -> AsyncGenerator[bytes]:
        mark = b"\0" + secrets.token_hex(16).encode()
        # `command eval` survives a syntax error, and the redirections undo an `exec >FILE`.
        # After an unclosed quote, bash does not take `{` for a keyword until a command has passed.
        script = f":; {{ command eval {shlex.quote(os.fsdecode(command))}; }} </dev/null >&2 2>&1; "
        script += f"{{ command printf '\\0%s%03d' {mark[1:].decode()} $?; }} 2>&-\n"
        self.is_idle, self._exit_code, held = False, None, b""
        with suppress(BrokenPipeError):
            await write_all(self.child.stdin.fileno(), os.fsencode(script))
        async with aclosing(read_chunks(self.child.stdout.fileno())) as chunks:
            async for chunk in chunks:
                output = held + chunk
                if found := re.search(mark + rb"(\d{3})", output):
                    self.is_idle, self._exit_code = True, int(found[1])
                    held = output[: found.start()]
                    break
                cut = output.rfind(b"\0", -len(mark) - 3)  # The mark may span two chunks.
                output, held = (output, b"") if cut < 0 else (output[:cut], output[cut:])
                yield output
        yield held

    async def exit_code(self) -> int:
        """That of the command whose output has ended."""
        return (await self.child.exit_status()).code if self._exit_code is None else self._exit_code

    async def close(self) -> None:
        try:
            await self.child.stop(_GRACE_SECONDS)
        finally:
            self.is_idle = False
            if not self.lock.locked():
                self.child.close()


_Owner = tuple[Permissions, AsyncExitStack | None]
_Shells = dict[_Owner, dict[str, _Shell]]


async def _close_shells(shells: _Shells, *owners: _Owner) -> None:
    closing = [shell for owner in owners for shell in shells.pop(owner, {}).values()]
    await asyncio.gather(*(shell.close() for shell in closing))


_shells = LoopLocal[_Shells](dict, lambda shells: _close_shells(shells, *shells))


async def _open_shells(call: ActionContext) -> dict[str, _Shell]:
    """By id. Each registration of the standard actions has its own, as has a gateway's session."""
    shells, session = await _shells.get(), current_session.get()
    owner = call.permissions, session
    if session and owner not in shells:
        session.push_async_callback(_close_shells, shells, owner)
    return shells.setdefault(owner, {})


async def shell_start(call: ActionContext) -> None:
    shells = await _open_shells(call)
    if len(shells) >= _MAX_SHELLS:
        message = f"{_MAX_SHELLS} shells are open, which is the limit; `shell_exit` closes one"
        raise failure(StatusCode.RESOURCE_EXHAUSTED, message)
    shell_id = secrets.token_hex(16)
    shells[shell_id] = _Shell(call.permissions)
    await call.finish("shell_id", shell_id)


async def shell_list(call: ActionContext) -> None:
    await call.put("shell_ids", list(await _open_shells(call)))


async def shell_exit(call: ActionContext) -> None:
    if (shell_id := call.header(_SHELL_HEADER)) is None:
        raise invalid(f"`shell_exit` needs the header `{_SHELL_HEADER}`")
    shells = await _open_shells(call)
    _require_open(shells, shell_id)
    await shells.pop(shell_id).close()


async def shell_execute(call: ActionContext) -> None:
    command, limits = await call.text("command"), await call.options(ShellOptions)
    if "\0" in command:
        raise invalid("a command cannot have a NUL character in it")
    script = ValueEncoder("command").encode(command)
    seconds = min(limits.timeout_seconds, _LONGEST_SECONDS)
    try:
        async with _shell_for(call) as shell, aclosing(shell.output_of(script)) as output:
            async with asyncio.timeout(seconds):
                with call.running_a_program():
                    if not await _relay(call, output, limits):
                        call.mark_incomplete("the command's output was truncated", "output_lines")
                    elif (code := await shell.exit_code()) not in limits.success_codes:
                        reason = ProgramFailure(f"the command exited with {code}")
                        call.mark_incomplete(reason, "output_lines")
    except TimeoutError:
        message = f"the command ran past `timeout_seconds`, which is {seconds:g}, and was ended"
        raise failure(StatusCode.DEADLINE_EXCEEDED, f"{message} with its shell") from None


@asynccontextmanager
async def _shell_for(call: ActionContext) -> AsyncIterator[_Shell]:
    """Lock the shell that the header names, or start one. A shell left busy is closed."""
    shells, shell_id = await _open_shells(call), call.header(_SHELL_HEADER)
    shell = _Shell(call.permissions) if shell_id is None else _require_open(shells, shell_id)
    await shell.lock.acquire()
    try:
        if shell_id is not None:
            _require_open(shells, shell_id)
        yield shell
    finally:
        if not shell.is_idle:
            shells.pop(shell_id or "", None)
        shell.lock.release()
        if shell_id not in shells:
            await shell.close()


def _require_open(shells: dict[str, _Shell], shell_id: str) -> _Shell:
    if shell_id not in shells:
        raise failure(StatusCode.NOT_FOUND, f"no open shell has the id {quoted(shell_id)}")
    return shells[shell_id]


async def _relay(call: ActionContext, output: AsyncIterator[bytes], limits: ShellOptions) -> bool:
    """Write the lines that are within the limits, and tell whether that was all of them."""
    decoder = TextDecoder("the command's output", limits.charset, lines=True, port="parameters")
    quota, room = LineQuota(limits.max_output_lines), limits.max_output_bytes
    async for chunk in output:
        kept = quota.take(chunk[:room])
        room -= len(kept)
        for lines in decoder.feed(kept):
            await call.put("output_lines", lines)
        if len(kept) < len(chunk):
            break
    else:
        for lines in decoder.feed(b"", final=True):
            await call.put("output_lines", lines)
        return True
    amount = f"{counted(quota.spent, 'line')} and {limits.max_output_bytes - room} UTF-8 bytes"
    notice = f"[output truncated after {amount}; refine the command or filter its output]"
    await call.put("output_lines", [*decoder.unended_line(), notice])
    # A command that ends soon leaves its shell usable.
    with suppress(TimeoutError):
        async with asyncio.timeout(_GRACE_SECONDS if call.header(_SHELL_HEADER) else 0):
            async for _ in output:
                pass
    return False
