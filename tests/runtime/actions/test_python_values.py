"""Python's objects between actions: copied, dumped, and read by their declared types."""

import sqlite3
import time
from collections import defaultdict, deque
from collections.abc import AsyncIterator
from dataclasses import dataclass
from datetime import date, datetime
from types import SimpleNamespace
from typing import Any, ClassVar, NamedTuple
from uuid import UUID

import msgspec
import numpy as np
import pytest
from pydantic import AnyUrl, BaseModel, ConfigDict, Field, SecretStr, field_serializer

from flow_lsp import ActionRegistry, Duration, StatusException, flow
from flow_lsp.remote.protocol.codec import Codec
from flow_lsp.runtime.actions.tools import call_tool
from flow_lsp.runtime.values.conversions import displayed
from flow_lsp.runtime.values.copies import snapshot
from flow_lsp.runtime.values.sizes import deep_normalize
from tests.remote.hosts import called, session_with
from tests.runtime.actions.test_functions import failure_of, run


@pytest.fixture
def registry():
    return ActionRegistry()


class Doc(BaseModel):
    tags: list[str]


@dataclass(frozen=True, slots=True)
class Note:
    tags: list[str]


class Row(NamedTuple):
    tags: list[str]


class Packet(msgspec.Struct, frozen=True):
    tags: list[str]


@pytest.mark.parametrize("cls", [Doc, Note, Row, Packet, SimpleNamespace])
async def test_no_action_sees_the_changes_of_another(registry, cls):
    @registry.action
    async def load():
        return {"inner": (cls(tags=[]),)}

    @registry.action
    async def tag(doc, label: str) -> list[str]:
        doc["inner"][0].tags.append(label)
        return doc["inner"][0].tags

    body = """doc = run load()
      x = run tag(doc: doc.result, label: "x")
      y = run tag(doc: doc.result, label: "y") after x
      y.result -> out"""
    assert await run(registry, body) == ["y"]


@pytest.mark.parametrize(
    ("make", "change"),
    [
        (lambda: Doc(tags=[]), lambda doc: doc.tags.append("a")),
        (set, lambda items: items.add(len(items))),
        (deque, lambda items: items.append(1)),
        (lambda: defaultdict(list), lambda groups: groups["a"].append(1)),
        (lambda: np.zeros(1), lambda array: array.__iadd__(1)),
    ],
)
async def test_a_generator_that_changes_one_object_gives_each_state(registry, make, change):
    @registry.action
    async def states() -> AsyncIterator[Any]:
        state = make()
        for _ in range(3):
            change(state)
            yield state

    assert await run(registry, "s = run states()\n s.result | distinct | count -> out") == 3


async def test_a_caller_shares_nothing_with_its_run():
    source = "flow main { in doc: any\n out a: any\n out b: any\n doc -> a\n doc -> b }"
    doc = Doc(tags=[])
    outputs = await flow.loads(source)["main"].invoke(doc=doc)
    outputs["a"].tags.append("changed")
    assert (doc.tags, outputs["b"].tags) == ([], [])


def test_a_cycle_is_copied_and_a_handle_is_not():
    with sqlite3.connect(":memory:") as connection:
        note = Note([connection])
        note.tags.append(note)
        copied = snapshot(note)
        assert copied is not note
        assert copied.tags[1] is copied
        assert copied.tags[0] is connection


class User(BaseModel):
    name: str


class StoredUser(User):
    hashed: str


class Card(BaseModel):
    model_config = ConfigDict(serialize_by_alias=True)
    card_id: int = Field(serialization_alias="cardId")
    digits: str
    owner: User

    @field_serializer("digits")
    def masked(self, digits):
        return "*" + digits[-4:]


class Price(BaseModel):
    amount: int

    @field_serializer("amount")
    def in_cents(self, amount):
        return 100 * amount


CARD = Card(card_id=1, digits="11112222", owner=StoredUser(name="Ada", hashed="1111"))
DUMP = {"cardId": 1, "digits": "*2222", "owner": {"name": "Ada"}}


@pytest.mark.parametrize("written", ["text(c.result)", "text({...c.result})", "text([c.result])"])
async def test_a_model_as_a_whole_is_its_dump(registry, written):
    registry.action(lambda: CARD, name="card")
    text = await run(registry, f"c = run card()\n {written} -> out")
    assert msgspec.json.decode(text) in (DUMP, [DUMP])


