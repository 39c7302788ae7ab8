"""One debug session: the requests of the protocol, and the events of the run."""

import asyncio
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from flow_lsp.base.errors import InputError
from flow_lsp.base.wording import quoted
from flow_lsp.debug.breakpoints import Breakpoint, Breakpoints, SourceBreakpoint
from flow_lsp.debug.connection import Body, Refusal, Request
from flow_lsp.debug.console import Console
from flow_lsp.debug.launch import Launch
from flow_lsp.debug.literals import Secrets
from flow_lsp.debug.sources import Position, Sources
from flow_lsp.debug.stacks import Dialect, Stacks
from flow_lsp.debug.variables import Variables
from flow_lsp.runtime.api.debugging import Debugger, DebugLoop, Motion, Stop, Thread, Visit
from flow_lsp.runtime.api.events import ApprovalAsked

_T = TypeVar("_T")
_CAPABILITIES = {
    "supportsBreakpointLocationsRequest": True,
    "supportsClipboardContext": True,
    "supportsConditionalBreakpoints": True,
    "supportsConfigurationDoneRequest": True,
    "supportsEvaluateForHovers": True,
    "supportsExceptionInfoRequest": True,
    "supportsHitConditionalBreakpoints": True,
    "supportsLogPoints": True,
    "supportsTerminateRequest": True,
    "exceptionBreakpointFilters": [
        {"filter": "uncaught", "label": "Uncaught failures", "default": True},
        {"filter": "caught", "label": "Failures under try", "default": False},
    ],
}
_MOTIONS = {"continue": None, "next": Motion.OVER, "stepIn": Motion.INTO, "stepOut": Motion.OUT}
_ANSWERS = {"yes": True, "y": True, "no": False, "n": False}
_WHOLE_RUN = 2**31 - 1
"""The id of the thread that is listed while no step is live. An editor needs one to pause."""
_ARGUMENT_LENGTH = 100_000
_HELIX_SECONDS = 0.1


