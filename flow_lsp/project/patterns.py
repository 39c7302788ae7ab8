"""Path patterns as `.gitignore` writes them, which the configuration uses too."""

import os
import re
from collections.abc import Iterable
from fnmatch import translate
from functools import cache, cached_property
from pathlib import Path


class PathPatterns:
    """Patterns that count from one folder.

    pathspec decides, but is slow to import and to run. So it is asked only about a pattern
    whose last part fits the file's name, and one expression rules out most names at once.
    """

    def __init__(self, folder: Path | str, lines: Iterable[str]) -> None:
        self._prefix = os.path.join(folder, "")
        self._lines = [line for line in lines if line.strip() and not line.startswith("#")]

    def __repr__(self) -> str:
        return f"PathPatterns({self._prefix!r}, {self._lines!r})"

    def covers(self, path: Path | str) -> bool:
        """Whether a file matches, or a folder that it is in. `path` is absolute."""
        path, is_folder = str(path), False
        while len(path) > len(self._prefix):
            if self.verdict(path, is_folder):
                return True
            path, is_folder = os.path.dirname(path), True
        return False

    def verdict(self, path: str, is_folder: bool) -> bool | None:
        """What the last pattern for this very entry says: False after a `!`, None without one."""
        if not self._lines or not path.startswith(self._prefix):
            return None
        name = path[path.rfind(os.sep) + 1 :]
        if not self._any_name.match(name):
            return None
        relative = path[len(self._prefix) :].replace(os.sep, "/")
        for line in reversed(self._lines):
            if (is_folder or not line.rstrip().endswith("/")) and _fits(line, name, relative):
                return not line.startswith("!")
        return None

    @cached_property
    def _any_name(self) -> re.Pattern[str]:
        return re.compile("|".join(map(_name_expression, self._lines)))


def _fits(line: str, name: str, relative: str) -> bool:
    if not re.match(_name_expression(line), name):
        return False
    pattern = line.rstrip()
    subject = (relative if "/" in pattern.rstrip("/") else name) + "/" * pattern.endswith("/")
    expression = _path_expression(line)
    match = expression.search(subject) if expression else None
    # A match that stops at a slash, which pathspec captures, is of a folder above this entry.
    return match is not None and (match.lastindex is None or match.end() == len(subject))


@cache
def _name_expression(line: str) -> str:
    """Matches every name that a pattern can end in, and perhaps more."""
    last = line.removeprefix("!").rstrip().rstrip("/").rpartition("/")[2]
    return translate("*" if "\\" in last else last.replace("[^", "[!"))


@cache
def _path_expression(line: str) -> re.Pattern[str] | None:
    from pathspec import GitIgnoreSpec

    try:
        (pattern,) = GitIgnoreSpec.from_lines([line]).patterns
    except (ValueError, re.error):
        return None  # As in git, a malformed pattern matches nothing.
    return getattr(pattern, "regex", None)
