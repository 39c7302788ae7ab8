from datetime import UTC, datetime

import pytest
from pydantic import BaseModel

from flow_lsp.base.status import StatusCode
from flow_lsp.runtime.values.kinds import Chunk
from flow_lsp.runtime.values.media import (
    JSON,
    MSGPACK,
    from_chunk,
    glob_matches,
    media_type_of,
    to_chunk,
)
from tests.runtime.values.calling import at, fails, same, secs


class Letter(BaseModel):
    sent: datetime
    content: list[Chunk]


LETTER = Letter(sent=datetime(2030, 1, 1, tzinfo=UTC), content=[Chunk(b"\xff")])


@pytest.mark.parametrize(
    ("value", "chunk"),
    [
        ("é", Chunk("é".encode(), "text/plain")),
        (b"", Chunk(b"", "application/octet-stream")),
        ({"b": (1.0, None), "a": "é"}, Chunk('{"b":[1.0,null],"a":"é"}'.encode(), JSON)),
    ],
)
def test_a_chunk_takes_the_media_type_of_a_port(value, chunk):
    assert to_chunk(value) == chunk
    assert media_type_of(value) == chunk.get_mimetype()


@pytest.mark.parametrize("mimetype", ["", JSON, MSGPACK])
@pytest.mark.parametrize(
    "value", [None, "word", b"\xff", {"a": [1, 2.0]}, secs(1), at(2), Chunk(b"a")]
)
def test_round_trips(value, mimetype):
    assert same(from_chunk(to_chunk(value, mimetype)), value)


def test_bytes_take_any_media_type_and_other_kinds_do_not():
    assert from_chunk(to_chunk(b"\x89PNG", "image/png"), "image/*") == b"\x89PNG"
    for value, mimetype in [("a", "text/html"), (1, "text/plain")]:
        with fails(StatusCode.NOT_FOUND):
            to_chunk(value, mimetype)


def test_json_does_not_turn_nan_into_null():
    with fails(saying="nan"):
        to_chunk([float("nan")])


def test_models():
    chunk = to_chunk(LETTER)
    assert from_chunk(chunk) == LETTER
    received = Chunk(chunk.data, chunk.mimetype)
    assert from_chunk(received)["sent"] == "2030-01-01T00:00:00Z"
    assert from_chunk(received, obj_type=Letter) == LETTER
    assert media_type_of(LETTER, {Letter: "post.Letter"}.get) == f"{JSON};type=post.Letter"
    assert "content" in Letter.model_json_schema()["properties"]


def test_a_chunk_that_is_not_what_was_asked_for():
    with fails(StatusCode.NOT_FOUND):
        from_chunk(to_chunk("a"), ["image/*"])
    with fails(saying="not a Python `int`"):
        from_chunk(to_chunk("a"), obj_type=int)
    with fails(saying="cannot be read"):
        from_chunk(Chunk(b"{", JSON))


@pytest.mark.parametrize(
    ("glob", "fits"),
    [
        *((glob, True) for glob in ("text/plain", "*", "text/*", "*t*t/**n")),
        *((glob, False) for glob in ("text", "text/plai?", "TEXT/*", "text/p*plain", "*n*n")),
    ],
)
def test_globs(glob, fits):
    assert glob_matches(glob, "text/plain") is fits
