"""Which files can hold a name, as a search of their text tells."""

from collections.abc import Set

from flow_lsp.discovery.prescan import ANY_NAME


class NameIndex:
    def __init__(self) -> None:
        self._names: dict[str, Set[str]] = {}
        self._paths: dict[str, set[str]] = {}

    def note(self, path: str, names: Set[str]) -> None:
        """Replace what is known of a file."""
        for name in self._names.pop(path, ()):
            self._paths[name].discard(path)
            if not self._paths[name]:
                del self._paths[name]
        for name in names:
            self._paths.setdefault(name, set()).add(path)
        if names:
            self._names[path] = names

    def has_names(self, path: str) -> bool:
        return path in self._names

    def paths_for(self, name: str) -> list[str]:
        return sorted({*self._paths.get(name, ()), *self._paths.get(ANY_NAME, ())})

    def names(self) -> list[str]:
        return sorted(self._paths.keys() - {ANY_NAME})

    def paths(self) -> list[str]:
        return sorted(self._names)
