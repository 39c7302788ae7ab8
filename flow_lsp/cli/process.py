"""What all commands share: their streams, their arguments and how they end."""

import argparse
import io
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

from flow_lsp.base.errors import InputError
from flow_lsp.base.status import StatusException
from flow_lsp.base.version import VERSION
from flow_lsp.report.escapes import visible

UNUSABLE_INPUT = 2
# What a shell reports for a program that SIGINT or SIGPIPE ended.
INTERRUPTED = 130
_PIPE_CLOSED = 141

command_resources = ExitStack()
"""Closes what a command opens early and needs until it has ended."""


def new_parser(program: str, summary: str) -> argparse.ArgumentParser:
    # An abbreviation that works today would break when a flag is added.
    description = f"{summary[0].upper()}{summary[1:]}."
    parser = argparse.ArgumentParser(program, description=description, allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"flow-lsp {VERSION}")
    return parser


def parsed(parser: argparse.ArgumentParser, arguments: Sequence[str]) -> argparse.Namespace:
    """The options of a command. Its `paths` or `arguments` may stand on both sides of a flag."""
    if parser.get_default("arguments") is not None and "--" in arguments:
        # argparse would lose the rest after a flag, and any second `--`.
        at = arguments.index("--")
        options = parsed(parser, arguments[:at])
        options.arguments = [*options.arguments, *arguments[at + 1 :]]
        return options
    options, left_over = parser.parse_known_args(arguments)
    if not left_over:
        return options
    is_mixed = "paths" in options or "arguments" in options
    parse = parser.parse_intermixed_args if is_mixed else parser.parse_args
    return parse(arguments)


def as_process(work: Callable[[], int]) -> int:
    """Do a command's work and give its exit status, with no traceback for an ordinary failure."""
    _prepare_streams()
    try:
        try:
            with command_resources:
                return work()
        finally:
            sys.stdout.flush()
    except InputError as error:
        complain(str(error))
        return UNUSABLE_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        _discard_output()
        return _PIPE_CLOSED
    except OSError as error:
        _discard_output()
        complain(f"{error.filename or 'error'}: {error.strerror or error}")
        return UNUSABLE_INPUT


@contextmanager
def as_input_error() -> Iterator[None]:
    """Turn a status into an `InputError`, while a command is being set up."""
    try:
        yield
    except StatusException as error:
        raise InputError(error.status.message) from None


def complain(line: str) -> None:
    """One line on standard error, after what has been printed so far."""
    sys.stdout.flush()
    print(visible(line), file=sys.stderr)


def _prepare_streams() -> None:
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None:  # The parent closed it.
            setattr(sys, name, io.TextIOWrapper(io.FileIO(os.devnull, "w"), "utf-8"))
        elif isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def _discard_output() -> None:
    """Point standard output at nothing, since Python's flush at exit would fail again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
