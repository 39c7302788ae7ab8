"""Whether writes that each give at most one value can give two between them."""

from collections.abc import Iterator

from flow_lsp.language import counts
from flow_lsp.language.narrowing import IS_NOT_NULL, IS_TRUE
from flow_lsp.language.stages import Gives
from flow_lsp.language.types import Kind
from flow_lsp.resolve import graph
from flow_lsp.resolve.conditions import is_read_exactly, place_of, test_of
from flow_lsp.resolve.facts import IT, TRUE, Place, Test, all_of, atom, is_possible
from flow_lsp.resolve.guards import goes_on

_Origins = set[graph.Step | graph.Stream]
_Condition = tuple[graph.Computed, bool]
_MAX_ORIGINS = 200
_MAX_WRITES = 8
_MAX_CONDITIONS = 12


def may_both_write(a: list[graph.Write], b: list[graph.Write]) -> bool:
    """Whether both sets of writes can happen in one run.

    It is also False where they depend on the same values in a way that we cannot follow.
    """
    if len(a) + len(b) > _MAX_WRITES:
        return False
    return any(_may_both_write(x, y) for x in a for y in b)


def _may_both_write(a: graph.Write, b: graph.Write) -> bool:
    (x, x_is_exact), (y, y_is_exact) = (_when_written(each, each.channel.body) for each in (a, b))
    if not is_possible(all_of((x, y))):
        return False
    from_a, from_b = (_origins([each.root] if each.root else []) for each in (a, b))
    calls = (origin for origin in from_a & from_b if isinstance(origin, graph.CallStep))
    if any(len(call.outputs) > 1 for call in calls):
        return False  # An action may write one of its outputs or another.
    tests_a, tests_b = (_origins(_roots_tested(each)) for each in (a, b))
    if (not tests_a and tests_b & from_a) or (not tests_b and tests_a & from_b):
        return False  # One is a fallback, for when what the other writes is not there.
    if x_is_exact and y_is_exact:
        return True
    return not (from_a | tests_a) & (from_b | tests_b)


def may_write_again(loop: graph.Loop, writes: list[graph.Write]) -> bool:
    """Whether a later pass can write too. A test by `==` is taken to pick one pass."""
    until = loop.until.condition if loop.until else None
    for write in writes[:_MAX_WRITES]:
        conditions = _conditions(write, loop.body)
        if any(holds and _compares_a_key(each.term) for each, holds in conditions):
            continue
        source = write.source
        if isinstance(source, graph.Pipeline):
            filters = (stage.terms[0] for stage in source.stages if stage.terms and stage.gaps)
            if any(map(_compares_a_key, filters)):
                continue
        elif source and source.gaps and not _is_declared(source):
            continue
        test, is_exact = _when_written(write, loop.bodies[0])
        is_exact = until is None or (is_exact and is_read_exactly(until.term))
        if is_exact and is_possible(all_of((test, goes_on(loop)))):
            return True
    return False


def picks_one_value(stage: graph.Stage) -> bool:
    """Whether a filter is taken to let at most one value through."""
    above = stage.upstream
    is_grouped = isinstance(above, graph.Stage) and above.row and above.row.gives is Gives.GROUP
    return any(_compares_a_key(term) or (is_grouped and _picks_group(term)) for term in stage.terms)


def _picks_group(condition: graph.Term) -> bool:
    """Whether it is `it.key == VALUE`. Each key has one group, even a key that has choices."""
    if not (isinstance(condition, graph.Operation) and condition.operators[0].text == "=="):
        return False
    varying = [operand for operand in condition.operands if _varies(operand)]
    return len(varying) == 1 and place_of(varying[0]) == Place(IT, ("key",))


def _compares_a_key(condition: graph.Term) -> bool:
    """Whether a condition needs `==` to hold for something that may well be unique."""
    if not isinstance(condition, graph.Operation):
        return False
    symbol, operands = condition.operators[0].text, condition.operands
    if symbol != "==":
        return symbol == "and" and any(map(_compares_a_key, operands))
    if any(operand.type.kind in (Kind.NULL, Kind.BOOL) for operand in operands):
        return False
    varying = [operand for operand in operands if _varies(operand)]
    return len(varying) == 1 and not varying[0].type.declared.constraints.one_of


