"""A flow that Python code has started: its inputs going in, and its outputs coming out."""

from collections.abc import AsyncIterable, AsyncIterator, Callable, Mapping
from contextlib import aclosing, nullcontext
from typing import Any, Self

from flow_lsp.base.status import StatusCode, StatusException, failure
from flow_lsp.language.constants import Value
from flow_lsp.language.types import Kind
from flow_lsp.resolve.checked import flow_key
from flow_lsp.runtime.actions.action import ActionRegistry, Activation, Run, RunOptions
from flow_lsp.runtime.compiler.reading import too_many
from flow_lsp.runtime.execution import gate
from flow_lsp.runtime.execution.headers import as_headers
from flow_lsp.runtime.execution.inputs import check_names, values_for
from flow_lsp.runtime.execution.sampling import PortSampler
from flow_lsp.runtime.execution.watchers import Observer
from flow_lsp.runtime.failures import FlowFailure, Site, located
from flow_lsp.runtime.limits import Timeout
from flow_lsp.runtime.programs.linking import FlowHandler, link
from flow_lsp.runtime.programs.outputs import Outputs
from flow_lsp.runtime.scheduling.fibers import Waiting
from flow_lsp.runtime.schemas import no_such_port
from flow_lsp.runtime.streams.batches import BATCH_LENGTH, in_batches
from flow_lsp.runtime.streams.channel import HOST, Channel
from flow_lsp.runtime.streams.node import AsyncNode, DefaultNodeMap, NodeMap, reader_of
from flow_lsp.runtime.values.copies import snapshots
from flow_lsp.runtime.values.kinds import KINDS
from flow_lsp.schema.live import signature_of
from flow_lsp.schema.signature import PortSignature

_IMMUTABLE = frozenset({Kind.BOOL, Kind.INTEGER, Kind.NUMBER, Kind.STRING})


def _unshared(values: list[Value], port: PortSignature) -> list[Value]:
    """Copy a port's mutable values, so that the caller and the run cannot change each other's."""
    return values if port.type.kind in _IMMUTABLE else snapshots(values)


def _failing(error: StatusException) -> Waiting[None]:
    yield from ()
    raise error


