"""Reads the patterns of `match`: literal text with holes such as `{name:kind}`."""

from msgspec import Struct

from flow_lsp.base.lazy_regex import lazy_regex
from flow_lsp.base.wording import listed, quoted
from flow_lsp.language import types
from flow_lsp.language.joining import join_all
from flow_lsp.language.types import Field, Type

HOLE_TYPES = {
    "string": types.STRING,
    "int": types.INTEGER,
    "number": types.NUMERIC,
    "bool": types.BOOL,
    "word": types.STRING,
    "line": types.STRING,
    "rest": types.STRING,
    "duration": types.DURATION,
    "time": types.TIME,
    "json": types.UNKNOWN,
}

_PIECE = lazy_regex(r"(?P<text>[^{}]+)|(?P<brace>\{\{|\}\})|\{(?P<hole>[^{}]*)\}|.")
_NAME = lazy_regex(r"[A-Za-z0-9_-]*")


class PatternError(ValueError):
    """A pattern is malformed. The text says how."""


class Hole(Struct, frozen=True):
    name: str
    """Empty for a hole without a name."""
    kind: str


class Pattern(Struct, frozen=True):
    parts: tuple[str | Hole, ...]
    """Holes, and the literal text between them."""

    @property
    def holes(self) -> list[Hole]:
        return [part for part in self.parts if isinstance(part, Hole)]

    @property
    def type(self) -> Type:
        """A record if every hole has a name, otherwise a tuple."""
        holes = self.holes
        if all(hole.name for hole in holes):
            return types.record({h.name: Field(HOLE_TYPES[h.kind]) for h in holes}, closed=True)
        positions = tuple(HOLE_TYPES[hole.kind] for hole in holes)
        return types.list_of(join_all(positions), positions)


def read_pattern(text: str) -> Pattern:
    parts: list[str | Hole] = []
    literal: list[str] = []
    names: set[str] = set()
    last: Hole | None = None
    for piece in _PIECE.finditer(text):
        if last and last.kind == "rest":
            raise PatternError("a `rest` hole takes everything, so nothing can follow it")
        if piece.lastgroup is None:
            raise PatternError(f"a lone `{piece[0]}`; write `{piece[0] * 2}` for the brace itself")
        if piece.lastgroup != "hole":
            literal.append(piece["text"] or piece[0][0])
            continue
        last = _read_hole(piece["hole"])
        if last.name and last.name in names:
            raise PatternError(f"two holes are named {quoted(last.name)}")
        names.add(last.name)
        parts += ["".join(literal), last]
        literal.clear()
    if last is None:
        raise PatternError("it has no hole, such as `{name}`, to capture anything")
    return Pattern(tuple(part for part in (*parts, "".join(literal)) if part))


def _read_hole(inside: str) -> Hole:
    name, colon, kind = inside.partition(":")
    if not _NAME.fullmatch(name):
        raise PatternError(f"{quoted(name)} is not a name: use ASCII letters, digits, `_` and `-`")
    if colon and kind not in HOLE_TYPES:
        raise PatternError(f"{quoted(kind)} is not a kind of hole; use {listed(HOLE_TYPES, 'or')}")
    return Hole(name, kind or "string")
