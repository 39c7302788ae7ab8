"""Holds the parts that cannot be derived from the table of operators to that table."""

import json
from itertools import product
from pathlib import Path

import pytest

from flow_lsp import flow
from flow_lsp.format.formatter import format_source
from flow_lsp.language.operators import INFIX, OPERATORS, Associativity, Operands, Precedence
from flow_lsp.language.types import BOOL
from flow_lsp.syntax.document import parse
from tests.syntax.parsing import expression_of, shown

RULES = json.loads((Path(__file__).parents[2] / "grammar/src/grammar.json").read_text())["rules"]
BINARY = [row for row in INFIX.values() if row.operands is not Operands.VALUE_AND_TYPE]


def spellings(rule):
    """The operator tokens in a rule of the grammar, without those of its operands."""
    if rule["type"] == "STRING":
        return {rule["value"].lower()}
    if rule["type"] == "ALIAS" and not rule["named"]:
        return {rule["value"]}
    if rule["type"] == "SYMBOL":
        named = RULES.get(rule["name"], {})
        return spellings(named) if named.get("type") in ("TOKEN", "STRING") else set()
    parts = rule.get("members") or [rule["content"]]
    return set().union(*map(spellings, parts))


def test_the_grammar_has_the_operators_and_precedences_of_the_table():
    forms = [RULES[each["name"]] for each in RULES["_value"]["members"][1:]]
    levels = [level for form in forms for level in form.get("members", [form])]
    found = {(symbol, level["value"]) for level in levels for symbol in spellings(level)}
    found.remove(("else", Precedence.CONDITIONAL))
    assert found == {(row.symbol, row.precedence) for row in OPERATORS}


def test_every_pair_groups_as_the_table_says():
    for first, second in product(BINARY, repeat=2):
        one, two = first.symbol, second.symbol
        text = f"a {one} b {two} c"
        if first.precedence > second.precedence:
            assert shown(expression_of(text)) == f"((a {one} b) {two} c)"
        elif first.precedence < second.precedence:
            assert shown(expression_of(text)) == f"(a {one} (b {two} c))"
        elif first.associativity is Associativity.LEFT:
            assert shown(expression_of(text)) == f"({text})"
        else:
            (error,) = parse(f"flow f {{ {text} -> x }}".encode()).diagnostics
            assert "do not chain" in error.message


@pytest.mark.parametrize("row", BINARY, ids=lambda row: row.symbol)
async def test_an_operator_is_formatted_and_runs(row):
    right = "[3]" if row.operands is Operands.ITEM_AND_CONTAINER else "3"
    source = f"flow f {{\n  out y: any\n  (6   {row.symbol}   {right}) -> y\n}}\n"
    assert f" {row.symbol} {right})" in format_source(source.encode()).text.decode()
    result = (await flow.loads(source)["f"].invoke())["y"]
    assert isinstance(result, int | float)
    assert isinstance(result, bool) == (row.result is BOOL)


def test_an_operator_without_a_row_is_not_taken_for_another(monkeypatch):
    monkeypatch.delitem(INFIX, "<")
    with pytest.raises(KeyError):
        expression_of("a < b")
