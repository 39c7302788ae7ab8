"""The grammar of the flows that can be written over a registry."""

from collections.abc import Iterable
from typing import Literal

from flow_lsp.base.status import invalid
from flow_lsp.base.wording import listed, quoted
from flow_lsp.generation.flows import flow_rules
from flow_lsp.generation.notations import NOTATIONS
from flow_lsp.runtime.api.actions import ActionRegistry
from flow_lsp.runtime.api.policy import AllowList
from flow_lsp.schema.environment import Environment
from flow_lsp.schema.live import offered_catalogue
from flow_lsp.schema.standard import FLOW_TOOLS


def flow_grammar(
    registry: ActionRegistry,
    allowed_actions: Iterable[str] = "*",
    *,
    format: Literal["gbnf", "lark"] = "gbnf",
) -> str:
    """For constrained decoding. It names only the actions that a pattern covers."""
    if format not in NOTATIONS:
        raise invalid(f"{quoted(format)} is not a format; they are {listed(NOTATIONS)}")
    env = Environment([lambda: offered_catalogue(registry)], standard=False)
    return NOTATIONS[format](flow_rules(env, composable(env, AllowList(allowed_actions))))


def composable(env: Environment, allowed: AllowList) -> list[str]:
    return [name for name in env.action_names() if name in allowed and name not in FLOW_TOOLS]
