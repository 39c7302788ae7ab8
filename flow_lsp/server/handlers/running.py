"""The commands that start a flow, and that show a run beside the source.

`flow_lsp.ide.running` imports the runtime, so it is imported only when a command needs it.
"""

from __future__ import annotations

import json
import os
import re
import shlex
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import msgspec
from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcInvalidParams

from flow_lsp.base.errors import InputError
from flow_lsp.base.wording import quoted
from flow_lsp.embedded import FLOW
from flow_lsp.server.handlers.commands import refusal, show
from flow_lsp.server.handlers.register import command
from flow_lsp.server.positions import path_of
from flow_lsp.server.server import Server

if TYPE_CHECKING:
    from flow_lsp.ide.running.launches import Launch
    from flow_lsp.ide.running.questions import Runnable

RUN = "flow.run"
DEBUG = "flow.debug"

_MAX_LINES = 15
_LONGEST_MESSAGE = 1500
_ENTER, _LEAVE_OUT = "Enter inputs", "Run without inputs"


def _runnable(server: Server, uri: str, name: str | None, line: object = None) -> Runnable:
    """The flow to run. `line` tells apart two strings of a host that declare one name."""
    from flow_lsp.ide.running.questions import runnables

    named = [each for each in runnables(server.file(uri)) if each.flow.name == (name or "")]
    if not named:
        raise JsonRpcInvalidParams(f"The document has no flow {quoted(name or '')} that can be run")
    return min(named, key=lambda each: abs(each.line - line) if isinstance(line, int) else 0)


def _launch(server: Server, runnable: Runnable, given: object) -> Launch:
    from flow_lsp.ide.running.launches import Answers, actions_for, launch_of

    file = runnable.document.file
    if not server.files.is_saved(file):
        raise refusal("Save the file to run it")
    try:
        answers = msgspec.convert(given or {}, Answers)
        actions = actions_for(runnable, server.files.project_at)
        return launch_of(runnable, answers, server.files.root_of(file), actions)
    except msgspec.ValidationError as error:
        raise JsonRpcInvalidParams(f"The answers are wrong: {error}") from None
    except InputError as error:
        raise refusal(str(error)) from None


def _show_trace(server: Server, path: str) -> None:
    from flow_lsp.server.last_run import LastRun

    server.show_run(LastRun(path))


# For a plugin that asks the questions and starts the process itself


@command("flow.listRuns")
def list_runs(server: Server, uri: str) -> object:
    from flow_lsp.ide.running.questions import questions, runnables

    return [
        {
            "name": each.flow.name or None,
            "line": each.line,
            "description": each.flow.signature.description,
            "questions": msgspec.to_builtins(questions(each)),
        }
        for each in runnables(server.file(uri))
    ]


@command("flow.checkInput")
def check_input(
    server: Server, uri: str, name: str | None, line: int | None, port: str, text: str
) -> str | None:
    from flow_lsp.ide.running.questions import problem_with

    return problem_with(_runnable(server, uri, name, line), port, text)


@command("flow.prepareRun")
def prepare_run(
    server: Server, uri: str, name: str | None, line: int | None, answers: Any
) -> object:
    return msgspec.to_builtins(_launch(server, _runnable(server, uri, name, line), answers))


@command("flow.loadTrace")
def load_trace(server: Server, trace: str) -> None:
    """`trace` is a URI or a path. A relative one counts from the first workspace folder."""
    folders = [path_of(each.uri) for each in server.workspace.folders.values()]
    path = path_of(trace) if trace.startswith("file:") else trace
    try:
        _show_trace(server, os.path.join(*folders[:1], path))
    except InputError as error:
        raise refusal(str(error)) from None


@command("flow.clearTrace")
def clear_trace(server: Server) -> None:
    server.show_run(None)


# For a client that has no code of ours


@command(DEBUG)
def debug_flow(server: Server, uri: str, name: str | None, *line: Any) -> None:
    """Give the user a launch configuration, since the protocol cannot start a debugger."""
    runnable = _runnable(server, uri, name, *line[:1])
    configuration = _launch(server, runnable, None).configuration
    if required := [port.name for port in runnable.inputs.values() if port.required]:
        configuration["inputs"] = dict.fromkeys(required, "VALUE")
    settings = _fenced(json.dumps(configuration, ensure_ascii=False))
    server.tell(f"Start the debug adapter `flow debug` from your editor, with:\n{settings}")


@command(RUN)
def run_flow(server: Server, uri: str, name: str | None, *line: Any) -> None:
    """Run the saved file. The protocol cannot ask for text, so inputs are entered in a form."""
    runnable = _runnable(server, uri, name, *line[:1])
    launch, title = _launch(server, runnable, None), quoted(name) if name else "The program"
    required = [port.name for port in runnable.inputs.values() if port.required]
    flags = shlex.join(f"--input={port}=VALUE" for port in required or runnable.inputs)
    folder = launch.configuration["cwd"]
    advice = f"{title} takes inputs. To run it in a terminal in {folder}: {launch.command} {flags}"

    def chosen(item: lsp.MessageActionItem | None) -> None:
        if item and item.title == _ENTER:
            _open_form(server, runnable, launch, advice)
        elif item:
            _start(server, launch, title)

    if required and server.can.show_documents:
        _open_form(server, runnable, launch, advice)
    elif required:
        server.tell(advice)
    elif runnable.inputs and server.can.show_documents and server.can.offer_choices:
        items = [lsp.MessageActionItem(each) for each in (_LEAVE_OUT, _ENTER)]
        message = f"{title} has optional inputs."
        question = lsp.ShowMessageRequestParams(lsp.MessageType.Info, message, items)
        server.window_show_message_request(question, chosen)
    else:
        _start(server, launch, title)


def _start(server: Server, launch: Launch, title: str) -> None:
    trace = path_of(server.pages.write("run.jsonl", ""))

    def ended(status: int, output: str) -> None:
        with suppress(InputError):  # A run that did not start has left none.
            _show_trace(server, trace)
        heading = f"{title} {'failed' if status else 'finished'}"
        shown = "\n".join(output.splitlines()[:_MAX_LINES])[:_LONGEST_MESSAGE]
        text = f"{heading}:\n" + _fenced(f"$ {launch.command}\n{shown or '(no output)'}")
        if shown != output.rstrip("\r\n"):
            text += f"\nThe rest is in {server.pages.write('output.txt', output)}"
        (server.complain if status else server.tell)(text)

    server.show_run(None)
    server.runs.start([*launch.arguments, f"--trace={trace}"], launch.configuration["cwd"], ended)


def _fenced(output: str) -> str:
    """The text in a fence, since LSP4IJ renders a message as Markdown."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", output))])
    return f"{fence}\n{output}\n{fence}"


def _open_form(server: Server, runnable: Runnable, launch: Launch, advice: str) -> None:
    def printed(line: str) -> None:
        before, _, link = line.strip().rpartition(" ")
        if before == "The page is at":
            show(server, lsp.ShowDocumentParams(link, external=True), advice)

    def ended(status: int, output: str) -> None:
        server.complain(
            f"{advice}\nIts form cannot be shown:\n{_fenced(output[:_LONGEST_MESSAGE])}"
        )

    file = runnable.document.file
    program = file.path if file.language == FLOW else f"{file.path}:{runnable.line + 1}"
    actions = (f"--actions={each}" for each in launch.configuration.get("actions", ()))
    words = ["ui", program, *actions, "--port=0", "--database=:memory:"]
    server.runs.start(words, launch.configuration["cwd"], ended, printed)
