"""Lowers statements, and the blocks that hold them."""

from collections.abc import Callable

from tree_sitter import Node

from flow_lsp.base.diagnostic import Edit, Finding, Fix
from flow_lsp.language.operators import INFIX
from flow_lsp.syntax import lower_amounts, nodes
from flow_lsp.syntax.grammar import kind_id
from flow_lsp.syntax.lower_expressions import constant, expression, located, reference, several
from flow_lsp.syntax.lower_stages import log_operands, pipeline
from flow_lsp.syntax.lowering import (
    ABSENT,
    Lowering,
    TooDeepError,
    lowers,
    stacked_children,
)
from flow_lsp.syntax.mistakes import UNEXPECTED
from flow_lsp.syntax.nodes import Statement

STATEMENTS: dict[int, Callable[[Lowering, Node], Statement]] = {}
"""`lower_declarations` adds the members of flows and structs."""

_JUNK, _TRY, _AFTER = map(kind_id, ("junk", "try", "after"))
_DANGLING = tuple(
    (f" {token}" if token.isalpha() else token).encode()
    for token in (*INFIX, "->", "<-", "=", ",", ":", "then", "where")
)
_BLOCK_MARKERS = frozenset(map(kind_id, ("early_close", "unclosed_block")))


def block(cx: Lowering, node: Node) -> nodes.Block:
    at = cx.span(node)
    statements: list[Statement] = []
    outer = cx.statement_start, cx.flaws, cx.first_break
    cx.flaws, cx.first_break = [], None
    lines = stacked_children(node)
    while lines:
        line = lines.pop()
        cx.statement_start = line.start_byte
        if line.kind_id in _BLOCK_MARKERS:
            # After any other mistake, a brace too many or too few is most likely its result.
            if not cx.broken:
                cx.diagnostics.append(cx.mistake(line, node).diagnostic())
            cx.broken = True
        elif line.kind_id == _JUNK:
            if not (statements and statements[-1].broken):
                cx.diagnostics.append(cx.mistake(line, node).diagnostic())
            cx.note_unparsed(*line.byte_range)
            statements.append(_unparsed(cx, line))
        else:
            has_junk = lines and lines[-1].kind_id == _JUNK and _share_a_line(cx, line, lines[-1])
            reported = len(cx.diagnostics)
            statement = _statement(cx, line, lines.pop() if has_junk else None, node)
            if statement.broken and statements and _is_rest_of(cx, statements[-1], statement):
                del cx.diagnostics[reported:]
            statements.append(statement)
    cx.statement_start, cx.flaws, cx.first_break = outer
    return nodes.Block(at.start, at.end, statements)


def _share_a_line(cx: Lowering, first: Node, second: Node) -> bool:
    return cx.source.find(b"\n", first.end_byte, second.start_byte) < 0


def _is_rest_of(cx: Lowering, above: Statement, below: Statement) -> bool:
    """Whether a value that goes nowhere was meant to finish the line above, as after `a ->`."""
    if not above.broken or not isinstance(below, nodes.Pipe) or below.targets:
        return False
    if isinstance(above, nodes.CallStatement) and above.argument_list is None:
        return True
    text_above = cx.source[cx.base + above.start : cx.base + below.start]
    return text_above.rstrip().endswith(_DANGLING)


def _unparsed(cx: Lowering, node: Node) -> Statement:
    return nodes.Unparsed(node.start_byte - cx.base, node.end_byte - cx.base, broken=True)


def _statement(cx: Lowering, node: Node, junk: Node | None, parent: Node) -> Statement:
    depth, reported = cx.depth, len(cx.diagnostics)
    try:
        cx.descend(node)
        statement = STATEMENTS[node.kind_id](cx, node)
    except TooDeepError as error:
        cx.flaws, cx.first_break = [], None
        cx.break_at(node, error.diagnostic)
        statement = _unparsed(cx, node)
    cx.depth = depth
    if junk and not cx.first_break and len(cx.diagnostics) == reported:
        cx.break_at(junk, cx.mistake(junk, parent).after_statement())
    if cx.flaws or cx.first_break:
        statement.broken = cx.settle(node.start_byte, (junk or node).end_byte)
    return statement


def _split(cx: Lowering, node: Node) -> tuple[int, int, list[Node], tuple[nodes.Name, ...]]:
    """A statement's start and end, its parts, and the names of a closing `after`."""
    parts = cx.parts(node)
    start, end = node.byte_range
    after: tuple[nodes.Name, ...] = ()
    if parts and parts[-1].kind_id == _AFTER:
        parts, after = parts[:-1], _names(cx, parts[-1])
    return start - cx.base, end - cx.base, parts, after


def _names(cx: Lowering, node: Node) -> tuple[nodes.Name, ...]:
    return tuple([cx.name(part) for part in cx.parts(node)])


def _references(cx: Lowering, node: Node) -> list[nodes.Expression]:
    return [reference(cx, part) for part in cx.parts(node)]


