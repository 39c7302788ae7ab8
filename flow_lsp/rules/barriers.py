"""Rules about waiting: `after`, `wait`, `drain`, and cycles of them."""

from collections.abc import Iterator
from itertools import pairwise

from flow_lsp.base.advice import Advice, Suggest
from flow_lsp.base.diagnostic import Finding, Label, Severity, label
from flow_lsp.base.span import Span
from flow_lsp.base.wording import quoted
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import Deadlock, Flow
from flow_lsp.resolve.references import is_node
from flow_lsp.rules.registry import reported, rule

_MAX_HOPS = 8

reported(
    "flow.barrier.after-order",
    Severity.WARNING,
    """This code is never reported: `after` with a name from further down is `flow.name.unknown`.

    The code exists so that settings which name it stay valid.
    """,
)


def _plain_waits(flow: Flow) -> Iterator[tuple[graph.Wait, graph.Awaited]]:
    return ((w, w.subjects[0]) for w in flow.waits if w.subjects and not w.several)


@rule("flow.barrier.after-reads-subject", Severity.ERROR)
def after_reads_subject(flow: Flow) -> Iterator[Finding]:
    """A call starts after another has ended, yet takes an argument from that call's outputs.

    The `after` is not needed, since the argument already makes the call wait for those values.

    Example:
          flow {
            file = run read_file(path: "notes.txt")
        -   run write_stdout(content: file.text) after file
        +   run write_stdout(content: file.text)
          }
    """
    for root in flow.roots:
        call = root.step.argument_of if isinstance(root.step, graph.Pipe) else None
        if call is None or not call.after:
            continue
        awaited = {each.subject: each for each in call.after}
        for mention in root.mentions:
            source = mention.target.call if isinstance(mention.target, graph.Channel) else None
            if source and source in awaited:
                message = (
                    f"this reads {quoted(source.title)}, which has ended before the call starts"
                )
                hint = Advice(
                    "remove the `after`, or pipe the values to a node and read that"
                ).suggesting(Suggest.REMOVE_CLAUSE, "after")
                yield Finding(mention, message, hint, (label(awaited[source], "awaited here"),))
                break


@rule("flow.barrier.duplicate", Severity.WEAK_WARNING, lint=True)
def duplicate_wait(flow: Flow) -> Iterator[Finding]:
    """One block has a second `wait`, or a second `drain`, of the same subject.

    Example:
          flow {
            nap = run sleep_for(duration: 1s)
            wait nap
        -   wait nap
          }
    """
    seen: dict[object, graph.Wait] = {}
    for wait, awaited in _plain_waits(flow):
        if (first := seen.setdefault((wait.body, wait.drains, awaited.subject), wait)) is not wait:
            done = "drained" if wait.drains else "waited for"
            message = f"{quoted(flow.text_of(awaited))} is already {done}"
            related = (label(flow.keyword_of(first), f"{done} here"),)
            yield Finding(flow.keyword_of(wait), message, "remove one of the two", related)


@rule("flow.barrier.cancel-after-wait", Severity.WARNING, lint=True)
def cancel_after_wait(flow: Flow) -> Iterator[Finding]:
    """A call is cancelled below a `wait` for its end, by when there is nothing left to cancel.

    Example:
          flow {
            nap = run sleep_for(duration: 1m)
        -   ended = wait nap
        +   ended = wait nap timeout 5s
            cancel nap after ended
          }
    """
    cancels = [effect for effect in flow.effects if isinstance(effect, graph.Cancel)]
    waits = [pair for pair in _plain_waits(flow) if not pair[0].timeout] if cancels else []
    first_waits = {(wait.body, awaited.subject): wait for wait, awaited in reversed(waits)}
    for cancel in cancels:
        wait = first_waits.get((cancel.body, cancel.call)) if cancel.call else None
        if wait and cancel.call and wait.start < cancel.start:
            message = f"{quoted(cancel.call.title)} is cancelled below a `wait` for its end"
            hint = "give the `wait` a `timeout`, or remove one of the two"
            related = (label(flow.keyword_of(wait), "waited for here"),)
            yield Finding(flow.keyword_of(cancel), message, hint, related)


@rule("flow.barrier.wait-lends-node", Severity.WARNING, lint=True)
def wait_lends_node(flow: Flow) -> Iterator[Finding]:
    """A `wait` or `drain` closes a node that nothing in the flow writes.

    The action that was given the node's id may not have written to it yet. Add `after` with that
    call, so that the node stays open until the call has finished.

    Example:
          flow gather {
            out notes: any stream
            inbox = node()
            child = run flow_run(source: "flow idle {}", inputs: {inbox: inbox.id})
        -   drain inbox
        +   drain inbox after child
            inbox -> notes
          }
    """
    written: dict[graph.Channel, bool] = {}
    for wait, awaited in _plain_waits(flow):
        node = awaited.subject
        if wait.ordered or flow.lost_writes or not is_node(node):
            continue
        if node not in written:
            written[node] = any(write.carries_values for write in node.writes)
        if not written[node]:
            message = f"nothing here writes {quoted(node.name)}, so this closes it at once"
            yield Finding(flow.keyword_of(wait), message, "add `after STEP`, naming what fills it")


