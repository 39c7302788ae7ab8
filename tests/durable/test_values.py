"""A handler's values are the same in a plain run, a durable one, and one that is resumed."""

from dataclasses import dataclass
from datetime import date, time
from decimal import Decimal
from enum import Enum
from ipaddress import IPv4Address
from pathlib import Path
from typing import Any, NamedTuple

import pytest
from pydantic import BaseModel, Field, SecretStr
from pydantic.dataclasses import dataclass as validated

from flow_lsp import Action, flow
from flow_lsp.runtime.journal.stored_values import StoredValues


class Kind(Enum):
    CREDIT = "credit"


class Span(NamedTuple):
    first: date
    days: int


@dataclass(frozen=True, slots=True)
class Line:
    net: Decimal
    kind: Kind = Kind.CREDIT
    note: str | None = None

    @property
    def gross(self) -> Decimal:
        return self.net * Decimal("1.2")


@dataclass
class Bill:
    lines: tuple[Line, ...]
    tags: set[str]
    file: Path
    cents: int

    def __post_init__(self):
        self.cents *= 100


@validated
class Seat:
    row: int


class Login(BaseModel):
    user: str
    password: SecretStr
    roles: set[str] = set()


class Patch(BaseModel):
    note: str | None = None
    cost: Decimal = Field(Decimal(0), exclude=True)
    _origin: str = ""


@dataclass
class Host:
    address: IPv4Address
    ports: dict[int, str]


async def passed_on(bank, value, annotation):
    """What a later call gets, before and after a restart."""
    seen = []

    @bank.registry.action
    async def find() -> Any:
        return value

    @bank.registry.action
    async def book(found: annotation, action: Action) -> None:
        seen.append(found)
        await bank.enter(action, "book")

    source = """flow main {
      out kept: any
      f = run find()
      run book(found: f.result)
      f.result -> kept
    }"""
    await bank.stop_during("book", source)
    return seen, [(await bank.run(source))["kept"] for _ in range(2)]


@pytest.mark.parametrize(
    "value",
    [
        Bill((Line(Decimal("1.10")),), {"a", "b"}, Path("my bills"), 3),
        {"span": Span(date(2030, 1, 2), 3), "at": time(9, 30), "pair": (1, frozenset({2}))},
        [Seat(row=3), Kind.CREDIT],
        Login(user="ada", password="open sesame", roles={"x", "y"}),
    ],
)
async def test_a_value_keeps_its_class(bank, value):
    seen, outputs = await passed_on(bank, value, Any)
    assert seen == outputs == [value, value]
    assert type(seen[1]) is type(value)
    assert "sesame" not in flow.to_json(await bank.store.outputs("june"))


async def test_a_model_keeps_what_its_dump_leaves_out(bank):
    patch = Patch(cost=Decimal("2.50"))
    patch._origin = "import"
    seen, _ = await passed_on(bank, patch, Patch)
    assert [(p.cost, p._origin, p.model_fields_set) for p in seen] == [
        (2.5, "import", {"cost"})
    ] * 2
    assert flow.to_json(await bank.store.outputs("june")) == '{"kept":{"note":null}}'


async def test_a_dataclass_with_a_part_that_cannot_be_kept_is_validated_again(bank):
    host = Host(IPv4Address("127.0.0.1"), {80: "web"})
    seen, _ = await passed_on(bank, host, Host)
    assert seen == [host, host]


async def test_a_flow_reads_a_property_of_a_dataclass(bank):
    @bank.registry.action
    async def find() -> Line:
        return Line(Decimal(10))

    source = """flow main {
      out said: string
      f = run find()
      p = run pay(who: text(f.result.gross))
      p.result -> said
    }"""
    await bank.stop_during("12.0", source)
    assert await bank.run(source) == {"said": "paid 12.0"}


def test_equal_sets_are_stored_alike_whatever_their_order():
    one, other = set(range(0, 32, 8)), set(range(24, -1, -8))
    assert list(one) != list(other)
    assert StoredValues("seed").encode([one]) == StoredValues("seed").encode([other])


def test_a_value_whose_class_is_gone_is_read_plain():
    @dataclass
    class Local:
        row: int

    data = StoredValues("seed").pass_on([Local(3)])
    assert StoredValues("seed").decode(data) == [{"row": 3}]
    assert StoredValues("seed").encode([Local(3)]) == StoredValues("seed").encode([{"row": 3}])
