"""How the place of a definition relates to the place of the document that asks for it."""

import os
from collections.abc import Sequence
from functools import lru_cache
from itertools import takewhile
from typing import Protocol, TypeVar

from flow_lsp.base.lazy_regex import lazy_regex
from flow_lsp.base.paths import relative_if_inside

_TEST_FOLDER = lazy_regex(r"(?:^|[\\/])(?:tests?|__tests__)[\\/]")
_TEST_MODULE = lazy_regex(r"(?:^|[\\/])test_[^\\/]*\.py$|_test\.py$|\.(?:test|spec)\.[cm]?[jt]sx?$")
_CONFTEST = "conftest.py"


class _Placed(Protocol):
    @property
    def path(self) -> str: ...


_Found = TypeVar("_Found", bound=_Placed)


@lru_cache(maxsize=4096)
def is_test_file(path: str, root: str) -> bool:
    path = relative_if_inside(path, root)
    return bool(_TEST_FOLDER.search(path) or _TEST_MODULE.search(path)) or is_conftest(path)


def is_test_module(path: str) -> bool:
    """Whether the file holds tests, and is not just a helper of tests."""
    return _TEST_MODULE.search(path) is not None


def is_conftest(path: str) -> bool:
    return os.path.basename(path) == _CONFTEST


def is_in_folder_of(path: str, asker: str) -> bool:
    """Whether `asker` is in or below the folder of `path`."""
    return asker.startswith(os.path.join(os.path.dirname(path), ""))


def shared_folders(path: str, asker: str) -> int:
    folders = [os.path.dirname(each).split(os.sep) for each in (path, asker)]
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(*folders, strict=False)))


def nearest_of(found: Sequence[_Found], asker: str) -> list[_Found]:
    """The items whose paths share the most folders with `asker`."""
    most = max((shared_folders(each.path, asker) for each in found), default=0)
    return [each for each in found if shared_folders(each.path, asker) == most]
