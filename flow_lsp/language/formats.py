"""Reads the printf-style formats of `strformat` and `logf`."""

from msgspec import Struct

from flow_lsp.base.lazy_regex import lazy_regex

_SLOT = lazy_regex(
    r"%(?:%|(?:(?P<position>[1-9][0-9]{0,8})\$)?(?:\((?P<spec>[^)]{0,200})\))?(?P<flags>[-+ 0#]*+)"
    r"(?P<width>[0-9]{1,9})?(?:\.(?P<precision>[0-9]{1,9}))?(?P<conversion>[sdixXofeEgG]))"
)


class Slot(Struct, frozen=True):
    written: str
    argument: int
    """The index of the argument that the slot prints."""
    spec: str | None
    flags: str
    width: int | None
    precision: int | None
    conversion: str


def read_format(text: str) -> list[str | Slot]:
    """Slots and the literal text between them. A `%` that starts no slot is literal."""
    parts: list[str | Slot] = []
    position = following = 0
    for match in _SLOT.finditer(text):
        parts.append(text[position : match.start()])
        position = match.end()
        if match["conversion"] is None:
            parts.append("%")
            continue
        argument = int(match["position"]) - 1 if match["position"] else following
        following += not match["position"]
        width, precision = (int(n) if n else None for n in match.group("width", "precision"))
        spec, flags, conversion = match.group("spec", "flags", "conversion")
        parts.append(Slot(match[0], argument, spec, flags, width, precision, conversion))
    return [part for part in (*parts, text[position:]) if part]


def slots_in(text: str) -> list[Slot]:
    return [part for part in read_format(text) if isinstance(part, Slot)]
