from functools import cache

import llguidance
import pytest
from hypothesis import HealthCheck, given, settings, strategies
from hypothesis.extra.lark import from_lark
from lark import Lark
from llguidance.gbnf_to_lark import gbnf_to_lark

from flow_lsp.generation.flows import flow_rules
from flow_lsp.generation.notations import NOTATIONS
from flow_lsp.rules.checker import check
from flow_lsp.schema.environment import Environment
from flow_lsp.syntax.document import parse
from tests import catalogues


def action(name, inputs="", outputs="", **more):
    """A port with `!` is required, and one with `*` a stream."""

    def ports(names):
        return tuple(
            catalogues.port(n.strip("!*"), unary="*" not in n, required="!" in n)
            for n in names.split()
        )

    return catalogues.action(name, inputs=ports(inputs), outputs=ports(outputs), **more)


CATALOGUE = catalogues.catalogue(
    (
        action("web-search", "limit query! lang", "hits*"),
        action("web_search", "q", "total"),
        action("fetch", "url!", "text"),
        action("summarise", "pages*! style", "summary cost"),
        action("main", "in status", "it status"),
        action("shop.prix-é", "étage!", "prix"),
        action('two "words"/2', "a/b ok", "c/d"),
        action("status", "x", "y"),
        action("in_box", "x", "y"),
        action("ping", runnable=False),
        action("unwritable", "a/b!"),
    )
)
ENVIRONMENT = Environment([lambda: CATALOGUE], closed=True, standard=False)
NOT_REAL = ("flow.name.unknown-action", "flow.name.unknown-port", "flow.form.unknown-builtin")

DIGEST = """flow main_ {
  in in_question: string required
  out out_answer: string

  web_search = run web-search(limit: 3, query: lower(in_question))
  summarise = try run summarise() timeout 30s
  for item in (web_search.hits | where it.score > 0.5 | first 3) parallel 3 {
    fetch2 = run fetch(url: item.url)
    fetch2.text | truncate 2000 -> summarise.pages
  }
  if (status summarise).ok {
    summarise.summary -> out_answer
  } else {
    fail unavailable "no \\"summary\\""
  }
}
"""


@cache
def grammar(notation, names=tuple(CATALOGUE.actions)):
    return NOTATIONS[notation](flow_rules(ENVIRONMENT, names))


class Bytes:
    """A tokenizer with a token for each byte."""

    tokens = [*(bytes([byte]) for byte in range(256)), b"<end>"]
    eos_token_id, bos_token_id, special_token_ids = 256, None, [256]

    def __call__(self, text):
        return list(text if isinstance(text, bytes) else text.encode())


@cache
def matcher(notation):
    written = grammar(notation)
    tokenizer = llguidance.LLTokenizer(llguidance.TokenizerWrapper(Bytes()))
    made = llguidance.LLMatcher(
        tokenizer, gbnf_to_lark(written) if notation == "gbnf" else written, log_level=0
    )
    assert not made.is_error(), made.get_error()
    return made


def may_be_written(document, notation):
    fresh = matcher(notation).deep_copy()
    return fresh.consume_tokens(list(document.encode())) and fresh.is_accepting()


def assert_parses_and_names_real_things(document):
    assert not any(found.severity == "error" for found in parse(document.encode()).diagnostics)
    codes = {found.code for found in check(document.encode(), ENVIRONMENT).findings}
    assert [code for code in codes if code.startswith("flow.syntax.") or code in NOT_REAL] == []


@settings(max_examples=40, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(strategies.deferred(lambda: from_lark(Lark(grammar("lark")))))
def test_what_lark_draws_parses_and_names_only_real_actions_and_ports(document):
    assert_parses_and_names_real_things(document)
    assert may_be_written(document, "lark")


@pytest.mark.parametrize("notation", NOTATIONS)
def test_a_useful_flow_can_be_written(notation):
    assert may_be_written(DIGEST, notation)
    assert check(DIGEST.encode(), ENVIRONMENT).diagnostics == []


@pytest.mark.parametrize("notation", NOTATIONS)
@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("run fetch(", "run erase("),
        ("fetch2.text", "fetch2.hits"),
        ("fetch2.text", "fetch2.url"),
        ("summarise.pages", "summarise.summary"),
        ("url: item.url", "query: item.url"),
        ("url: item.url", ""),
        ("limit: 3", "limit: 3, limit: 4"),
        ("fetch2 = run", "summarise = run"),
        ("lower(", "erase("),
        ("-> out_answer", "-> in_question"),
        ("flow main_", "flow fetch"),
    ],
)
def test_a_wrong_name_cannot_be_written(notation, right, wrong):
    assert right in DIGEST and not may_be_written(DIGEST.replace(right, wrong), notation)


def test_there_is_a_grammar_without_actions():
    Lark(grammar("lark", ())).parse("flow main {\n  out out_n: integer\n\n  1 + 2 -> out_n\n}\n")


@pytest.mark.parametrize("notation", NOTATIONS)
@pytest.mark.parametrize(
    "pipeline",
    [
        "in_0 * 2 if in_0 else -(in_0)",
        "in_0 | distinct | distinct by it.url | index by it",
        "in_0 | group bool(it) | group by it.url | map (it.values | flatten | sum)",
        "in_0 | first in_0 | batch 2 within 1s",
    ],
)
def test_arithmetic_keys_and_amounts_can_be_written(pipeline, notation):
    document = f"flow main_ {{\n  in in_0: any\n  out out_0: any\n\n  {pipeline} -> out_0\n}}\n"
    assert may_be_written(document, notation)
