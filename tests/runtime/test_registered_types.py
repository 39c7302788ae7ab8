"""A model that only `register_type` names is known to Python's checks, as to `flow-check`."""

import pytest
from pydantic import BaseModel

from flow_lsp import ActionRegistry, StatusException, flow
from flow_lsp.remote.protocol.directory import catalogue_of
from flow_lsp.schema.live import live_catalogue

BODIES = ["claim.FIELD -> o", "claim | map echo(it.FIELD) -> o"]
source_of = "flow main {{\n in claim: vet.Claim required\n out o: any\n {}\n}}".format


class Claim(BaseModel):
    policy: str


@pytest.fixture
def registry():
    registry = ActionRegistry()
    registry.register_type(Claim, "vet.Claim")

    @registry.action
    def echo(text: str) -> str:
        return text

    return registry


@pytest.mark.parametrize("body", BODIES)
async def test_a_misspelt_field_is_refused_by_every_way_in(registry, body):
    wrong = source_of(body.replace("FIELD", "polcy"))
    with pytest.raises(flow.FlowSyntaxError, match="no field `polcy`"):
        flow.register(wrong, registry)
    with pytest.raises(flow.FlowSyntaxError, match="no field `polcy`"):
        flow.loads(wrong).register_all(registry)
    with pytest.raises(StatusException, match="no field `polcy`"):
        await flow.loads(wrong).main.invoke(claim={"policy": "P1"}, registry=registry)


@pytest.mark.parametrize("body", BODIES)
async def test_a_right_field_runs(registry, body):
    right = source_of(body.replace("FIELD", "policy"))
    for program in (flow.register(right, registry), flow.loads(right)):
        assert await program.main.invoke(claim={"policy": "P1"}, registry=registry) == {"o": "P1"}


def test_a_catalogue_has_the_model_and_a_peer_is_not_told_of_it(registry):
    assert list(live_catalogue(registry).types["vet.Claim"].fields) == ["policy"]
    assert catalogue_of(registry).types == {}
