"""What the checker says of a value for a typed function is what a run does with it."""

import asyncio
import textwrap

import pytest

from flow_lsp import StatusException, flow
from flow_lsp.rules.checker import check
from flow_lsp.schema.environment import Environment
from flow_lsp.schema.json_schema.writer import Purpose, write_type
from flow_lsp.schema.live import live_catalogue

PRELUDE = """
from datetime import *
from decimal import Decimal
from enum import Enum, IntEnum
from ipaddress import IPv4Address
from pathlib import Path
from typing import *
from uuid import UUID
from pydantic import *
from flow_lsp import ActionRegistry

registry = ActionRegistry()
class Tier(Enum):
    GOLD = "gold"
class Level(IntEnum):
    LOW = 1
    HIGH = 2
class Line(BaseModel):
    quantity: Annotated[int, Field(ge=1, le=9)] = 1
    due: datetime | None = None
    @computed_field
    def double(self) -> int:
        return 2 * self.quantity
    @property
    def day(self) -> date:
        return date(2031, 6, 1)
class Parcel(BaseModel, extra="forbid"):
    grams: int = 0
"""
ID = "00000000-0000-0000-0000-000000001042"


def registry_of(source):
    names = {"__name__": "shop"}
    exec(PRELUDE + textwrap.dedent(source), names)
    return names["registry"]


def findings(registry, source):
    return check(source.encode(), Environment([lambda: live_catalogue(registry)])).diagnostics


def run(registry, source):
    *_, plan = flow.register(source, registry.copy())
    return asyncio.run(plan.invoke({}))["o"]


# An annotation, the values that it takes, and those that it refuses.
INPUTS = [
    ("date", ['"2031-06-01"', '"2031-06-01T00:00:00Z"'], ['"2031-02-30"', '"1 June"', "true"]),
    ("time", ['"09:30"', '"09:30:10.5"'], ['"9.30"', '"25:00"']),
    ("datetime", ["now()", '"2031-06-01T09:00:00Z"', '"2031-06-01 09:00"'], ["2h", '"soon"']),
    (
        "AwareDatetime",
        ["now()", '"2031-06-01T09:00+02:00"'],
        ['"2031-06-01T09:00:00"', '"2031-06-01"'],
    ),
    ("timedelta", ["2h", "90", '"PT1H"', '"01:30:00"'], ["now()", '"a while"']),
    ("Annotated[timedelta, Field(le=timedelta(hours=1))]", ["1h"], ["61m"]),
    ("UUID", [f'"{ID}"', f'"{ID.replace("-", "")}"'], ['"T-1042"', "7"]),
    ("UUID4", ['"5f0c9f0e-6f5b-4c1e-9d3a-2b1c0d9e8f7a"'], [f'"{ID}"']),
    ("HttpUrl", ['"https://example.com"'], ['"example.com"']),
    ("IPv4Address", ['"10.0.0.1"'], ['"10.0.0.256"']),
    ("Decimal", ["1", "1.5", '"19.90"'], ['"19,90"', "[1]"]),
    ("condecimal(decimal_places=2, max_digits=4)", ["19.99", '"1.500"'], ["1.999", '"12345"']),
    ("condecimal(gt=0)", ['"0.01"'], ["0", '"-1"']),
    ("bytes", ['"text"'], ["1"]),
    ("Tier", ['"gold"'], ['"GOLD"']),
    ("Level", ["2"], ["3"]),
    ("Literal['a', 3]", ['"a"', "3"], ['"b"', "4"]),
    ("PositiveInt", ["1"], ["0"]),
    ("Annotated[float, Field(lt=1, multiple_of=0.25)]", ["0.75"], ["1", "0.3"]),
    ("Annotated[int | None, Field(le=5)]", ["5", "null"], ["6"]),
    ("constr(min_length=2, pattern='^[A-Z]+$')", ['"AB"'], ['"A"', '"ab"']),
    ("set[int]", ["[1, 2, 2]"], ['["a"]']),
    ("conlist(PositiveInt, max_length=2)", ["[1, 2]"], ["[1, 2, 3]", "[0]", "[1 + 1, 2, 3]"]),
    ("tuple[str, int]", ['["a", 1]'], ['[1, "a"]', '["a"]', '["a", 1, 2]']),
    ("tuple[date, PositiveInt]", ['["2031-06-01", 1]'], ['["2031-06-01", 0]']),
    ("dict[int, str]", ['{"1": "a"}'], ['{one: "a"}', '{"1": 2}']),
    ("dict[Tier, int]", ["{gold: 1}"], ["{silver: 1}"]),
    ("Line", ['{quantity: 9, due: "2031-06-01T09:00:00Z"}'], ["{quantity: 10}", "{due: 2h}"]),
    ("list[Line]", ["[{quantity: 1}]"], ["[{quantity: 1}, {quantity: 0}]"]),
    ("Parcel", ["{grams: 1}"], ["{gram: 1}"]),
]


