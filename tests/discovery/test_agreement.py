"""Reading a module's source and importing it give the same types, over generated modules."""

import random
import runpy
import sys

import pytest

from flow_lsp.project.projects import Projects
from flow_lsp.schema.environment import Environment
from flow_lsp.schema.live import live_catalogue

IMPORTS = [
    """
import enum
from collections import deque
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Generic, Literal, NamedTuple, NewType, NotRequired
from typing import Optional, TypeVar, Union
from uuid import UUID
from annotated_types import Ge, Interval, Len, Lt, MultipleOf
from pydantic import AwareDatetime, BaseModel, BeforeValidator, ConfigDict, Field, HttpUrl
from pydantic import NegativeFloat, NonNegativeInt, PositiveInt, RootModel, StrictStr, UUID4
from pydantic import Strict, StrictInt
from pydantic import StringConstraints, computed_field, condecimal, conint, conlist, constr
from pydantic import PlainSerializer, field_serializer
""",
    """
import enum
from typing import *
from pydantic import *
from annotated_types import *
from collections import *
from collections.abc import *
from dataclasses import *
from datetime import *
from decimal import *
from functools import *
from pathlib import *
from uuid import *
from pydantic import Field
""",
]
PRELUDE = """
from typing_extensions import TypeAliasType, TypedDict
from flow_lsp import ActionRegistry

registry = ActionRegistry()
T = TypeVar("T")
U = TypeVar("U")
Id = NewType("Id", int)
Many = list[T]
Pair = tuple[U, T]
Maybe = TypeAliasType("Maybe", Optional[T], type_params=(T,))
Score = Annotated[int, Field(ge=0, le=100)]

class Colour(enum.Enum):
    RED = "red"
    GREEN = "green"
    CRIMSON = "red"
class Level(enum.IntEnum):
    LOW = 1
    HIGH = enum.auto()
class Size(enum.StrEnum):
    BIG = enum.auto()
class Access(enum.Flag):
    READ = 1
    WRITE = 2
class Point(NamedTuple):
    x: float
    label: str = ""
class Page(BaseModel, Generic[T]):
    items: list[T]
    @property
    def first(self) -> Optional[T]: ...
class Keyed(Page[U], Generic[T, U]):
    key: T
class Tree(BaseModel):
    children: list["Tree"] = []
    @property
    def eldest(self) -> "Tree | None": ...
"""
LEAVES = """
    str; int; float; bool; bytes; Any; datetime; timedelta; date; time; Decimal; UUID; Path; dict
    list; set; AwareDatetime; UUID4; HttpUrl; StrictStr; PositiveInt; NonNegativeInt; NegativeFloat
    Id; Score; Colour; Level; Size; Access; Tree; Literal['a', 'b']; Literal[1, 2]; Literal[True]
    Literal['a', None]; Literal['a', 3]; Literal[Colour.GREEN]; Literal[Size.BIG, 'c']; list[Point]
    conint(gt=1, le=9); constr(min_length=2, pattern='^a'); conlist(int, max_length=3)
    condecimal(ge=Decimal('0.5'), decimal_places=2); Annotated[Score, Field(le=10)]
    Annotated[int, Ge(2), Lt(8), MultipleOf(2)]; Annotated[float, Interval(gt=0, le=1)]
    Annotated[str, Len(1, 4)]; Annotated[str, StringConstraints(max_length=5)]
    Annotated[str, StringConstraints(max_length=5, strip_whitespace=True)]
    Annotated[Optional[int], Field(ge=3)]; Annotated[bytes, Field(max_length=4)]
    Annotated[timedelta, Field(le=timedelta(hours=1))]; Annotated[Decimal, Field(max_digits=4)]
    Annotated[set[int], Field(min_length=1)]; Annotated[dict[str, int], Field(max_length=2)]
    StrictInt; Annotated[Optional[float], Field(strict=True)]; Annotated[bool, Strict()]
    Annotated[int, BeforeValidator(int)]; Annotated[datetime, PlainSerializer(str)]
"""
FORMS = """
    list[#]; Sequence[#]; deque[#]; tuple[#, ...]; tuple[#, #]; dict[str, #]; dict[int, #]
    Mapping[Colour, #]; dict[UUID, #]; Optional[#]; Union[#, #]; Union[#, #, None]; Many[#]
    Pair[#, #]; Maybe[#]; Page[#]; Keyed[#, #]; set[int]; frozenset[Colour]; Annotated[#, 'note']
"""
HEADS = [
    "class {}(BaseModel):",
    "class {}(BaseModel):\n    model_config = ConfigDict(extra='forbid')",
    "class {}(BaseModel, extra='allow'):",
    "class {}(BaseModel, strict=True):",
    "class {}(Page[#]):",
    "@dataclass(kw_only=True)\nclass {}:",
    "class {}(TypedDict):",
    "class {}(TypedDict, total=False):",
]


