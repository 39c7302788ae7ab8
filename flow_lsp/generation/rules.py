"""A context-free grammar as data. A string stands for itself, and a tuple for a sequence."""

from collections.abc import Iterable
from typing import TypeAlias

from msgspec import Struct


class Ref(Struct, frozen=True):
    name: str


class Characters(Struct, frozen=True):
    """One character. `ranges` is what stands between the brackets of a regular expression."""

    ranges: str


class Choice(Struct, frozen=True):
    options: tuple["Form", ...]


class Repeat(Struct, frozen=True):
    form: "Form"
    least: int
    most: int | None


Form: TypeAlias = str | tuple["Form", ...] | Ref | Characters | Choice | Repeat


class Grammar:
    """It starts at the rule that is named `START`."""

    START = "document"

    def __init__(self) -> None:
        self.rules: dict[str, Form] = {}
        self.tokens: dict[str, Form] = {}
        """Rules that refer to no other, and so are regular."""

    def rule(self, name: str, *options: Form) -> Ref:
        self.rules[name] = one_of(options)
        return Ref(name)

    def token(self, name: str, form: Form) -> Ref:
        self.tokens[name] = form
        return Ref(name)


def one_of(options: Iterable[Form]) -> Form:
    distinct = tuple(dict.fromkeys(options))
    return distinct[0] if len(distinct) == 1 else Choice(distinct)


def optional(*sequence: Form) -> Repeat:
    return Repeat(sequence, 0, 1)


def any_number(*sequence: Form) -> Repeat:
    return Repeat(sequence, 0, None)


def some(*sequence: Form) -> Repeat:
    return Repeat(sequence, 1, None)


def separated(item: Form) -> Form:
    return item, any_number(", ", item)
