"""The configuration of a project: `flow.toml`, or `[tool.flow]` in `pyproject.toml`."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from flow_lsp.base.diagnostic import Diagnostic, Severity
from flow_lsp.base.errors import InputError
from flow_lsp.base.lazy_regex import lazy_regex
from flow_lsp.base.wording import listed, nearest, quoted
from flow_lsp.project.files import read_source
from flow_lsp.project.patterns import PathPatterns
from flow_lsp.project.selection import codes_of, disabled_by, narrowest_last

CONFIG_VERSION = 1
CONFIG_FILES = ("flow.toml", "pyproject.toml")

_REGISTRY = lazy_regex(r"(?:\w+(?:\.\w+)*|[^\0:]+\.py)(?::\w+(?:\.\w+)*)?")
_OUR_TABLE = lazy_regex(r"(?m)^\[*tool\.flow[].=]|^\[tool\].*\n(?:(?!\[).*\n)*flow[.=]")
"""Finds our settings in a file that does not parse, once `_NOISE` is removed."""
_NOISE = lazy_regex(rb"""[ \t"'\0\x80-\xff]""")
"""Spaces, quotes, no-break spaces, byte order marks, and the NULs of UTF-16."""
_LOOK_ALIKES = {
    r"\r": "a lone CR; save the file with LF or CRLF",
    r"[\u00a0\u2007\u202f]": "a no-break space; replace it with a space",
}


class Overrides(Struct, frozen=True):
    """What flags say. `select` replaces the file's `select` and `ignore`; other lists add."""

    catalogues: tuple[Path, ...] = ()
    exclude: tuple[str, ...] = ()
    select: tuple[str, ...] | None = None
    ignore: tuple[str, ...] = ()
    strict: bool | None = None
    markdown: bool | None = None


class Config(Struct, frozen=True):
    """Settings ready for use: paths are absolute, and families are spelt out as codes."""

    exclude: PathPatterns
    catalogues: tuple[Path, ...] = ()
    actions: tuple[str, ...] = ()
    """The project's registries, each as `MODULE:NAME`. Of two with one action, the later wins."""
    sources: tuple[Path, ...] | None = None
    """Where the Python is, if not all over the project."""
    disabled: frozenset[str] = frozenset()
    severity: Mapping[str, Severity] = {}
    per_file_ignores: tuple[tuple[PathPatterns, frozenset[str]], ...] = ()
    strict: bool = False
    markdown: bool = False
    """Whether the `flow` fences of Markdown files are checked without the files being named."""
    target: Literal["a11"] | None = None
    """Another implementation that must accept the flows too."""

    @property
    def is_closed(self) -> bool:
        return self.strict or bool(self.catalogues)

    def disabled_in(self, path: Path | str) -> frozenset[str]:
        """The codes that are not reported for a file."""
        if not self.per_file_ignores:
            return self.disabled
        path = os.path.abspath(path)
        ignored = (codes for patterns, codes in self.per_file_ignores if patterns.covers(path))
        return self.disabled.union(*ignored)

    def apply(self, diagnostics: Iterable[Diagnostic], path: Path | str) -> list[Diagnostic]:
        """Those of a file's diagnostics that are wanted, at the severity that is wanted."""
        disabled = self.disabled_in(path)
        return [
            replace(found, severity=self.severity.get(found.code, found.severity))
            for found in diagnostics
            if found.code not in disabled
        ]

    def fails(self, diagnostic: Diagnostic) -> bool:
        """Whether a diagnostic makes the check fail."""
        severity = diagnostic.severity
        return severity is Severity.ERROR or (self.strict and severity is Severity.WARNING)


class _Settings(Struct, rename="kebab"):
    """The table as it is written."""

    version: int = CONFIG_VERSION
    actions: tuple[str, ...] = ()
    catalogues: tuple[str, ...] = ()
    sources: tuple[str, ...] | None = None
    exclude: tuple[str, ...] = ()
    select: tuple[str, ...] | None = None
    ignore: tuple[str, ...] = ()
    severity: dict[str, Any] = {}
    per_file_ignores: dict[str, tuple[str, ...]] = {}
    strict: bool = False
    markdown: bool = False
    target: Literal["a11"] | None = None


def load_config(root: Path, overrides: Overrides | None = None) -> Config:
    """The configuration of the project in `root`, which is absolute."""
    flags = overrides or Overrides()
    file, table = _find_table(root)
    try:
        config = _configure(root, _settings_of(table), flags)
    except InputError as error:
        raise InputError(f"{file}: {error}") from error
    disabled = config.disabled
    if flags.select is not None:
        disabled = disabled_by(flags.select, flags.ignore)
    elif flags.ignore:
        disabled |= disabled_by(None, flags.ignore)
    return replace(config, disabled=disabled)


