"""Runs state graphs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Generic

from flow_lsp.builders.graph.actions import GraphActions
from flow_lsp.builders.graph.builder import Flow, StateT, document_of
from flow_lsp.builders.graph.parts import ConfigError
from flow_lsp.builders.hosting import ModelHandler, RunSettings
from flow_lsp.builders.tools import ToolContext
from flow_lsp.builders.writing import compiled
from flow_lsp.runtime.api.actions import ActionRegistry, RunOptions


@dataclass(frozen=True)
class FlowResult(Generic[StateT]):
    state: StateT
    path: list[str]
    """The nodes that ran, in the order in which they ended."""


class FlowRunner:
    """`executor` has the tools. With `trace_state`, each node logs the changes that it makes."""

    def __init__(
        self,
        executor: ActionRegistry | None = None,
        *,
        model: ModelHandler | None = None,
        trace_state: bool = False,
        headers: Mapping[str, object] | None = None,
        run_options: RunOptions | None = None,
    ) -> None:
        self._settings = RunSettings(executor, model, headers, run_options)
        self._trace_state = trace_state

    async def run(
        self,
        flow: Flow[StateT],
        start: Mapping[str, Any] | StateT | None = None,
        *,
        ctx: ToolContext | None = None,
    ) -> FlowResult[StateT]:
        """Inside another run, such as a conversation's turn, the graph runs as part of that run."""
        if not isinstance(flow, Flow):
            raise ConfigError(f"a runner takes a `Flow` of `flow_lsp.chat.graph`, not {flow!r}")
        document, tools, shared = (
            document_of(flow),
            self._settings.registry(),
            ctx.state if ctx else {},
        )
        actions = GraphActions(document, tools, shared, logs_changes=self._trace_state)
        inputs = {"state": actions.states.first({} if start is None else start)}
        plan = compiled(document.source, document.name)
        with self._settings.starting() as (headers, options):
            outputs = await plan.invoke(
                inputs, registry=actions.registry, headers=headers, run_options=options
            )
        return FlowResult(actions.states.model(outputs["result"]), actions.path)
