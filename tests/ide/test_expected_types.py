from flow_lsp.ide import expected_types
from flow_lsp.resolve import graph


def test_every_kind_of_term_can_be_walked():
    assert set(expected_types._SUBTERMS) == {graph.Term, *graph.Term.__subclasses__()}
