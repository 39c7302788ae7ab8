"""Making `flow run` durable, and the store that it and `flow runs` name."""

import argparse
import os
import shlex
from collections.abc import Iterable
from contextlib import suppress
from math import inf
from pathlib import Path
from secrets import token_hex

from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from flow_lsp.base.errors import InputError
from flow_lsp.base.wording import quoted
from flow_lsp.cli.process import as_input_error, complain
from flow_lsp.project.config import Overrides
from flow_lsp.project.projects import Projects
from flow_lsp.project.state_folder import RUNS, make_ignored_folder
from flow_lsp.runtime.api.actions import RunOptions
from flow_lsp.runtime.api.durable import (
    Store,
    StoredApproval,
    StoredRun,
    check_run_id,
    is_address,
)
from flow_lsp.runtime.api.traces import configured_secrets
from flow_lsp.runtime.api.values import displayed, jsonable, utf8_json

WAITING_STATUS = 75
"""The exit status of a run that waits for an approval: `EX_TEMPFAIL`."""


def store_location(given: str | None, root: Path) -> Path | str:
    """The store that `--store` names, or else the project's: a file or an address."""
    if given and is_address(given):
        return given
    return Path(given) if given else root / RUNS


def existing_store(given: str | None, root: Path) -> Path | str:
    location = store_location(given, root)
    if isinstance(location, Path) and not location.exists():
        raise InputError(f"there is no store at {location}; `--store` names another")
    return location


def shown_store(location: Path | str) -> str:
    """A store's location for a message, without the credentials of an address."""
    if isinstance(location, Path) or not is_address(location):
        return str(location)
    from flow_lsp.remote.safety import redacted_url

    return ",".join(redacted_url(each.strip()) for each in location.split(","))


def current_root() -> Path:
    return Projects(Overrides()).project_of("-").root


def choose_run(options: argparse.Namespace, root: Path) -> None:
    """Sets `options.run_id` and `options.opened_store`."""
    if options.run_id is None:
        options.run_id = token_hex(6)
        if not options.queue:
            complain(f"the run's id is {options.run_id}")
    with as_input_error():
        check_run_id(options.run_id)
    options.opened_store = open_store(options, root)


def open_store(options: argparse.Namespace, root: Path) -> Store:
    location = store_location(options.store, root)
    if not options.store:
        with suppress(OSError):  # The store reports a folder that cannot be written.
            make_ignored_folder(Path(location).parent)
    options.store_location = location
    retention = {None: UNSET, inf: None}.get(options.retention, options.retention)
    return store_at(location, retention)


def store_at(location: Path | str, retention: float | UnsetType | None = UNSET) -> Store:
    with as_input_error():
        return Store(location, retention=retention)


def with_store(run_options: RunOptions, options: argparse.Namespace) -> RunOptions:
    return replace(
        run_options,
        store=options.opened_store,
        run_id=options.run_id,
        launch=_launch(options),
    )


def credential_names(options: argparse.Namespace) -> list[str]:
    """The names of the command's headers that are credentials, and so are not stored."""
    return sorted({name for name, value in options.header if configured_secrets(name, value)})


def _launch(options: argparse.Namespace) -> dict[str, object]:
    """The command, for `flow runs resume`, less each word that holds a credential."""
    secret = credential_names(options)
    words: list[str] = []
    others: list[str] = []
    given = iter(options.words)
    for word in given:
        flag, sign, value = word.partition("=")
        if flag == "--store":  # `flow runs resume` names it again, with its own credentials.
            if not sign:
                next(given)
            continue
        if word == "--" or flag.removesuffix("-env") not in ("--input", "--header"):
            rest = [word, *given] if word == "--" else [word]
            words += rest
            others += rest
            continue
        value = value if sign else next(given)
        if flag.startswith("--input") or value.partition("=")[0] not in secret:
            words += [word] if sign else [word, value]
    # Inputs are stored anyway. Another word may be an address or a command with a credential.
    if any(configured_secrets("", word) for word in others):
        return {"words": None}
    return {"words": words, "directory": os.getcwd(), "headers": secret}


def report_waiting(run: StoredRun, location: Path | str, credentials: Iterable[str] = ()) -> int:
    lines = [f"the run {quoted(run.id)} is stored, and waits for a decision:"]
    if not run.approvals:
        lines = [f"the run {quoted(run.id)} is stored, and was decided as it stopped"]
    for approval in run.approvals:
        lines += approval_lines(approval)
    which = " --approval N" if len(run.approvals) > 1 else ""
    default = (current_root() / RUNS).resolve()
    is_default = isinstance(location, Path) and location.resolve() == default
    where = "" if is_default else f" --store {shlex.quote(shown_store(location))}"
    others = "`deny` or `settle`" if any(each.in_doubt for each in run.approvals) else "`deny`"
    lines.append(
        f"decide with `flow runs approve {shlex.quote(run.id)}{which}{where}`, or {others}"
    )
    then, operation = ("wait for it", "wait") if run.is_submitted else ("go on", "resume")
    again = "".join(f" --header-env {shlex.quote(name)}=VARIABLE" for name in credentials)
    lines.append(f"then {then} with `flow runs {operation} {shlex.quote(run.id)}{where}{again}`")
    for line in lines:
        complain(line)
    return WAITING_STATUS


def approval_lines(approval: StoredApproval) -> list[str]:
    doubt = "had started, and may have had its effect" if approval.in_doubt else "needs approval"
    lines = [f"  {approval.number}. {approval.step}: {approval.action} {doubt}"]
    for name, value in approval.arguments.items():
        lines.append(f"       {name}: {utf8_json(jsonable(value, displayed))}")
    return lines
