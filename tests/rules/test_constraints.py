"""Constraints, the standard actions' types, headers and slips, as a user meets them."""

from textwrap import dedent

import pytest

from flow_lsp.rules.checker import check
from flow_lsp.schema.environment import Environment
from flow_lsp.schema.live import live_catalogue
from tests.rules.checking import expect
from tests.rules.test_python_types import registry_of

CATALOGUE = live_catalogue(
    registry_of("""
        class Order(BaseModel):
            sku: str
            score: Annotated[int, Field(ge=0, le=100)]
            size: Literal["s", "m", "l"]
            note: Annotated[str, Field(max_length=50)]
            placed: datetime
            due: date
            level: Level
        @registry.action
        def order() -> Order: ...
        @registry.action
        def orders() -> Iterator[Order]: ...
        @registry.action
        def pack(lines: Iterator[Line]) -> None: ...
        @registry.action
        def close(id: UUID) -> None: ...
        @registry.action
        def rate(
            stars: Annotated[int, Field(ge=0, le=5)] = 0,
            size: Literal["s", "m"] = "s",
            note: Annotated[str, Field(max_length=9)] = "",
            line: Line | None = None,
            parcel: Parcel | None = None,
            template: str = "",
        ) -> None: ...
    """)
)
ENV = Environment([lambda: CATALOGUE], closed=True)
HELPERS = """
flow report {
  header "x-tenant-name" as tenant default "none"
  out text: string
  tenant -> text
}
"""


def source_of(body):
    needs = {
        "one.": "found = run order()\nlet one = found.result\n",
        "all.": "all = run orders()\n",
        "-> o": "out o: any stream\n",
    }
    above = "".join(text for word, text in needs.items() if word in body)
    return f"{HELPERS}flow example {{\n{above}{dedent(body)}\n}}\n"


def findings(source):
    found = check(source.encode(), ENV).diagnostics
    return [each for each in found if each.severity in ("error", "warning")]


