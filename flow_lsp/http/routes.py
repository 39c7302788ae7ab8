"""What each route does, for a caller who has been identified."""

import os
from collections.abc import Collection
from hashlib import sha256
from secrets import token_hex

from msgspec.structs import replace
from starlette.requests import Request
from starlette.responses import Response

from flow_lsp.base.status import StatusCode, StatusException, failure, invalid
from flow_lsp.base.wording import quoted
from flow_lsp.http import bodies
from flow_lsp.http.access import Caller, may_see, may_start
from flow_lsp.http.events import EventStream, last_event_id
from flow_lsp.http.limits import HttpLimits, Quota
from flow_lsp.http.openapi import LONGEST_KEY, document
from flow_lsp.language.constants import Value
from flow_lsp.remote.supervisor import Supervisor
from flow_lsp.runtime.api.durable import StoredRun
from flow_lsp.runtime.api.policy import as_headers
from flow_lsp.runtime.api.traces import StatusRedactor
from flow_lsp.runtime.api.values import to_json
from flow_lsp.schema.live import signature_of

_ID_DIGITS = 32


class Routes:
    def __init__(
        self, supervisor: Supervisor, limits: HttpLimits, client_headers: Collection[str]
    ) -> None:
        self._supervisor, self._store, self._limits = supervisor, supervisor.store, limits
        self._client_headers = client_headers
        self._signatures = {name: signature_of(p.schema) for name, p in supervisor.plans.items()}
        self._runs = Quota("runs", limits.max_runs, limits.max_runs_per_caller)
        self._streams = Quota("streams", limits.max_streams, limits.max_streams_per_caller)

    async def openapi(self, request: Request, caller: Caller) -> Response:
        flows = {name: each for name, each in self._signatures.items() if may_start(caller, name)}
        return bodies.json_response(document(flows, self._client_headers, _prefix(request)))

    async def start(self, request: Request, caller: Caller) -> Response:
        if (flow := request.path_params["flow"]) not in self._signatures:
            raise failure(StatusCode.NOT_FOUND, f"there is no flow {quoted(flow)}")
        if not may_start(caller, flow):
            raise failure(StatusCode.PERMISSION_DENIED, f"you may not start {quoted(flow)}")
        body = await bodies.body_of(request, self._limits.max_body_bytes)
        inputs = bodies.inputs_in(body, self._signatures[flow])
        run_id, headers = _new_id(request, caller, flow), self._headers_of(request, caller)
        submitting = (flow, run_id, inputs, caller.name, headers)
        try:
            if "idempotency-key" in request.headers and await self._exists(run_id):
                run = await self._supervisor.submit(*submitting)
            else:
                with self._runs.held_by(caller.name, self._supervisor.owners.values()):
                    run = await self._supervisor.submit(*submitting)
        except StatusException as error:
            if error.status.code is not StatusCode.ALREADY_EXISTS:
                raise
            message = "this `Idempotency-Key` was used with other inputs"
            raise failure(StatusCode.ALREADY_EXISTS, message) from None
        return await self._shown(run, 201, {"Location": f"{_prefix(request)}/runs/{run.id}"})

    async def show(self, request: Request, caller: Caller) -> Response:
        return await self._shown(await self._run_of(request, caller))

    async def events(self, request: Request, caller: Caller) -> Response:
        run, after = await self._run_of(request, caller), last_event_id(request)
        slot = self._streams.held_by(caller.name)
        return EventStream(self._store, run.id, after, self._described, slot)

    async def decide(self, request: Request, caller: Caller) -> Response:
        run = await self._run_of(request, caller)
        if not caller.may_approve:
            raise failure(StatusCode.PERMISSION_DENIED, "you may not decide approvals")
        decision = bodies.decision_in(await bodies.body_of(request, self._limits.max_body_bytes))
        decide = self._store.approve if decision.approve else self._store.deny
        await decide(run.id, _number(request), by=caller.name, reason=decision.reason)
        self._supervisor.take(run := await self._store.get(run.id))
        return await self._shown(run)

    async def cancel(self, request: Request, caller: Caller) -> Response:
        run = await self._run_of(request, caller)
        if run.owner != caller.name and not caller.may_approve:
            raise failure(StatusCode.PERMISSION_DENIED, "you may cancel only your own runs")
        if run.state in ("succeeded", "failed"):
            message = f"the run has {run.state}, so it cannot be cancelled"
            raise failure(StatusCode.FAILED_PRECONDITION, message)
        await self._store.cancel(run.id, by=caller.name)
        self._supervisor.take(run := await self._store.get(run.id))
        return await self._shown(run)

    async def _exists(self, run_id: str) -> bool:
        return await self._store.storage.record(run_id) is not None

    async def _run_of(self, request: Request, caller: Caller) -> StoredRun:
        """The run that a request names. Another caller's run is answered as not found."""
        run_id: str = request.path_params["id"]
        is_known = len(run_id) == _ID_DIGITS and run_id.isalnum() and await self._exists(run_id)
        run = await self._store.get(run_id) if is_known else None
        if not (run and may_see(caller, run) and run.flow in self._signatures):
            raise failure(StatusCode.NOT_FOUND, f"there is no run {quoted(run_id)}")
        if run.owner == caller.name:
            self._supervisor.give(run, self._headers_of(request, caller))
        return run

    def _headers_of(self, request: Request, caller: Caller) -> dict[str, bytes]:
        sent = {os.fsdecode(name): value for name, value in request.headers.raw}
        listed = {name: sent[name] for name in self._client_headers if name in sent}
        return listed | as_headers(caller.headers)

    def _described(self, run: StoredRun) -> dict[str, Value]:
        if run.status:  # A handler's own words may hold a password.
            run = replace(run, status=StatusRedactor(self._supervisor.headers).status(run.status))
        return bodies.run_as_json(run, self._supervisor.missing_credentials(run))

    async def _shown(
        self, run: StoredRun, status: int = 200, headers: dict[str, str] | None = None
    ) -> Response:
        """The outputs are read after the state, so those of a run that has ended are whole."""
        try:
            outputs = await self._store.outputs(run.id, max_bytes=self._limits.max_outputs_bytes)
        except StatusException as error:
            if error.status.code is not StatusCode.OUT_OF_RANGE:
                raise
            outputs = None
        return bodies.json_response(self._described(run) | {"outputs": outputs}, status, headers)


def _prefix(request: Request) -> str:
    """Where the application is mounted."""
    return str(request.scope.get("root_path", ""))


def _new_id(request: Request, caller: Caller, flow: str) -> str:
    """A run's id: random, or derived from the caller, the flow and the `Idempotency-Key`."""
    if (key := request.headers.get("idempotency-key")) is None:
        return token_hex(_ID_DIGITS // 2)
    if not 0 < len(key) <= LONGEST_KEY:
        raise invalid(f"`Idempotency-Key` must have 1 to {LONGEST_KEY} characters")
    return sha256(to_json([caller.name, flow, key]).encode()).hexdigest()[:_ID_DIGITS]


def _number(request: Request) -> int:
    given: str = request.path_params["number"]
    if not (given.isascii() and given.isdecimal() and len(given) < 10):
        raise failure(StatusCode.NOT_FOUND, f"there is no approval {quoted(given)}")
    return int(given)