class DebugSession:
    """Serves an editor's requests. `read` has its own thread, and hands most to the event loop."""

    def __init__(self, console: Console, loop: DebugLoop, on_ending: Callable[[], None]) -> None:
        """`on_ending` is called when the run has to end, even if the event loop is blocked."""
        self.debugger = Debugger(self, loop.clock)
        self.secrets = Secrets()
        self.launch: Launch | None = None
        self.may_start, self.must_end, self.is_closed = (asyncio.Event() for _ in range(3))
        self.bad_input: InputError | None = None
        self._console, self._connection, self._loop = console, console.connection, loop
        self._on_ending = on_ending
        self._sources = Sources()
        self._breakpoints = Breakpoints(self._sources, self.secrets, console.say)
        self._stacks = Stacks(self._sources, self.secrets)
        self._variables = Variables(self.secrets)
        self._is_configured = self._is_helix = self._has_stopped = False
        self._after_answer: list[Callable[[], None]] = []
        self._handlers: dict[str, Callable[[Body], Body | None]] = {
            "initialize": self._initialize,
            "launch": self._launch,
            "configurationDone": self._configuration_done,
            "setBreakpoints": self._set_breakpoints,
            "breakpointLocations": self._breakpoint_locations,
            "setExceptionBreakpoints": self._set_exception_breakpoints,
            "threads": self._threads,
            "stackTrace": self._stack_trace,
            "source": self._source,
            "scopes": self._scopes,
            "variables": self._list_variables,
            "evaluate": self._evaluate,
            "exceptionInfo": self._exception_info,
            "pause": self._pause,
        }

    def read(self) -> None:
        disconnect = None
        try:
            for request in self._connection.requests():
                if request.command == "disconnect":
                    disconnect = request
                    break
                self._receive(request)
        except InputError as error:
            self.bad_input = error
        self._end_run()
        if disconnect:
            self._connection.answer(disconnect)
        self._soon(self.is_closed.set)

    def finish(self, status: int) -> None:
        self.debugger.detach()
        self._console.flush()
        self._connection.event("exited", exitCode=status)
        self._connection.event("terminated")

    def _receive(self, request: Request) -> None:
        if request.command == "terminate":
            self._connection.answer(request)
            self._end_run()
        elif request.command == "flow/pythonStopped":
            # Python's debugger has stopped the event loop's thread, or let it go.
            clock = self._loop.clock
            (clock.hold if (request.arguments or {}).get("stopped") else clock.release)(self)
            self._connection.answer(request)
        else:
            self._soon(lambda: self._serve(request))

    def _end_run(self) -> None:
        self._on_ending()
        self._loop.clock.release(self)
        self._soon(self.must_end.set)
        self._soon(self.may_start.set)

    def _soon(self, callback: Callable[[], None]) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(callback)

    def _serve(self, request: Request) -> None:
        command, arguments = request.command, request.arguments or {}
        try:
            if command in _MOTIONS:
                body = self._go_on(_MOTIONS[command], arguments)
            elif command in self._handlers:
                body = self._handlers[command](arguments)
            else:
                raise Refusal(f"`flow debug` has no request {quoted(command)}")
        except (Refusal, InputError) as error:
            self._connection.refuse(request, self.secrets.hide(str(error)))
        except Exception as error:  # The editor must get an answer, and the run can go on.
            traceback.print_exc(file=self._console.own_errors)
            self._connection.refuse(request, f"`flow debug` failed with {type(error).__name__}")
        else:
            self._connection.answer(request, body)
        while self._after_answer:
            self._after_answer.pop(0)()

    # What the debugger reports

    def breakpoints_hit(self, visit: Visit) -> list[int]:
        return self._breakpoints.hit(visit)

    def stopped(self, stop: Stop) -> None:
        # What the run has written so far is printed first. Helix also needs time, or it takes the
        # answer to Continue after this event, and believes that the run goes on.
        self._loop.call_later(_HELIX_SECONDS if self._is_helix else 0, self._announce, stop)

    def _announce(self, stop: Stop) -> None:
        if stop is not self.debugger.stop:
            return
        for visit in stop.stack[:1]:
            self._variables.learn_secrets(visit)
        body: Body = {"reason": stop.reason, "allThreadsStopped": True}
        if stop.breakpoints:
            body["hitBreakpointIds"] = stop.breakpoints
        if stop.failure:
            status = stop.failure.status
            body["description"] = f"Failed with {status.code.name}"
            body["text"] = self.secrets.hide(status.message)
        if stop.approval:
            body["description"] = f"{stop.approval.name} needs approval"
            self._console.say(self._question(stop.approval))
        self._console.flush()
        thread_id = stop.thread.id if stop.thread else _WHOLE_RUN
        # Helix 25.07 takes a session's first stop only to make the session its active one.
        for _ in range(2 if self._is_helix and not self._has_stopped else 1):
            self._connection.event("stopped", threadId=thread_id, **body)
        self._has_stopped = True

    def _question(self, request: ApprovalAsked) -> str:
        arguments = self.secrets.literal(request.arguments, _ARGUMENT_LENGTH)
        advice = "Answer `yes` or `no` in the console. Continue denies."
        return f"{quoted(request.name)} needs approval for {arguments}\n{advice}"

    # Setting up

    def _initialize(self, arguments: Body) -> Body:
        self._stacks.dialect = _convert(arguments, Dialect)
        self._is_helix = arguments.get("clientID") == "hx"
        self._after_answer.append(lambda: self._connection.event("initialized"))
        return _CAPABILITIES

    def _launch(self, arguments: Body) -> None:
        if self.launch:
            raise Refusal("this session has been launched already")
        launch = Launch.read(arguments)
        self._breakpoints.add_written(launch.breakpoints, launch.cwd)
        self.launch = launch
        self._sources.folder = self.launch.cwd
        self.debugger.stops_on_entry = self.launch.stop_on_entry
        if self._is_configured or self.launch.no_debug:
            self.may_start.set()

    def _configuration_done(self, _arguments: Body) -> None:
        self._is_configured = True
        if self.launch:
            self.may_start.set()

    def _set_breakpoints(self, arguments: Body) -> Body:
        dialect, wanted = self._stacks.dialect, []
        for each in _convert(arguments.get("breakpoints") or [], list[SourceBreakpoint]):
            column = None if each.column is None else dialect.column_in(each.column)
            wanted.append(replace(each, line=dialect.line_in(each.line), column=column))
        placed = self._breakpoints.replace(self._path(arguments), wanted)
        return {"breakpoints": list(map(self._shown, placed))}

    def _shown(self, point: Breakpoint) -> Body:
        if point.location is None:
            line = self._stacks.dialect.position(Position(point.wanted.line, 1))["line"]
            return {"id": point.id, "verified": False, "line": line, "message": point.problem}
        position = self._stacks.dialect.position(point.location.start)
        if point.wanted.column is None:
            del position["column"]  # An editor would draw a second marker inside the line.
        return {"id": point.id, "verified": True, **position}

    def _breakpoint_locations(self, arguments: Body) -> Body:
        dialect, starts = self._stacks.dialect, []
        first = dialect.line_in(_number(arguments, "line"))
        last = dialect.line_in(_number(arguments, "endLine")) if arguments.get("endLine") else first
        with suppress(InputError, Refusal):
            starts = [each.start for each in self._sources.current(self._path(arguments)).locations]
        here = (start for start in dict.fromkeys(starts) if first <= start.line <= last)
        return {"breakpoints": list(map(dialect.position, here))}

    def _path(self, arguments: Body) -> str:
        path = _convert(arguments.get("source"), dict[str, Any]).get("path")
        if not (path and isinstance(path, str)):
            raise Refusal("a breakpoint needs a file")
        return self._stacks.dialect.path_in(path)

    def _set_exception_breakpoints(self, arguments: Body) -> None:
        filters = _convert(arguments.get("filters") or [], list[str])
        self.debugger.stops_on_caught = "caught" in filters
        self.debugger.stops_on_uncaught = "uncaught" in filters or "caught" in filters

    # Running

    def _pause(self, arguments: Body) -> None:
        if self.launch is None or self.launch.no_debug or self.debugger.is_detached:
            raise Refusal("no run is being debugged")
        self.debugger.pause(_number(arguments, "threadId"))

    def _go_on(self, motion: Motion | None, arguments: Body) -> Body | None:
        if self.debugger.stop:
            self._resume(motion, self._thread(arguments) if motion else None)
        elif motion:
            raise Refusal("the run is not stopped")
        return None if motion else {"allThreadsContinued": True}

    def _resume(self, motion: Motion | None = None, thread: Thread | None = None) -> None:
        self._stacks.forget()
        self._variables.forget()
        self.debugger.resume(motion, thread)

    # Looking

    def _stop(self) -> Stop:
        if self.debugger.stop is None:
            raise Refusal("the run is not stopped")
        return self.debugger.stop

    def _live(self) -> list[Thread]:
        stop, live = self.debugger.stop, self.debugger.threads.live()
        return [*live, stop.thread] if stop and stop.thread and stop.thread not in live else live

    def _thread(self, arguments: Body) -> Thread | None:
        wanted = _number(arguments, "threadId")
        return next((thread for thread in self._live() if thread.id == wanted), None)

    def _threads(self, _arguments: Body) -> Body:
        name, stop = self._stacks.thread_name, self.debugger.stop
        threads = [{"id": thread.id, "name": name(thread, stop)} for thread in self._live()]
        if not threads or (stop and stop.thread is None):
            threads.append({"id": _WHOLE_RUN, "name": "the run"})
        return {"threads": threads}

    def _stack_trace(self, arguments: Body) -> Body:
        stop, thread = self.debugger.stop, self._thread(arguments)
        if stop is None:
            return {"stackFrames": []}  # An editor may still be asking about the last stop.
        stack = self.debugger.stack_of(thread, stop) if thread else []
        frames = self._stacks.frames(stack, stop.failure if thread is stop.thread else None)
        start, levels = _number(arguments, "startFrame"), _number(arguments, "levels")
        return {"stackFrames": frames[start:][: levels or None], "totalFrames": len(frames)}

    def _source(self, arguments: Body) -> Body:
        return {"content": self._stacks.unfiled_text(_number(arguments, "sourceReference"))}

    def _scopes(self, arguments: Body) -> Body:
        stop, visit = self._stop(), self._stacks.visit(_number(arguments, "frameId"))
        asked = stop.approval if visit in stop.stack[:1] else None
        return {"scopes": self._variables.scopes(visit, asked.arguments if asked else None)}

    def _list_variables(self, arguments: Body) -> Body:
        asked = (_number(arguments, name) for name in ("variablesReference", "start", "count"))
        found = self._variables.children(*asked)
        # Only a list has indexed children, and it has no others.
        if wanted := arguments.get("filter"):
            found = [each for each in found if each["name"].isdecimal() == (wanted == "indexed")]
        return {"variables": found}

    def _evaluate(self, arguments: Body) -> Body:
        stop, context = self._stop(), arguments.get("context")
        expression = _convert(arguments.get("expression"), str)
        answer = _ANSWERS.get(expression.strip().lower())
        if stop.approval and answer is not None and context in ("repl", None):
            stop.is_approved = answer
            thread_id = stop.thread.id if stop.thread else _WHOLE_RUN
            self._connection.event("continued", threadId=thread_id, allThreadsContinued=True)
            self._resume()
            return {"result": "approved" if answer else "denied", "variablesReference": 0}
        frame_id = _number(arguments, "frameId")
        if not (frame_id or stop.stack):
            raise Refusal("no step is live")
        visit = self._stacks.visit(frame_id) if frame_id else stop.stack[0]
        return self._variables.evaluate(expression, visit, in_full=context in ("repl", "clipboard"))

    def _exception_info(self, _arguments: Body) -> Body:
        if (stop := self._stop()).failure is None:
            raise Refusal("the run has not stopped at a failure")
        return self._stacks.exception_info(stop.failure, is_caught=stop.is_caught)


def _convert(given: object, wanted: type[_T]) -> _T:
    try:
        return msgspec.convert(given, wanted)
    except msgspec.ValidationError as error:
        raise Refusal(f"the request's arguments are wrong: {error}") from None


def _number(arguments: Body, name: str) -> int:
    return max(_convert(arguments.get(name) or 0, int), 0)
