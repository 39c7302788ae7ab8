"""The one place where an action starts, whoever asks for it."""

from __future__ import annotations

from abc import abstractmethod
from contextlib import closing
from typing import TYPE_CHECKING

from flow_lsp.base.status import StatusCode
from flow_lsp.base.wording import quoted
from flow_lsp.runtime.execution.activation import Activation
from flow_lsp.runtime.execution.approvals import obtain_approval
from flow_lsp.runtime.execution.headers import API_KEY
from flow_lsp.runtime.execution.remote import asks_for_approval
from flow_lsp.runtime.execution.run import Run
from flow_lsp.runtime.execution.sampling import PortSampler
from flow_lsp.runtime.execution.tool_policy import current_tool_policy
from flow_lsp.runtime.failures import FlowFailure, failed
from flow_lsp.runtime.scheduling.fibers import Waiting

if TYPE_CHECKING:
    from flow_lsp.runtime.actions.action import Action
    from flow_lsp.runtime.schemas import ActionSchema


class InlineHandler:
    """A handler whose work is steps of its caller's run, and needs no task: a flow."""

    @abstractmethod
    def steps(self, run: Run, activation: Activation) -> Waiting[None]: ...


class Relay:
    """A handler that only starts an action with `confirm`, so the gate asks once, for that one."""


def perform(run: Run, activation: Activation, action: Action) -> Waiting[None]:
    work = _admitted(run, activation, action)
    return _tapped(run, activation, work) if run.listeners else work


def _tapped(run: Run, activation: Activation, work: Waiting[None]) -> Waiting[None]:
    with closing(PortSampler(run, activation)):
        yield from work


def _admitted(run: Run, activation: Activation, action: Action) -> Waiting[None]:
    """Hold the action to the run's limits, mandate, guards and approver, then run its handler."""
    check_depth(run, activation)
    if policy := current_tool_policy.get():
        policy.admit(activation)
    for name, header in activation.schema.headers.items():
        if header.default is not None:
            activation.headers.setdefault(name.lower(), header.default)
    for guard in run.options.guards:
        yield from run.run_in_task(guard, action, activation)
    if run.budgets and (breach := run.breach_of_budget()):
        raise breach
    handler = activation.handler
    if activation.schema.confirm and not (
        isinstance(handler, Relay) or asks_for_approval(handler, activation.schema.name)
    ):
        yield from obtain_approval(run, activation)
    if isinstance(handler, InlineHandler):
        yield from handler.steps(run, activation)
    elif handler is None:
        raise no_handler(activation.schema.name)
    else:
        if run.spans:
            handler = run.spans.around(handler, activation.step, activation.headers)
        yield from run.run_in_task(handler, action, activation)


def check_depth(run: Run, activation: Activation) -> None:
    if activation.depth > run.limits.max_call_depth:
        raise run.limits.exceeded("max_call_depth", "calls are nested deeper")


def no_handler(name: str) -> FlowFailure:
    message = f"{quoted(name)} has no handler here, so only a peer could run it"
    return failed(StatusCode.FAILED_PRECONDITION, message, fatal=True)


def reported(run: Run, activation: Activation, kind: str, work: Waiting[None]) -> Waiting[None]:
    """The work of an action that no statement stands for, as a step that listeners hear of."""
    name = activation.schema.name
    number = activation.step = run.step_started(activation.step, kind, name, activation.site)
    yield from run.reported(number, work)


def wants_api_key(schema: ActionSchema, handler: object) -> bool:
    return isinstance(handler, InlineHandler) or API_KEY in map(str.lower, schema.headers)
