"""Lowers expressions, types and the pipelines that can stand among them."""

from collections.abc import Callable
from operator import attrgetter

from tree_sitter import Node

from flow_lsp.base.advice import Advice
from flow_lsp.base.diagnostic import Finding, replacement
from flow_lsp.base.span import Span
from flow_lsp.base.wording import quoted
from flow_lsp.language.operators import INFIX, Associativity, Precedence
from flow_lsp.language.words import keyword_form
from flow_lsp.syntax import nodes
from flow_lsp.syntax.grammar import kind_id
from flow_lsp.syntax.literals import as_constant
from flow_lsp.syntax.lowering import ABSENT, Lowering, lowers
from flow_lsp.syntax.mistakes import PLACEHOLDERS, UNEXPECTED
from flow_lsp.syntax.nodes import Expression

EXPRESSIONS: dict[int, Callable[[Lowering, Node], Expression]] = {}
"""`lower_stages` adds the kinds that hold stages."""

_BINARY, _NOT, _CAST, _MEMBER, _SPREAD = map(kind_id, ("binary", "not", "cast", "member", "spread"))
_MINUS, _CONDITIONAL, _ARGUMENT = map(kind_id, ("minus", "conditional", "argument"))
_REFERENCES = frozenset({nodes.Name, nodes.Status, nodes.Missing})
_WORD = kind_id("word")
_KIND = attrgetter("kind_id")
_KEYWORD_VALUES = {"true": True, "false": False, "null": None}


def expression(cx: Lowering, node: Node) -> Expression:
    return EXPRESSIONS[node.kind_id](cx, node)


def nested(cx: Lowering, parts: list[Node]) -> list[Expression]:
    """Lower what stands between brackets."""
    if not parts:
        return []
    cx.descend(parts[0])
    lowered = [EXPRESSIONS[part.kind_id](cx, part) for part in parts]
    cx.depth -= 1
    return lowered


def reference(cx: Lowering, node: Node) -> Expression:
    """Something that is written to or waited for: a name, a `.field` of one, or a status."""
    found = EXPRESSIONS[node.kind_id](cx, node)
    if type(found) in _REFERENCES:
        return found
    if isinstance(found, nodes.Path) and isinstance(found.steps[-1], nodes.Name):
        return found
    cx.report(UNEXPECTED, Finding(cx.first_token(node), "expected a name here, or `call.port`"))
    return nodes.Missing(found.start, found.end)


def located(cx: Lowering, node: Node) -> Span:
    """The token that stands for an expression: its operator, its last step, or else its first."""
    if node.kind_id in (_BINARY, _CAST):
        node = cx.parts(node)[1]
    elif node.type == "path":
        node = cx.parts(node)[-1]
    return cx.first_token(node)


def constant(cx: Lowering, node: Node, what: str, at: Span | None = None) -> nodes.Literal | None:
    """A value that must be constant. If it is not, `at` or else its first token is reported."""
    mistakes = len(cx.flaws)
    found = expression(cx, node)
    literal = as_constant(found)
    if literal is None and len(cx.flaws) == mistakes and not cx.first_break:
        hint = "write a literal, or a list or object of literals"
        finding = Finding(at or cx.first_token(node), f"{what} must be a constant", hint)
        cx.report("flow.syntax.constant-required", finding)
    return literal


def type_name(cx: Lowering, node: Node) -> nodes.TypeName | None:
    if node.kind_id in ABSENT:
        return None
    parts = cx.parts(node)
    if len(parts) == 1 and parts[0].kind_id == _WORD:
        name = cx.name(parts[0])
        return nodes.TypeName(name.start, name.end, name)
    words: list[nodes.Name] = []
    parameters: list[nodes.TypeName | None] = []
    suffixes = 0
    at = cx.span(node)
    for part in parts:
        kind = part.type
        if kind == "string":
            return nodes.TypeName(at.start, at.end, cx.string(part), quoted=True)
        if kind == "list_suffix":
            cx.parts(part)
            suffixes += 1
        elif kind == "type_parameters":
            cx.descend(part)
            parameters = [type_name(cx, parameter) for parameter in cx.parts(part)]
            cx.depth -= 1
        else:
            words.append(cx.name(part))
    known = tuple(filter(None, parameters))
    return nodes.TypeName(at.start, at.end, _dotted(words), False, known, suffixes)


def _dotted(words: list[nodes.Name]) -> nodes.Name:
    return nodes.Name(words[0].start, words[-1].end, ".".join([word.text for word in words]))


def several(cx: Lowering, node: Node, start: int) -> nodes.Several:
    quantifier, *subjects = cx.parts(node)
    first = keyword_form(cx.name(quantifier).text) == "first"
    lowered = [reference(cx, subject) for subject in subjects]
    return nodes.Several(start, node.end_byte - cx.base, first, lowered)


