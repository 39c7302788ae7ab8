"""What a Python expression may hold, of the things through which a host runs flows."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from enum import Enum, auto

from msgspec import Struct

from flow_lsp.discovery.host_texts import FileText, Text
from flow_lsp.discovery.scopes import Function
from flow_lsp.discovery.sides import Side

_MAX_VALUES = 64


class TargetKind(Enum):
    PROGRAM = auto()
    PLAN = auto()
    RUN = auto()
    SCHEMA = auto()
    ACTION = auto()
    INPUTS = auto()
    OUTPUTS = auto()
    OUTPUT_NAME = auto()
    """The `port` of `async for port, value in run`."""


class Target(Struct, frozen=True):
    """A program, or one flow or action, as one of the API's objects stands for it."""

    kind: TargetKind
    source: Text | FileText | None
    """None for an action that is asked for by its name."""
    name: str | None = None
    """None for a program's first flow."""


class HostUse(Struct, frozen=True):
    target: Target
    side: Side
    name: str
    node: ast.Constant | ast.keyword


class Imported(Struct, frozen=True):
    dotted: str


class Keys(Struct, frozen=True):
    """A dictionary, of which only the keys matter."""

    keys: tuple[Text, ...]


class Items(Struct, frozen=True):
    items: tuple[Possible, ...]


class FunctionValue(Struct, frozen=True):
    node: Function
    scope: Bindings


Possible = frozenset[Text | FileText | Target | Imported | Keys | Items | FunctionValue]
"""All that an expression may be, as far as that is known."""
UNKNOWN: Possible = frozenset()


class Bindings:
    def __init__(self, parent: Bindings | None) -> None:
        self.parent = parent
        self.now: dict[str, Possible] = {}
        self.ever: dict[str, Possible] = {}
        """What a function that is declared here may see, whenever it is called."""
        self.returned = UNKNOWN

    def bind(self, name: str, values: Possible) -> None:
        self.now[name] = values
        self.ever[name] = union([self.ever.get(name, UNKNOWN), values])

    def look_up(self, name: str) -> Possible:
        scope, known = self, self.now
        while name not in known and scope.parent:
            scope = scope.parent
            known = scope.ever
        return known.get(name, UNKNOWN)


def union(parts: Iterable[Possible]) -> Possible:
    whole = UNKNOWN.union(*parts)
    return whole if len(whole) <= _MAX_VALUES else UNKNOWN


def targets_in(values: Possible, *kinds: TargetKind) -> list[Target]:
    return [each for each in values if isinstance(each, Target) and each.kind in kinds]


def texts_in(values: Possible) -> list[Text]:
    return [each for each in values if isinstance(each, Text)]


def items_in(values: Possible) -> Possible:
    return union(item for each in values if isinstance(each, Items) for item in each.items)


def keys_in(values: Possible) -> list[Text]:
    return [key for each in values if isinstance(each, Keys) for key in each.keys]
