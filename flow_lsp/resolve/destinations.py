"""Counts what reaches a destination: the sum of its writers, per run of the body that owns it."""

from functools import reduce

from msgspec import UNSET, Struct

from flow_lsp.language import counts
from flow_lsp.language.counts import Count
from flow_lsp.resolve import graph
from flow_lsp.resolve.constants import constant_of
from flow_lsp.resolve.overlaps import may_both_write, may_write_again


class _Share(Struct):
    """The values that some of a destination's writes add to it."""

    count: Count
    writes: list[graph.Write]
    overflow: graph.Write | None = None
    is_exclusive: bool = False
    """Whether it has several single values whose writes may exclude each other."""

    @property
    def has_one(self) -> bool:
        return self.is_exclusive or self.count.is_one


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


def by_inner_step(
    body: graph.Body, writes: list[graph.Write]
) -> tuple[list[graph.Write], dict[graph.Step, dict[graph.Body, list[graph.Write]]]]:
    """The writes of a body itself, and the others by the step and body that hold them."""
    direct: list[graph.Write] = []
    inner: dict[graph.Step, dict[graph.Body, list[graph.Write]]] = {}
    for write in writes:
        if write.body is body:
            direct.append(write)
            continue
        holder = write.body
        while holder.owner and holder.owner.body is not body:
            holder = holder.owner.body
        assert holder.owner is not None
        inner.setdefault(holder.owner, {}).setdefault(holder, []).append(write)
    return direct, inner


def _in_body(body: graph.Body, writes: list[graph.Write]) -> _Share:
    direct, inner = by_inner_step(body, writes)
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
        passes = passes_of(step)
        count = counts.repeated(passes, count)
        is_filter = passes.is_many and count == counts.UNKNOWN and bodies[0].has_one
        if is_filter and may_write_again(step, bodies[0].writes):
            count = counts.MANY
    elif isinstance(step, graph.Block):
        count = counts.held_back(count) if step.tried else count
    elif isinstance(step, graph.Branch) and len(bodies) <= len(step.conditions):
        count = counts.either(count, counts.NONE)
    worst = max(bodies, key=lambda share: (share.count.declared, share.count.is_many))
    writes = [write for share in bodies for write in share.writes]
    return _Share(count, writes, worst.overflow or writes[0])


def _together(a: _Share, b: _Share) -> _Share:
    count = counts.add(a.count, b.count)
    if a.has_one and b.has_one:
        if may_both_write(a.writes, b.writes):
            return _Share(counts.bounded(2), a.writes + b.writes, b.overflow)
        a.writes += b.writes
        return _Share(counts.UNKNOWN, a.writes, b.overflow, is_exclusive=True)
    keeps = a.count.is_many and (a.count.declared or not b.count.declared)
    a.writes += b.writes
    return _Share(count, a.writes, a.overflow if keeps or b.count == counts.NONE else b.overflow)
