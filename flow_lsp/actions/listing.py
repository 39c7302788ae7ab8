"""`list_directory`, and the walk over a tree that copying and removing share with it."""

import asyncio
import os
import stat
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing
from fnmatch import fnmatchcase
from typing import NamedTuple

from flow_lsp.actions.context import ActionContext
from flow_lsp.actions.errors import os_errors
from flow_lsp.actions.option_values import names_in
from flow_lsp.actions.options import ListOptions
from flow_lsp.actions.paths import KINDS, confined, file_type, lstat_or_none, path_info
from flow_lsp.actions.permissions import Permissions
from flow_lsp.actions.records import DirectoryEntry
from flow_lsp.base.status import invalid
from flow_lsp.base.wording import listed, quoted

_ENTRIES_AT_ONCE = 256
"""The entries read between two checks that their directory is still inside the roots."""


class Entry(NamedTuple):
    path: str
    status: os.stat_result
    depth: int


async def list_directory(call: ActionContext) -> None:
    given, options = await call.text("path"), await call.options(ListOptions)
    if unknown := [kind for kind in names_in(options.kinds) if kind not in KINDS]:
        raise invalid(f"`options.kinds`: {quoted(unknown[0])} is not {listed(KINDS, 'or')}")
    if options.max_depth > 1 and not options.recursive:
        raise invalid("`options.max_depth` needs `options.recursive`")
    top = confined(call.permissions, given)
    levels = options.max_depth if options.recursive else 1
    count, truncated = 0, False
    walking = walk(call.permissions, top, levels, hidden=options.hidden)
    async with call.while_read(), aclosing(walking) as entries:
        async for entry in entries:
            record = DirectoryEntry(**path_info(entry.path, entry.status), depth=entry.depth)
            if not _is_selected(record, options):
                continue
            if truncated := 0 < options.max_entries == count:
                call.mark_incomplete("the listing was truncated", "entries", "count")
                break
            count += 1
            await call.put("entries", [record])
    await call.finish("count", count)
    await call.finish("truncated", truncated)


def _is_selected(record: DirectoryEntry, options: ListOptions) -> bool:
    kinds = names_in(options.kinds)
    # Only `*` and `?` are special.
    patterns = [pattern.replace("[", "[[]") for pattern in names_in(options.match) or ["*"]]
    named = any(fnmatchcase(record["name"], pattern) for pattern in patterns)
    return named and (not kinds or record["kind"] in kinds)


async def walk(
    permissions: Permissions, top: str, levels: int = 0, *, hidden: bool = True
) -> AsyncGenerator[Entry]:
    """Walk depth first in name order, following no link. With 0 `levels` there is no limit."""
    folders = [_entries_in(permissions, top, 0, hidden)]
    while folders:
        if (entry := next(folders[-1], None)) is None:
            folders.pop()
            continue
        yield entry
        await asyncio.sleep(0)
        if stat.S_ISDIR(file_type(entry.status)) and len(folders) != levels:
            folders.append(_entries_in(permissions, entry.path, len(folders), hidden))


def _entries_in(permissions: Permissions, folder: str, depth: int, hidden: bool) -> Iterator[Entry]:
    with os_errors("list", folder):
        names = sorted(os.listdir(confined(permissions, folder)))
        names = names if hidden else [name for name in names if not name.startswith(".")]
        for start in range(0, len(names), _ENTRIES_AT_ONCE):
            confined(permissions, folder)
            paths = [os.path.join(folder, name) for name in names[start : start + _ENTRIES_AT_ONCE]]
            yield from [
                Entry(path, status, depth) for path in paths if (status := lstat_or_none(path))
            ]
