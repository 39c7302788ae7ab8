"""The pydantic models of a project, judged from the text of its files."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from flow_lsp.base.lazy_regex import lazy_regex

_CLASS = lazy_regex(rb"\nclass +(\w+)(?:\[[^\]]*\])? *\(([^)]*)\)")
_WORD = lazy_regex(rb"\w+")
_LIBRARY_MODELS = (b"BaseModel", b"BaseSettings", b"SQLModel")

_Classes = list[tuple[bytes, list[bytes]]]
"""Each class of a module, with the words among its bases."""


class ModelIndex:
    """Nothing is read until the first question, which most checks never ask."""

    def __init__(self, read: Callable[[str], bytes]) -> None:
        self._read = read
        self._classes: dict[str, _Classes] = {}
        self._files: dict[str, list[str]] | None = None

    def note(self, path: str, source: bytes) -> bool:
        """Take a file's new text, and say whether an answer may have changed."""
        if not self._classes:
            self._files = None
            return False
        before, self._classes[path] = self._classes.get(path, []), _classes_in(source)
        if before != self._classes[path]:
            self._files = None
        return before != self._classes[path]

    def files_by_name(self, paths: Iterable[str]) -> dict[str, list[str]]:
        """The files that may declare a model of each name. Only a parse can tell for sure."""
        if self._files is None:
            if not self._classes:
                self._classes = {path: _classes_in(self._read(path)) for path in paths}
            self._files = {}
            for name, path in sorted(self._models()):
                self._files.setdefault(name.decode(), []).append(path)
        return self._files

    def _models(self) -> set[tuple[bytes, str]]:
        subclasses = defaultdict(list)
        for path, classes in self._classes.items():
            for name, bases in classes:
                for base in bases:
                    subclasses[base].append((name, path))
        models: set[tuple[bytes, str]] = set()
        pending = list(_LIBRARY_MODELS)
        while pending:
            found = subclasses.pop(pending.pop(), [])
            models.update(found)
            pending += (name for name, _ in found)
        return models


def _classes_in(source: bytes) -> _Classes:
    return [(name, _WORD.findall(bases)) for name, bases in _CLASS.findall(source)]


def module_paths(path: str, root: str) -> Iterator[tuple[str, str]]:
    """Each dotted path that may import a file, with the folder it counts from. Shortest first."""
    folder, dotted = os.path.split(path.removesuffix(".py").removesuffix(f"{os.sep}__init__"))
    while all(map(str.isidentifier, dotted.split("."))):
        yield dotted, folder
        if len(folder) < len(root):
            return
        folder, name = os.path.split(folder)
        dotted = f"{name}.{dotted}"
