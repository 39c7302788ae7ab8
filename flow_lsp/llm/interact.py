"""The action `interact_with_llm`."""

import asyncio
from importlib import import_module

from flow_lsp.base.extras import MissingExtra
from flow_lsp.llm.interactions import Interaction
from flow_lsp.llm.providers.endpoints import endpoint_of
from flow_lsp.llm.turn import Turn
from flow_lsp.runtime.api.actions import Action, ActionSchema, in_time, standard_schema


def _schema() -> ActionSchema:
    schema = standard_schema("interact_with_llm").model_copy(deep=True)
    for port in schema.inputs["interactions"], schema.outputs["new_interactions"]:
        # The class lets a registry's flows build one. The port still takes any value.
        port.typeinfo, port.json_schema = Interaction, {}
    return schema


INTERACT_WITH_LLM_SCHEMA = _schema()


async def interact_with_llm(action: Action) -> None:
    """One turn, tool calls included, with the model that the action's headers choose."""
    async with in_time(action):
        endpoint = endpoint_of(action)
        try:
            # A provider's library takes seconds to import, in which other steps must go on.
            await asyncio.to_thread(import_module, endpoint.provider.adapter)
            from flow_lsp.llm.providers.connection import connected
        except ImportError as error:
            raise MissingExtra("llm", "talking to a model", error.name) from None
        async with connected(endpoint, action) as model:
            await Turn(action, model).take()
