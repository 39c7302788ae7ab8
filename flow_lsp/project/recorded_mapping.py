"""Lookups that remember what they gave, so that a change can be told from no change."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TypeVar

from flow_lsp.schema.catalogue_json import same_entry

_Value = TypeVar("_Value")


class RecordedMapping(Mapping[str, _Value]):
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
