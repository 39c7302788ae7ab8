"""The page of a stored run, made by playing its journal back."""

from flow_lsp.base.status import Status, StatusException
from flow_lsp.flow import FlowPlan
from flow_lsp.loader.programs import handler_of
from flow_lsp.runtime.api.actions import ActionRegistry, RunOptions
from flow_lsp.runtime.api.playback import PlayedRun, Recording
from flow_lsp.runtime.api.programs import batches_of
from flow_lsp.runtime.api.traces import Record, Trace, Tracer, records
from flow_lsp.runtime.api.values import instant_text
from flow_lsp.ui.pages import replay_page
from flow_lsp.ui.runs import MAX_RECORDS, LiveRun


async def stored_run_page(
    plan: FlowPlan, recording: Recording, registry: ActionRegistry, *, previews: bool
) -> tuple[str, list[str]]:
    """The page and its notes. Raises the failure of a flow that no longer matches the run."""
    notes: list[str] = []
    played: PlayedRun

    async def play(run: LiveRun) -> Status:
        nonlocal played

        def keep(record: Record) -> None:
            # The steps of an unfinished run do not end where its journal does.
            if not played.is_cut_off:
                run.record(record)

        tracer = Tracer(keep, registry, recording.headers, previews=previews)
        run.inputs, run.redactor = recording.inputs({}), tracer.redactor if previews else None
        options = RunOptions(listeners=[tracer], log=lambda _: None)
        played = PlayedRun(handler_of(plan), recording, registry, options)
        async with played:
            try:
                async for port, values in batches_of(played):
                    run.write(port, values)
            except StatusException as error:
                if played.difference:
                    raise
                return Status(error.status.code, tracer.redactor().message(error.status.message))
        return Status()

    run = LiveRun(play)
    await run.task
    if played.is_edited:
        notes.append("the flow has been edited since it ran")
    if played.is_cut_off:
        run.status = None
        notes.append(recording.describe_end())
    if is_too_long := len(run.records) >= MAX_RECORDS:
        notes.append(f"the page has only the first {MAX_RECORDS:,} records of the run")
    heading = records.Heading(records.FORMAT, instant_text(recording.began), previews)
    trace = Trace(heading, run.records, played.is_cut_off or is_too_long)
    return replay_page(trace, f"Run {recording.record.id}", run.saved(), notes), notes