@lowers(STATEMENTS, "binding")
def _binding(cx: Lowering, node: Node) -> Statement:
    name, step = cx.parts(node)
    statement = (
        _unparsed(cx, step) if step.kind_id in ABSENT else STATEMENTS[step.kind_id](cx, step)
    )
    statement.name = cx.name(name)
    return statement


@lowers(STATEMENTS, "pipe")
def _pipe(cx: Lowering, node: Node) -> Statement:
    start, end, parts, after = _split(cx, node)
    tried = parts[0].kind_id == _TRY
    source = pipeline(cx, parts[tried])
    targets = _references(cx, parts[-1]) if len(parts) > tried + 1 else []
    return nodes.Pipe(start, end, source, targets, tried, after=after)


@lowers(STATEMENTS, "call")
def _call(cx: Lowering, node: Node) -> Statement:
    parts = cx.parts(node)
    tried = parts[0].kind_id == _TRY
    verb, action, *rest = parts[tried:]
    remote = cx.name(verb).text.lower() == "call"
    start, end = node.byte_range
    call = nodes.CallStatement(
        start - cx.base, end - cx.base, cx.dotted_name(action), remote, tried, []
    )
    # Modifiers may repeat, and then their parts add up.
    gathered: dict[str, list[Node]] = {}
    for part in rest:
        if part.type != "retry":
            gathered.setdefault(part.type, []).extend(cx.parts(part))
        elif call.retry is None:
            call.retry = lower_amounts.retry(cx, part)
        else:
            lower_amounts.report_repeated(cx, part)
    if "arguments" in gathered:
        call.argument_list = cx.span(rest[0])
    for kind, inner in gathered.items():
        _add_to_call(cx, call, kind, inner)
    return call


def _add_to_call(cx: Lowering, call: nodes.CallStatement, kind: str, parts: list[Node]) -> None:
    """Apply a call's modifier. If it repeats, the last wins, but all are checked for errors."""
    if kind == "arguments":
        for argument in parts:
            word, source = cx.parts(argument)
            name, end = cx.name(word), argument.end_byte - cx.base
            call.arguments.append(nodes.Argument(name.start, end, name, pipeline(cx, source)))
    elif kind == "tee":
        call.tee = True
    elif kind == "via":
        call.via = cx.name(parts[-1])
    elif kind == "timeout":
        *_, call.timeout = (lower_amounts.duration(cx, part) for part in parts)
    elif kind == "after":
        call.after = tuple(map(cx.name, parts))
    elif kind == "id":
        *_, call.id = (expression(cx, part) for part in parts)
    elif kind == "with":
        pairs = zip(parts[::2], parts[1::2], strict=True)
        call.headers = tuple((cx.string(name), expression(cx, value)) for name, value in pairs)
    else:
        for at in (cx.span(part) for part in parts if part.type == "bare_headers"):
            fix = Fix("Add `forward`", (Edit(at.start, at.start, "forward "),), safe=True)
            finding = Finding(at, "`headers` needs `forward` before it", fixes=(fix,))
            cx.report("flow.form.forward-headers", finding)
        call.forwarded = tuple(cx.string(part) for part in parts if part.type != "bare_headers")


@lowers(STATEMENTS, "block_statement")
def _block_statement(cx: Lowering, node: Node) -> Statement:
    start, end, parts, _ = _split(cx, node)
    return nodes.BlockStatement(start, end, block(cx, parts[-1]), tried=len(parts) > 1)


@lowers(STATEMENTS, "node")
def _node(cx: Lowering, node: Node) -> Statement:
    start, end, parts, _ = _split(cx, node)
    placement = None
    if parts and parts[-1].type == "placement":
        parts, (placement,) = parts[:-1], _names(cx, parts[-1])
    return nodes.Node(start, end, expression(cx, parts[0]) if parts else None, placement)


@lowers(STATEMENTS, "nodes")
def _nodes(cx: Lowering, node: Node) -> Statement:
    start, end, (name, *body), _ = _split(cx, node)
    return nodes.Nodes(start, end, cx.name(name), block(cx, body[0]) if body else None)


@lowers(STATEMENTS, "wait")
def _wait(cx: Lowering, node: Node) -> Statement:
    start, end, (first, *rest), after = _split(cx, node)
    subject = several(cx, first, start) if first.type == "several" else reference(cx, first)
    wait = nodes.Wait(start, end, subject, None, [], after=after)
    for part in rest:
        if part.type == "timeout":
            wait.timeout = lower_amounts.duration(cx, cx.parts(part)[0])
        else:
            wait.targets = _references(cx, part)
    return wait


@lowers(STATEMENTS, "drain")
def _drain(cx: Lowering, node: Node) -> Statement:
    start, end, (target,), after = _split(cx, node)
    return nodes.Drain(start, end, reference(cx, target), after=after)


@lowers(STATEMENTS, "cancel")
def _cancel(cx: Lowering, node: Node) -> Statement:
    start, end, (call,), after = _split(cx, node)
    return nodes.Cancel(start, end, cx.name(call), after=after)


