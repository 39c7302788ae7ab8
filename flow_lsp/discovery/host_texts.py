"""The strings and paths from which a Python module takes the source of its flows."""

import ast
import os
from collections.abc import Iterator, Sequence
from itertools import islice, product

from msgspec import Struct

_SAME_PATH = ("resolve", "absolute", "expanduser", "abspath", "realpath", "fspath", "str")
_REWORK = ("strip", "lstrip", "rstrip", "format", "replace", "encode", "dedent", "cleandoc")
_JOIN = ("Path", "join", "joinpath")
_READ = ("read_text", "read_bytes", "open")
_MAX_PATHS = 64


class Text(Struct, frozen=True):
    """A string or a path. It has no `value` if that is computed, and no `node` if it is joined."""

    value: str | None
    node: ast.AST | None = None


class FileText(Struct, frozen=True):
    """The content of a file. A relative path counts from a folder that only a run can tell."""

    path: str


def text_from_operator(
    operator: ast.operator, left: Sequence[Text], right: Sequence[Text]
) -> Iterator[Text]:
    if isinstance(operator, ast.Div):
        yield from _joined([left, right])
    elif isinstance(operator, ast.Add | ast.Mod):
        yield from (Text(None, each.node) for each in (*left, *right))


def text_from_call(
    name: str, owners: Sequence[Text | FileText], arguments: Sequence[Sequence[Text]]
) -> Iterator[Text | FileText]:
    """What a function or method of that name gives. `owners` are what a method is called on."""
    texts = [each for each in owners if isinstance(each, Text)]
    subjects = texts or (arguments[0] if arguments else ())
    paths = [each.value for each in subjects if each.value]
    if name in _SAME_PATH:
        yield from subjects
    elif name in _REWORK:
        yield from (Text(None, each.node) for each in subjects)
    elif name in _JOIN and arguments:
        yield from _joined([texts, *arguments] if texts else arguments)
    elif name == "dirname":
        yield from (Text(os.path.dirname(path)) for path in paths)
    elif name == "with_name" and texts:
        yield from _joined([[Text(os.path.dirname(path)) for path in paths], *arguments])
    elif name in _READ:
        yield from map(FileText, paths)
    elif name == "read":
        yield from (each for each in owners if isinstance(each, FileText))


def _joined(parts: Sequence[Sequence[Text]]) -> Iterator[Text]:
    known = ([each.value for each in part if each.value is not None] for part in parts)
    return (Text(os.path.join(*path)) for path in islice(product(*known), _MAX_PATHS))
