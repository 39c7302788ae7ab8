import json
import runpy
from pathlib import Path

import a11
import pytest
from a11.sdk import interact_with_llm_schema
from a11.sdk.audio import actions as audio
from a11.sdk.bash import schemas as shell
from a11.sdk.flow_tools import schemas as flow_tools
from a11.sdk.http import actions as http

from flow_lsp.language.types import CHUNK, UNKNOWN
from flow_lsp.schema.environment import Environment
from flow_lsp.schema.standard import standard_catalogue

CATALOGUE = standard_catalogue()
OUR_OWN_PORTS = {("flow_actions", "types"), ("flow_run", "warnings"), ("flow_run", "dropped")}
SCHEMAS_OF_A11 = {
    value.name: value
    for module in (audio, flow_tools, http, interact_with_llm_schema, shell)
    for value in vars(module).values()
    if isinstance(value, a11.ActionSchema)
}


def test_everything_that_hover_shows_has_a_description():
    entries = [*CATALOGUE.actions.values(), *CATALOGUE.types.values()]
    for action in CATALOGUE.actions.values():
        entries += [*action.ports, *action.headers.values()]
    entries += (
        field for host_type in CATALOGUE.types.values() for field in host_type.fields.values()
    )
    assert [entry for entry in entries if not entry.description] == []


@pytest.mark.parametrize("name", sorted(SCHEMAS_OF_A11))
def test_ports_are_those_of_a11(name):
    ours, theirs = CATALOGUE.actions[name], SCHEMAS_OF_A11[name]
    for side, other in ((ours.inputs, theirs.inputs), (ours.outputs, theirs.outputs)):
        shapes = {(port.name, port.media_type, not port.stream) for port in side.values()}
        shapes = {shape for shape in shapes if (name, shape[0]) not in OUR_OWN_PORTS}
        assert shapes == {(port.name, port.type, port.unary) for port in other.values()}
    assert all(theirs.inputs[name].required for name, port in ours.inputs.items() if port.required)


@pytest.mark.parametrize("tag", [tag for tag, entry in CATALOGUE.types.items() if entry.fields])
def test_fields_are_those_that_a11_sends(tag):
    value = a11.get_global_serialization_registry().resolve_type(tag)()
    sent = getattr(type(value), "model_fields", None) or json.loads(a11.to_chunk(value).data)
    assert set(CATALOGUE.types[tag].fields) == set(sent)


def test_an_interaction():
    fields = Environment().tag("a11.sdk.Interaction").fields
    assert fields["role"].type.choices == ("user", "model", "system")
    assert fields["content"].type.item is CHUNK
    assert str(fields["action_inputs"].type) == "object[list[a11.NodeFragment]]"
    assert not any(field.required for field in fields.values())


def test_inputs_that_convert_take_anything():
    env = Environment()
    assert env.action("write_stdout").inputs["content"].type is UNKNOWN
    members = env.action("sleep_for").inputs["duration"].type.members
    assert [str(each) for each in members] == ["duration", "number", "string"]


def test_the_types_are_those_of_the_definitions_that_a_run_uses():
    generator = runpy.run_path(str(Path(__file__).parents[2] / "tools/generate_standard_types.py"))
    assert generator["TARGET"].read_text() == generator["generated"](), "run `make docs`"
