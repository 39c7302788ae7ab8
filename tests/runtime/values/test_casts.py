from datetime import timedelta

import pytest
from pydantic import BaseModel

from flow_lsp.base.status import StatusCode
from flow_lsp.language import regexes, types
from flow_lsp.language.constants import Bounds
from flow_lsp.language.types import Field, Kind, Type, list_of
from flow_lsp.runtime.values.casts import compile_cast
from tests.runtime.values.calling import at, fails, same, secs


class Job(BaseModel):
    name: str
    limit: timedelta = timedelta(0)


JOB = Type(Kind.UNKNOWN, tag="work.Job")


def held(type_, **constraints):
    return types.constrained(type_, types.Constraints(**constraints))


ONE_TO_FIVE = held(types.INTEGER, bounds=Bounds(1, 5))


def cast(value, target):
    return compile_cast(target, {"work.Job": Job}.get)(value)


def struct(**fields):
    return Type(Kind.RECORD, name="S", closed=True, fields=fields)


@pytest.mark.parametrize(
    ("value", "target", "result"),
    [
        ([], types.STRING, "[]"),
        ("7", types.NUMBER, 7),
        ("-7.9", types.INTEGER, -7),
        ("false", types.BOOL, False),
        (90, types.BYTES, b"90"),
        ("90", types.DURATION, secs(90)),
        ("90", types.TIME, at(90)),
        (None, types.ANY_LIST, [None]),
        (("1", None), list_of(types.NUMBER), [1, None]),
        ("{}", types.ANY_RECORD, "{}"),
        (5, list_of(types.ANY_RECORD), [5]),
        ("{}", types.UNKNOWN, "{}"),
    ],
)
def test_bare_casts(value, target, result):
    assert same(cast(value, target), result)


def test_a_struct_has_every_field_in_order_and_no_other():
    book = struct(
        price=Field(types.NUMBER, default=8),
        copies=Field(types.INTEGER, required=True),
        tags=Field(list_of(types.STRING)),
        loan=Field(types.DURATION),
        stars=Field(ONE_TO_FIVE),
    )
    made = cast({"hue": 1, "loan": "1m", "tags": 1984, "copies": "3", "price": None}, book)
    wanted = {"price": 8.0, "copies": 3, "tags": ["1984"], "loan": secs(60), "stars": None}
    assert same(made, wanted)


@pytest.mark.parametrize(
    ("field", "value", "reason"),
    [
        (Field(types.STRING, required=True), None, "`x` is required"),
        (Field(types.INTEGER), "pear", "`x` must be an integer, not the string `pear`"),
        (Field(types.INTEGER), "inf", "`x` must be an integer"),
        (Field(list_of(types.NUMBER)), [1, []], "`x[1]` must be a number, not the list `[]`"),
        (Field(types.ANY_RECORD), 5, "`x` must be an object, not `5`"),
        (Field(ONE_TO_FIVE, default=9), None, "between 1 and 5, not 9"),
        (Field(held(types.TIME, bounds=Bounds(None, 5))), 6, "`x` must be at most 5"),
        (Field(held(list_of(types.STRING), unique=True)), [1, "1"], "`x` must have unique items"),
        (Field(held(types.ANY_LIST, unique=True)), [(1,), [1]], "`x` must have unique items"),
        (Field(JOB), {}, "`x.name` is required"),
    ],
)
def test_fields_that_fail(field, value, reason):
    with fails(saying=reason):
        cast({"x": value}, struct(x=field))


def test_json_text_is_not_parsed():
    with fails(saying="cannot cast to `S`: the value must be an object"):
        cast("{}", struct())


def test_a_struct_that_holds_itself():
    tree = struct(name=Field(types.STRING, required=True))
    tree.fields["kids"] = Field(list_of(tree))
    leaf = {"name": "b", "kids": None}
    assert cast({"name": "a", "kids": {"name": "b"}}, tree) == {"name": "a", "kids": [leaf]}
    with fails(saying="`kids[1].kids[0].name` is required"):
        cast({"name": "a", "kids": [leaf, {"name": "c", "kids": [{}]}]}, tree)
    leaf["kids"] = [leaf]
    with fails(StatusCode.RESOURCE_EXHAUSTED):
        cast(leaf, tree)


def test_a_runaway_expression_is_a_status(monkeypatch):
    monkeypatch.setattr(regexes, "MAX_MATCHING_SECONDS", 0.01)
    with fails(StatusCode.DEADLINE_EXCEEDED):
        cast({"x": "a" * 200 + "!"}, struct(x=Field(held(types.STRING, matching="^(a|aa)+$"))))


def test_tags():
    job = cast({"name": "a", "limit": secs(90)}, JOB)
    assert job == Job(name="a", limit=timedelta(seconds=90))
    assert cast(job, JOB) is job
    assert cast(job, struct(limit=Field(types.STRING))) == {"limit": "1m30s"}
    with fails(saying="`name` is refused"):
        cast({"name": []}, JOB)
    with fails(saying="`work.Other`, which the host has not registered"):
        cast({}, Type(Kind.UNKNOWN, tag="work.Other"))
