"""What a set of files declares, worked out only as far as someone asks."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TypeVar

from flow_lsp.base.span import Origin
from flow_lsp.language.types import Type
from flow_lsp.project.texts import Stamp, Texts
from flow_lsp.schema.catalogue import Catalogue
from flow_lsp.schema.catalogue_json import same_entry
from flow_lsp.schema.signature import Signature

_Value = TypeVar("_Value")


class Index(ABC):
    """Follows files of one kind. Nothing is read until the first question."""

    def __init__(self, texts: Texts, list_files: Callable[[], list[str]]) -> None:
        self._texts = texts
        self._list_files = list_files
        self._stamps: dict[str, Stamp] = {}
        self._unread: set[str] = set()
        self._started = False
        self.is_read = False
        """Whether every file has been read once, so that a question finds little left to do."""

    def touch(self, path: str) -> bool:
        """Note that a file may have changed, and say whether it is one that we follow."""
        if path in self._stamps:
            self._unread.add(path)
        return path in self._stamps

    def refresh(self) -> bool:
        """Look at every file's stamp, and say whether a change may matter."""
        if not self._started:
            return False
        present = set(self._list_files())
        changed = False
        for path in [path for path in self._stamps if path not in present]:
            del self._stamps[path]
            self._unread.discard(path)
            changed |= self._take(path, b"")
        self._unread.update(
            path for path in present if self._stamps.get(path) != self._texts.stamp(path)
        )
        return self._catch_up() or changed

    def read_ahead(self) -> Iterator[float]:
        """Do the work of the first question a file at a time, and tell the share that is done."""
        while not self.is_read:
            self._catch_up(most=1)
            self.is_read = not self._unread
            yield len(self._stamps) / (len(self._stamps) + len(self._unread) or 1)

    def parse_ahead(self) -> Iterator[float]:
        """Likewise for listing every action. A file in an editor would soon be parsed again."""
        paths = [path for path in self._declaring_files() if path not in self._texts.unsaved]
        for done, path in enumerate(paths):
            if path in self._stamps:
                self._parse(path)
            yield done / len(paths)

    def _catch_up(self, most: int | None = None) -> bool:
        if not self._started:
            self._unread.update(self._list_files())
            self._started = True
        changed = False
        for _ in range(min(most or len(self._unread), len(self._unread))):
            path = self._unread.pop()
            self._stamps[path], source = self._texts.read(path)
            changed |= self._take(path, source)
        return changed

    @abstractmethod
    def _take(self, path: str, source: bytes) -> bool:
        """Note a file's new text, which is empty if it is gone. Say whether that may matter."""

    @abstractmethod
    def _declaring_files(self) -> list[str]: ...

    @abstractmethod
    def _parse(self, path: str) -> None: ...

    @abstractmethod
    def action(self, name: str, asker: str) -> Signature | None:
        """The action of that name, as the document at `asker` sees it."""

    @abstractmethod
    def action_names(self, asker: str) -> list[str]: ...

    def conflicting_definitions(self, name: str, asker: str) -> tuple[Origin, ...] | None:
        """The places of an action that several files declare, so that none is used."""
        return None

    def host_type(self, tag: str) -> Type | None:
        return None

    def tags(self) -> list[str]:
        return []


class IndexView(Catalogue):
    """An index as the catalogue of one document. It knows whether its answers still hold."""

    def __init__(self, index: Index, asker: str) -> None:
        self.actions = actions = _Answers(
            lambda name: index.action(name, asker), lambda: index.action_names(asker)
        )
        self.ambiguous = ambiguous = _Answers(
            lambda name: index.conflicting_definitions(name, asker),
            lambda: [
                name
                for name in index.action_names(asker)
                if index.conflicting_definitions(name, asker)
            ],
        )
        self.types = types = _Answers(index.host_type, index.tags)
        self._parts = (actions, ambiguous, types)

    def is_current(self) -> bool:
        return all(part.is_current() for part in self._parts)


class _Answers(Mapping[str, _Value]):
    """A mapping that finds each value when asked, and remembers what it said."""

    def __init__(
        self, find: Callable[[str], _Value | None], list_keys: Callable[[], Iterable[str]]
    ) -> None:
        self._find = find
        self._list_keys = list_keys
        self._given: dict[str, _Value | None] = {}
        self._listed: list[str] | None = None

    def __getitem__(self, key: str) -> _Value:
        if key not in self._given:
            self._given[key] = self._find(key)
        if (value := self._given[key]) is None:
            raise KeyError(key)
        return value

    def __iter__(self) -> Iterator[str]:
        if self._listed is None:
            self._listed = list(self._list_keys())
        return iter(self._listed)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def is_current(self) -> bool:
        if self._listed is not None and self._listed != list(self._list_keys()):
            return False
        return all(same_entry(self._find(key), value) for key, value in self._given.items())
