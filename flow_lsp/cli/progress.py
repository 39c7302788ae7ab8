"""A count on the terminal, for work on many files."""

import sys
from collections.abc import Iterable, Iterator
from time import monotonic
from typing import TypeVar

_Item = TypeVar("_Item")

QUIET_SECONDS = 0.5
"""How long work runs before its count is shown."""


def with_progress(items: Iterable[_Item], total: int, verb: str) -> Iterator[_Item]:
    """Yield the items, and show a count on a terminal while the next one is being made."""
    if not sys.stderr.isatty():
        yield from items
        return
    shown_from, line = monotonic() + QUIET_SECONDS, ""
    try:
        for done, item in enumerate(items, 1):
            _erase(line)
            line = ""
            yield item
            if done < total and monotonic() >= shown_from:
                line = f"{verb} {done:,} of {total:,} files"
                sys.stdout.flush()
                print(line, end="\r", file=sys.stderr, flush=True)
    finally:
        _erase(line)


def _erase(line: str) -> None:
    if line:
        print(" " * len(line), end="\r", file=sys.stderr, flush=True)
