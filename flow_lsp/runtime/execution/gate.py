"""The policy that every action passes before its handler starts, whoever asks for it."""

from collections.abc import Callable, Iterable

from flow_lsp.base.status import StatusCode
from flow_lsp.base.wording import quoted
from flow_lsp.runtime.execution.approvals import obtain_approval
from flow_lsp.runtime.execution.base_activation import BaseActivation
from flow_lsp.runtime.execution.base_run import BaseRun
from flow_lsp.runtime.execution.inputs import own_validators
from flow_lsp.runtime.execution.tool_policy import current_tool_policy
from flow_lsp.runtime.failures import FlowFailure, failed
from flow_lsp.runtime.scheduling.fibers import Waiting
from flow_lsp.runtime.scheduling.handler_tasks import Callback, T
from flow_lsp.runtime.scheduling.limiter import Permit
from flow_lsp.runtime.schemas import ActionSchema


class Relay:
    """A handler that passes its action on to another gate, so that approval is asked only once."""

    def asks_for_approval(self, name: str) -> bool:
        """Whether that other gate will ask before it starts the action."""
        return True


def admit(
    run: BaseRun, activation: BaseActivation, guards: Iterable[Callback[T]], action: T
) -> Waiting[None]:
    """Hold an action to the run's limits, tool policy, guards, budgets and approver."""
    check_depth(run, activation)
    if policy := current_tool_policy.get():
        policy.admit(activation)
    schema = activation.schema
    for name, header in schema.headers.items():
        if header.default is not None:
            activation.headers.setdefault(name.lower(), header.default)
    for guard in guards:
        yield from run.run_in_task(guard, action, activation)
    if run.budgets:
        check_budgets(run)
    if schema.confirm or (schema.destructive and policy and policy.is_models_choice(activation)):
        handler = activation.handler
        if not (isinstance(handler, Relay) and handler.asks_for_approval(schema.name)):
            yield from obtain_approval(run, activation)


def is_open(run: BaseRun, schema: ActionSchema) -> bool:
    """Whether `admit` would check nothing but the depth. Change the two together."""
    is_held = schema.confirm or schema.headers or schema.limiter or run.budgets
    return not is_held and current_tool_policy.get() is None


def with_permit(
    run: BaseRun, activation: BaseActivation, start: Callable[[], Waiting[None]]
) -> Waiting[None]:
    """Start a handler within its action's `concurrency` and `rate`. Each attempt needs a permit.

    A call joins the queue once it has its arguments. Before that it would only hold a place,
    perhaps the one that the call which writes those arguments needs.
    """
    read_first = own_validators(activation.handler)
    for name, channel in list(activation.inputs.items()):
        port = activation.schema.inputs[name]
        if port.unary and (port.required or name in read_first):
            while not (channel.ended or channel.last.batch):
                yield run.scheduler.park(channel)
    permit = activation.permit = Permit(activation.schema.limiter, run.scheduler)
    try:
        yield from permit.wait()
        yield from start()
    finally:
        permit.close()


def check_budgets(run: BaseRun) -> None:
    if breach := run.breach_of_budget():
        raise breach


def check_depth(run: BaseRun, activation: BaseActivation) -> None:
    if activation.depth > run.limits.max_call_depth:
        raise run.limits.exceeded("max_call_depth", "calls are nested deeper")


def no_handler(name: str) -> FlowFailure:
    message = f"{quoted(name)} has no handler here, so only a peer could run it"
    return failed(StatusCode.FAILED_PRECONDITION, message, fatal=True)


def reported(
    run: BaseRun, activation: BaseActivation, kind: str, work: Waiting[None]
) -> Waiting[None]:
    """Report an action that no statement started, such as a tool call, as a step."""
    name = activation.schema.name
    number = activation.step = run.step_started(activation.step, kind, name, activation.site)
    yield from run.reported(number, work)