def split_reference(reference: str) -> tuple[str, str]:
    """The module or file of `MODULE:NAME`, and the name, which may be empty."""
    module, colon, name = reference.rpartition(":")
    # A path on Windows may have a colon.
    return (module, name) if colon and not name.endswith(".py") else (reference, "")


def _find_table(root: Path) -> tuple[Path, object]:
    own, shared = (root / name for name in CONFIG_FILES)
    if os.path.isfile(own):
        return own, _read_toml(own)
    try:
        source = shared.read_bytes() if shared.is_file() else b""
    except OSError:
        source = b""
    outline = _NOISE.sub(b"", source).decode().replace("\r", "\n")
    if "flow" not in outline:
        return shared, {}
    try:
        tools = _read_toml(shared).get("tool")
    except InputError:
        if _OUR_TABLE.search(outline):
            raise
        tools = None  # The file has no settings of ours, so other tools report its errors.
    return shared, tools.get("flow", {}) if isinstance(tools, dict) else {}


def _read_toml(file: Path) -> dict[str, Any]:
    import tomllib

    text = read_source(file).decode("utf-8-sig")
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file}: not valid TOML: {error}{_look_alike(text, error)}") from error


def _look_alike(text: str, error: Exception) -> str:
    """Names what an editor does not show on the line of an error."""
    stated = re.search(r"at line (\d+)", str(error))
    line = text.replace("\r\n", "\n").split("\n")[int(stated[1]) - 1 if stated else -1]
    causes = (cause for pattern, cause in _LOOK_ALIKES.items() if re.search(pattern, line))
    return next((f": that line has {cause}" for cause in causes), "")


def _settings_of(table: object) -> _Settings:
    if not isinstance(table, dict):
        raise InputError("`tool.flow` must be a table")
    # The version comes first, so that a newer file is refused by name and not by its keys.
    if (version := table.get("version", CONFIG_VERSION)) != CONFIG_VERSION:
        raise InputError(f"its settings are of version {version!r}; we read {CONFIG_VERSION}")
    known = _Settings.__struct_encode_fields__
    for key in table:
        if key == "tool":
            raise InputError("unknown key `tool`; write these settings without `[tool.flow]`")
        if key not in known:
            raise InputError(f"unknown key {quoted(key)}; {_advice(key, known)}")
    try:
        return msgspec.convert(table, _Settings)
    except msgspec.ValidationError as error:
        raise InputError(f"bad setting: {str(error).replace('`$.', '`')}") from error


def _configure(root: Path, settings: _Settings, flags: Overrides) -> Config:
    sources = None if settings.sources is None else _paths(root, settings.sources)
    for source in sources or ():
        if not os.path.exists(source):
            raise InputError(f"`sources` names {source}, which does not exist")
    for reference in settings.actions:
        if not _REGISTRY.fullmatch(reference):
            example = "write a registry as MODULE:NAME, such as `app.main:registry`"
            raise InputError(f"`actions` has {quoted(reference)}; {example}")
    return Config(
        exclude=PathPatterns(root, _patterns(settings.exclude + flags.exclude)),
        catalogues=_paths(root, settings.catalogues) + _paths(Path(), flags.catalogues),
        actions=settings.actions,
        sources=sources,
        disabled=disabled_by(settings.select, settings.ignore),
        severity=_severities(dict(_flattened(settings.severity))),
        per_file_ignores=tuple(
            (PathPatterns(root, _patterns([pattern])), frozenset().union(*map(codes_of, selectors)))
            for pattern, selectors in settings.per_file_ignores.items()
        ),
        strict=settings.strict if flags.strict is None else flags.strict,
        markdown=settings.markdown if flags.markdown is None else flags.markdown,
        target=settings.target,
    )


def _paths(folder: Path, names: Iterable[Path | str]) -> tuple[Path, ...]:
    if any("\0" in str(name) for name in names):
        raise InputError("a path cannot hold a NUL character")
    return tuple(Path(os.path.abspath(folder / name)) for name in names)


def _patterns(written: Iterable[str]) -> list[str]:
    """People write `./build` for what `.gitignore` spells `/build`."""
    return [pattern[1:] if pattern.startswith("./") else pattern for pattern in written]


def _flattened(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, object]]:
    """TOML reads a code without quotes around it as tables inside each other."""
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _severities(written: dict[str, object]) -> dict[str, Severity]:
    severities: dict[str, Severity] = {}
    known = [severity.value for severity in Severity]
    for selector in narrowest_last(written):
        word = str(written[selector])
        if word not in known:
            raise InputError(f"unknown severity {quoted(word)}; {_advice(word, known)}")
        severities.update(dict.fromkeys(codes_of(selector), Severity(word)))
    return severities


def _advice(word: str, known: Iterable[str]) -> str:
    guess = nearest(word, known)
    return f"did you mean {quoted(guess)}?" if guess else f"use {listed(known, 'or')}"
