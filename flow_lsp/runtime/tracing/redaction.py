"""Keeps credentials out of a text: by their values where those are known, and by their names."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from urllib.parse import quote, quote_plus, unquote

from flow_lsp.runtime.tracing.secret_names import HINTS, is_secret_name

HIDDEN = "***"
CUT = "…"
SHORTEST_CONFIGURED = 6
"""A shorter header or variable, such as `true`, would hide ordinary text."""
_SHORTEST_MET = 8
"""The shortest secret that is learnt from a run's values.

A shorter one would hide ordinary text.
"""
_MAX_BYTES = 32 * 2**20
_BYTES_PER_SECRET = 256

_CUT = re.compile(rf"\.\.\.|{CUT}")
_PLAIN = re.compile(r"[\w.-]+", re.ASCII)
_SCHEME = re.compile(r"(?:basic|bearer|digest|token) +(\S+)", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"://[^\s/:@]*:([^\s/@]+)@")
_NAME = re.compile(
    r"""(?<![\w-])([\w-]++)(?:\\?["'])?"""
    r"(?:[ \t]*+[:=][ \t]*+|(?:\s+as\s+\S+)?\s+default\s*+)"
)
"""A name before its value: in JSON, Python, Flow, a URL, a header or a `.env` file."""
_QUOTED = re.compile(r""""((?:[^"\\\n]|\\.)++)|b?'((?:[^'\\\n]|\\.)++)|\\"([^"\\\n]++)""")
_BARE = re.compile(r"""([^\s&"'`]++)""")
_AFTER_SCHEME = re.compile(r"""(?:Basic|Bearer) ([^\s"'`]++)""")

_Span = tuple[int, int]


class Redactor:
    """Starts with the secrets among the headers and the environment, and learns more."""

    def __init__(self, headers: Mapping[str, bytes]) -> None:
        self._secrets: set[str] = set()
        self._lengths: dict[str, set[int]] = {}
        """The lengths of the secrets that start alike, so that a search need not try each one."""
        self._room = _MAX_BYTES
        sent = ((name, value.decode(errors="replace")) for name, value in headers.items())
        for name, value in (*os.environ.items(), *sent):
            for secret in configured_secrets(name, value):
                self.learn(secret, SHORTEST_CONFIGURED)

    def learn(self, secret: str, shortest: int = _SHORTEST_MET) -> None:
        if len(secret) < shortest or secret in self._secrets or self._room < 0:
            return
        for spelling in _spellings(secret):
            if len(spelling) >= shortest:
                self._secrets.add(spelling)
                self._lengths.setdefault(spelling[:SHORTEST_CONFIGURED], set()).add(len(spelling))
                self._room -= _BYTES_PER_SECRET + len(spelling)

    def text(self, text: str) -> str:
        """Every hidden byte becomes a star, so that offsets into a document stay true."""
        named = list(_named_in(text))
        for start, end in named:
            self.learn(text[start:end])
        pieces, position = list[str](), 0
        for start, end in sorted([*named, *self._known_in(text)]):
            if end > position:
                start = max(start, position)
                stars = "*" * len(text[start:end].encode(errors="replace"))
                pieces += text[position:start], stars
                position = end
        return "".join([*pieces, text[position:]])

    def message(self, text: str) -> str:
        """As `text`, but all of it is hidden once there were too many secrets to remember."""
        return HIDDEN if self._room < 0 and text else self.text(text)

    def _known_in(self, text: str) -> Iterator[_Span]:
        heads = set(self._lengths) if len(self._lengths) < len(text) else _windows(text)
        for head in heads:
            lengths = sorted(self._lengths.get(head, ()), reverse=True)
            start = text.find(head) if lengths else -1
            while start >= 0:
                if end := self._end_of_secret(text, start, lengths):
                    yield start, end
                start = text.find(head, start + 1)

    def _end_of_secret(self, text: str, start: int, lengths: list[int]) -> int | None:
        """A message or a preview may have cut the secret short."""
        for length in lengths:
            if text[start : start + length] in self._secrets:
                return start + length
        if cut := _CUT.search(text, start + SHORTEST_CONFIGURED, start + lengths[0] + len("...")):
            kept = text[start : cut.start()]
            if any(secret.startswith(kept) for secret in self._secrets):
                return cut.start()
        return None


def secrets_named_in(text: str) -> list[str]:
    """The secrets that a text names, as `{"password": "..."}` does."""
    return [text[start:end] for start, end in _named_in(text)]


@lru_cache(1024)
def configured_secrets(name: str, value: str) -> tuple[str, ...]:
    """The secrets in a header or a variable. Even `DATABASE_URL` may hold one."""
    within = tuple(secrets_named_in(value))
    is_secret = is_secret_name(name) or name == "KEY"
    return (value, *value.split()[-1:], *within) if is_secret else within


def _spellings(secret: str) -> set[str]:
    """A secret as it stands in JSON, a Python `repr` or a URL, and without `Bearer`."""
    if _PLAIN.fullmatch(secret):
        return {secret}
    whole = secret.encode(errors="replace")
    escaped = (json.dumps(secret), json.dumps(secret, ensure_ascii=False), repr(secret))
    found = {secret, secret.strip(), unquote(secret), quote(whole), quote_plus(whole)}
    if after_scheme := _SCHEME.fullmatch(secret):
        found |= _spellings(after_scheme[1])
    return found | {quote(whole, safe="")} | {each[1:-1] for each in escaped}


def _windows(text: str) -> set[str]:
    return {text[start : start + SHORTEST_CONFIGURED] for start in range(len(text))}


def _named_in(text: str) -> Iterator[_Span]:
    if "://" in text:
        yield from (found.span(1) for found in _URL_PASSWORD.finditer(text))
    if not any(map(text.lower().__contains__, HINTS)):
        return
    for name in _NAME.finditer(text):
        is_in_query = name[0] == "key=" and text.endswith(("?", "&"), 0, name.start())
        if is_in_query or is_secret_name(name[1]):
            # After `password: `, a bare word is more likely prose or a flow's name than a secret.
            unquoted = _BARE if name[0].endswith("=") else _AFTER_SCHEME
            if value := _QUOTED.match(text, name.end()) or unquoted.match(text, name.end()):
                yield value.span(value.lastindex or 0)
