"""A run of a flow that only plays a stored run back."""

from collections.abc import Awaitable, Callable

from msgspec.structs import replace

from flow_lsp.base.status import StatusException
from flow_lsp.runtime.actions.action import ActionRegistry, RunOptions
from flow_lsp.runtime.actions.base_registry import host_types_of
from flow_lsp.runtime.execution.inputs import PortValues
from flow_lsp.runtime.failures import FlowFailure, as_failure
from flow_lsp.runtime.journal.playback import Playback
from flow_lsp.runtime.journal.recording import Recording
from flow_lsp.runtime.programs.durable import digest_of_sources
from flow_lsp.runtime.programs.invocation import FlowRun
from flow_lsp.runtime.programs.linking import FlowHandler


class PlayedRun(FlowRun):
    """Uses only the listeners, the log, the trace and the peer's schemas of `options`."""

    def __init__(
        self,
        handler: FlowHandler,
        recording: Recording,
        registry: ActionRegistry | None,
        options: RunOptions,
        until_resumed: Callable[[], Awaitable[None]] | None = None,
    ) -> None:
        inputs = recording.inputs(host_types_of(registry))
        unused = {"store": None, "run_id": None, "approver": None, "budget": None, "guards": ()}
        super().__init__(
            handler,
            {name: PortValues(values) for name, values in inputs.items()},
            registry=registry,
            headers=recording.headers,
            timeout=None,
            node_map=None,
            strict=False,
            options=replace(options, limits=recording.limits, validate_inputs=False, **unused),
            explain=lambda failure: failure,
        )
        self._recording, self._until_resumed = recording, until_resumed
        self._playback: Playback | None = None
        self.is_edited = False
        """Whether the sources differ from those that last ran. This is set when the run starts."""

    def _start(self) -> None:
        run, work = self._prepare()
        try:
            run.scheduler.context.run(self._link, run)  # That context has a debugger's hooks.
        except StatusException as error:
            for resource in run.resources:
                resource.close()
            raise as_failure(error) from None
        self.is_edited = digest_of_sources(run) != self._recording.summary.setup.sources
        self._playback = Playback(
            run, self._recording, is_edited=self.is_edited, until_resumed=self._until_resumed
        )
        run.start(work)

    @property
    def is_cut_off(self) -> bool:
        """Whether the run has stopped where the journal of an unfinished run ends."""
        return bool(self._playback and self._playback.stopped_by and not self._recording.has_ended)

    @property
    def difference(self) -> FlowFailure | None:
        """The run's failure, if the flow does not do what the journal says."""
        return self._playback.difference if self._playback else None
