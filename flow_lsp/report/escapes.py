"""Keeps users' text as text: nothing in a name or a source can steer a terminal."""

import re

import msgspec

# Controls, line separators, characters that reorder or hide text, and what XML forbids.
_UNSEEN = r"\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2066-\u2069\ufeff\ufffe\uffff"
_encode = msgspec.json.Encoder(decimal_format="number").encode


def well_formed(text: str) -> str:
    r"""Spells a byte of a file name that is not UTF-8 as `\xe9`."""
    return text.encode(errors="surrogateescape").decode(errors="backslashreplace")


def visible(text: str) -> str:
    """One line of text, with an escape for each character that would act instead of showing."""
    if text.isprintable():
        return text
    return re.sub(rf"[\x00-\x1f{_UNSEEN}]", lambda m: ascii(m[0])[1:-1], well_formed(text))


def indented_json(value: object) -> str:
    """It ends in a line break, and has an escape for each character that would not show."""
    text = msgspec.json.format(_encode(value), indent=2).decode() + "\n"
    if text.isascii() and "\x7f" not in text:
        return text
    return re.sub(f"[{_UNSEEN}]", lambda match: f"\\u{ord(match[0]):04x}", text)