async def test_a_peer_gets_the_dump_and_no_serializer_acts_twice(registry):
    @registry.action
    async def card() -> Card:
        return CARD

    @registry.action
    async def price() -> Price:
        return Price(amount=2)

    async with session_with(registry, registry) as session:
        assert deep_normalize(await called(session, "card")) == {"result": [DUMP]}
        assert deep_normalize(await called(session, "price")) == {"result": [{"amount": 200}]}


class Booking(BaseModel, strict=True):
    A11_SERIAL_TAG: ClassVar[str] = "shop.Booking"
    day: date
    seats: tuple[int, int]
    ticket: UUID


@pytest.mark.parametrize("tag", ["", "shop.Booking"])
async def test_a_strict_model_takes_the_spellings_of_json(registry, tag):
    @registry.action
    async def book(booking: Booking) -> int:
        return booking.day.year + booking.seats[1]

    fields = f'day: "2031-05-06", seats: [1, seat], ticket: "{UUID(int=1)}"'
    body = f"in seat: any\n b = run book(booking: {tag}{{{fields}}})\n b.result -> out"
    assert await run(registry, body, seat=2) == 2033
    with pytest.raises(StatusException, match=r"seats\[1\]"):
        await run(registry, body, seat="2")


@pytest.fixture
def in_tokyo(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "JST-9")
        time.tzset()
        yield patch
    time.tzset()


def test_a_datetime_without_a_zone_is_local_time_on_the_wire_too(in_tokyo):
    moment = datetime(1970, 1, 1, 9, 1)
    assert deep_normalize(moment).seconds == 60
    sent = Codec().encode([moment])
    assert Codec().decode(sent) == [moment]
    in_tokyo.setenv("TZ", "UTC0")
    time.tzset()
    assert Codec().decode(sent) == [datetime(1970, 1, 1, 0, 1)]


@pytest.mark.parametrize(
    ("host", "value"),
    [
        (np.False_, False),
        (np.array([[1, 2]]), [[1, 2]]),
        (np.array(["a"]), ["a"]),
        (np.datetime64("2031-05-06"), "2031-05-06"),
        (np.timedelta64(2_000, "ns"), Duration(2_000)),
        ({"a": 1}.values(), [1]),
        (AnyUrl("https://shop.example/a"), "https://shop.example/a"),
        (SecretStr("hidden"), "**********"),
        (UUID(int=0), "00000000-0000-0000-0000-000000000000"),
    ],
)
def test_a_value_of_another_library_is_read(host, value):
    assert repr(deep_normalize(host)) == repr(value)


class Amount:
    def __float__(self):
        return 2.5


@pytest.mark.parametrize(
    ("declared", "given", "read"),
    [
        (bool, np.False_, False),
        (list[float], np.array([1, 2]), [1.0, 2.0]),
        (list[int], map(len, ["ab"]), [2]),
        (float, Amount(), 2.5),
        (str, object(), None),
        (list[int], np.array([1.5]), None),
        (bool, np.array([True, False]), None),
    ],
)
async def test_an_output_is_read_by_its_declared_type_or_fails(registry, declared, given, read):
    @registry.action
    async def measure() -> declared:
        return given

    body = "m = run measure()\n m.result -> out"
    if read is None:
        assert "the output `result` of `measure`" in str(await failure_of(registry, body))
    else:
        assert repr(await run(registry, body)) == repr(read)


async def test_a_handle_passes_between_actions_and_has_no_text(registry):
    @registry.action
    async def connect() -> sqlite3.Connection:
        return sqlite3.connect(":memory:")

    @registry.action
    async def ask(database: sqlite3.Connection) -> int:
        return database.execute("select 7").fetchone()[0]

    opened = "c = run connect()\n"
    body = "if c.result != null { a = run ask(database: c.result)\n a.result -> out }"
    assert await run(registry, opened + body) == 7
    assert await run(registry, opened + "[c.result] | log debug it | count -> out") == 1
    assert displayed([object()]) == '["<object>"]'
    with pytest.raises(StatusException, match="a Python `Connection` cannot be read"):
        await run(registry, opened + "text(c.result) -> out")


async def test_null_reaches_only_a_parameter_that_allows_it(registry):
    @registry.action
    async def limits(most: int | None = 10, least: int = 1, tag: Any = "a") -> list[Any]:
        return [most, least, tag]

    for given, got in (
        ("", [10, 1, "a"]),
        ("most: null, least: null, tag: null", [None, 1, None]),
        ("most: [] | flatten", [10, 1, "a"]),
    ):
        assert await run(registry, f"l = run limits({given})\n l.result -> out") == got
    nulls = dict.fromkeys(("most", "least", "tag"))
    assert await call_tool(registry.make_action("limits"), nulls) == {"result": [[None, 1, None]]}
