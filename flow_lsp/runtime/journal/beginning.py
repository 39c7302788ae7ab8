"""How a run enters a store, and the test that a used id means the same run."""

import asyncio
from collections.abc import Mapping
from secrets import token_hex

from flow_lsp.base.status import StatusCode, failure
from flow_lsp.base.wording import quoted
from flow_lsp.language.constants import Value
from flow_lsp.runtime.journal.entries import Begun, Record, Submission, encode
from flow_lsp.runtime.journal.store import Store, held_elsewhere, read_record
from flow_lsp.runtime.journal.stored_values import StoredValues
from flow_lsp.runtime.schemas import ActionSchema
from flow_lsp.runtime.tracing.redaction import configured_secrets
from flow_lsp.runtime.values.conversions import displayed, json_text
from flow_lsp.runtime.values.times import now

_Inputs = Mapping[str, list[Value]]
_TRIES, _PAUSE_SECONDS = 40, 0.05


def new_record(run_id: str, flow: ActionSchema, owner: str) -> Record:
    inputs, outputs = (
        {name: not port.unary for name, port in side.items()}
        for side in (flow.inputs, flow.outputs)
    )
    moment = now().nanoseconds
    return Record(run_id, flow.name, token_hex(16), b"", inputs, outputs, moment, moment, owner)


def _encoded(values: StoredValues, inputs: _Inputs) -> bytes:
    return values.encode([{name: inputs[name] for name in sorted(inputs)}])


def digest_of(values: StoredValues, inputs: _Inputs) -> bytes:
    return values.hasher(_encoded(values, inputs)).digest()


def first_entry(record: Record, values: StoredValues, inputs: _Inputs) -> Begun:
    """Make the `Begun` entry of a new run, and store the digest of its inputs in `record`."""
    data = _encoded(values, inputs)
    record.inputs_digest = values.hasher(data).digest()
    return Begun(record.created, data)


def require_same_run(record: Record, flow: str, owner: str, has_same_inputs: bool) -> None:
    if owner and record.owner != owner:
        difference = "has another owner"
    elif record.flow != flow:
        difference = f"is of the flow {quoted(record.flow)}"
    elif not has_same_inputs:
        difference = "was given other inputs"
    else:
        return
    message = f"the run {quoted(record.id)} {difference}; a new run needs an id of its own"
    raise failure(StatusCode.ALREADY_EXISTS, message)


async def enqueue(
    store: Store,
    record: Record,
    given: _Inputs,
    converted: _Inputs,
    headers: Mapping[str, bytes],
    types: Mapping[str, type],
) -> None:
    """Store a new run for a supervisor to take, unless the same one is there."""

    def digest(seed: str) -> bytes:
        # A model's default, such as a new id, makes the converted inputs differ each time.
        text = json_text({name: list(values) for name, values in given.items()}, displayed)
        return StoredValues(seed).hasher(text.encode(errors="surrogatepass")).digest()

    async def is_there() -> bool:
        if (data := await store.storage.record(record.id)) is not None:
            known = read_record(data)
            is_same = bool(known.submission and known.submission.given == digest(known.seed))
            require_same_run(known, record.flow, record.owner, is_same)
        return data is not None

    values = StoredValues(record.seed, headers, lambda: types)
    secret = sorted(n for n, value in headers.items() if configured_secrets(n, displayed(value)))
    plain = {name: value for name, value in headers.items() if name not in secret}
    record.submission = Submission(digest(record.seed), values.encode([plain]), secret)
    block = encode([first_entry(record, values, converted)])
    await store.prune()
    for _ in range(_TRIES):
        if await is_there():
            return
        if lease := await store.storage.acquire(record.id):
            try:
                if not await is_there():
                    await lease.append(0, block, encode(record), record.due)
                return
            finally:
                await lease.release()
        await asyncio.sleep(_PAUSE_SECONDS)  # Another process is submitting this run.
    raise held_elsewhere(record.id)