ASK = 'question: "Why?", interactions: "Hi."'
TENANT = 'header "x-tenant-name" as tenant default "a"\ntenant -> o\n'
WRONG = {
    "error type.constraint": [
        "run rate(stars: 6)",
        "let many = 6\nrun rate(stars: many)",
        "run rate(line: {quantity: 0})",
        "run rate(parcel: {gram: 1})",
        "run pack(lines: [{quantity: 1}, {quantity: 0}] | flatten)",
        'run list_directory(path: ".", options: {max_depth: 2})',
        'run write_file(path: "a", content: "b", options: {apend: true})',
        'run read_file(path: "a", options: {charset: "utf-9"})',
        'run read_file(path: "a", options: {max_bytes: 1.5})',
        'run read_file(path: "a", options: {omit: ["line"]})',
        'run read_file(path: "a", options: {encoding: "latin-1"})',
        'run list_directory(path: ".", options: {kinds: "folder"})',
        'run web-fetch(url: "u", options: {tls: {verify: false}})',
        'run ticker(options: {every: "10 millis", count: 1})',
        'run ticker(options: {count: 1}, control_events: {command: "halt"})',
        'run sleep_for(duration: "a moment")',
        'run interact_with_llm(interactions: "Hi.", config: {maxTokens: 5})',
        f"run decide({ASK}, attempts: 11)",
        f"run choose({ASK}, options: [])",
        f"run extract({ASK})",
    ],
    "warning type.constraint": [
        "run rate(stars: one.score)",
        "run rate(size: one.size)",
        "run close(id: one.due)",
        'header "x-size" as size default "xl"\nrun rate(size: size)',
        "run rate(note: one.note)",
        "run rate(line: {quantity: one.score})",
        "run rate(line: {quantiti: 1})",
        "if one.score < 50 { run rate(stars: one.score) }",
        'run rate(size: one.score > 1 and "xl" or "s")',
        'run read_file(path: "a") with "x-a11-deadline": "30s"',
    ],
    "error type.mismatch": [
        'run read_file(path: "a", options: {max_bytes: "few"})',
        'run interact_with_llm(interactions: "Hi.", config: {temperature: "low"})',
    ],
    "error form.unknown-field": [
        'd = run list_directory(path: ".")\nd.entries | map it.type -> o',
        "t = run ticker(options: {count: 1})\nt.ticks | map it.count -> o",
    ],
    "warning type.never-equal": [
        f'c = run choose({ASK}, options: ["refund", "praise"])\nc.result == "Refund" -> o',
        'd = run list_directory(path: ".")\nd.entries | where it.kind == "dir" -> o',
    ],
    "warning type.out-of-range": [
        "one.score > 800 -> o",
        "-5 >= one.score -> o",
        "one.level == 3 -> o",
    ],
    "warning sequence.omitted-output": [
        'f = run read_file(path: "a", options: {omit: "text"})\nf.text -> o'
    ],
    "warning name.header": [
        'run report() with "x-tennant-name": "a"',
        'run report() with "tenant-name": "a"',
        'run report() with "x-ten-name": "a"',
        'header "x-a11-llm-modle" as model default "a"\nmodel -> o',
    ],
    "warning name.header-not-passed": [
        TENANT + "run report()",
        TENANT + 'run report() with "x-trace": "1"',
    ],
    "warning form.placeholder": [
        '"Hello, {one.sku}: 5%" -> o\none.sku -> o',
        'all.result | map "${it.sku}" -> o',
    ],
    "warning form.constant-condition": [
        'one.size == "s" or "m" or "l" -> o',
        'one.size == ("s" or "m") -> o',
        'if one.size != "s" and "m" { 1 -> o }',
        "c = try run order()\nif c.status { 1 -> o }",
        "c = try run order()\nnot c.status -> o",
        'header "x-dry" as dry default "false"\nif dry { 1 -> o }',
    ],
    "warning type.operand": [
        "one.sku + 1 -> o",
        "one.sku > 100 -> o",
        "one.due + 24h -> o",
        "one.due + 24h > now() -> o",
        "now() - one.due > 30d -> o",
        "one.due + one.due -> o",
        "all.result | sum it.sku -> o",
        "all.result | map it.sku | avg -> o",
        "one.placed < 2032 -> o",
    ],
    "warning type.format": [
        'strformat("Dear %s", found.result) -> o\none.sku -> o',
        'strformat("Found %s", all.result.sku) -> o',
        'strformat("%(min)d", 5m) -> o',
        'strformat("%(%Y)s", one.due) -> o',
    ],
}
RIGHT = [
    "run rate(stars: one.score - 95)",
    "if one.score <= 5 { run rate(stars: one.score) }",
    'if one.size != "l" { run rate(size: one.size) }',
    "if len(one.note) < 9 { run rate(note: one.note) }",
    "run rate(note: one.note | truncate 5)",
    "run rate(note: slice(one.note, 0, 5))",
    "try run rate(stars: one.score)",
    "one.score > 100 -> o",
    "(all.result | sum it.score) > 500 -> o",
    "(all.result | sum it.level) == 7 -> o",
    "(all.result | avg it.level) == 1.5 -> o",
    "one.score + one.score > 150 -> o",
    'run read_file(path: "a", options: {encoding: "json", other: null, max_bytes: 3.0})',
    'run ticker(options: {every: 1s, "for": "1m30s"})',
    "run sleep_for(duration: 0.5)",
    'run interact_with_llm(interactions: "Hi.", config: {num_predict: 5, web_search: false})',
    'run report() with "x-tenant-name": "a", "x-tenant-id": "b"',
    'run report() with "x-user-name": "a"',
    TENANT + 'run report() forward headers "x-tenant-*"',
    '"Hello, {nobody}" -> o',
    'replace("Hello, {one}", "{one}", one.sku) -> o',
    'run rate(template: "{one}", stars: len(one.sku))',
    'one.size == "s" and "small" or "other" -> o',
    "c = try run order()\nif c.status.ok { 1 -> o }",
    "number(one.sku) + 1 -> o",
    'strformat("{\\"order\\": %s}", one) -> o\none.sku -> o',
    'one.due < now() or one.sku > "A" -> o',
    'strformat("%s", text(found.result)) -> o\none.sku -> o',
]


@pytest.mark.parametrize(
    ("expected", "body"), [(k, body) for k, each in WRONG.items() for body in each]
)
def test_a_mistake_has_one_finding_and_its_fix_ends_it(expected, body):
    source = source_of(body)
    found = findings(source)
    assert [f"{each.severity} {each.code.removeprefix('flow.')}" for each in found] == [expected]
    for fix in found[0].fixes:
        fixed = source
        for edit in reversed(fix.edits):
            fixed = fixed[: edit.start] + edit.text + fixed[edit.end :]
        assert findings(fixed) == [], fixed


@pytest.mark.parametrize("body", RIGHT)
def test_a_right_flow_has_none(body):
    assert findings(source_of(body)) == []


def test_a_struct_is_held_to_what_its_source_declares():
    expect("""
        struct Wide {
          size: string required one of ["s", "m", "l"]
        }
        struct Narrow {
          size: string required one of ["s", "m"]
        }
        flow shrink {
          in  wide: Wide required
          out made: Narrow
          Narrow{size: wide.size} -> made  # warning: type.constraint
        }
    """)


def test_durations_among_choices_are_spelt_as_in_a_flow():
    [found] = findings("""
        struct Long { wait: duration required one of [1s, 2s] }
        struct Short { wait: duration required one of [1s] }
        flow f {
          in given: Long required
          out made: Short
          Short{wait: given.wait} -> made
        }
    """)
    assert "does not take `2s`" in found.message
    assert found.hint == "test for `it in [1s]` first"
