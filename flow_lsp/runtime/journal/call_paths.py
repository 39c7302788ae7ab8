"""The marks in the path of a call. `compiler/paths.py` makes the rest of a path.

`pay~1` is the second attempt at the step `pay`. `pay?` is an approval that is asked ahead of the
steps of a flow, or once for all the attempts at a call. Paths are part of the stored format.
"""

import re
from typing import TypeAlias

Scope: TypeAlias = tuple[str, ...]
"""Which run a path is in. Each nested run adds its calling step's path and its label."""

CallId: TypeAlias = tuple[Scope, str]

APPROVAL_MARK = "?"


def approval_path(path: str) -> str:
    return path + APPROVAL_MARK


def is_approval(path: str) -> bool:
    return path.endswith(APPROVAL_MARK)


def has_attempt(path: str) -> bool:
    """Whether the call, or a call that it is part of, is an attempt."""
    return "~" in path


def without_attempts(path: str) -> str:
    """The path that all the attempts at a call share."""
    return re.sub(r"~\d+", "", path) if has_attempt(path) else path


def title_of(scope: Scope, path: str) -> str:
    """A call as messages name it, such as `payment[2]`."""
    names = [each.partition(" ")[0] for each in (*scope, path) if each]
    return without_attempts("/".join(names)).replace(APPROVAL_MARK, "")