@lowers(STATEMENTS, "fail")
def _fail(cx: Lowering, node: Node) -> Statement:
    start, end, parts, after = _split(cx, node)
    return nodes.Fail(start, end, [expression(cx, part) for part in parts], after=after)


@lowers(STATEMENTS, "abort")
def _abort(cx: Lowering, node: Node) -> Statement:
    start, end, (target, *parts), after = _split(cx, node)
    operands = [expression(cx, part) for part in parts]
    return nodes.Abort(start, end, reference(cx, target), operands, after=after)


@lowers(STATEMENTS, "log", "logf")
def _log(cx: Lowering, node: Node) -> Statement:
    start, end, parts, after = _split(cx, node)
    level, template, values = log_operands(cx, parts, formatted=node.type == "logf")
    return nodes.Log(start, end, level, template, values, after=after)


@lowers(STATEMENTS, "if")
def _if(cx: Lowering, node: Node) -> Statement:
    start, end, (condition, body, *rest), _ = _split(cx, node)
    arms = [nodes.Arm(start, body.end_byte - cx.base, expression(cx, condition), block(cx, body))]
    otherwise = None
    for part in rest:
        if part.type == "else":
            otherwise = block(cx, cx.parts(part)[0])
        else:
            arm_start, arm_end, (condition, body), _ = _split(cx, part)
            arms.append(nodes.Arm(arm_start, arm_end, expression(cx, condition), block(cx, body)))
    return nodes.If(start, end, arms, otherwise)


@lowers(STATEMENTS, "for")
def _for(cx: Lowering, node: Node) -> Statement:
    start, end, (*header, body), after = _split(cx, node)
    variables, parallel = [], None
    source: nodes.Expression = nodes.Missing(start, start)
    for part in header:
        if part.type == "pipeline":
            source = pipeline(cx, part)
        elif part.type == "parallel":
            parallel = lower_amounts.count(cx, cx.parts(part)[0])
        else:
            variables.append(cx.name(part))
    return nodes.For(start, end, variables, source, parallel, block(cx, body), after=after)


@lowers(STATEMENTS, "repeat")
def _repeat(cx: Lowering, node: Node) -> Statement:
    start, end, (*header, body), after = _split(cx, node)
    variable = initial = limit = None
    for part in header:
        first, *rest = cx.parts(part)
        if part.type == "max":
            limit = lower_amounts.count(cx, first)
        else:
            variable = cx.name(first)
            initial = _initial(cx, rest[0]) if rest else None
    return nodes.Repeat(start, end, variable, initial, limit, block(cx, body), after=after)


def _initial(cx: Lowering, node: Node) -> nodes.Literal | None:
    return constant(cx, node, "the start of a `repeat`", located(cx, node))


@lowers(STATEMENTS, "carry")
def _carry(cx: Lowering, node: Node) -> Statement:
    start, end, (variable, source), _ = _split(cx, node)
    return nodes.Carry(start, end, cx.name(variable), pipeline(cx, source))


@lowers(STATEMENTS, "until")
def _until(cx: Lowering, node: Node) -> Statement:
    start, end, (verb, condition), _ = _split(cx, node)
    return nodes.Until(start, end, expression(cx, condition), cx.name(verb).text.lower() == "while")


@lowers(STATEMENTS, "let")
def _let(cx: Lowering, node: Node) -> Statement:
    start, end, (*names, source), _ = _split(cx, node)
    return nodes.Let(start, end, [cx.name(name) for name in names], pipeline(cx, source))


@lowers(STATEMENTS, "advance")
def _advance(cx: Lowering, node: Node) -> Statement:
    start, end, (name,), _ = _split(cx, node)
    return nodes.Advance(start, end, cx.name(name))


@lowers(STATEMENTS, "counted_skip")
def _counted_skip(cx: Lowering, node: Node) -> Statement:
    start, end, (number, target), after = _split(cx, node)
    count = cx.literal_number(number) or nodes.Literal(start, start, 1)
    return nodes.CountedSkip(start, end, count, reference(cx, target), after=after)


@lowers(STATEMENTS, "skip")
def _skip(cx: Lowering, node: Node) -> Statement:
    start, end, parts, after = _split(cx, node)
    return nodes.Skip(start, end, _skipped(cx, parts), after=after)


def _skipped(cx: Lowering, parts: list[Node]) -> list[nodes.Expression]:
    owner = None
    if parts[-1].type == "owner":
        parts, (owner,) = parts[:-1], _names(cx, parts[-1])
    targets: list[nodes.Expression] = []
    for part in parts:
        targets += (
            _skipped(cx, cx.parts(part)) if part.type == "outputs" else [expression(cx, part)]
        )
    if owner is None:
        return targets
    for target in targets:
        if not isinstance(target, nodes.Name | nodes.Missing):
            cx.report(UNEXPECTED, Finding(target, "only names of outputs can stand before `of`"))
    return [nodes.Path(t.start, t.end, owner, [t]) for t in targets if isinstance(t, nodes.Name)]