EXPRESSIONS[_WORD] = Lowering.name


@lowers(EXPRESSIONS, *PLACEHOLDERS)
def _missing(cx: Lowering, node: Node) -> Expression:
    return nodes.Missing(node.start_byte - cx.base, node.end_byte - cx.base)


@lowers(EXPRESSIONS, "number", "duration")
def _amount(cx: Lowering, node: Node) -> Expression:
    return cx.literal_number(node) or _missing(cx, node)


@lowers(EXPRESSIONS, "string", "strings")
def _string(cx: Lowering, node: Node) -> Expression:
    string = cx.string(node)
    return nodes.Literal(string.start, string.end, string.text)


@lowers(EXPRESSIONS, *_KEYWORD_VALUES)
def _keyword_value(cx: Lowering, node: Node) -> Expression:
    start, end = node.byte_range
    return nodes.Literal(start - cx.base, end - cx.base, _KEYWORD_VALUES[node.type])


@lowers(EXPRESSIONS, "it")
def _it(cx: Lowering, node: Node) -> Expression:
    return nodes.It(node.start_byte - cx.base, node.end_byte - cx.base)


@lowers(EXPRESSIONS, "function_call")
def _function_call(cx: Lowering, node: Node) -> Expression:
    word, *arguments = cx.parts(node)
    name = cx.name(word)
    names: tuple[nodes.Name | None, ...] = ()
    if _ARGUMENT in map(_KIND, arguments):
        pairs = [cx.parts(each) if each.kind_id == _ARGUMENT else [each] for each in arguments]
        names = tuple([cx.name(pair[0]) if len(pair) > 1 else None for pair in pairs])
        arguments = [pair[-1] for pair in pairs]
    end = node.end_byte - cx.base
    return nodes.FunctionCall(name.start, end, name, nested(cx, arguments), names)


@lowers(EXPRESSIONS, "combination")
def _combination(cx: Lowering, node: Node) -> Expression:
    word, *sources = cx.parts(node)
    name = cx.name(word)
    if not sources and not cx.first_break:
        finding = Finding(name, f"{quoted(name.text)} needs at least one source")
        cx.report("flow.form.zip-empty", finding)
        return _missing(cx, node)
    return nodes.Combination(name.start, node.end_byte - cx.base, name, nested(cx, sources))


@lowers(EXPRESSIONS, "path")
def _path(cx: Lowering, node: Node) -> Expression:
    first, *rest = cx.parts(node)
    base = expression(cx, first)
    steps: list[nodes.Name | nodes.Index] = []
    for step in rest:
        if step.kind_id == _MEMBER:
            steps.append(cx.name(cx.parts(step)[0]))
        else:
            at = cx.span(step)
            steps.append(nodes.Index(at.start, at.end, nested(cx, cx.parts(step))[0]))
    if isinstance(base, nodes.Path):  # Parentheses around a path change nothing.
        steps[:0] = base.steps
        base = base.base
    return nodes.Path(first.start_byte - cx.base, steps[-1].end, base, steps)


def _spread(cx: Lowering, node: Node) -> nodes.Spread:
    dots = cx.first_token(node)
    if not cx.source.startswith(b"...", node.start_byte):
        fix = replacement(dots, "...", safe=True)
        finding = Finding(dots, "a spread is written with three dots", "write `...`", fixes=(fix,))
        cx.report("flow.syntax.unexpected-character", finding)
    return nodes.Spread(dots.start, node.end_byte - cx.base, nested(cx, cx.parts(node))[0])


@lowers(EXPRESSIONS, "list")
def _list(cx: Lowering, node: Node) -> Expression:
    items = [
        _spread(cx, part) if part.kind_id == _SPREAD else nested(cx, [part])[0]
        for part in cx.parts(node)
    ]
    return nodes.ListLiteral(node.start_byte - cx.base, node.end_byte - cx.base, items)


@lowers(EXPRESSIONS, "object")
def _object(cx: Lowering, node: Node) -> Expression:
    items: list[nodes.Pair | nodes.Spread] = []
    for part in cx.parts(node):
        if part.kind_id == _SPREAD:
            items.append(_spread(cx, part))
        else:
            key_node, *rest = cx.parts(part)
            key, value = cx.key(key_node), nested(cx, rest)[0]
            items.append(nodes.Pair(key.start, value.end, key, value))
    return nodes.ObjectLiteral(node.start_byte - cx.base, node.end_byte - cx.base, items)


