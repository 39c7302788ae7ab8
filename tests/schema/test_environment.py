import pytest

from flow_lsp.base.span import Origin
from flow_lsp.schema.environment import Environment
from flow_lsp.schema.signature import Provenance
from tests import catalogues


@pytest.mark.parametrize(
    ("port", "expected"),
    [
        (catalogues.port("p", "text/markdown"), "string"),
        (catalogues.port("p", "image/png"), "bytes"),
        (catalogues.port("p", "application/json"), "any"),
        (catalogues.port("p", "float"), "number"),
        (catalogues.port("p", "str[]"), "list[string]"),
        (catalogues.port("p", "text/plain", json_schema={"type": "integer"}), "integer"),
        (catalogues.port("p", "application/json;type=t.T", json_schema={"type": "integer"}), "t.T"),
    ],
)
def test_the_type_of_a_port(port, expected):
    assert (
        str(
            catalogues.environment(catalogues.action("a", inputs=(port,)))
            .action("a")
            .inputs["p"]
            .type
        )
        == expected
    )


def test_a_projects_action_wins_and_later_sources_are_not_asked():
    env = Environment(
        [
            lambda: catalogues.catalogue((catalogues.action("read_file"),)),
            lambda: pytest.fail("asked"),
        ]
    )
    assert env.action("read_file").provenance is Provenance.PROJECT
    assert Environment().action("read_file").provenance is Provenance.STANDARD
    assert Environment(standard=False).action("read_file") is None


def test_an_ambiguous_name_hides_a_standard_action():
    catalogue = catalogues.catalogue()
    catalogue.ambiguous = {"read_file": (Origin("a.flow"), Origin("b.flow"))}
    env = Environment([lambda: catalogue])
    assert env.action("read_file") is None
    assert len(env.conflicting_definitions("read_file")) == 2


def test_a_tag_may_refer_to_itself():
    tree = {"tag": "t.Tree", "fields": [{"name": "children", "type": "list", "element": "t.Tree"}]}
    found = catalogues.environment(types=(tree,)).tag("t.Tree")
    assert found.closed
    assert found.fields["children"].type.item is found


@pytest.mark.parametrize(("required", "argument"), [(True, "a"), (False, None)])
def test_an_action_is_a_function_of_its_one_required_input(required, argument):
    action = catalogues.action(
        "f",
        inputs=(catalogues.port("a", required=required), catalogues.port("b")),
        outputs=(catalogues.port("r"),),
    )
    port = catalogues.environment(action).action("f").positional_input
    assert (port and port.name) == argument
