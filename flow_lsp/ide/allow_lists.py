"""Renames an action in the header that lists a model's tools, which no check looks at."""

import re
from collections.abc import Iterator

from flow_lsp.base.diagnostic import Edit
from flow_lsp.base.edits import edited
from flow_lsp.base.status import StatusException
from flow_lsp.base.wording import quoted
from flow_lsp.ide.calls import home_of
from flow_lsp.ide.files import Location, SourceFile
from flow_lsp.ide.occurrences import Entity
from flow_lsp.ide.rename_python import RenameError
from flow_lsp.ide.workspace import Workspace

_PLAIN_NAME = re.compile(r"[\w$.-]+")


def allow_list_edits(
    workspace: Workspace, action: Entity, new: str
) -> Iterator[tuple[SourceFile, Edit]]:
    """Rename the action in those headers. Raises `RenameError` if a model's tools change."""
    # The runtime takes long to import, and nothing else in the server needs it.
    from flow_lsp.runtime.api.policy import ALLOWED_ACTIONS, AllowList

    given = rb"""%b\\?["'](?:\s*[:,]|\]\s*=|(?: +as +\S+)? +default)\s*\\?(["'])(.*?)\\?\1"""
    header = re.compile(given % ALLOWED_ACTIONS.encode(), re.IGNORECASE)
    item = re.compile(rb"(?:^|,)\s*(%b)\s*(?=,|$)" % re.escape(action.name.encode()))
    for file in dict.fromkeys([*workspace.flow_files(), *workspace.host_files()]):
        for match in header.finditer(file.source):
            if (
                file.path != action.home
                and home_of(file.settings.env.action(action.name)) != action.home
            ):
                break
            start, patterns = match.start(2), match[2]
            items = item.finditer(patterns) if _PLAIN_NAME.fullmatch(new) else ()
            edits = [Edit(*each.span(1), new) for each in items]
            try:
                before = action.name in AllowList(patterns.decode())
                after = new in AllowList(edited(patterns, edits).decode())
            except StatusException:
                continue  # A run refuses such a list whatever the names.
            if before != after:
                where, verb = Location(file, *match.span(2)), "now" if after else "no longer"
                raise RenameError(f"the tools listed at {where} would {verb} cover {quoted(new)}")
            yield from ((file, Edit(start + e.start, start + e.end, e.text)) for e in edits)