def choices(text):
    return [part.strip() for line in text.strip().splitlines() for part in line.split(";")]


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.classes = []

    def annotation(self, depth=2):
        if depth and self.random.random() < 0.55:
            return self.filled(self.random.choice(choices(FORMS)), depth - 1)
        return self.random.choice(choices(LEAVES) + self.classes * 3)

    def filled(self, template, depth=2):
        first, *rest = template.split("#")
        return first + "".join(self.annotation(depth) + part for part in rest)

    def record(self, name):
        head = self.random.choice(HEADS)
        members = ["a: #", "b: Optional[#] = None", "c: int = 3"]
        if "TypedDict" in head:
            members = ["a: #", "b: NotRequired[#]", "c: #"]
        else:
            members.append("@property\n    def p(self) -> #: ...")
        if "Model" in head or "Page" in head:
            members += [
                "d: int = Field(ge=1, lt=5)",
                "e: list[#] = Field(default_factory=list, max_length=2)",
                "f: # = Field(alias='g')",
                "@computed_field\n    @cached_property\n    def q(self) -> #: ...",
                "h: datetime\n    @field_serializer('h')\n    def _h(self, value): ...",
            ]
        chosen = self.random.sample(members, 3)
        return self.filled("\n    ".join([head.format(name), *chosen]))

    def module(self):
        parts = [self.random.choice(IMPORTS), PRELUDE]
        for name in ("First", "Second", "Third"):
            parts.append(self.record(name))
            self.classes.append(name)
        for number in range(6):
            parameters = "a: #, b: AsyncIterator[#], c: int = Field(2, gt=0), d: # = None"
            function = f"@registry.action\nasync def act{number}({parameters}) -> #: ..."
            parts.append(self.filled(function))
        return "\n".join(parts)


def outline(type_, levels=4):
    """All that the checker uses of a type."""
    if not levels:
        return None
    constraints = type_.constraints
    if any(each.kind.value == "any" for each in type_.members or [type_]):
        return "any"
    if type_.members:
        members = {repr(outline(member, levels - 1)) for member in type_.members}
        return {"members": sorted(members), "nullable": type_.nullable}
    unused = ("title", "default", "description", "prefixItems")
    return {
        "kind": type_.kind.value,
        "nullable": type_.nullable,
        "closed": type_.closed,
        "constraints": (constraints.one_of, constraints.matching, constraints.unique),
        "bounds": constraints.bounds and [plain(end) for end in constraints.bounds],
        "keywords": {
            k: plain(v) for k, v in sorted(constraints.keywords.items()) if k not in unused
        },
        "positions": type_.positions and [outline(each, levels - 1) for each in type_.positions],
        "item": None if type_.positions else outline(type_.element, levels - 1),
        "fields": {
            name: (outline(f.type, levels - 1), f.must_be_given, f.optional, f.read_only)
            for name, f in sorted(type_.fields.items())
        },
    }


def plain(limit):
    if isinstance(limit, dict):
        return sorted(limit.items())
    return float(limit) if type(limit) is int else limit


def assert_agreement(root, write, source):
    write({"generated.py": source})
    live = live_catalogue(runpy.run_path(str(root / "generated.py"))["registry"])
    static = Projects().environment_for(root / "main.flow")
    assert live.actions
    for name in live.actions:
        read, imported = static.action(name), Environment([lambda: live]).action(name)
        assert [port.name for port in read.ports] == [port.name for port in imported.ports]
        for one, other in zip(read.ports, imported.ports, strict=True):
            assert (one.stream, one.required) == (other.stream, other.required)
            assert outline(one.type) == outline(other.type), f"{name}.{one.name} in\n{source}"


@pytest.mark.parametrize("seed", range(25))
def test_the_two_readings_agree(root, write, seed):
    assert_agreement(root, write, Generator(seed).module())


@pytest.mark.parametrize("imports", IMPORTS, ids=["named", "starred"])
def test_every_leaf_agrees(root, write, imports):
    parameters = ", ".join(f"p{n}: {leaf}" for n, leaf in enumerate(choices(LEAVES)))
    source = f"{imports}{PRELUDE}\n@registry.action\ndef act({parameters}): ..."
    assert_agreement(root, write, source)


@pytest.mark.skipif(sys.version_info < (3, 12), reason="the syntax is new in Python 3.12")
def test_type_parameters_in_brackets_agree(root, write):
    source = """
type Rows[R] = list[tuple[int, R]]
type Name = Annotated[str, Field(min_length=1)]
class Box[V](BaseModel):
    value: V
@registry.action
def act(rows: Rows[date], name: Name) -> Box[Name]: ...
"""
    assert_agreement(root, write, IMPORTS[0] + PRELUDE + source)