@rule("flow.barrier.unordered-clock", Severity.WARNING, lint=True)
def unordered_clock(flow: Flow) -> Iterator[Finding]:
    """`now()` is used with the results of other steps, but no `after` says when to read the clock.

    A stage over a declared stream reads the clock as each value arrives, and needs no `after`.

    Example:
          flow stamp {
            out entry: list
            file = run read_file(path: "notes.txt")
        -   [file.text, now()] -> entry
        +   [file.text, now()] -> entry after file
          }
    """
    if not [root for root in flow.roots if root.clock]:
        return
    statements: dict[graph.Step, list[graph.Root]] = {}
    for root in flow.roots:
        if isinstance(root.step, graph.Pipe) and root.body is flow.body:
            statements.setdefault(root.step.argument_of or root.step, []).append(root)
    for step, roots in statements.items():
        clocks = (root.clock for root in roots if root.clock)
        clock = next((each for each in clocks if not _is_read_for_each_value(flow, each)), None)
        result = next((m for root in roots for m in root.mentions if _is_result(m.target)), None)
        if clock and result and not step.ordered:
            message = "nothing says when this clock is read"
            hint = "add `after STEP` to read it once that step has ended"
            yield Finding(clock, message, hint, (label(result, "this comes from another step"),))


def _is_read_for_each_value(flow: Flow, clock: Span) -> bool:
    return any(
        stage.start <= clock.start < stage.end and stage.upstream.count.is_many
        for stage in flow.stages
    )


def _is_result(stream: graph.Stream) -> bool:
    subject = stream.subject if isinstance(stream, graph.StatusOf) else stream
    if isinstance(subject, graph.Channel):
        return subject.role not in (graph.Role.INPUT, graph.Role.OUTPUT)
    return not isinstance(subject, graph.Named)


@rule("flow.barrier.deadlock", Severity.ERROR)
def deadlock(flow: Flow) -> Iterator[Finding]:
    """Steps wait for each other in a circle, so that none of them can go on.

    If the circle exists only when an action waits for its required inputs, the finding is a
    warning, since a few actions do not wait. A circle that a `timeout`, `cancel` or `abort` can
    break is not reported.

    Example:
          flow total {
            in  prices: number stream
            out sum:    number
            all = node()
            prices -> all
        -   all | sum -> all, sum
        +   all | sum -> sum
          }
    """
    for cycle in flow.deadlocks:
        first = cycle.hops[0]
        places = {(hop.start, hop.end): hop.owner for hop in cycle.hops}
        others = [Label(*at, owner) for at, owner in places.items()][1:]
        walked = [*_shortened([each.text for each in others], "others"), first.owner]
        waits = [f"{a} waits for {b}" for a, b in pairwise([*cycle.hops, first])]
        assumption = ["this assumes that an action waits for its required inputs"] * cycle.assumed
        yield Finding(
            Span(first.start, first.end),
            f"deadlock: {first.owner} waits for {', which waits for '.join(walked)}",
            _way_out(cycle),
            tuple(others[:_MAX_HOPS]),
            (*_shortened(waits, "and so on"), *assumption),
            severity=Severity.WARNING if cycle.assumed else None,
        )


def _shortened(items: list[str], gap: str) -> list[str]:
    return items if len(items) <= _MAX_HOPS else [*items[: _MAX_HOPS - 2], gap, items[-1]]


def _way_out(cycle: Deadlock) -> str | Advice:
    if cycle.through_after:
        hint = "remove an `after` on this circle: values already wait for what they come from"
        return Advice(hint).suggesting(Suggest.REMOVE_CLAUSE, "after")
    return "a stream ends only after all its writers: write to another node, or wait elsewhere"


@rule("flow.barrier.endless-recursion", Severity.ERROR)
def endless_recursion(flow: Flow) -> Iterator[Finding]:
    """A flow runs itself, whichever branches it takes.

    A call starts as soon as its block does, even if nothing reads its outputs.

    Example:
          flow countdown {
            in n: integer required
        -   run countdown(n: n - 1)
        +   if n > 0 {
        +     run countdown(n: n - 1)
        +   }
          }
    """
    if call := flow.endless_call:
        through = "" if call.action.text == flow.name else f", through {quoted(call.action.text)}"
        message = f"{quoted(flow.name)} always runs itself again{through}"
        yield Finding(call.action, message, "put the call in an `if` that ends the recursion")
