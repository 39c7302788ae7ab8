"""Keeps credentials out of a trace: by their values where those are known, and by their names."""

import os
import re
from collections.abc import Mapping

HIDDEN = "***"
_SHORTEST = 6
"""A shorter value, such as `true`, would hide ordinary text."""
_NAME = (
    r"(?:api[-_]?key|access[-_]?key|private[-_]?key|secret|passw(?:or)?d|authorization"
    r"|credential|cookie)[\w-]{0,40}|(?<![a-z])(?:auth|token)"
)
_SECRET_NAME = re.compile(rf"(?:{_NAME})\Z", re.IGNORECASE)
_LITERAL = re.compile(
    rf'((?:{_NAME})"?(?:\s*:|(?:\s+as\s+\S+)?\s+default)\s*")((?:[^"\\\n]|\\.)+)', re.IGNORECASE
)
_IN_URL = re.compile(rf"(://[^\s/:@]*:)([^\s/@]+)(?=@)|((?:{_NAME}|[?&]key)=)([^\s&\"]+)", re.I)


def is_secret_name(name: str) -> bool:
    return _SECRET_NAME.search(name) is not None


class Redactor:
    """Knows the values of the headers and environment variables that are named as secrets."""

    def __init__(self, headers: Mapping[str, bytes]) -> None:
        named = {**os.environ, **{k: v.decode(errors="replace") for k, v in headers.items()}}
        values = [value for name, value in named.items() if is_secret_name(name)]
        values += [value.split()[-1] for value in values if value.strip()]  # After `Bearer`.
        self._secrets = sorted({v for v in values if len(v) >= _SHORTEST}, key=len, reverse=True)
        self.reach = max(map(len, self._secrets), default=0)
        """The longest secret's length: how far one can extend past the end of a preview."""

    def text(self, text: str) -> str:
        """Every hidden byte becomes a star, so that offsets into a document stay true."""
        for secret in self._secrets:
            text = text.replace(secret, _stars(secret))
        text = _LITERAL.sub(lambda found: found[1] + _stars(found[2]), text)
        return _IN_URL.sub(lambda m: (m[1] or m[3]) + _stars(m[2] or m[4]), text)


def _stars(secret: str) -> str:
    return "*" * len(secret.encode(errors="replace"))
