import pytest

from tests.rules.checking import in_flow
from tests.rules.test_missing import SHOP

AROUND = "out seen: any stream\n1 -> seen\nclock = run ticker(options: {every: 1s})\n"
ENDLESS = "# warning: sequence.endless"
UNCHANGED = "# warning: barrier.constant-condition"
AS_LIST = "# warning: sequence.stream-as-list"
HELPERS = """
flow size {
  in  ticks:  any stream
  out result: integer
  ticks | count -> result
}
flow few {
  in  ticks:  any stream
  out result: integer
  ticks | first 3 | count -> result
}
"""


@pytest.mark.parametrize(
    "body",
    [
        f'clock.ticks | then "done" -> seen  {ENDLESS}',
        '"start" then clock.ticks -> seen',
        'clock.ticks | first 2 | then "done" -> seen',
        f"2 -> seen after clock  {ENDLESS}",
        f"clock.ticks -> seen\n2 -> seen after clock  {ENDLESS}",
        "clock.ticks | first 2 -> seen\n2 -> seen after clock",
        f"loop = for tick in clock.ticks {{ tick -> seen }}\n2 -> seen after loop  {ENDLESS}",
        "loop = for tick in clock.ticks { until tick }\n2 -> seen after loop",
        f"n = node()\nclock.ticks -> n\nn -> seen\n2 -> seen after n  {ENDLESS}",
        "nap = wait clock timeout 1s\n2 -> seen after nap",
        f"t = run total(amounts: clock.ticks | map 1)  {ENDLESS}\nt.result -> seen",
        "run write_stdout(content: clock.ticks | text)",
        f"run size(ticks: clock.ticks)  {ENDLESS}",
        "f = run few(ticks: clock.ticks)\nf.result -> seen",
    ],
)
def test_waiting_for_what_never_ends(body):
    in_flow(AROUND + body, SHOP, HELPERS)


@pytest.mark.parametrize(
    "body",
    [
        f"repeat n = 1 {{\n  n <- n  {UNCHANGED}\n  until n > 3\n}}",
        f"repeat n = 1 {{\n  n <- n + 0  {UNCHANGED}\n  until n > 3\n}}",
        f"repeat n = 1 {{  {UNCHANGED}\n  c = run customer(id: n)\n  until c.result.email\n}}",
        "repeat n = 1 {\n  n <- n + 1\n  until n > 3\n}",
    ],
)
def test_a_carried_value_that_never_changes(body):
    in_flow(body, SHOP)


@pytest.mark.parametrize(
    "line",
    [
        f"len(all.result) -> seen  {AS_LIST}",
        f'"a" in all.result.name -> seen  {AS_LIST}',
        f'contains(all.result.name, "a") -> seen  {AS_LIST}',
        f'"a" | where it in all.result.name -> seen  {AS_LIST}',
        '"a" in (all.result.name | collect) -> seen',
        "repeat max 2 { len(all.result.name) -> seen }",
    ],
)
def test_a_stream_is_not_a_list(line):
    in_flow(f"out seen: any stream\nall = run customers()\n{line}", SHOP)
