"""Flows, the inputs to give them, and the answer that every way in must give."""

from typing import Any, NamedTuple

SOURCE = """
struct Job {
  name:  string required matching "^[a-z]+$"
  took:  duration required
  tries: integer 1..5 default 3
  lane:  string one of ["fast", "slow"] default "slow"
}

struct Order {
  job:  Job required
  tags: list[string]
}

struct Tree {
  size:     integer required 0..9
  children: list[Tree]
}

flow job {
  in  given:  Job required
  out result: object
  let j = given
  ({slow: j.took > 30m, tries: j.tries, lane: j.lane, fields: len(j)}) -> result
}

flow order {
  in  given:  Order required
  out result: object
  let o = given
  ({slow: o.job.took > 30m, tries: o.job.tries, tags: o.tags}) -> result
}

flow tree {
  in  given:  Tree required
  out result: object
  ({size: given.children[0].children[0].size}) -> result
}

flow span {
  in  given:  duration required
  out result: object
  ({seconds: seconds(given)}) -> result
}

flow moment {
  in  given:  time required
  out result: object
  ({seconds: seconds(given - time("2026-01-31T09:00:00Z"))}) -> result
}

flow blob {
  in  given:  bytes required
  out result: object
  ({size: len(given)}) -> result
}

flow numbers {
  in  given:  list[integer] required
  out result: object
  ({all: given}) -> result
}

flow spans {
  in  given:  duration stream
  out result: object
  given | map seconds(it) | collect | map {all: it} -> result
}

flow add {
  in  given:  integer required
  in  more:   integer
  out result: object
  ({sum: given + default(more, 10)}) -> result
}
"""
REFUSED = "INVALID_ARGUMENT"


class Values(list):
    """Several values for one port. Any other list is a single value."""


class Case(NamedTuple):
    flow: str
    inputs: dict[str, Any]
    answer: dict[str, Any] | str
    """The output `result`, or the name of a status."""


def given(flow, value, answer):
    return Case(flow, {"given": value}, answer)


def tree(size):
    return {"size": 1, "children": [{"size": 2, "children": [{"size": size}]}]}


JOB = {"name": "ok", "took": "10m"}
DEFAULTS = {"slow": False, "tries": 3, "lane": "slow", "fields": 4}
CHOSEN = {"tries": 5, "lane": "fast"}
CASES = {
    "defaults": given("job", JOB, DEFAULTS),
    "every field": given("job", JOB | CHOSEN, DEFAULTS | CHOSEN),
    "duration field": given("job", JOB | {"took": "1h"}, DEFAULTS | {"slow": True}),
    "ISO duration field": given("job", JOB | {"took": "PT1H"}, DEFAULTS | {"slow": True}),
    "unknown field": given("job", JOB | {"colour": "red"}, DEFAULTS),
    "off the pattern": given("job", JOB | {"name": "../X"}, REFUSED),
    "above the range": given("job", JOB | {"tries": 6}, REFUSED),
    "below the range": given("job", JOB | {"tries": 0}, REFUSED),
    "not a choice": given("job", JOB | {"lane": "middle"}, REFUSED),
    "not a duration field": given("job", JOB | {"took": "soon"}, REFUSED),
    "missing field": given("job", {"name": "ok"}, REFUSED),
    "number for a struct": given("job", 3, REFUSED),
    "nested": given(
        "order",
        {"job": JOB | {"took": "1h"}, "tags": ["a", "é"]},
        {"slow": True, "tries": 3, "tags": ["a", "é"]},
    ),
    "nested off the pattern": given("order", {"job": JOB | {"name": "../X"}}, REFUSED),
    "recursive": given("tree", tree(7), {"size": 7}),
    "recursive above the range": given("tree", tree(10), REFUSED),
    "duration": given("span", "1m30s", {"seconds": 90}),
    "ISO duration": given("span", "PT1H", {"seconds": 3600}),
    "not a duration": given("span", "soon", REFUSED),
    "instant": given("moment", "2026-01-31T10:01:00+01:00", {"seconds": 60}),
    "not an instant": given("moment", "yesterday", REFUSED),
    "bytes": given("blob", "héllo", {"size": 6}),
    "list": given("numbers", [1, 2], {"all": [1, 2]}),
    "list of one": given("numbers", [1], {"all": [1]}),
    "empty list": given("numbers", [], {"all": []}),
    "wrong item": given("numbers", [1, "pear"], REFUSED),
    "null item": given("numbers", [1, None], REFUSED),
    "object for a list": given("numbers", {"a": 1}, REFUSED),
    "stream": given("spans", Values(["1s", "PT1M"]), {"all": [1, 60]}),
    "stream left out": Case("spans", {}, {"all": []}),
    "wrong value in a stream": given("spans", Values(["1s", "soon"]), REFUSED),
    "null in a stream": given("spans", Values(["1s", None]), REFUSED),
    "optional given": Case("add", {"given": 1, "more": 2}, {"sum": 3}),
    "optional left out": given("add", 1, {"sum": 11}),
    "required left out": Case("add", {"more": 2}, REFUSED),
    "unknown input": Case("add", {"given": 1, "mroe": 2}, REFUSED),
    "text for an integer": given("add", "pear", REFUSED),
    "fraction for an integer": given("add", 1.5, REFUSED),
    "two values for one": given("add", Values([1, 2]), REFUSED),
}
