"""An action that is registered with `confirm` waits here until somebody has decided."""

from inspect import isawaitable
from secrets import token_hex

from flow_lsp.base.status import StatusCode, StatusException
from flow_lsp.base.wording import quoted
from flow_lsp.language.constants import Value
from flow_lsp.language.words import CONTROL_PORT
from flow_lsp.runtime.execution.base_activation import BaseActivation
from flow_lsp.runtime.execution.base_run import BaseRun
from flow_lsp.runtime.execution.events import ApprovalAsked, ApprovalDecided
from flow_lsp.runtime.execution.inputs import check_call
from flow_lsp.runtime.failures import FlowFailure, as_failure, failed, final
from flow_lsp.runtime.scheduling.fibers import Waiting
from flow_lsp.runtime.values.copies import snapshot


def obtain_approval(run: BaseRun, activation: BaseActivation) -> Waiting[None]:
    """The inputs have ended before anyone is asked, so the handler gets just what was approved."""
    if run.journal:
        yield from run.journal.obtain_approval(activation)
        return
    name = activation.schema.name
    if run.options.approver is None:
        message = f"{quoted(name)} needs approval, and there is nobody to ask"
        raise final(failed(StatusCode.PERMISSION_DENIED, message))
    arguments = yield from arguments_to_approve(run, activation)
    request = ApprovalAsked(activation.step, token_hex(8), name, arguments)
    run.emit(request)
    answers: list[bool] = []

    async def ask(asked: ApprovalAsked) -> None:
        answers.append(await is_approved(run, asked))

    try:
        yield from run.run_in_task(ask, request, activation)
    except FlowFailure as failure:
        raise final(failure) from failure.__cause__
    finally:
        approved = answers[0] if answers else None
        run.emit(ApprovalDecided(activation.step, request.id, name, approved))
    if not approved:
        raise final(failed(StatusCode.PERMISSION_DENIED, f"{quoted(name)} was denied"))


async def is_approved(run: BaseRun, request: ApprovalAsked) -> bool:
    """Only `True` approves, so that an answer such as "no" cannot."""
    answer = run.options.approver(request) if run.options.approver else False
    return (await answer if isawaitable(answer) else answer) is True


def arguments_to_approve(run: BaseRun, activation: BaseActivation) -> Waiting[dict[str, Value]]:
    """The call's arguments, checked, so that nobody approves what the handler will refuse."""
    arguments = yield from arguments_of(run, activation)
    try:
        check_call(activation, snapshot(arguments))
    except StatusException as error:
        raise final(as_failure(error)) from error.__cause__
    return arguments


def arguments_of(
    run: BaseRun, activation: BaseActivation, *, partly: bool = False
) -> Waiting[dict[str, Value]]:
    """Wait for the inputs to end, and give their values.

    `partly` leaves out streams that are open.
    """
    arguments: dict[str, Value] = {}
    empty_streams = activation.empty_streams()
    for name, port in activation.schema.inputs.items():
        channel = activation.inputs.get(name)
        if (
            channel is None
            or name == CONTROL_PORT
            or (partly and not (port.unary or channel.ended))
        ):
            continue
        while not channel.ended:
            yield run.scheduler.park(channel)
        if values := snapshot(channel.all_values()):
            arguments[name] = values[0] if port.unary and len(values) == 1 else values
        elif name in empty_streams:
            arguments[name] = empty_streams[name]
    return arguments