def _varies(term: graph.Term) -> bool:
    """Whether the term depends on `it`, or on the variable of a loop."""
    if isinstance(term, graph.Part | graph.Conversion):
        return _varies(term.whole if isinstance(term, graph.Part) else term.operand)
    if isinstance(term, graph.Application | graph.Operation):
        return any(
            map(_varies, term.arguments if isinstance(term, graph.Application) else term.operands)
        )
    if isinstance(term, graph.Read) and term.stage is None and isinstance(term.target, graph.Named):
        return term.target.body.loop is not None and term.target.body.loop is term.root.body.loop
    return isinstance(term, graph.Current)


def _conditions(write: graph.Write, limit: graph.Body) -> list[_Condition]:
    """The conditions that lead from `limit` to a write, each with its outcome."""
    found: list[_Condition] = []
    for body in write.body.outwards(limit):
        if isinstance(branch := body.owner, graph.Branch):
            arm = branch.bodies.index(body)
            found += [(each, n == arm) for n, each in enumerate(branch.conditions[: arm + 1])]
    return found


def _when_written(write: graph.Write, limit: graph.Body) -> tuple[Test, bool]:
    """What holds if a write gives a value, and whether that is all there is to know."""
    conditions = _conditions(write, limit)
    if len(conditions) > _MAX_CONDITIONS:
        return TRUE, False
    tests = [test_of(condition.term, holds) for condition, holds in conditions]
    is_exact = all(is_read_exactly(condition.term) for condition, _ in conditions)
    streams = [write.source or graph.Stream(0, 0)]
    steps = [write.step]
    for body in write.body.outwards(limit):
        steps.append(body.owner)
        streams += [body.owner.source] if isinstance(body.owner, graph.ForLoop) else []
    for step in steps:
        if isinstance(step, graph.Pipe | graph.Block) and step.tried:
            tests.append(atom(Place(step, ("ok",)), IS_TRUE))
    for stream in streams:
        is_exact &= (stream.count == counts.ONE and not stream.gaps) or _is_declared(stream)
        tests += _has_a_value(_head(stream)) if stream.gaps else ()
    return all_of(tests), is_exact


def _head(stream: graph.Stream) -> graph.Stream:
    while isinstance(stream, graph.Pipeline | graph.Projection):
        if isinstance(stream, graph.Pipeline) and stream.gaps is not stream.source.gaps:
            break
        stream = stream.source
    return stream


def _is_declared(stream: graph.Stream) -> bool:
    """Whether the source has a value exactly when some port or header has one."""
    place = place_of(_head(stream))
    subject = place.subject if place else None
    if isinstance(subject, graph.Channel) and subject.call and subject.call.summary:
        return subject.name not in subject.call.summary.empty
    return isinstance(subject, graph.Header) or (
        isinstance(subject, graph.Channel) and subject.single
    )


def _has_a_value(stream: graph.Stream) -> Iterator[Test]:
    if (place := place_of(stream)) and isinstance(subject := place.subject, graph.Stream):
        if not subject.type.may_be_null:
            yield atom(Place(subject), IS_NOT_NULL)
        if isinstance(subject, graph.Channel) and subject.call and subject.call.tried:
            yield atom(Place(subject.call, ("ok",)), IS_TRUE)


def _roots_tested(write: graph.Write) -> list[graph.Root]:
    conditions = _conditions(write, write.channel.body)
    roots = [read.root for condition, _ in conditions for read in condition.reads]
    owners = (body.owner for body in write.body.outwards(write.channel.body))
    return roots + [each.root for each in owners if isinstance(each, graph.ForLoop) and each.root]


def _origins(roots: list[graph.Root]) -> _Origins:
    """The calls and streams that these draw on, through values, nodes and statuses."""
    found: _Origins = set()
    pending: list[graph.Step | graph.Stream] = [m.target for root in roots for m in root.mentions]
    while pending and len(found) < _MAX_ORIGINS:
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
