"""What both builders need in order to write Flow source and to compile it."""

import re
from base64 import b64encode
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache

from flow_lsp.flow import FlowPlan, loads
from flow_lsp.format.formatter import format_source
from flow_lsp.language.constants import string_literal
from flow_lsp.language.functions import FUNCTIONS
from flow_lsp.language.words import KEYWORDS
from flow_lsp.runtime.api.values import utf8

OWN_ACTION = "builder."
"""Starts the name of each action that stands for Python code. The page gives those no card."""
_LONGEST_NAME = 60


class Names:
    """Gives each thing a name of its own, as near to its label as Flow allows."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._uses = dict.fromkeys((*KEYWORDS, *FUNCTIONS, "index", *taken), 1)

    def fresh(self, label: str) -> str:
        stem = "-".join(re.findall(r"\w+", label[:_LONGEST_NAME]))
        if not stem[:1].isalpha():
            stem = f"step-{stem}".removesuffix("-")
        name, key = stem, stem.lower()  # A keyword may be written in capitals.
        while name.lower() in self._uses:
            self._uses[key] += 1
            name = f"{stem}-{self._uses[key]}"
        self._uses[name.lower()] = 1
        return name


class Lines(list[str]):
    """Lines of source. The formatter indents them."""

    @contextmanager
    def block(self, heading: str) -> Iterator[None]:
        if heading.startswith("else"):
            heading = f"{self.pop()} {heading}"
        self.append(f"{heading} {{")
        yield
        self.append("}")

    def gap(self) -> None:
        if self and self[-1] and not self[-1].endswith("{"):
            self.append("")


def text_literal(text: str) -> str:
    """An expression whose value is this text, whatever it holds."""
    data = utf8(text)
    if "\0" in text:  # No string literal can hold it.
        return f'utf8decode(b64decode("{b64encode(data).decode()}"))'
    return string_literal(data.decode())


def after(steps: Iterable[str]) -> str:
    return f" after {names}" if (names := ", ".join(steps)) else ""


@lru_cache(maxsize=64)
def formatted(source: str) -> str:
    return format_source(source.encode()).text.decode()


@lru_cache(maxsize=64)
def compiled(source: str, name: str) -> FlowPlan:
    """The plan has no registry. It is checked against the one that each run gives."""
    return loads(source, f"{name}.flow")[name]