@lowers(EXPRESSIONS, "typed_value")
def _typed_value(cx: Lowering, node: Node) -> Expression:
    head, body = cx.parts(node)
    pieces = cx.parts(head) if head.type == "path" else [head]
    if pieces[0].type != "word" or any(piece.kind_id != _MEMBER for piece in pieces[1:]):
        cx.expected("the end of the value", body.start_byte - cx.base, "only a type can take `{`")
        return _missing(cx, node)
    name = _dotted([cx.name(pieces[0]), *(cx.name(cx.parts(piece)[0]) for piece in pieces[1:])])
    type_ = nodes.TypeName(name.start, name.end, name)
    steps: list[tuple[Span, nodes.TypeName]] = [(name, type_)]
    return nodes.Cast(name.start, node.end_byte - cx.base, _object(cx, body), steps)


@lowers(EXPRESSIONS, "cast")
def _cast(cx: Lowering, node: Node) -> Expression:
    at = cx.span(node)
    steps: list[tuple[Span, nodes.TypeName]] = []
    while node.kind_id == _CAST:
        node, operator, type_node = cx.parts(node)
        if type_ := type_name(cx, type_node):
            steps.append((cx.span(operator), type_))
    value = expression(cx, node)
    return nodes.Cast(at.start, at.end, value, steps[::-1]) if steps else value


@lowers(EXPRESSIONS, "not")
def _not(cx: Lowering, node: Node) -> Expression:
    at, times = cx.span(node), 0
    while node.kind_id == _NOT:
        node, times = cx.parts(node)[0], times + 1
    return nodes.Not(at.start, at.end, expression(cx, node), times)


@lowers(EXPRESSIONS, "minus")
def _minus(cx: Lowering, node: Node) -> Expression:
    at, times = cx.span(node), 0
    while node.kind_id == _MINUS:
        node, times = cx.parts(node)[0], times + 1
    if _has_bare_not(cx, [node]):
        return nodes.Missing(at.start, at.end)
    return nodes.Minus(at.start, at.end, expression(cx, node), times)


@lowers(EXPRESSIONS, "conditional")
def _conditional(cx: Lowering, node: Node) -> Expression:
    at = cx.span(node)
    lowered = nodes.Conditional(at.start, at.end, [], [])
    while node.kind_id == _CONDITIONAL:
        arm, condition, node = cx.parts(node)
        lowered.arms.append(expression(cx, arm))
        lowered.conditions += nested(cx, [condition])
    lowered.arms.append(expression(cx, node))
    return lowered


def _has_bare_not(cx: Lowering, operands: list[Node]) -> bool:
    """The grammar takes `a + not b`, although `not` binds less tightly than `+`."""
    for operand in operands:
        if operand.kind_id == _NOT:
            hint = "put `not` and its operand in parentheses"
            cx.expected("a value", operand.start_byte - cx.base, hint)
            return True
    return False


@lowers(EXPRESSIONS, "binary")
def _binary(cx: Lowering, node: Node) -> Expression:
    at = cx.span(node)
    operators: list[nodes.Name] = []
    operands: list[Node] = []
    # The tree leans left, as deep as the chain is long, so it is walked without recursion.
    while node.kind_id == _BINARY:
        left, symbol, right = cx.parts(node)
        operator = cx.name(symbol)
        operator.text = operator.text.lower()
        if operators and INFIX[operator.text].precedence != INFIX[operators[0].text].precedence:
            break
        operators.append(operator)
        operands.append(right)
        node = left
    operands.append(node)
    row = INFIX[operators[0].text]
    if row.associativity is Associativity.NONE and len(operators) > 1:
        hint = Advice("join two comparisons with `and`").respelling(
            r"([<>]=? *([\w$.-]+)) *@?(?=[<>])", r"\1 and \2 "
        )
        cx.report(UNEXPECTED, Finding(operators[-2], "comparisons do not chain", hint))
        return nodes.Missing(at.start, at.end)
    if row.precedence > Precedence.NOT and _has_bare_not(cx, operands):
        return nodes.Missing(at.start, at.end)
    lowered = [EXPRESSIONS[operand.kind_id](cx, operand) for operand in reversed(operands)]
    return nodes.Operation(at.start, at.end, lowered, operators[::-1])


@lowers(EXPRESSIONS, "status")
def _status(cx: Lowering, node: Node) -> Expression:
    cx.descend(node)
    subject = reference(cx, cx.parts(node)[0])
    cx.depth -= 1
    return nodes.Status(node.start_byte - cx.base, node.end_byte - cx.base, subject)


@lowers(EXPRESSIONS, "race")
def _race(cx: Lowering, node: Node) -> Expression:
    cx.descend(node)
    race = several(cx, cx.parts(node)[0], node.start_byte - cx.base)
    cx.depth -= 1
    return race