class FlowRun:
    """One run of a flow. Entering starts it, and leaving cancels whatever still runs."""

    def __init__(
        self,
        handler: FlowHandler,
        inputs: Mapping[str, Any],
        *,
        registry: ActionRegistry | None,
        headers: Mapping[str, object] | None,
        timeout: Timeout,
        node_map: NodeMap | None,
        strict: bool,
        options: RunOptions | None,
        explain: Callable[[FlowFailure], FlowFailure],
    ) -> None:
        self._handler = handler
        self._inputs = inputs
        self._timeout = timeout
        self._explain = explain
        node_map = node_map or DefaultNodeMap(is_private=True)
        activation = Activation(handler.schema, handler, registry, node_map, as_headers(headers))
        self._activation = activation
        self._options, self._strict = options, strict
        self._nodes: dict[str, AsyncNode] = {}
        self._filled: set[str] = set()
        self._signature = signature_of(handler.schema)
        check_names(self._signature, inputs)

    async def __aenter__(self) -> Self:
        self._start()
        return self

    async def __aexit__(self, *_raised: object) -> None:
        if not self._run.is_over:
            self._run.cancel()
            await self._run.over()

    @property
    def _run(self) -> Run:
        if self._activation.run is None:
            raise failure(StatusCode.FAILED_PRECONDITION, "start the run with `async with`")
        return self._activation.run

    def _start(self) -> None:
        run, work = self._prepare()
        if self._options and self._options.store and not run.outermost.journal:
            from flow_lsp.runtime.programs.durable import durably

            try:
                self._link(run)
                work = durably(run, self._inputs, work, self._new_dry_run)
            except StatusException as error:
                work = _failing(error)
        run.start(work, self._timeout, at_once=True)

    def _new_dry_run(self) -> tuple[Run, Waiting[None]]:
        own, options = self._activation, self._run.options
        other = FlowRun(
            self._handler,
            self._inputs,
            registry=own.registry,
            headers=own.headers,
            timeout=None,
            node_map=None,
            strict=self._strict,
            options=RunOptions(
                limits=options.limits,
                log=lambda _: None,
                validate_inputs=options.validate_inputs,
                peer=options.peer,
            ),
            explain=self._explain,
        )
        run, work = other._prepare()
        for output in run.activation.outputs.values():
            output.release(HOST)
        return run, work

    def _prepare(self) -> tuple[Run, Waiting[None]]:
        activation = self._activation
        if activation.run:
            raise failure(StatusCode.FAILED_PRECONDITION, "a run can be started only once")
        run, feeds = Run(activation, self._options, strict=self._strict), []
        for name, given in self._inputs.items():
            channel = activation.inputs[name] = Channel(name, run.buffers, {HOST})
            if type(given) not in KINDS and isinstance(given, AsyncIterable):
                feeds.append((AsyncNode(channel, name, activation), given))
                continue
            values = values_for(activation.schema, name, given, run.types)
            values = _unshared(values, self._signature.inputs[name])
            for batch in (values,) if 0 < len(values) <= BATCH_LENGTH else in_batches(values):
                channel.link(batch)
            channel.end()
        self._bind(run)
        for name in self._handler.schema.outputs:
            output = activation.outputs[name] = Channel(name, run.buffers, {HOST})
            output.is_read_from_outside = True
        run.show_to_watchers(activation)
        work = self._work(run, feeds)
        if run.listeners:
            work = gate.reported(run, activation, "flow", self._sampled(run, work))
        return run, work

    def _sampled(self, run: Run, work: Waiting[None]) -> Waiting[None]:
        sampler = PortSampler(run, self._activation)
        try:
            yield from work
        finally:
            sampler.close()
            observers = [each for each in run.watchers if isinstance(each, Observer)]
            if observers and (fault := self._fault_of_outputs(sampler.output_counts())):
                for observer in observers:
                    observer.failed(self._activation.step, fault, ())

    def _fault_of_outputs(self, counts: Mapping[str, int]) -> FlowFailure | None:
        """What the caller raises as it reads the outputs, though no step has failed."""
        for name, port in self._handler.schema.outputs.items():
            if port.unary and counts[name] > 1 and self._handler.name:
                return self._too_many(name)
        return self._activation.output_failure()

    def _bind(self, run: Run) -> None:
        if run.options.validate_inputs:
            self._activation.bind_inputs()

    def _work(self, run: Run, feeds: list[Any]) -> Waiting[None]:
        gate.check_depth(run, self._activation)
        self._link(run)
        if feeds:
            group = run.scheduler.group()
            for feed in feeds:
                group.spawn(self._feed(run, *feed), None)
        yield from self._steps(run)

    def _link(self, run: Run) -> None:
        link(run, self._handler)

    def _steps(self, run: Run) -> Waiting[None]:
        return self._handler.steps(run, self._activation)

    def _feed(self, run: Run, node: AsyncNode, values: AsyncIterable[Value]) -> Waiting[None]:
        async def copy(iterator: Any) -> None:
            async with aclosing(iterator) if hasattr(iterator, "aclose") else nullcontext():
                async for value in iterator:
                    await node.put(value)

        node.channel.writers = run.scheduler.current.causes
        try:
            yield from run.run_in_task(copy, aiter(values), self._activation)
        except FlowFailure as error:
            node.channel.end(error)
        node.channel.end()

    def __getitem__(self, name: str) -> AsyncNode:
        """One output. What is not read of the others is kept, within `max_buffered_bytes`."""
        if name not in self._nodes:
            outputs = self._run.activation.outputs
            if name not in outputs:
                message = no_such_port(self._handler.schema.name, "output", name, outputs)
                raise failure(StatusCode.NOT_FOUND, message)
            self._nodes[name] = AsyncNode(outputs[name], name, self._activation)
        return self._nodes[name]

    def __aiter__(self) -> AsyncIterator[tuple[str, Any]]:
        """The name and value of each output as it is written, and then the run's failure."""
        nodes = {name: self[name] for name in self._handler.schema.outputs}
        return Outputs(self._run, nodes, self._count, self.wait)

    def _count(self, name: str) -> None:
        # Nothing takes the outputs of an entry flow, so their number does not matter.
        if self._handler.name and self._handler.schema.outputs[name].unary:
            if name in self._filled:
                raise self._too_many(name)
            self._filled.add(name)

    async def wait(self) -> None:
        """Wait for the end of the run. If it failed or an output was aborted, raise that."""
        run, activation = self._run, self._activation
        if not run.is_over:
            await run.over()
        error = activation.failure
        for channel in activation.outputs.values():
            error = error or channel.failure
        if error:
            raise self._explain(error)

    def cancel(self) -> None:
        self._run.cancel()

    async def outputs(self) -> dict[str, Any]:
        """Wait for the end, and give the outputs as `invoke` does, less what has been read."""
        await self.wait()
        found = {}
        for name, port in self._handler.schema.outputs.items():
            values = self._unread(name)
            if port.unary and len(values) > 1 and self._handler.name:
                raise self._too_many(name)
            found[name] = (values[-1] if values else None) if port.unary else values
        return found

    def _unread(self, name: str) -> list[Value]:
        if name not in self._nodes:
            port = self._signature.outputs[name]
            return _unshared(self._activation.outputs[name].all_values(), port)
        reader = reader_of(self._nodes[name])
        values = list(reader.unread)
        while reader.fetch():
            values += reader.unread
        return values

    def _too_many(self, name: str) -> FlowFailure:
        document, flow = self._handler.document, self._handler.flow
        offset, port = document.program.offsets[flow_key(flow.name)], flow.outputs[name]
        site = Site(document.source, flow.name, offset + port.start, offset + port.end)
        return self._explain(located(too_many(name), site))
