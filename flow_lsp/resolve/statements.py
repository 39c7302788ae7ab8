"""Resolves statements into steps, and declares the names that they make."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

from flow_lsp.base.diagnostic import Finding, Severity, guessed, label
from flow_lsp.base.span import Span
from flow_lsp.base.status_code import StatusCode, status_code_named
from flow_lsp.base.wording import nearest, quoted
from flow_lsp.resolve import graph, loops, model_steps, ports, races, references, sources, values
from flow_lsp.resolve.checked import SymbolKind
from flow_lsp.resolve.scope import Scope
from flow_lsp.syntax import nodes

_NO_SOURCE = graph.Stream(0, 0)


def resolve_block(cx: Scope, block: nodes.Block) -> None:
    for statement in block.statements:
        if statement.broken:
            _silence(cx, statement)
        step = _STATEMENTS[type(statement)](cx, statement)
        if step is not None and statement.name and not isinstance(step, graph.CallStep):
            step.name = statement.name
            cx.bind(statement.name, SymbolKind.BARRIER, step, statement.end)


def _silence(cx: Scope, statement: nodes.Statement) -> None:
    """Suppress further findings in a broken statement, except in the blocks that it holds."""
    blocks = [getattr(statement, "body", None)]
    if isinstance(statement, nodes.If):
        blocks = [*(arm.body for arm in statement.arms), statement.otherwise]
    edges = [(statement.name or statement).start]
    edges += [edge for block in blocks if block for edge in (block.start, block.end)]
    spans = list(pairwise([*edges, statement.end]))[::2]
    cx.flow.broken_spans += [Span(start, end) for start, end in spans]


def _start(cx: Scope, step: graph.Step, written: nodes.Statement) -> None:
    cx.add_step(step)
    if written.after:
        step.after, step.ordered = references.awaited_names(cx, written.after), True


def _inner_body(cx: Scope, owner: graph.Compound, block: nodes.Block) -> graph.Body:
    guarded = cx.body.guarded or not isinstance(owner, graph.Block)
    loop = owner if isinstance(owner, graph.Loop) else cx.body.loop
    owner.bodies.append(graph.Body(block.start, block.end, owner, guarded, loop))
    return owner.bodies[-1]


def _unparsed(cx: Scope, written: nodes.Statement) -> None:
    if written.name:
        cx.declare(written.name, SymbolKind.UNKNOWN, None, written.end)


# Pipes and calls


def _pipe(cx: Scope, written: nodes.Pipe) -> graph.Step:
    pipe = graph.Pipe(written.start, written.end, _NO_SOURCE, body=cx.body, tried=written.tried)
    _start(cx, pipe, written)
    pipe.source = sources.source(cx, written.source, pipe)
    _add_targets(cx, pipe, written.targets)
    return pipe


def _add_targets(cx: Scope, pipe: graph.Pipe, targets: list[nodes.Expression]) -> None:
    pipe.targets = len(targets)
    for target in targets:
        if write := references.write(cx, target, graph.Writing.PIPE, pipe):
            write.root = cx.root
            pipe.writes.append(write)


def _call(cx: Scope, written: nodes.CallStatement) -> graph.Step:
    found = ports.find_action(cx, written.action, remote=written.remote)
    call = graph.CallStep(
        written.start,
        written.end,
        written.action,
        model_steps.signature_for(cx, written, found),
        written.remote,
        written.tried,
        written.argument_list,
        written.tee,
        written.forwarded,
        body=cx.body,
        name=written.name,
    )
    cx.flow.calls.append(call)
    if written.name:
        cx.bind(written.name, SymbolKind.CALL, call, written.start)
    else:
        cx.declare(written.action, SymbolKind.CALL, call, written.action.end).implicit = True
    _start(cx, call, written)
    call.node_map = _node_map(cx, written.via)
    for argument in written.arguments:
        pipe = graph.Pipe(argument.start, argument.end, _NO_SOURCE, body=cx.body, argument_of=call)
        cx.add_step(pipe)
        pipe.source = sources.source(cx, argument.value, pipe)
        call.arguments.append((argument.name, pipe))
        if channel := ports.port_of(cx, call, argument.name, is_input=True):
            write = references.add_write(cx, argument.name, channel, graph.Writing.PIPE, pipe)
            write.root = cx.root
            pipe.writes.append(write)
    call.headers = [(name, sources.value(cx, value, call)) for name, value in written.headers]
    call.id = sources.value(cx, written.id, call) if written.id else None
    call.timeout = sources.amount(cx, call, "timeout", written.timeout)
    call.retry = sources.retry(cx, call, written.retry)
    return call


# Nodes


def _node(cx: Scope, written: nodes.Node) -> None:
    name = written.name
    assert name is not None
    node = graph.Channel(name.start, name.end, name.text, cx.body, role=graph.Role.NODE)
    node.attach = sources.value(cx, written.attach, None) if written.attach else None
    node.node_map = _node_map(cx, written.placement)
    cx.body.nodes.append(node)
    cx.flow.destinations.append(node)
    cx.bind(name, SymbolKind.NODE, node, written.end)


def _nodes(cx: Scope, written: nodes.Nodes) -> None:
    name = written.map_name
    node_map = graph.NodeMap(name.start, name.end, name.text)
    cx.flow.node_maps.append(node_map)
    cx.declare(name, SymbolKind.NODE_MAP, node_map, name.end)
    if written.body:
        outer, cx.node_map = cx.node_map, node_map
        resolve_block(cx, written.body)
        cx.node_map = outer


def _node_map(cx: Scope, name: nodes.Name | None) -> graph.NodeMap | None:
    """The map that a call or node is placed in: the one it names, or that of the braces around."""
    node_map = cx.node_map
    if name is not None:
        symbol = cx.visible(name.text)
        if symbol:
            symbol.uses.append(name)
        if symbol and isinstance(symbol.target, graph.NodeMap):
            node_map = symbol.target
        elif not symbol or symbol.kind is not SymbolKind.UNKNOWN:
            meant = cx.guess(name.text, {SymbolKind.NODE_MAP})
            note = "" if meant else "declare one above with `nodes NAME`"
            finding = guessed(name, f"there is no node map {quoted(name.text)} here", meant, note)
            cx.report("flow.name.unknown-node-map", finding)
    if node_map:
        node_map.used = True
    return node_map


# Waiting and ending


def _wait(cx: Scope, written: nodes.Wait) -> graph.Step:
    wait = graph.Wait(written.start, written.end, body=cx.body)
    _start(cx, wait, written)
    wait.timeout = sources.amount(cx, wait, "timeout", written.timeout)
    if isinstance(written.subject, nodes.Several):
        races.wait_for_several(cx, written.subject, wait)
    elif subject := references.awaited(cx, written.subject):
        wait.subjects = [subject]
    if not written.targets:
        return wait

    at = written.targets[0]
    pipe = graph.Pipe(written.start, written.end, _NO_SOURCE, body=cx.body)
    cx.add_step(pipe)
    pipe.source = sources.winner_of(cx, wait, pipe)
    _add_targets(cx, pipe, written.targets)
    if not wait.several:
        hint = "name the `wait` and pipe that name, to write its status"
        finding = Finding(at, "a plain `wait` writes nothing here", hint, severity=Severity.WARNING)
        cx.report("flow.form.wait-has-no-value", finding)
    elif not wait.first:
        races.report_no_winner(cx, at)
    return wait


def _drain(cx: Scope, written: nodes.Drain) -> graph.Step:
    wait = graph.Wait(written.start, written.end, body=cx.body, drains=True)
    _start(cx, wait, written)
    if write := references.write(cx, written.target, graph.Writing.DRAIN, wait):
        wait.subjects = [references.await_subject(write.channel, written.target)]
    return wait


def _cancel(cx: Scope, written: nodes.Cancel) -> graph.Step:
    cancel = graph.Cancel(written.start, written.end, body=cx.body)
    _start(cx, cancel, written)
    cx.flow.effects.append(cancel)
    symbol = cx.find(written.call, {SymbolKind.CALL})
    if symbol and isinstance(symbol.target, graph.CallStep):
        cancel.call = symbol.target
        cancel.call.cancelled = True
    elif symbol:
        message = f"{quoted(symbol.name)} is {symbol.kind.value}; only a call can be cancelled"
        hint = "to end it with a failure, use `abort`" if symbol.kind in references.WRITABLE else ""
        finding = Finding(written.call, message, hint, (label(symbol, "named here"),))
        cx.report("flow.name.not-a-call", finding)
    return cancel


def _ending(cx: Scope, written: nodes.Fail | nodes.Abort) -> graph.Step:
    ending = graph.Ending(
        written.start, written.end, isinstance(written, nodes.Abort), body=cx.body
    )
    _start(cx, ending, written)
    cx.flow.effects.append(ending)
    if isinstance(written, nodes.Abort):
        write = references.write(cx, written.target, graph.Writing.ABORT, ending)
        ending.target = write.channel if write else None
    operands: list[nodes.Expression | nodes.Spread] = list(written.operands)
    if operands and isinstance(operands[0], nodes.Name):
        operands[0] = _status_code(cx, operands[0])
    ending.operands = sources.value(
        cx, nodes.ListLiteral(written.start, written.end, operands), ending
    )
    return ending


def _status_code(cx: Scope, word: nodes.Name) -> nodes.Expression:
    if (code := status_code_named(word.text)) is not None:
        return nodes.Literal(word.start, word.end, code)
    if cx.visible(word.text) or word.text in cx.flow.syntax.unparsed_words:
        return word
    codes = [code.name.lower() for code in StatusCode]
    meant = nearest(word.text, codes) or cx.guess(word.text, references.READABLE)
    note = "" if meant else f"the codes are {', '.join(codes[1:])}"
    finding = guessed(word, f"{quoted(word.text)} is not a status code", meant, note)
    cx.report("flow.form.unknown-status-code", finding)
    return nodes.Missing(word.start, word.end)


def _log(cx: Scope, written: nodes.Log) -> graph.Step:
    log = graph.Log(written.start, written.end, written.level, written.format, body=cx.body)
    _start(cx, log, written)
    cx.flow.effects.append(log)
    logged = nodes.ListLiteral(written.start, written.end, list(written.values))
    log.values = sources.value(cx, logged, log)
    return log


# Steps with bodies


def _block(cx: Scope, written: nodes.BlockStatement) -> graph.Step:
    block = graph.Block(written.start, written.end, written.tried, body=cx.body)
    cx.add_step(block)
    with cx.inside(_inner_body(cx, block, written.body)):
        resolve_block(cx, written.body)
    return block


def _if(cx: Scope, written: nodes.If) -> graph.Step:
    branch = graph.Branch(written.start, written.end, body=cx.body)
    cx.add_step(branch)
    for arm in written.arms:
        branch.conditions.append(sources.value(cx, arm.condition, branch))
        with cx.inside(_inner_body(cx, branch, arm.body)):
            resolve_block(cx, arm.body)
    if written.otherwise:
        with cx.inside(_inner_body(cx, branch, written.otherwise)):
            resolve_block(cx, written.otherwise)
    return branch


def _loop(cx: Scope, written: nodes.For | nodes.Repeat) -> graph.Step:
    loop: graph.Loop
    if isinstance(written, nodes.For):
        loop = graph.ForLoop(written.start, written.end, _NO_SOURCE, body=cx.body)
        loop.source = sources.source(cx, written.source, loop)
        loop.root = cx.root
        loop.parallel = sources.amount(cx, loop, "parallel", written.parallel)
    else:
        loop = graph.RepeatLoop(written.start, written.end, body=cx.body)
        loop.max = sources.amount(cx, loop, "max", written.max)
    _start(cx, loop, written)
    cx.flow.loops.append(loop)
    with cx.inside(_inner_body(cx, loop, written.body)):
        loops.declare_variables(cx, loop, written)
        resolve_block(cx, written.body)
    return loop


_STATEMENTS: dict[type, Callable[[Scope, Any], graph.Step | None]] = {
    nodes.Unparsed: _unparsed,
    nodes.Pipe: _pipe,
    nodes.CallStatement: _call,
    nodes.Node: _node,
    nodes.Nodes: _nodes,
    nodes.Wait: _wait,
    nodes.Drain: _drain,
    nodes.Cancel: _cancel,
    nodes.Fail: _ending,
    nodes.Abort: _ending,
    nodes.Log: _log,
    nodes.BlockStatement: _block,
    nodes.If: _if,
    nodes.For: _loop,
    nodes.Repeat: _loop,
    nodes.Carry: loops.carry,
    nodes.Until: loops.until,
    nodes.Let: values.let,
    nodes.Advance: values.advance,
    nodes.CountedSkip: values.counted_skip,
    nodes.Skip: values.skip,
}