@pytest.mark.parametrize(("annotation", "taken", "refused"), INPUTS, ids=[row[0] for row in INPUTS])
def test_the_checker_refuses_just_the_constants_that_a_run_refuses(annotation, taken, refused):
    registry = registry_of(f"@registry.action\ndef take(value: {annotation}) -> bool: return True")
    source = "flow main {{\n out o: bool\n t = run take(value: {})\n t.result -> o\n}}".format
    for value in taken:
        assert findings(registry, source(value)) == [], value
        assert run(registry, source(value)) is True
    for value in refused:
        severities = [each.severity for each in findings(registry, source(value))]
        assert severities == ["error"], value
        with pytest.raises(StatusException, match=r"INVALID_ARGUMENT|is wrong"):
            run(registry, source(f"({value} | map it as any)"))


# An annotation, a value of it, an expression over it, and that expression's type and value.
OUTPUTS = [
    ("date", "date(2031, 6, 1)", "it", "string", "2031-06-01"),
    ("time", "time(9, 30)", "it", "string", "09:30:00"),
    ("UUID", f"UUID('{ID}')", "it", "string", ID),
    ("Path", "Path('a')", "it", "string", "a"),
    ("HttpUrl", "HttpUrl('https://example.com/')", "it", "string", "https://example.com/"),
    ("Tier", "Tier.GOLD", "it", "string", "gold"),
    ("Level", "Level.HIGH", "it", "integer", 2),
    ("datetime", "datetime(2031, 6, 1, tzinfo=UTC)", 'it - time("2031-05-31")', "duration", "24h"),
    ("timedelta", "timedelta(hours=1)", "it + 1m", "duration", "1h1m"),
    ("Decimal", "Decimal('0.10')", "it + it", "decimal", "0.20"),
    ("set[int]", "{7}", "it[0]", "integer", 7),
    ("tuple[str, int]", "('a', 7)", "it[1]", "integer", 7),
    ("dict[int, str]", "{7: 'a'}", "it[7]", "string", "a"),
    ("Line", "Line(quantity=2)", "it.double", "integer", 4),
    ("Line", "Line()", "it.day", "string", "2031-06-01"),
]


@pytest.mark.parametrize(("annotation", "value", "expression", "kind", "expected"), OUTPUTS)
def test_a_result_has_the_type_that_the_checker_assumes(
    annotation, value, expression, kind, expected
):
    registry = registry_of(f"@registry.action\ndef give() -> {annotation}: return {value}")
    source = "flow main {{\n out o: {}\n g = run give()\n g.result | map {} -> o\n}}".format
    assert findings(registry, source(kind, expression)) == []
    assert [each.code for each in findings(registry, source("bool", expression))] == [
        "flow.type.mismatch"
    ]
    is_plain = kind in ("string", "integer")
    same = f"{expression} == {expected!r}".replace("'", '"')
    assert run(
        registry, source("bool", same if is_plain else f'text({expression}) == "{expected}"')
    )


def test_a_model_is_asked_for_the_text_that_a_timedelta_reads():
    registry = registry_of("@registry.action\ndef take(value: timedelta) -> None: ...")
    port = live_catalogue(registry).actions["take"].inputs["value"]
    assert write_type(port.type, Purpose.INPUT) == {"type": "string", "format": "duration"}
