from collections import OrderedDict
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from enum import Enum, StrEnum
from pathlib import PurePosixPath

import pytest
from pydantic import BaseModel, RootModel

from flow_lsp.runtime.values.operators import contains, equal, part
from flow_lsp.runtime.values.sizes import deep_normalize
from tests.runtime.values.calling import at, call, same, secs


class Size(StrEnum):
    SMALL = "S"


class Level(Enum):
    OFF = 0


@dataclass
class Point:
    x: int
    rest: tuple


class Order(BaseModel, extra="allow"):
    size: Size


@pytest.mark.parametrize(
    ("host", "value"),
    [
        (Order(size="S", note="hot"), {"size": "S", "note": "hot"}),
        (RootModel[list[int]]([1]), [1]),
        (Point(1, (2, ())), {"x": 1, "rest": [2, []]}),
        (OrderedDict({2: None, Size.SMALL: 1}), {"2": None, "S": 1}),
        (bytearray(b"1"), b"1"),
        (Level.OFF, 0),
        (Decimal("1.5"), Decimal("1.5")),
        (timedelta(0), secs(0)),
        (datetime(1970, 1, 1, 0, 1, tzinfo=UTC), at(60)),
        (datetime.fromtimestamp(86_400), at(86_400)),
        (date(1970, 1, 2), "1970-01-02"),
        (PurePosixPath("a/b"), "a/b"),
    ],
)
def test_a_host_value_acts_as_its_kind(host, value):
    assert same(deep_normalize(host), value)
    assert equal(host, value)
    assert contains([host], value)
    for name in ("text", "bool", "len", "keys"):
        assert call(name, host) == call(name, value)


def test_a_part_is_handed_on_unchanged():
    assert part(Order(size="S"), "size") is Size.SMALL
    assert part(Order(size="S"), "model_dump") is None
