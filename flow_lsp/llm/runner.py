"""Tools for an application that talks to a provider itself."""

from collections.abc import Iterable, Mapping
from typing import Any

from msgspec import Struct

from flow_lsp.base.status import Status
from flow_lsp.llm import fragments
from flow_lsp.llm.conversation import as_interaction, now_in_millis
from flow_lsp.llm.interactions import Interaction, NodeFragment, Role
from flow_lsp.llm.toolbox import Toolbox
from flow_lsp.llm.tools import Tool
from flow_lsp.runtime.api.actions import Action, ActionRegistry, own_registry
from flow_lsp.runtime.api.policy import AllowList

__all__ = ["ExecutedActions", "execute_actions_from_interaction", "get_tool_definitions"]


class ExecutedActions(Struct):
    """By the id of each call: what it wrote, and how it failed if it did."""

    outputs: dict[str, list[NodeFragment]]
    errors: dict[str, Status]

    def text(self, call_id: str) -> str:
        """The result of a call, as a model should be shown it."""
        return fragments.result_text(self.outputs[call_id], self.errors.get(call_id, Status()))

    def to_interaction(self, previous_interaction_id: str = "") -> Interaction:
        """The entry that follows the model's in the history."""
        return Interaction(
            role=Role.USER,
            previous_interaction_id=previous_interaction_id,
            created_at_millis=now_in_millis(),
            action_outputs=self.outputs,
            backend_specific_metadata=fragments.failure_metadata(self.errors),
        )


def get_tool_definitions(
    registry: ActionRegistry | None, allowed_actions: Iterable[str] | None = None
) -> list[dict[str, Any]]:
    """The `name`, `description` and `input_schema` of each action that a pattern covers."""
    if registry is None:
        return []
    allowed, registry = AllowList(allowed_actions or ()), own_registry(registry)
    names = [name for name in registry.list_registered_actions() if name in allowed]
    return [Tool(registry.get_schema(name), registry).definition for name in names]


async def execute_actions_from_interaction(
    interaction: Interaction,
    action: Action,
    registry: ActionRegistry | None = None,
    rejected: Mapping[str, Status] | None = None,
    *,
    max_output_bytes: int | None = fragments.MAX_RESULT_BYTES,
) -> ExecutedActions:
    """Run the interaction's tool calls together, under the allow-list in the action's headers.

    A call whose id is in `rejected` is not run, and has that status.
    """
    calls = fragments.calls_in(as_interaction(interaction))
    errors = {call.id: rejected[call.id] for call in calls if rejected and call.id in rejected}
    executed = ExecutedActions({call.id: [] for call in calls}, errors)
    wanted = [call for call in calls if call.id not in errors]
    for call, outcome in zip(wanted, await Toolbox(action, registry).call_all(wanted), strict=True):
        if outcome.status.is_ok():
            executed.outputs[call.id] = fragments.output_fragments(
                outcome.outputs, max_output_bytes
            )
        else:
            errors[call.id] = outcome.status
    return executed
