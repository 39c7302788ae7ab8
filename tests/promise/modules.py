"""Generates a module of typed actions, which give any value that their annotations allow."""

import random
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from decimal import Decimal

from flow_lsp import Status, StatusCode

SCALARS = {
    "int": [0, 1, 2, 7, -3, 40],
    "float": [0.0, 1.5, -2.25],
    "str": ["", "a", "tea", "n 12"],
    "bool": [True, False],
    "Decimal": [Decimal("0"), Decimal("19.90")],
    "datetime": [datetime(2031, 5, day, tzinfo=UTC) for day in (1, 9)],
    "timedelta": [timedelta(0), timedelta(minutes=5)],
}
COLOURS = ("red", "green", "blue")
PRELUDE = """\
from collections.abc import AsyncIterator
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Annotated, Literal, NotRequired
from pydantic import BaseModel, Field
from typing_extensions import TypedDict
from flow_lsp import ActionRegistry
registry = ActionRegistry()
"""


@dataclass(frozen=True, eq=False)
class Shape:
    """A Python type. `kind` is a key of `SCALARS`, or choice, optional, list, union or record."""

    kind: str
    annotation: str
    parts: tuple = ()
    fields: dict = field(default_factory=dict)
    absent: frozenset = frozenset()
    """The keys of a `TypedDict` that are not required."""
    choices: tuple = ()

    @property
    def bare(self):
        return self.parts[0] if self.kind == "optional" else self


SHAPES = {name: Shape(name, name) for name in SCALARS}
INT, FLOAT, STR, BOOL = (SHAPES[name] for name in ("int", "float", "str", "bool"))


def choice(*values):
    return Shape("choice", f"Literal[{', '.join(map(repr, values))}]", choices=values)


def optional(shape):
    return Shape("optional", f"{shape.annotation} | None", (shape,))


def list_of(shape):
    return Shape("list", f"list[{shape.annotation}]", (shape,))


def union(*members):
    return Shape("union", " | ".join(member.annotation for member in members), members)


@dataclass(frozen=True)
class Port:
    name: str
    shape: Shape
    stream: bool = False
    default: bool = False


@dataclass(frozen=True)
class Action:
    name: str
    inputs: tuple
    output: Port
    can_fail: bool = False


class Values:
    """Draws the values of one run, and remembers whether any stream or list was empty."""

    def __init__(self, seed, *, may_be_empty):
        self.random, self.may_be_empty, self.was_empty = random.Random(seed), may_be_empty, False
        self.classes = {}

    def several(self, shape):
        count = self.random.randint(0 if self.may_be_empty else 1, 3)
        self.was_empty |= not count
        return [self.one(shape) for _ in range(count)]

    def one(self, shape):
        if shape.kind == "optional":
            return None if self.random.random() < 0.45 else self.one(shape.parts[0])
        if shape.kind == "list":
            return self.several(shape.parts[0])
        if shape.kind == "union":
            return self.one(self.random.choice(shape.parts))
        if shape.kind == "record":
            keys = [k for k in shape.fields if k not in shape.absent or self.random.random() < 0.5]
            made = self.classes.get(shape.annotation, dict)
            return made(**{key: self.one(shape.fields[key]) for key in keys})
        return self.random.choice(shape.choices or SCALARS[shape.kind])

    def perhaps_fail(self):
        if self.random.random() < 0.4:
            raise Status(StatusCode.NOT_FOUND, "the handler's own failure").to_exception()


class Module:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.source, self.records, self.actions = PRELUDE, [], []
        for number in range(3):
            self.records.append(self._record(f"Model{number}"))
        tagged = [self._record(name, {"kind": choice(name.lower())}) for name in ("Card", "Bank")]
        self.shapes = [*self.records, *tagged, union(*tagged), union(*self.records[:2])]
        self.shapes += [union(INT, STR), choice(*COLOURS), list_of(STR), *SHAPES.values()]
        for number, shape in enumerate(self.shapes):
            self._add(Action(f"take{number}", (Port("value", shape),), Port("result", STR)))
        for number in range(14):
            self._add(self._random_action(f"act{number}"))
        self.namespace = {
            "__name__": "actions",
            "ACTIONS": {action.name: action for action in self.actions},
        }
        exec(compile(self.source, "actions.py", "exec", dont_inherit=True), self.namespace)
        self.registry = self.namespace["registry"]

    def use(self, values):
        values.classes = self.namespace
        self.namespace["values"] = values

    def _shape(self, others):
        shape = self.random.choice([INT, INT, STR, STR, *SHAPES.values(), *others])
        if self.random.random() < 0.15:
            shape = list_of(optional(shape) if self.random.random() < 0.3 else shape)
        return optional(shape) if self.random.random() < 0.35 else shape

    def _record(self, name, tag=None):
        others = [*self.records, *self.records, choice(*COLOURS), union(INT, STR)]
        keys = self.random.sample("abcdefg", self.random.randint(2, 4))
        fields = (tag or {}) | {key: self._shape(others) for key in keys}
        is_dict = not tag and self.random.random() < 0.35
        absent = frozenset(key for key in keys if is_dict and self.random.random() < 0.5)
        self.source += f"class {name}({'TypedDict' if is_dict else 'BaseModel'}):\n"
        for key, shape in fields.items():
            written = f"NotRequired[{shape.annotation}]" if key in absent else shape.annotation
            if not is_dict and key in keys and self.random.random() < 0.5:
                defaults = {
                    "optional": " = None",
                    "int": " = 1",
                    "list": " = Field(default_factory=list)",
                }
                written += defaults.get(shape.kind, "")
            self.source += f"    {key}: {written}\n"
        return Shape("record", name, fields=fields, absent=absent)

    def _random_action(self, name):
        chance, inputs = self.random.random, []
        for key in "xy"[: self.random.choice((0, 0, 0, 1, 1, 2))]:
            shape = self._shape(self.records)
            has_default = shape.kind in ("int", "optional") and chance() < 0.5
            inputs.append(Port(key, shape, not has_default and chance() < 0.15, has_default))
        output = Port("result", self._shape(self.shapes[:9] * 3), chance() < 0.35)
        return Action(name, tuple(inputs), output, chance() < 0.3)

    def _add(self, action):
        def annotation(port):
            written = port.shape.annotation
            return f"AsyncIterator[{written}]" if port.stream else written

        parameters = [
            f"{port.name}: {annotation(port)}"
            + (" = 1" if port.shape is INT else " = None") * port.default
            for port in action.inputs
        ]
        signature = f"{action.name}({', '.join(['*', *parameters] if parameters else [])})"
        lines = [f"@registry.action\nasync def {signature} -> {annotation(action.output)}:"]
        lines += [f"    [_ async for _ in {port.name}]" for port in action.inputs if port.stream]
        lines += ["    values.perhaps_fail()"] * action.can_fail
        shape = f"ACTIONS[{action.name!r}].output.shape"
        if action.output.stream:
            lines.append(f"    for each in values.several({shape}):\n        yield each")
        else:
            lines.append(f"    return values.one({shape})")
        self.source += "\n".join(lines) + "\n"
        self.actions.append(action)
