import pytest

from flow_lsp.base.span import Origin
from flow_lsp.schema.catalogue import Action, Catalogue, HostType, Port, TypeField
from flow_lsp.schema.environment import Environment
from flow_lsp.schema.signature import Provenance


def environment_of(*actions, types=()):
    return Environment([lambda: Catalogue(actions, types)])


@pytest.mark.parametrize(
    ("port", "expected"),
    [
        (Port("p", "text/markdown"), "string"),
        (Port("p", "image/png"), "bytes"),
        (Port("p", "application/json"), "any"),
        (Port("p", "float"), "number"),
        (Port("p", "str[]"), "list[string]"),
        (Port("p", "text/plain", json_schema={"type": "integer"}), "integer"),
        (Port("p", "application/json;type=t.T", json_schema={"type": "integer"}), "t.T"),
    ],
)
def test_the_type_of_a_port(port, expected):
    assert str(environment_of(Action("a", inputs=(port,))).action("a").inputs["p"].type) == expected


def test_a_projects_action_wins_and_later_sources_are_not_asked():
    env = Environment([lambda: Catalogue((Action("read_file"),)), lambda: pytest.fail("asked")])
    assert env.action("read_file").provenance is Provenance.PROJECT
    assert Environment().action("read_file").provenance is Provenance.STANDARD
    assert Environment(standard=False).action("read_file") is None


def test_an_ambiguous_name_hides_a_standard_action():
    catalogue = Catalogue()
    catalogue.ambiguous = {"read_file": (Origin("a.flow"), Origin("b.flow"))}
    env = Environment([lambda: catalogue])
    assert env.action("read_file") is None
    assert len(env.conflicting_definitions("read_file")) == 2


def test_a_tag_may_refer_to_itself():
    tree = HostType("t.Tree", fields=(TypeField("children", "list", element="t.Tree"),))
    found = environment_of(types=(tree,)).tag("t.Tree")
    assert found.closed
    assert found.fields["children"].type.item is found


@pytest.mark.parametrize(("required", "argument"), [(True, "a"), (False, None)])
def test_an_action_is_a_function_of_its_one_required_input(required, argument):
    action = Action("f", inputs=(Port("a", required=required), Port("b")), outputs=(Port("r"),))
    ports = environment_of(action).action("f").as_function()
    assert (ports and ports[0].name) == argument
