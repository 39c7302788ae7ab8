from collections.abc import AsyncIterator
from typing import Literal, NamedTuple

import pytest
from pydantic import BaseModel, Field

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
