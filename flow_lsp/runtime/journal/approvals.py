"""The approval of one call of a durable run, which outlives the process that asked for it."""

from msgspec import json

from flow_lsp.base.status import StatusCode, StatusException
from flow_lsp.base.wording import quoted
from flow_lsp.language.constants import Value
from flow_lsp.runtime.execution.approvals import arguments_of, arguments_to_approve, is_approved
from flow_lsp.runtime.execution.base_activation import BaseActivation
from flow_lsp.runtime.execution.base_run import BaseRun
from flow_lsp.runtime.execution.events import ApprovalAsked, ApprovalDecided
from flow_lsp.runtime.failures import as_failure, failed, final
from flow_lsp.runtime.journal.call_paths import Scope, is_approval, title_of
from flow_lsp.runtime.journal.digests import InputDigests, Match
from flow_lsp.runtime.journal.entries import Asked, Decision, Port, Request
from flow_lsp.runtime.journal.log import Log
from flow_lsp.runtime.journal.pending_approvals import PendingApprovals, attribution
from flow_lsp.runtime.scheduling.fibers import Waiting
from flow_lsp.runtime.scheduling.signals import Signal
from flow_lsp.runtime.schemas import ActionSchema
from flow_lsp.runtime.values.times import now
from flow_lsp.schema.json_schema.writer import write_type
from flow_lsp.schema.live import signature_of


class Approval(Signal):
    """The approval state of one call. As a signal, it changes when a decision arrives."""

    __slots__ = ("asked", "decision", "is_in_doubt", "is_waiting")

    def __init__(self) -> None:
        self.waiters = {}
        self.asked: Asked | None = None
        """The request of an earlier process, if the call has not started since."""
        self.is_in_doubt = False
        """Whether an earlier process started the call, so that a new start needs a decision."""
        self.decision: Decision | None = None
        self.is_waiting = False

    def obtain(
        self,
        run: BaseRun,
        log: Log,
        approvals: PendingApprovals,
        activation: BaseActivation,
        inputs: InputDigests,
        scope: Scope,
        path: str,
        from_peer: dict[str, Value] | None = None,
    ) -> Waiting[None]:
        """Wait for a decision, and fail if it denies.

        `from_peer` are a peer's arguments to approve.
        """
        schema, arguments = activation.schema, from_peer
        if arguments is None and self.is_in_doubt:
            arguments = yield from arguments_of(run, activation, partly=True)
        elif arguments is None:
            arguments = yield from arguments_to_approve(run, activation)
        if self.asked is None or inputs.match(self.asked.inputs) is not Match.SAME:
            asked = approvals.new_number(), inputs.snapshot(), now().nanoseconds
            self.asked = Asked(scope, path, *asked, is_from_peer=from_peer is not None)
            log.note(self.asked)
        number = self.asked.number
        event = ApprovalAsked(
            activation.step, str(number), schema.name, arguments, self.is_in_doubt
        )
        run.emit(event)
        try:
            if number not in approvals.decisions:
                # The approval of a flow, or of all attempts, has no outputs to settle.
                can_settle = self.is_in_doubt and not is_approval(path)
                outputs = _stored_outputs(schema) if can_settle else {}
                shown = log.values.encode([arguments])
                request = Request(
                    number, title_of(scope, path), schema.name, shown, outputs, self.is_in_doubt,
                    now().nanoseconds,
                )  # fmt: skip
                yield from self._wait(run, log, approvals, request, event, activation)
        finally:
            decision = self.decision = approvals.decisions.get(number)
            approved = decision.verdict != "denied" if decision else None
            run.emit(ApprovalDecided(activation.step, event.id, schema.name, approved))
        if decision and decision.verdict == "denied":
            message = f"{quoted(schema.name)} was denied{attribution(decision)}"
            raise final(failed(StatusCode.PERMISSION_DENIED, message))

    def _wait(
        self,
        run: BaseRun,
        log: Log,
        approvals: PendingApprovals,
        request: Request,
        event: ApprovalAsked,
        activation: BaseActivation,
    ) -> Waiting[None]:
        async def ask(asked: ApprovalAsked) -> None:
            await log.commit_shielded()  # A decision must not be stored before its request is.
            approved = await is_approved(run, asked)
            decision = Decision("approved" if approved else "denied", "", "", now().nanoseconds)
            await approvals.decide(request.number, decision)

        def asking() -> Waiting[None]:
            try:
                yield from run.run_in_task(ask, event, activation)
            except StatusException as error:
                raise final(as_failure(error)) from error.__cause__

        group = run.scheduler.group()
        approvals.add(request, self.wake)
        self.is_waiting = True
        try:
            if run.options.approver:
                group.spawn(asking(), activation.site)
            while request.number not in approvals.decisions:
                if group.failure:
                    raise group.failure
                run.scheduler.park(group)
                yield run.scheduler.park(self)
        finally:
            self.is_waiting = False
            group.close()
            approvals.remove(request.number)

    @property
    def is_needed(self) -> bool:
        """Whether a call that has passed the gate still has to wait for a decision."""
        has_request = self.asked is not None and self.asked.is_from_peer
        return self.decision is None and (self.is_in_doubt or has_request)

    @property
    def is_settled(self) -> bool:
        """Whether a decision gives the call's outputs, in the place of its handler."""
        return self.decision is not None and self.decision.verdict == "settled"


def _stored_outputs(schema: ActionSchema) -> dict[str, Port]:
    return {
        name: Port(not schema.outputs[name].unary, json.encode(write_type(port.type)))
        for name, port in signature_of(schema).outputs.items()
    }
