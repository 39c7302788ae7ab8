"""Rules about value reads. Each takes the next value of its stream, which surprises people."""

from collections.abc import Iterator
from itertools import pairwise

from flow_lsp.base.advice import Advice, Suggest
from flow_lsp.base.diagnostic import Finding, Severity, label, replacement
from flow_lsp.base.wording import quoted
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import Flow
from flow_lsp.resolve.destinations import passes_of
from flow_lsp.rules.registry import rule
from flow_lsp.rules.terms import read_of_many

_Statement = graph.Root | graph.CallStep


def _cursor_reads(flow: Flow) -> Iterator[tuple[graph.Channel, graph.Read]]:
    """The reads that move the cursor of a node or a stream port."""
    for read in flow.reads:
        target = read.target
        if not isinstance(target, graph.Channel) or target.single or read.root.idle:
            continue
        if target.port or target.role is graph.Role.NODE:
            yield target, read


def _statement_of(read: graph.Read) -> _Statement:
    step = read.root.step
    return (step.argument_of if isinstance(step, graph.Pipe) else None) or read.root


def _sharing(channel: graph.Channel) -> Advice:
    hint = f"name the value once with {quoted(f'let value = {channel.title}')}, and use that"
    return Advice(hint).suggesting(Suggest.NAME_VALUE, channel.title)


@rule("flow.barrier.value-read-twice", Severity.WARNING, lint=True)
def read_twice(flow: Flow) -> Iterator[Finding]:
    """One statement mentions a node or a stream twice as a value.

    Reading a stream as a value takes its next value, so two mentions may not mean the same one.
    Name the value with `let` to use it twice.

    Example:
          flow label {
            in  users: object stream
            out line:  string
        -   strformat("%s (%s)", users.name, users.id) -> line
        +   let user = users
        +   strformat("%s (%s)", user.name, user.id) -> line
          }
    """
    reads: dict[tuple[_Statement, graph.Channel], list[graph.Read]] = {}
    for channel, read in _cursor_reads(flow):
        reads.setdefault((_statement_of(read), channel), []).append(read)
    for (_, channel), (first, *later) in reads.items():
        if later:
            message = f"{quoted(channel.title)} is a stream, and is read as a value twice here"
            yield Finding(later[0], message, _sharing(channel), (label(first, "first read"),))


@rule("flow.sequence.spent-node", Severity.WARNING)
def spent_node(flow: Flow) -> Iterator[Finding]:
    """A node that holds one value is read as a value more than once.

    The first read takes the value, and every other read gets null. Name the value with `let` to use
    it several times.

    Example:
          flow bounds {
            in  size: integer required
            out low:  integer
            out high: integer
        -   middle = node()
        -   size -> middle
        +   let middle = size
            middle - 1 -> low
            middle + 1 -> high
          }
    """
    reads: dict[graph.Channel, list[graph.Read]] = {}
    for channel, read in _cursor_reads(flow):
        if channel.role is graph.Role.NODE and channel.count.is_one:
            reads.setdefault(channel, []).append(read)
    for node, its_reads in reads.items():
        holds = f"{quoted(node.name)} holds one value"
        # If a read can run together with any other, it can with its neighbour in source order.
        pair = next((pair for pair in pairwise(its_reads) if _both_run(*pair)), None)
        if pair:
            message = f"{holds}, so one of these two reads gets null"
            yield Finding(pair[1], message, _sharing(node), (label(pair[0], "the other read"),))
        elif again := next((read for read in its_reads if _is_repeated(read, node)), None):
            message = f"{holds}, so this read gets null from the second time on"
            yield Finding(again, message, _sharing(node))


def _both_run(earlier: graph.Read, later: graph.Read) -> bool:
    if _statement_of(earlier) is _statement_of(later):
        return False
    around_later = {body.owner: body for body in later.root.body.outwards()}
    for body in earlier.root.body.outwards():
        if isinstance(body.owner, graph.Branch):
            if body.owner is later.root.step:
                return False  # The condition of a later `else if`.
            if body.owner in around_later:
                return around_later[body.owner] is body
    return True


def _is_repeated(read: graph.Read, node: graph.Channel) -> bool:
    if read.stage and read.stage.upstream.count.is_many:
        return True
    owners = (body.owner for body in read.root.body.outwards(node.body))
    return any(isinstance(owner, graph.Loop) and passes_of(owner).is_many for owner in owners)


_TAKE_A_LIST = {"len": "count", "contains": "collect", "join": "collect", "slice": "collect"}
"""The functions that people give a stream for its list, and the stage that makes what they want."""


@rule("flow.sequence.stream-as-list", Severity.WARNING)
def stream_as_list(flow: Flow) -> Iterator[Finding]:
    """A stream is read as a value where a list of its values was meant.

    In an expression a stream stands for its next value, so `len` measures only that one, and `in`
    looks only into that one.

    Example:
          flow size {
            in  words: string stream
            out total: integer
        -   len(words) -> total
        +   words | count -> total
          }
    """
    for call in flow.applications:
        if call.row.name in _TAKE_A_LIST and call.arguments:
            yield from _as_list(flow, call.arguments[0], call.row.name, call)
    for operation in flow.operations:
        if operation.operators[0].text == "in":
            yield from _as_list(flow, operation.operands[-1], "in", operation)


def _as_list(flow: Flow, term: graph.Term, word: str, user: graph.Term) -> Iterator[Finding]:
    if not (read := read_of_many(term)):
        return
    home = read.target.body if isinstance(read.target, graph.Named) else read.root.body
    # A loop may well mean to read the next value in each pass.
    if any(isinstance(body.owner, graph.Loop) for body in read.root.body.outwards(home)):
        return
    text = flow.text_of(term)
    if word == "len":
        meant, fix = "| count", replacement(user, f"({text} | count)")
    else:
        meant, fix = "| collect", replacement(term, f"({text} | collect)")
    message = f"{quoted(text)} is a stream, so `{word}` sees only its next value"
    related = (label(read, f"this gives {read.stream.count}"),)
    yield Finding(term, message, f"for all of them, write `{meant}`", related, fixes=(fix,))
