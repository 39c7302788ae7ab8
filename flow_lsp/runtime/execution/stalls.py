"""Follows who waits for whom, to find a run that cannot go on and say why."""

import asyncio
from collections.abc import Iterable, Iterator

from flow_lsp.base.status import Status, StatusCode
from flow_lsp.base.wording import quoted
from flow_lsp.language.words import CONTROL_PORT
from flow_lsp.runtime.execution.base_activation import BaseActivation
from flow_lsp.runtime.execution.inputs import ValidatingHandler
from flow_lsp.runtime.execution.journaling import ExternalSignal
from flow_lsp.runtime.failures import FlowFailure
from flow_lsp.runtime.scheduling.fibers import Fiber, Timer
from flow_lsp.runtime.scheduling.handler_tasks import HandlerTask
from flow_lsp.runtime.scheduling.limiter import Permit
from flow_lsp.runtime.scheduling.signals import Blocker, Signal, awaited_by_task
from flow_lsp.runtime.streams.channel import Backlog, Buffers, Channel

_MAX_NAMED = 12


def _causes(party: Blocker) -> Iterable[Blocker]:
    if isinstance(party, Signal):
        return party.causes()
    return (awaited_by_task[party],) if party in awaited_by_task else ()


def holds_up_its_readers(backlog: Backlog) -> bool:
    """Whether a reader that the writers wait for is itself waiting for one of them."""
    writers = {backlog, *backlog.channel.causes()}
    pending = list(backlog.causes())
    seen = set(pending)
    while pending:
        for cause in _causes(pending.pop()):
            if cause in writers:
                return True
            if cause not in seen:
                seen.add(cause)
                pending.append(cause)
    return False


def is_stalled(root: Fiber, buffers: Buffers) -> bool:
    """Whether every step waits, and no handler, timer or caller can wake one."""
    if not root.group.scheduler.is_idle:
        return False
    return not any(
        _is_live(each, buffers)
        for fiber in root.subtree()
        for each in (*fiber.awaited, *fiber.owned)
    )


def _is_live(awaited: object, buffers: Buffers) -> bool:
    """Whether `awaited` may change while every step of the run that has `buffers` is waiting."""
    if isinstance(awaited, Timer):
        return awaited.will_fire
    if isinstance(awaited, ExternalSignal):
        return awaited.may_change
    if isinstance(awaited, Permit):
        return not awaited.causes()
    if isinstance(awaited, Channel):
        return awaited.is_fed_from_outside or awaited.buffers not in (None, buffers)
    if isinstance(awaited, Backlog):
        return awaited.channel.is_read_from_outside or awaited.buffers is not buffers
    return isinstance(awaited, HandlerTask) and _can_act(awaited, buffers)


def _can_act(handler_task: HandlerTask, buffers: Buffers) -> bool:
    owner = handler_task.owner if isinstance(handler_task.owner, BaseActivation) else None
    if owner and owner.nested and all(run.is_waiting for run in owner.nested):
        return False
    if owner and owner.is_peer_idle and owner.is_peer_idle():
        return False
    awaited = awaited_by_task.get(handler_task.task)
    if not isinstance(awaited, Channel | Backlog):
        return True
    # A handler listens to this port while something else, such as a device's thread, works.
    is_listening = isinstance(awaited, Channel) and awaited.title.endswith(CONTROL_PORT)
    if is_listening or _is_live(awaited, buffers):
        return True
    # A typed function's thread also waits for this input, so a durable run may be stored.
    is_function = owner is not None and isinstance(owner.handler, ValidatingHandler)
    if is_function and owner and owner.run and owner.run.waits_for_approval:
        return False
    return handler_task.has_background_work()


def deadlock(root: Fiber) -> FlowFailure:
    """The failure of a stalled run, whose message follows the cycle of waits."""
    path, is_cycle = _walk(root)
    steps = [each for each in path if isinstance(each, Fiber) and each.site]
    if is_cycle and steps:
        at = path.index(min(steps, key=lambda step: step.site.start if step.site else 0))
        path = path[at:] + path[: at + 1]
    else:
        path = path[path.index(steps[-1]) :] if steps else path
    names = list(_names(path))
    if len(names) > _MAX_NAMED:
        names[_MAX_NAMED - 2 : -1] = [f"{len(names) - _MAX_NAMED + 1} others in turn"]
    first, *rest = names if len(names) > 1 else ["the run", *names]
    chain = f"{first} waits for {', which waits for '.join(rest)}"
    ending = "" if is_cycle else ", which nothing will write or close"
    status = Status(StatusCode.FAILED_PRECONDITION, f"deadlock: {chain}{ending}")
    sites = list(dict.fromkeys(p.site for p in path if isinstance(p, Fiber) and p.site))
    failure = FlowFailure(status, fatal=True, related=tuple(sites[1:_MAX_NAMED]))
    return failure.through(sites[0]) if sites else failure


def at_unfinished_step(failure: FlowFailure, root: Fiber) -> FlowFailure:
    """The failure of a run that is out of time, located at a running action if there is one."""
    steps = [fiber for fiber in root.subtree() if fiber.site]
    at_work = [
        step for step in steps if any(isinstance(each, HandlerTask) for each in step.awaited)
    ]
    site = next((step.site for step in at_work or steps), None)
    return failure.through(site) if site else failure


def _walk(start: Blocker) -> tuple[list[Blocker], bool]:
    """In a stalled run every path ends in a cycle, or at something that nobody acts on."""
    positions: dict[Blocker, int] = {}
    party: Blocker | None = start
    while party is not None and party not in positions:
        positions[party] = len(positions)
        party = next(iter(_causes(party)), None)
    path = list(positions)
    return (path, False) if party is None else (path[positions[party] :], True)


def _names(path: list[Blocker]) -> Iterator[str]:
    for party in path:
        if isinstance(party, Fiber) and (site := party.site):
            yield f"{quoted(site.text.splitlines()[0].strip())} (line {site.line})"
        elif isinstance(party, Channel):
            yield quoted(party.title)
        elif isinstance(party, asyncio.Task):
            yield "its handler"
        elif isinstance(party, Permit):
            yield "a place within its action's `concurrency`"
