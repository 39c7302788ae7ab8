"""Short spellings of absolute paths, for messages and command lines."""

import os

STANDARD_INPUT = "-"
"""The name of standard input, on a command line and in a report."""


def relative_if_inside(path: str, folder: str) -> str:
    """The path relative to `folder`. A path outside that folder stays absolute."""
    return path.removeprefix(os.path.join(folder, ""))


def from_working_folder(path: os.PathLike[str] | str) -> str:
    return relative_if_inside(os.fspath(path), os.getcwd())


def as_argument(path: str, folder: str) -> str:
    """The path as an argument of a command that starts in `folder`.

    It stays absolute if the short form would read as a flag.
    """
    short = relative_if_inside(path, folder)
    return path if short.startswith("-") else short
