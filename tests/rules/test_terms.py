from flow_lsp.resolve import graph
from flow_lsp.rules.checker import check
from flow_lsp.rules.terms import terms_of
from flow_lsp.schema.environment import Environment

EVERY_KIND = b"""
flow twice {
  in n: integer
  out m: integer
  n -> m
}
flow main {
  in xs: list stream
  in n: integer
  xs
    | map {a: [...[1], -(2 + n)], b: not 3, c: it[4] if 5 else len(6), d: 7 as string}
    | map twice(n: (it.a | first (8 * n) | sum 9))
    | first (10)
    -> _
  logf "%s" 11
  run twice(n: 12) retry (13 + n)
}
"""


def test_the_terms_inside_every_kind_of_term_are_found():
    terms = list(terms_of(check(EVERY_KIND, Environment()).program.flows["main"]))
    assert set(map(type, terms)) == set(graph.Term.__subclasses__())
    values = {each.value for each in terms if isinstance(each, graph.Constant)}
    assert values >= {*range(1, 10), 11, 12, 13}
