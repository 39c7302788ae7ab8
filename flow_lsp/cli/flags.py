"""The flags that several commands have, and the types that read their values."""

import argparse
import json
import os
from contextlib import suppress
from functools import partial

from flow_lsp.base.wording import quoted
from flow_lsp.language.constants import Duration
from flow_lsp.language.readings import read_duration, read_number
from flow_lsp.runtime.api.events import LEVELS


def flag_for(name: str) -> str:
    """The flag that sets an attribute of the parsed options."""
    return f"--{name.replace('_', '-')}"


def add_check_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the flags of a command that checks its files before it runs them."""
    add = parser.add_argument
    add("--strict", action="store_true", help="do not start if the check has a warning")
    add("-q", "--quiet", action="store_true", help="leave out the checker's warnings")


def add_log_level_argument(parser: argparse.ArgumentParser, default: str) -> None:
    purpose = f"the lowest level to log: {', '.join(LEVELS)} (default: {default})"
    parser.add_argument(
        "--log-level", choices=LEVELS, default=default, metavar="LEVEL", help=purpose
    )


def add_peer_argument(parser: argparse.ArgumentParser) -> None:
    purpose = "send `call` steps to a gateway (ws://...) or to workers (nats://...)"
    parser.add_argument("--peer", metavar="URL", help=purpose)


def headers_from(options: argparse.Namespace) -> dict[str, bytes]:
    """The headers of `--header` and `--header-env`, as the bytes that were typed."""
    return {name.lower(): os.fsencode(value) for name, value in options.header}


def assignment(written: str) -> tuple[str, str]:
    """The type of a flag that takes `NAME=VALUE`."""
    name, sign, value = written.partition("=")
    if not name or not sign:
        # What was written may be a credential, so it is not repeated.
        raise argparse.ArgumentTypeError("write a name, then `=`, then a value")
    return name, value


def add_assignment_flags(parser: argparse._ActionsContainer, name: str, purpose: str) -> None:
    """`--NAME`, and `--NAME-env`, which keeps a value out of `ps` and the shell's history."""
    add = partial(parser.add_argument, action="append", default=[], dest=name)
    add(f"--{name}", type=assignment, metavar="NAME=VALUE", help=f"{purpose} (repeatable)")
    purpose = "the same, with the value of an environment variable"
    add(f"--{name}-env", type=_from_environment, metavar="NAME=VARIABLE", help=purpose)


def _from_environment(written: str) -> tuple[str, str]:
    name, source = assignment(written)
    value = os.environ.get(source.removeprefix("json:"))
    # The credential may have been written in place of its variable, so neither is repeated.
    if value is None:
        raise argparse.ArgumentTypeError(f"the variable for {quoted(name)} is not set")
    if not source.startswith("json:"):
        return name, value
    with suppress(ValueError, RecursionError):
        if isinstance(text := json.loads(value), str):
            return name, text
    raise argparse.ArgumentTypeError(f"the variable for {quoted(name)} is not a JSON string")


def duration(written: str) -> Duration:
    """The type of a flag that takes a duration above 0."""
    read = read_duration(written)
    if read is None or read.nanoseconds <= 0:
        raise argparse.ArgumentTypeError(f"{quoted(written)} is not a duration such as 30s")
    return read


def at_least(least: float, written: str) -> float:
    amount = read_number(written)
    if amount is None or not amount >= least:
        raise argparse.ArgumentTypeError(f"{quoted(written)} is not a number from {least:g} up")
    return amount
