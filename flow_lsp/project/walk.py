"""Finding the files under a folder, without those that are not the project's own."""

import os
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from flow_lsp.base.errors import InputError
from flow_lsp.project.files import unreadable
from flow_lsp.project.patterns import PathPatterns
from flow_lsp.project.state_folder import STATE_FOLDER

FLOW_SUFFIX = ".flow"
PYTHON_SUFFIX = ".py"
PROJECT_MARKERS = ("flow.toml", "pyproject.toml", ".git")

MAX_LOOSE_ENTRIES = 10_000
"""How much is searched around a file of no project, which may well lie in a home folder."""

_JAVASCRIPT_TYPES = tuple(f".{kind}.flow" for kind in ("js", "jsx", "mjs", "cjs", "json"))
_FOREIGN_FOLDERS = frozenset(
    {
        *(".git", ".hg", ".svn", ".jj"),
        *(".venv", ".tox", ".nox", ".eggs", "site-packages", "__pypackages__", "node_modules"),
        STATE_FOLDER,
        *("__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".ipynb_checkpoints"),
    }
)
_ENVIRONMENT_MARKERS = ("pyvenv.cfg", "conda-meta")

_Ignores = tuple[PathPatterns, ...]
"""The patterns in force in a folder. The first that has a verdict decides."""


def walk(
    folder: Path | str,
    suffixes: tuple[str, ...] = (FLOW_SUFFIX,),
    exclude: PathPatterns | None = None,
    *,
    loose: bool = False,
    problems: list[InputError] | None = None,
    visited: list[str] | None = None,
) -> list[str]:
    """The sorted absolute paths of the regular files under `folder` that end in a suffix.

    Links to folders are not followed. A `loose` folder is of no project: only its nearest
    entries are looked at, and projects inside it are left out. A folder that cannot be listed
    is added to `problems`, and every folder that is looked into to `visited`.
    """
    top = os.path.abspath(folder)
    skipped = _ENVIRONMENT_MARKERS + PROJECT_MARKERS * loose
    pending = deque([(top, () if loose else _ignores_above(top))])
    found: list[str] = []
    seen = 0
    while pending and not (loose and seen > MAX_LOOSE_ENTRIES):
        current, ignores = pending.popleft()
        entries = _entries(current, problems)
        seen += len(entries)
        if visited is not None:
            visited.append(current)
        if current != top and any(marker in entries for marker in skipped):
            continue
        if ".git" in entries:
            ignores = ()
        if ".gitignore" in entries:
            ignores = (_gitignore(current), *ignores)
        for path, is_folder in _candidates(entries, suffixes):
            if _is_ignored(path, is_folder, exclude, ignores):
                continue
            if is_folder:
                pending.append((path, ignores))
            else:
                found.append(path)
    return sorted(found)


class WalkedTree:
    """Tells whether `walk` would come to a path. Each folder is judged once."""

    def __init__(self, folder: Path | str, exclude: PathPatterns | None, *, loose: bool) -> None:
        self._top = os.path.abspath(folder)
        self._exclude = exclude
        self._loose = loose
        self._folders: dict[str, _Ignores | None] = {}

    def includes(self, path: str, *, is_folder: bool) -> bool:
        folder, name = os.path.split(path)
        if not path.startswith(os.path.join(self._top, "")):
            return False
        if not _FOREIGN_FOLDERS.isdisjoint(path[len(self._top) :].split(os.sep)):
            return False
        ignores = self._ignores_in(folder)
        if ignores is None:
            return False
        return name == ".gitignore" or not _is_ignored(path, is_folder, self._exclude, ignores)

    def _ignores_in(self, folder: str) -> _Ignores | None:
        """None for a folder that is not looked into."""
        if folder not in self._folders:
            self._folders[folder] = self._read_ignores(folder)
        return self._folders[folder]

    def _read_ignores(self, folder: str) -> _Ignores | None:
        def has(*names: str) -> bool:
            return any(os.path.exists(os.path.join(folder, name)) for name in names)

        if folder == self._top:
            above = () if self._loose else _ignores_above(folder)
        elif self.includes(folder, is_folder=True) and not has(
            *_ENVIRONMENT_MARKERS, *PROJECT_MARKERS * self._loose
        ):
            above = self._ignores_in(os.path.dirname(folder)) or ()
        else:
            return None
        return (_gitignore(folder), *(() if has(".git") else above))


def _entries(folder: str, problems: list[InputError] | None) -> dict[str, os.DirEntry[str]]:
    try:
        with os.scandir(folder) as listing:
            return {entry.name: entry for entry in listing}
    except OSError as error:
        if problems is not None:
            problems.append(unreadable(folder, error))
        return {}


def _candidates(
    entries: dict[str, os.DirEntry[str]], suffixes: tuple[str, ...]
) -> Iterator[tuple[str, bool]]:
    for name, entry in entries.items():
        if entry.is_dir(follow_symlinks=False):
            if name not in _FOREIGN_FOLDERS:
                yield entry.path, True
        elif name.endswith(suffixes) and not name.endswith(_JAVASCRIPT_TYPES) and _is_file(entry):
            yield entry.path, False


def _is_file(entry: os.DirEntry[str]) -> bool:
    # The entry's own test raises for a circle of links.
    return os.path.isfile(entry.path) if entry.is_symlink() else entry.is_file()


def _is_ignored(
    path: str, is_folder: bool, exclude: PathPatterns | None, ignores: _Ignores
) -> bool:
    for patterns in (exclude, *ignores):
        if patterns and (verdict := patterns.verdict(path, is_folder)) is not None:
            return verdict
    return False


def _ignores_above(folder: str) -> _Ignores:
    """The `.gitignore` files above a folder, up to its repository or else its project."""
    lineage = [Path(folder), *Path(folder).parents]
    for markers in ((".git",), PROJECT_MARKERS):
        for height, ancestor in enumerate(lineage):
            if any(os.path.exists(ancestor / marker) for marker in markers):
                return tuple(_gitignore(str(parent)) for parent in lineage[1 : height + 1])
    return ()


def _gitignore(folder: str) -> PathPatterns:
    path = Path(folder, ".gitignore")
    try:
        text = path.read_text("utf-8-sig", "surrogateescape") if path.is_file() else ""
    except OSError:
        text = ""
    return PathPatterns(folder, text.split("\n"))
