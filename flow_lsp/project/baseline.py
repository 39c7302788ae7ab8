"""A baseline: the findings that a project has accepted for now, so that only new ones fail."""

import os
from codecs import BOM_UTF8
from collections import Counter
from pathlib import Path
from typing import Self

import msgspec
from msgspec import Struct

from flow_lsp.base.diagnostic import Diagnostic
from flow_lsp.base.errors import InputError
from flow_lsp.base.json_errors import json_problem
from flow_lsp.base.lines import LineIndex
from flow_lsp.base.wording import quoted
from flow_lsp.project.files import unreadable, write_atomically

FORMAT = "flow.baseline/v1"

_LONGEST_TEXT = 200


class _Entry(Struct, frozen=True, order=True):
    """A code and the flagged text make the key. `line` only tells findings of one key apart."""

    code: str
    text: str
    line: str = ""


class _Versioned(Struct):
    format: str


class _Stored(_Versioned):
    files: dict[str, list[_Entry]]


class Baseline:
    """Its files are named from its own folder, so it works from anywhere and on any machine."""

    def __init__(self, path: Path, files: dict[str, list[_Entry]] | None = None) -> None:
        self._path = path
        self._folder = os.path.realpath(path.parent)
        self._files = files or {}

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            text = path.read_bytes().removeprefix(BOM_UTF8)
            # The version comes first, so that a newer file is refused by name.
            if (written := msgspec.json.decode(text, type=_Versioned).format) != FORMAT:
                raise InputError(f"{path}: its format is {quoted(written)}; we read `{FORMAT}`")
            return cls(path, msgspec.json.decode(text, type=_Stored).files)
        except OSError as error:
            raise unreadable(str(path), error) from error
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise InputError(f"{path}: not a baseline: {json_problem(error, text)}") from error

    @classmethod
    def to_update(cls, path: Path) -> Self:
        """Reading it first keeps a file that is no baseline from being overwritten."""
        return cls.read(path) if path.is_file() and path.stat().st_size else cls(path)

    def write(self) -> None:
        """Entries of files that were not recorded again stay, while those files exist."""
        files = {
            name: entries
            for name, entries in sorted(self._files.items())
            if entries and os.path.exists(os.path.join(self._folder, _file_of(name)))
        }
        stored = msgspec.json.encode(_Stored(FORMAT, files))
        write_atomically(self._path, msgspec.json.format(stored, indent=2) + b"\n")

    def record(self, file: str, source: bytes, diagnostics: list[Diagnostic]) -> None:
        self._files[self._name_of(file)] = sorted(_entries(source, diagnostics))

    def new_among(
        self, file: str, source: bytes, diagnostics: list[Diagnostic]
    ) -> list[Diagnostic]:
        """The diagnostics that the baseline lacks. Among equal ones, their lines decide which."""
        accepted = self._files.get(self._name_of(file)) if diagnostics else None
        if not accepted:
            return diagnostics
        exact = Counter(accepted)
        moved = [
            (found, entry)
            for found, entry in zip(diagnostics, _entries(source, diagnostics), strict=True)
            if not _take(exact, entry)
        ]
        keys = Counter(_Entry(entry.code, entry.text) for entry in exact.elements())
        return [found for found, entry in moved if not _take(keys, _Entry(entry.code, entry.text))]

    def _name_of(self, file: str) -> str:
        folder, name = os.path.split(os.path.abspath(file))
        path = Path(os.path.realpath(folder), name)
        if path.drive == Path(self._folder).drive:
            path = Path(os.path.relpath(path, self._folder))
        return _storable(path.as_posix())


def _storable(name: str) -> str:
    """JSON cannot hold a name that is not UTF-8. No path has a NUL, so that marks one in hex."""
    return name if name.isprintable() else "\0" + os.fsencode(name).hex()


def _file_of(name: str) -> str:
    try:
        return os.fsdecode(bytes.fromhex(name[1:])) if name.startswith("\0") else name
    except ValueError:
        return name


def _take(stock: Counter[_Entry], entry: _Entry) -> bool:
    if stock[entry] <= 0:
        return False
    stock[entry] -= 1
    return True


def _entries(source: bytes, diagnostics: list[Diagnostic]) -> list[_Entry]:
    lines = LineIndex(source)

    def text(start: int, end: int) -> str:
        """Indentation, alignment and line endings do not count."""
        words = source[start : min(end, start + _LONGEST_TEXT)].split()
        return b" ".join(words).decode(errors="ignore")

    return [
        _Entry(d.code, text(d.start, d.end), text(*lines.bounds(lines.line_of(d.start))))
        for d in diagnostics
    ]
