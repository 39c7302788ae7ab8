from collections.abc import AsyncIterator
from datetime import date, time, timedelta
from decimal import Decimal
from ipaddress import IPv4Address
from typing import Annotated, Literal, NamedTuple

import pytest
from pydantic import UUID4, BaseModel, Field, HttpUrl

from flow_lsp import ActionRegistry, StatusCode, StatusException, flow, testing


class Hit(BaseModel):
    url: str = Field(min_length=5)
    rank: int = Field(ge=10)
    kind: Literal["page", "image"]
    tags: list[str]
    safe: bool = False


class Found(NamedTuple):
    hits: AsyncIterator[Hit]
    total: int


SOURCE = """flow main {
  in words: string stream
  out urls: string stream
  out total: integer
  out code: string
  s = try run search(query: "flow", exclude: words) timeout 10s with "x-tenant": "acme"
  s.hits | map it.url -> urls
  s.total -> total
  (status s).code -> code
}"""
HIT = {"url": "a.example", "rank": 10, "kind": "page", "tags": []}


@pytest.fixture
def registry():
    registry = ActionRegistry()

    @registry.action
    async def search(query: str, exclude: AsyncIterator[str]) -> Found:
        raise AssertionError("the real action ran")

    return registry


def outputs(registry, source=SOURCE):
    return testing.run(flow.register(source, registry)["main"].invoke(words=["a", "b"]))


def test_a_fake_answers_and_keeps_what_it_was_given(registry):
    search = testing.fake(registry, "search", {"hits": [HIT, HIT], "total": 2})
    assert outputs(registry) == {"urls": ["a.example"] * 2, "total": 2, "code": "OK"}
    (call,) = search.calls
    assert call.inputs == {"query": "flow", "exclude": ["a", "b"]}
    assert call.headers["x-tenant"] == "acme"


def test_outputs_that_are_left_out_are_samples_that_the_real_type_accepts(registry):
    other = ActionRegistry()
    testing.fake(other, registry.get_schema("search"))
    source = SOURCE.replace("urls: string", "urls: object").replace("| map it.url", "")
    (hit,) = outputs(other, source)["urls"]
    assert Hit(**hit) == Hit(url="urlur", rank=10, kind="page", tags=["tags"])


def test_a_function_makes_the_outputs_from_the_inputs(registry):
    testing.fake(registry, "search", lambda query, exclude: {"total": len(query) + len(exclude)})
    assert outputs(registry)["total"] == 6


def test_a_fake_fails_after_the_outputs_that_it_was_given(registry):
    testing.fake(registry, "search", {"hits": [HIT]}, fails=StatusCode.UNAVAILABLE)
    assert outputs(registry) == {"urls": ["a.example"], "total": None, "code": "UNAVAILABLE"}


def test_a_slow_fake_is_cancelled(registry):
    search = testing.fake(registry, "search", delay=600)
    assert outputs(registry)["code"] == "DEADLINE_EXCEEDED"
    assert search.calls[0].cancelled


@pytest.mark.parametrize(
    ("given", "reason"),
    [
        ({"hit": []}, "has no output `hit`; it has `hits` and `total`"),
        ({"total": "2"}, "`total` must be an integer"),
        ({"hits": [{"url": "a.example"}]}, "rank"),
    ],
)
def test_outputs_that_the_schema_does_not_describe_are_refused(registry, given, reason):
    real = registry.get_handler("search")
    with pytest.raises(StatusException, match=reason):
        testing.fake(registry, "search", given)
    assert registry.get_handler("search") is real


class Policy(BaseModel):
    starts: date
    cutoff: time
    key: UUID4
    site: HttpUrl
    host: IPv4Address
    excess: Decimal = Field(gt=5, decimal_places=2)
    share: float = Field(gt=0, lt=1)
    dozens: int = Field(multiple_of=12)
    debt: int = Field(lt=0)
    renewal: timedelta = Field(ge=timedelta(days=1))
    codes: list[Annotated[str, Field(min_length=9)]] = Field(min_length=2)
    place: tuple[str, int]
    payer: Hit | int
    grade: Literal[3, 4]
    parent: "Policy | None"
    fee: Decimal = Decimal("0.80")
    waiting: timedelta = timedelta(days=14)


@pytest.mark.parametrize("name", [each for each in Policy.model_fields if each != "parent"])
def test_a_sample_is_a_value_that_the_real_action_could_give(name):
    registry, field = ActionRegistry(), Policy.model_fields[name]
    declared = field.rebuild_annotation()

    @registry.action
    async def part() -> declared: ...

    @registry.action
    async def whole() -> Policy: ...

    @registry.action
    async def take(part: declared, whole: Policy) -> bool:
        return whole.waiting == timedelta(days=14)

    testing.fake(registry, "part")
    testing.fake(registry, "whole")
    source = """flow main {
      in words: string stream
      out taken: bool
      p = run part()
      w = run whole()
      t = run take(part: p.result as any, whole: w.result)
      t.result -> taken
    }"""
    assert outputs(registry, source) == {"taken": True}


def test_a_fake_can_raise_an_exception_as_its_handler_would(registry):
    testing.fake(registry, "search", fails=ConnectionError("no route"))
    assert outputs(registry)["code"] == "UNKNOWN"
    with pytest.raises(StatusException, match="no route") as raised:
        outputs(registry, SOURCE.replace("try ", ""))
    assert isinstance(raised.value.__cause__, ConnectionError)
    with pytest.raises(StatusException, match="`fails` takes"):
        testing.fake(registry, "search", fails="UNAVAILABLE")
