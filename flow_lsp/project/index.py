"""What a set of files declares, worked out only as far as someone asks."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator

from flow_lsp.project.lookups import Note
from flow_lsp.project.texts import Stamp, Texts


class Index(ABC):
    """Follows files of one kind. Nothing is read until the first question."""

    def __init__(self, texts: Texts, list_files: Callable[[], list[str]], note: Note) -> None:
        self._texts = texts
        self._note = note
        self._list_files = list_files
        self._stamps: dict[str, Stamp] = {}
        self._unread: set[str] = set()
        self._started = False
        self.is_read = False
        """Whether every file has been read once, so that a lookup has little work left."""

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
        """Read the files one at a time, before any lookup, and yield the share that is done."""
        while not self.is_read:
            self._catch_up(most=1)
            self.is_read = not self._unread
            yield len(self._stamps) / (len(self._stamps) + len(self._unread) or 1)

    def parse_ahead(self) -> Iterator[float]:
        """Parse the files that declare actions, one at a time, and yield the share that is done.

        Files that are open in an editor are left out, since they soon change.
        """
        paths = [path for path in self._declaring_files() if path not in self._texts.unsaved]
        for done, path in enumerate(paths):
            if path in self._stamps:
                self._parse(path)
            yield done / len(paths)

    def _catch_up(self, most: int | None = None) -> bool:
        if self._started and not self._unread:
            return False
        if not self._started:
            self._unread.update(self._list_files())
            self._started = True
        changed = False
        for _ in range(min(most or len(self._unread), len(self._unread))):
            changed |= self._read(self._unread.pop())
        return changed

    def _read(self, path: str) -> bool:
        self._stamps[path], source = self._texts.read(path)
        return self._take(path, source)

    @abstractmethod
    def _take(self, path: str, source: bytes) -> bool:
        """Note a file's new text, which is empty if it is gone. Say whether that may matter."""

    @abstractmethod
    def _declaring_files(self) -> list[str]: ...

    @abstractmethod
    def _parse(self, path: str) -> None: ...
