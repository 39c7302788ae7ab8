"""`flow run --queue`, which leaves a run to a worker, and `flow runs wait`, for its result."""

import argparse
import sys
from contextlib import aclosing
from functools import partial

from flow_lsp.actions.streams import print_bytes
from flow_lsp.base.errors import InputError
from flow_lsp.base.wording import listed, quoted
from flow_lsp.cli import durable, flags
from flow_lsp.cli.process import complain
from flow_lsp.cli.run_values import inputs_from, output_line, outputs_as_json
from flow_lsp.loader.programs import FlowPlan, handler_of
from flow_lsp.runtime.api.durable import Store, StoredRun, shown_outputs

_FOR_THE_WORKER = ("timeout", "trace", "cost", "limit", "price", "budget", "token_budget")
_NO_EVENTS = 2**62


async def queue(plan: FlowPlan, options: argparse.Namespace) -> int:
    if not plan.name:
        raise InputError("only a named flow can be queued, and not an entry program")
    for name in _FOR_THE_WORKER:
        if getattr(options, name) is not False and getattr(options, name) not in (None, []):
            flag = flags.flag_for(name)
            raise InputError(f"a queued run has the settings of its worker, so leave out `{flag}`")
    store: Store = options.opened_store
    try:
        # The same command mends a run that has failed, as it does without `--queue`.
        is_known = await store.storage.record(options.run_id) is not None
        has_failed = is_known and (await store.get(options.run_id)).state == "failed"
        await plan.submit(
            inputs_from(options.input, handler_of(plan).flow.signature.inputs),
            store=store,
            run_id=options.run_id,
            headers=flags.headers_from(options),
        )
        if has_failed:
            await store.requeue(options.run_id)
        run = await store.get(options.run_id)
    finally:
        await store.close()
    if run.credentials:
        names = listed(run.credentials)
        complain(f"credentials are not stored, so only a worker that is given {names} takes it")
    shown = outputs_as_json({"id": run.id}) if options.format == "json" else f"{run.id}\n"
    await print_bytes(shown.encode())
    return 0


async def wait(store: Store, options: argparse.Namespace) -> int:
    """Wait for a stored run, then print and exit as `flow run` would."""
    async with aclosing(store.follow(options.id, _NO_EVENTS)) as changes:
        async for run in changes:
            assert isinstance(run, StoredRun)
            if run.state == "waiting" and not run.is_queued:
                return durable.report_waiting(run, options.store_location)
            if _is_interrupted(run) and _is_interrupted(await store.get(run.id)):
                complain(f"no process has the run {quoted(run.id)}, so resume it first")
                return 1
    assert isinstance(run, StoredRun) and run.status
    if not run.status.is_ok():
        raise run.status.to_exception()
    if options.format == "json":
        sys.stdout.write(outputs_as_json(await store.outputs(run.id)))
        return 0
    line = partial(output_line, for_terminal=sys.stdout.isatty())
    async for name, values in shown_outputs(store, run.id):
        sys.stdout.writelines(line(name, value) for value in values)
    return 0


def _is_interrupted(run: StoredRun) -> bool:
    return run.state == "running" and not (run.is_active or run.is_submitted)
