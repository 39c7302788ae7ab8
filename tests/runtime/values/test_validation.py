import pytest
from pydantic import BaseModel

from flow_lsp.language import types
from flow_lsp.language.types import Field, Kind, Type, list_of
from flow_lsp.runtime.values.kinds import Chunk
from flow_lsp.runtime.values.validation import compile_validator
from tests.runtime.values.calling import at, fails, same, secs


class Job(BaseModel):
    name: str


FIELDS = {"title": Field(types.STRING, required=True), "price": Field(types.NUMBER, default=1)}
BOOK = Type(Kind.RECORD, name="Book", fields=FIELDS, closed=True)
LISTED = Type(Kind.RECORD, tag="shop.Book", fields=FIELDS)
JOB = Type(Kind.UNKNOWN, tag="work.Job")


def validate(value, declared):
    return compile_validator(declared, "port", "wrong", {"work.Job": Job}.get)(value)


@pytest.mark.parametrize(
    ("value", "declared", "seen"),
    [
        (3.0, types.INTEGER, 3),
        (3, types.NUMBER, 3),
        (None, BOOK, None),
        (("a", "b"), list_of(types.STRING), ["a", "b"]),
        ("é", types.BYTES, "é".encode()),
        ("1m", types.DURATION, secs(60)),
        (60, types.TIME, at(60)),
        ({"title": "a", "hue": 1}, BOOK, {"title": "a", "price": 1.0}),
        ({"title": "a", "hue": 1}, LISTED, {"title": "a", "hue": 1}),
        ({"name": "a"}, JOB, Job(name="a")),
        (5, Type(Kind.UNKNOWN, tag="far.Away"), 5),
        (Chunk(b"a").to_record(), types.CHUNK, Chunk(b"a")),
    ],
)
def test_what_fits(value, declared, seen):
    assert same(validate(value, declared), seen)


@pytest.mark.parametrize(
    ("value", "declared", "reason"),
    [
        ("3", types.INTEGER, "`port` must be an integer, not the string `3`"),
        (2.5, types.INTEGER, "not `2.5`"),
        (True, types.NUMBER, "must be a number"),
        (1, types.BOOL, "must be `true` or `false`"),
        (1, types.STRING, "must be a string"),
        ("a", types.ANY_LIST, "must be a list"),
        ([], types.ANY_RECORD, "must be an object"),
        ({"a": "b"}, types.record({}, closed=False, rest=types.BOOL), "`port.a` must be"),
        ("soon", types.DURATION, "must be a duration"),
        ("", types.TIME, "must be a time"),
        ([{"title": "a"}, {"title": 1}], list_of(BOOK), "`port[1].title` must be a string"),
        ({}, LISTED, "`port.title` is required"),
        ({}, JOB, "`port.name` is required"),
        ("a", types.CHUNK, "must be a chunk"),
    ],
)
def test_what_does_not(value, declared, reason):
    with fails(saying=reason):
        validate(value, declared)
