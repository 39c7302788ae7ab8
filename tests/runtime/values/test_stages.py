import pytest

from flow_lsp.base.status import StatusCode
from flow_lsp.runtime.values.stages import parse_json, pieces, truncate
from tests.runtime.values.calling import fails, same


def test_json_parses_text_and_bytes():
    assert same(
        parse_json(' {"b": 2.0, "a": 12345678901234567890123} '),
        {"b": 2.0, "a": 12345678901234567890123},
    )
    assert parse_json('\ufeff["é"]\r\n'.encode()) == ["é"]


@pytest.mark.parametrize("value", [5, ["1"], None])
def test_json_leaves_what_is_not_text(value):
    assert parse_json(value) is value


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ('{"v": 2,}', 'the text `{"v": 2,}` is not JSON: '),
        ("[1 2]", "expecting ',' delimiter at column 4"),
        ('[\n"é", ?]', "expecting value at line 2, column 6"),
        (b'"\xff"', "not UTF-8: invalid start byte at byte 1"),
    ],
)
def test_json_says_where_it_stopped(value, message):
    with fails(saying=message):
        parse_json(value)


def test_json_that_is_too_deep():
    with fails(StatusCode.RESOURCE_EXHAUSTED):
        parse_json("[" * 100_000 + "]" * 100_000)


def test_truncate():
    values = ["éa", b"ab", [1, 2], {"b": 1, "a": 2}, 123]
    assert [truncate(value, 1) for value in values] == ["é", b"a", [1], {"b": 1}, 123]


@pytest.mark.parametrize(
    ("value", "cut"),
    [
        ("abcd", ["abc", "d"]),
        ("aéé😀b", ["aé", "é", "😀", "b"]),
        ("éé".encode(), [b"\xc3\xa9\xc3", b"\xa9"]),
        ("", []),
        ([1, 2, 3, 4], [[1, 2, 3, 4]]),
    ],
)
def test_pieces(value, cut):
    assert list(pieces(value, 3)) == cut


def test_pieces_need_a_size():
    with fails():
        pieces("a", 0)
