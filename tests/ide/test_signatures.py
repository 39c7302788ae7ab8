import pytest

from flow_lsp.ide.signatures import usage_at
from tests.ide.marked import AROUND


@pytest.mark.parametrize(
    ("line", "start", "active"),
    [
        ("run web-search(<|>", "web-search(query", "query: string required"),
        ("run web-search(query: trim(question), <|>)", "web-search(", "limit: integer"),
        ("run web-search(\n    limit: 1,\n    <|>\n  )", "web-search(", "query: string required"),
        ("run web-search(limit: <|>1, query: question)", "web-search(", "limit: integer"),
        ("run web-search(query: trim(<|>))", "trim(", "s"),
        ("question | map slice(it, <|>", "slice(", "start"),
        ("scores | map tidy(<|>)", "tidy(", "pieces: string stream required"),
        ("scores | map web-search(it, <|>)", "web-search(", "limit: integer"),
        ("scores | map web-search(limit: 1, <|>)", "web-search(", "query: string required"),
        ("scores | map round(it, <|>)", "round(", "places"),
        ("scores | group by <|>", "group by", "KEY"),
        ("scores | batch 2 within <|>", "batch N within", "DURATION"),
        ("run tidy() retry <|>", "retry", "N"),
        ("run tidy() retry 2 backoff <|>", "retry", "DURATION"),
        ("scores | map tidy(it) retry 2 on aborted, <|>", "retry", "CODE"),
        ("zip(orders, <|>", "zip(", "SOURCE"),
        ("orders | first <|>", "first", "N"),
        ("scores | fold <|>", "fold", "START"),
        ("scores | fold 0 as total, <|>", "fold", "VALUE"),
    ],
)
def test_the_argument_at_the_cursor(scene, line, start, active):
    usage = usage_at(scene(AROUND % line).cursor)
    parameter = usage.parameters[usage.active]
    assert usage.label.startswith(start)
    assert usage.label[parameter.start : parameter.end] == active


@pytest.mark.parametrize(
    "line", ["run tidy()<|>", "run mystery(<|>)", "orders | count <|>", "orders | first 1\n  <|>"]
)
def test_none_outside_known_arguments(scene, line):
    assert usage_at(scene(AROUND % line).cursor) is None
