"""`flow runs`: look at durable runs, decide their approvals, and resume them."""

import argparse
import asyncio
import getpass
import os
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, TypeAlias

import msgspec

from flow_lsp.base.errors import InputError
from flow_lsp.base.status import StatusCode, StatusException, failure
from flow_lsp.base.wording import listed, quoted
from flow_lsp.cli import flags, queueing
from flow_lsp.cli import run as flow_run
from flow_lsp.cli.durable import (
    approval_lines,
    current_root,
    existing_store,
    store_at,
)
from flow_lsp.cli.durable_flags import add_store_argument
from flow_lsp.cli.process import complain, new_parser, parsed
from flow_lsp.cli.run_values import output_line, outputs_as_json
from flow_lsp.project.state_folder import RUNS
from flow_lsp.report.escapes import visible
from flow_lsp.runtime.api.durable import Store, StoredRun
from flow_lsp.runtime.api.values import decode_own, jsonable, utf8_json

_Result: TypeAlias = str | int | dict[str, Any]
"""Text to print, an exit status, or the command to resume."""

_SUMMARIES = {
    "list": "list the runs, from the oldest",
    "show": "print a run's state, approvals, decisions and outputs",
    "wait": "wait until a run ends or needs a decision, and print its outputs",
    "resume": "go on with a run, by the command that started it or through the queue",
    "approve": "let a call start, or start again",
    "deny": "fail a call with PERMISSION_DENIED",
    "settle": "record a call that is in doubt as done",
    "cancel": "end a run for good",
    "delete": "forget a run, so that its id starts a new one",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "A decision is only recorded. `resume`, or the same `flow run`, then goes on."
    commands = parser.add_subparsers(dest="operation", metavar="OPERATION", required=True)
    for name, summary in _SUMMARIES.items():
        command = commands.add_parser(name, help=summary, description=summary)
        add = command.add_argument
        if name != "list":
            add("id", metavar="ID")
        if name in ("approve", "deny", "settle"):
            add("--approval", type=int, metavar="N", help="which one, if several wait")
        if name in ("approve", "deny", "settle", "cancel"):
            add("--by", metavar="NAME", help="who decides (default: your user name)")
            add("--reason", default="", metavar="TEXT", help="why")
        if name == "settle":
            purpose = "what the call gave, as an object by port (default: nothing)"
            add("--outputs", type=_object, default={}, metavar="JSON", help=purpose)
        if name == "resume":
            flags.add_assignment_flags(command, "header", "give a credential again")
        add_store_argument(command)
        add("--format", choices=("text", "json"), help="default: text")


def _object(written: str) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(value := decode_own(written), dict):
            return value
    raise argparse.ArgumentTypeError('write a JSON object, such as \'{"result": "paid"}\'')


def run(options: argparse.Namespace) -> int:
    root = current_root()
    if options.operation == "list" and not (options.store or (root / RUNS).exists()):
        print(_listed([], options), end="")
        return 0
    location = options.store_location = existing_store(options.store, root)
    try:
        result = asyncio.run(_using(store_at(location), options))
    except StatusException as error:
        complain(f"error[{error.status.code.name}]: {error.status.message}")
        return 1
    if isinstance(result, dict):
        store = location if isinstance(location, str) else os.path.abspath(location)
        return _resume(result, store, options)
    if isinstance(result, int):
        return result
    print(result, end="")
    return 0


async def _using(store: Store, options: argparse.Namespace) -> _Result:
    try:
        return await _OPERATIONS.get(options.operation, _decide)(store, options)
    finally:
        await store.close()


async def _list(store: Store, options: argparse.Namespace) -> str:
    return _listed(await store.runs(), options)


def _listed(runs: list[StoredRun], options: argparse.Namespace) -> str:
    if options.format == "json":
        return utf8_json(jsonable([_as_json(run) for run in runs]), indent=2) + "\n"
    rows = [("ID", "FLOW", "STATE", "UPDATED")]
    rows += [(run.id, run.flow, _state(run), _time(run.updated_at)) for run in runs]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return _lines(["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows])


async def _show(store: Store, options: argparse.Namespace) -> str:
    run, outputs = await store.get(options.id), await store.outputs(options.id)
    inputs = await store.inputs(options.id)
    if options.format == "json":
        return outputs_as_json(_as_json(run) | {"inputs": inputs, "outputs": outputs})
    lines = [f"run: {run.id}", f"flow: {run.flow}", f"state: {_state(run)}"]
    lines += [f"started: {_time(run.created_at)}", f"updated: {_time(run.updated_at)}"]
    if run.status and not run.status.is_ok():
        lines.append(f"status: {run.status}")
    if run.approvals:
        lines += ["waits for:", *(line for each in run.approvals for line in approval_lines(each))]
    if run.decisions:
        lines.append("decisions:")
    for each in run.decisions:
        number, by = f"{each.number}. " * bool(each.number), each.by and f" by {each.by}"
        why = each.reason and f": {each.reason}"
        lines.append(f"  {number}{each.verdict}{by} at {_time(each.at)}{why}")
    for title, ports in (("inputs:", inputs), ("outputs:", outputs)):
        shown = [output_line(name, value, for_terminal=True) for name, value in ports.items()]
        lines += [title, *(f"  {line.rstrip()}" for line in shown)] if shown else []
    return _lines(lines)


async def _decide(store: Store, options: argparse.Namespace) -> str:
    who = {"by": options.by or _user(), "reason": options.reason}
    if options.operation == "cancel":
        await store.cancel(options.id, **who)
        return _done(options, "cancelled")
    ends = (await store.get(options.id)).times_out_at
    if ends and ends <= datetime.now(UTC):
        complain(f"warning: a timeout of the run ended at {_time(ends)}, so this may come too late")
    if options.operation == "settle":
        number = await store.settle(options.id, options.outputs, options.approval, **who)
        return _done(options, "settled", number)
    if options.operation == "approve":
        return _done(options, "approved", await store.approve(options.id, options.approval, **who))
    return _done(options, "denied", await store.deny(options.id, options.approval, **who))


async def _delete(store: Store, options: argparse.Namespace) -> str:
    await store.delete(options.id)
    return _done(options, "deleted")


def _done(options: argparse.Namespace, what: str, approval: int | None = None) -> str:
    if options.format == "json":
        return outputs_as_json({"id": options.id, "approval": approval, "done": what})
    subject = f"approval {approval} of the run" if approval else "the run"
    return _lines([f"{subject} {quoted(options.id)} is {what}"])


async def _launch(store: Store, options: argparse.Namespace) -> str | dict[str, Any]:
    if (await store.get(options.id)).is_submitted:
        await store.requeue(options.id)
        return _done(options, "queued")
    headers = flags.headers_from(options)
    launch = await store.launch(options.id, headers)
    if "words" not in launch:
        message = f"`flow run` did not start {quoted(options.id)}, so its own program resumes it"
        raise failure(StatusCode.FAILED_PRECONDITION, message)
    if launch["words"] is None:
        message = "its command held a credential and was not stored, so give that `flow run` again"
        raise failure(StatusCode.FAILED_PRECONDITION, message)
    missing = [name for name in launch["headers"] if name.lower() not in headers]
    if missing and (await store.get(options.id)).state != "succeeded":
        advice = f"give {listed(missing)} again with `--header-env NAME=VARIABLE` or `--header`"
        raise failure(StatusCode.FAILED_PRECONDITION, f"credentials are not stored, so {advice}")
    return launch


def _resume(launch: dict[str, Any], store: str, options: argparse.Namespace) -> int:
    try:
        os.chdir(launch["directory"])
    except OSError as error:
        raise InputError(
            f"the run was started in {launch['directory']}: {error.strerror}"
        ) from None
    parser = new_parser("flow run", _SUMMARIES["resume"])
    flow_run.add_arguments(parser)
    given = parsed(parser, launch["words"])
    if given.file == "-":
        raise InputError("the run's source was standard input, so give it to `flow run` again")
    given.words, given.run_id, given.store = launch["words"], options.id, store
    given.header, given.retention = [*given.header, *options.header], None
    given.format = options.format or given.format
    return flow_run.run(given)


def _as_json(run: StoredRun) -> dict[str, Any]:
    described = msgspec.structs.asdict(run)
    described["status"] = run.status and run.status.to_record()
    for name in ("approvals", "decisions"):
        described[name] = [msgspec.structs.asdict(each) for each in described[name]]
    return described


def _state(run: StoredRun) -> str:
    if run.is_queued:
        return "queued"
    return "interrupted" if run.state == "running" and not run.is_active else run.state


def _time(moment: datetime) -> str:
    return f"{moment:%Y-%m-%dT%H:%M:%SZ}"


def _lines(lines: list[str]) -> str:
    return "".join(f"{visible(line)}\n" for line in lines)


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container may run under a user without a name.
        return ""


_OPERATIONS: dict[str, Callable[[Store, argparse.Namespace], Awaitable[_Result]]] = {
    "list": _list,
    "show": _show,
    "wait": queueing.wait,
    "resume": _launch,
    "delete": _delete,
}
