"""Counts what reaches a destination: the sum of its writers, per run of the body that owns it."""

from collections.abc import Iterator
from functools import reduce

from msgspec import UNSET, Struct

from flow_lsp.language import counts
from flow_lsp.language.counts import Count
from flow_lsp.resolve import graph
from flow_lsp.resolve.constants import constant_of

_Origins = set[graph.Step | graph.Stream]
_MOST_ORIGINS = 200


class _Share(Struct):
    """What some writes add to a destination."""

    count: Count
    writes: list[graph.Write]
    overflow: graph.Write | None = None


def count_writes(channel: graph.Channel) -> tuple[Count, graph.Write | None]:
    """The count, and the write that makes it many."""
    writes = [write for write in channel.writes if write.how is not graph.Writing.DRAIN]
    share = _in_body(channel.body, writes)
    return share.count, share.overflow if share.count.is_many else None


def passes_of(loop: graph.Loop) -> Count:
    if isinstance(loop, graph.ForLoop):
        return loop.source.count
    assert isinstance(loop, graph.RepeatLoop)
    if loop.max:
        return counts.MANY if loop.max.may_exceed_one else counts.ONE
    until = loop.until
    condition = constant_of(until.condition) if until else UNSET
    goes_on = until and condition is not UNSET and bool(condition) == until.is_while
    return counts.ENDLESS if goes_on else counts.MANY


def _in_body(body: graph.Body, writes: list[graph.Write]) -> _Share:
    direct, inner = graph.by_inner_step(body, writes)
    shares = list(map(_of_write, direct))
    for step, by_body in inner.items():
        shares.append(_of_step(step, [_in_body(*item) for item in by_body.items()]))
    if inner:
        shares.sort(key=lambda share: share.writes[0].start)
    return reduce(_together, shares) if shares else _Share(counts.NONE, [])


def _of_write(write: graph.Write) -> _Share:
    if write.how is not graph.Writing.PIPE or not isinstance(write.step, graph.Pipe):
        return _Share(counts.UNKNOWN, [write])
    count = write.step.source.count
    return _Share(counts.held_back(count) if write.step.tried else count, [write], write)


def _of_step(step: graph.Step, bodies: list[_Share]) -> _Share:
    count = reduce(counts.either, (share.count for share in bodies))
    if isinstance(step, graph.Loop):
        count = counts.repeated(passes_of(step), count)
    elif isinstance(step, graph.Block):
        count = counts.held_back(count) if step.tried else count
    elif isinstance(step, graph.Branch) and len(bodies) <= len(step.conditions):
        count = counts.either(count, counts.NONE)
    worst = max(bodies, key=lambda share: (share.count.declared, share.count.is_many))
    writes = [write for share in bodies for write in share.writes]
    return _Share(count, writes, worst.overflow or writes[0])


def _together(a: _Share, b: _Share) -> _Share:
    count = counts.add(a.count, b.count)
    if a.count.is_one and b.count.is_one and count.is_many and _may_exclude(a, b):
        count = counts.UNKNOWN
    keeps = a.count.is_many and (a.count.declared or not b.count.declared)
    a.writes += b.writes
    return _Share(count, a.writes, a.overflow if keeps or b.count == counts.NONE else b.overflow)


def _may_exclude(a: _Share, b: _Share) -> bool:
    """Whether one of two single values may be there just when the other is not."""
    from_a, from_b = (_origins([w.root for w in share.writes if w.root]) for share in (a, b))
    if any(isinstance(origin, graph.CallStep) for origin in from_a & from_b):
        return True
    return bool(_origins(_conditions(a)) & from_b or _origins(_conditions(b)) & from_a)


def _conditions(share: _Share) -> list[graph.Root]:
    """The conditions of the `if`s between the writes and their destination."""
    bodies = (body for write in share.writes for body in write.body.outwards(write.channel.body))
    branches = dict.fromkeys(b.owner for b in bodies if isinstance(b.owner, graph.Branch))
    return [read.root for b in branches for condition in b.conditions for read in condition.reads]


def _origins(roots: list[graph.Root]) -> _Origins:
    """The calls and streams that these draw on, through values, nodes and statuses."""
    found: _Origins = set()
    pending: list[graph.Step | graph.Stream] = [m.target for root in roots for m in root.mentions]
    while pending and len(found) < _MOST_ORIGINS:
        origin = pending.pop()
        if origin not in found:
            found.add(origin)
            pending += _behind(origin)
    return found


def _behind(origin: graph.Step | graph.Stream) -> Iterator[graph.Step | graph.Stream]:
    if isinstance(origin, graph.StatusOf):
        yield origin.subject
    elif isinstance(origin, graph.Wait):
        yield from (awaited.subject for awaited in origin.subjects)
    elif isinstance(origin, graph.LetValue):
        yield from (mention.target for mention in origin.root.mentions)
    elif isinstance(origin, graph.Channel) and origin.call:
        yield origin.call
    elif isinstance(origin, graph.Channel) and origin.writes and origin.writes[0].root:
        yield from (mention.target for mention in origin.writes[0].root.mentions)
