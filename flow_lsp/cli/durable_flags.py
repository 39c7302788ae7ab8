"""The flags of durable runs. They are apart from `durable.py`, which loads the journal."""

import argparse
from math import inf

from flow_lsp.base.errors import InputError
from flow_lsp.base.wording import quoted
from flow_lsp.language.readings import read_duration
from flow_lsp.project.state_folder import RUNS


def add_store_argument(parser: argparse._ActionsContainer, purpose: str = "") -> None:
    usual = f"a file of durable runs, or a nats:// address (default: {RUNS} in the project)"
    parser.add_argument("--store", metavar="STORE", help=purpose or usual)


def add_durable_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("durable runs")
    add = group.add_argument
    add("--run-id", metavar="ID", help="keep a journal under this id, or go on with that run")
    add("--durable", action="store_true", help="keep a journal under a new id")
    add("--queue", action="store_true", help="leave the run to a worker, and print its id")
    add_store_argument(group)
    add_retention_argument(group)


def add_retention_argument(parser: argparse._ActionsContainer) -> None:
    purpose = "how long the store keeps runs that are over, such as 720h (default: forever)"
    parser.add_argument("--retention", type=_retention, metavar="DURATION", help=purpose)


def _retention(written: str) -> float:
    if written == "forever":
        return inf
    if (duration := read_duration(written)) is None or duration.nanoseconds <= 0:
        raise argparse.ArgumentTypeError(f"{quoted(written)} is not a duration such as 720h")
    return duration.nanoseconds / 10**9


def asks_for_durable_run(options: argparse.Namespace) -> bool:
    is_durable = options.run_id is not None or options.durable or options.queue
    if not is_durable and (options.store or options.retention):
        raise InputError("`--store` and `--retention` need `--run-id`, `--durable` or `--queue`")
    return bool(is_durable)
