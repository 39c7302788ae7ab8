"""What `connect` gives: a peer's actions, and sources that are checked and run there."""

import asyncio
from abc import abstractmethod
from collections.abc import Mapping
from functools import partial
from typing import Any

from flow_lsp.base.status import StatusCode, failure
from flow_lsp.loader.sent_sources import SentSource
from flow_lsp.remote.protocol.directory import Directory
from flow_lsp.runtime.api.actions import (
    Action,
    ActionRegistry,
    ActionSchema,
    Handler,
    NodeMap,
    RunOptions,
    Timeout,
)
from flow_lsp.runtime.api.programs import FlowRun
from flow_lsp.runtime.api.transport import DefaultNodeMap, RemotePeer, Run, Waiting, action_of
from flow_lsp.runtime.api.values import text, utf8
from flow_lsp.runtime.failures import Source
from flow_lsp.schema.catalogue import Catalogue


class Session(RemotePeer):
    """A gateway, or the workers of a broker. As the `peer` of a run, it is where `call` goes."""

    def __init__(self, registry: ActionRegistry) -> None:
        self.node_map: NodeMap = DefaultNodeMap()
        self._registry = registry

    @property
    @abstractmethod
    def _directory(self) -> Directory: ...

    async def _perform_source(self, source: Source, action: Action) -> None:
        raise failure(StatusCode.UNIMPLEMENTED, "only a `flow gateway` runs a source that is sent")

    async def _until_lost(self) -> str:
        """Gives the reason, once no more calls can be made. A broker's client reconnects itself."""
        return await asyncio.Future[str]()

    @property
    def catalogue(self) -> Catalogue:
        return self._directory.catalogue

    def describe(self, name: str, /) -> ActionSchema | None:
        return self._directory.describe(name)

    def get_node_map(self) -> NodeMap:
        return self.node_map

    async def list_actions(self) -> dict[str, ActionSchema]:
        """The schemas of the peer's actions and flows, by name."""
        described = ((name, self.describe(name)) for name in self.catalogue.actions)
        return {name: schema for name, schema in described if schema}

    def action(self, name: str) -> Action:
        """One of the peer's actions, ready to `call`."""
        if (schema := self.describe(name)) is None:
            raise self.not_found(name)
        return Action(schema, session=self)

    async def check(self, source: str | bytes) -> dict[str, Any]:
        """The plan of a source, as `flow_check` gives it. Errors are `INVALID_ARGUMENT`."""
        action = self.action("flow_check")
        await action["source"].finalize(text(source))
        try:
            plan: dict[str, Any] = await action.call()["plan"].consume()
            await action.wait()
        finally:
            action.cancel()
        return plan

    def start(
        self,
        source: str | bytes,
        inputs: Mapping[str, Any] | None = None,
        /,
        *,
        flow: str | None = None,
        headers: Mapping[str, object] | None = None,
        timeout: Timeout = None,
        node_map: NodeMap | None = None,
        strict: bool = False,
        run_options: RunOptions | None = None,
        **named_inputs: Any,
    ) -> FlowRun:
        """A run of one flow on the peer, by default the first, as `FlowPlan.start` gives here."""
        # Its ports are known from the text alone. The peer checks it against its own actions.
        sent = SentSource(utf8(source), None)
        handler = sent.handler(flow)
        if inputs is None and "inputs" not in handler.schema.inputs:
            inputs = named_inputs.pop("inputs", None)
        run = _RemoteRun(
            handler,
            {**(inputs or {}), **named_inputs},
            registry=self._registry,
            headers=headers,
            timeout=timeout,
            node_map=node_map or self.node_map,
            strict=strict,
            options=run_options,
            explain=lambda error: error,
        )
        run.perform = partial(self._perform_source, sent.source)
        return run

    async def run(
        self, source: str | bytes, inputs: Mapping[str, Any] | None = None, /, **arguments: Any
    ) -> dict[str, Any]:
        """Run to the end, with the arguments of `start`, and give every output."""
        async with self.start(source, inputs, **arguments) as run:
            return await run.outputs()


async def until_lost(session: Session) -> str:
    return await session._until_lost()


class _RemoteRun(FlowRun):
    perform: Handler

    def _bind(self, run: Run) -> None:
        pass

    def _link(self, run: Run) -> None:
        pass

    def _steps(self, run: Run) -> Waiting[None]:
        return run.run_in_task(self.perform, action_of(self._activation), self._activation)
