"""The kinds of file that hold flows. A host's parser is loaded only for a file that may."""

import os
from functools import lru_cache
from pathlib import Path

from flow_lsp.embedded.openings import candidate_offsets
from flow_lsp.embedded.region import Region

FLOW = "flow"
MARKDOWN = "markdown"

_SUFFIXES = {
    "python": (".py",),
    "javascript": (".js", ".mjs", ".cjs"),
    "javascriptreact": (".jsx",),
    "typescript": (".ts", ".mts", ".cts"),
    "typescriptreact": (".tsx",),
    MARKDOWN: (".md", ".markdown"),
}
_HOSTS = {suffix: language for language, suffixes in _SUFFIXES.items() for suffix in suffixes}

_MAX_KEPT_BYTES = 128 * 1024

HOST_SUFFIXES = tuple(_HOSTS)
PROGRAM_SUFFIXES = tuple(suffix for suffix in _HOSTS if _HOSTS[suffix] != MARKDOWN)


def language_of(path: Path | str) -> str | None:
    """A file's language by its name, as the Language Server Protocol spells it."""
    suffix = os.path.splitext(path)[1]
    return FLOW if suffix == ".flow" else _HOSTS.get(suffix)


def regions_of(source: bytes, language: str) -> list[Region]:
    """The Flow documents in a file's text, in order. The text may be half typed."""
    if language == FLOW:
        return [Region.whole(source)]
    if language == MARKDOWN:
        from flow_lsp.embedded.markdown import fences_in

        return fences_in(source)
    if language in _SUFFIXES and (candidates := candidate_offsets(source)):
        find = _strings if len(source) > _MAX_KEPT_BYTES else _recent_strings
        return list(find(source, language, tuple(candidates)))
    return []


def _strings(source: bytes, language: str, candidates: tuple[int, ...]) -> list[Region]:
    from flow_lsp.embedded.strings import strings_in

    return strings_in(source, language, list(candidates))


# A run asks of one file whether it has flows, which it declares, and what is wrong with them.
_recent_strings = lru_cache(maxsize=64)(_strings)
