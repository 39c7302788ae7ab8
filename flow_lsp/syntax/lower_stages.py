"""Lowers pipelines. The grammar takes any word as a stage; its row says what it needs."""

from tree_sitter import Node

from flow_lsp.base.diagnostic import Edit, Finding, Fix, guessed
from flow_lsp.base.wording import listed, nearest, quoted
from flow_lsp.language.constants import Duration
from flow_lsp.language.functions import FUNCTIONS
from flow_lsp.language.stages import AMOUNTS, STAGES, STAGES_ELSEWHERE, StageRow, Takes
from flow_lsp.language.words import LOG_LEVELS, keyword_form
from flow_lsp.syntax import lower_amounts, nodes
from flow_lsp.syntax.grammar import kind_id
from flow_lsp.syntax.literals import as_constant
from flow_lsp.syntax.lower_expressions import EXPRESSIONS, expression, reference
from flow_lsp.syntax.lowering import ABSENT, Lowering, lowers
from flow_lsp.syntax.mistakes import UNEXPECTED

_TRY, _STAGE, _BY = map(kind_id, ("try", "stage", "by"))
_TAILS = ("parallel", "unordered", "into", "retry", "timeout")
_MODIFIERS = frozenset(map(kind_id, (*_TAILS, "desc", "within", "accumulator")))
_OWNERS = {"desc": "sort", "within": "batch"}
"""The modifiers that only one stage takes."""
_COMPUTED = frozenset(map(kind_id, ("word", "path", "group")))
_LITERALS: dict[Takes, tuple[tuple[type, ...], str]] = {
    Takes.NOTHING: ((), "nothing more"),
    Takes.COUNT: ((int, float), "a number"),
    Takes.SIZE: ((int, float), "a number"),
    Takes.DURATION: ((Duration,), "a duration such as `30s`"),
    Takes.STRING: ((str,), "a string"),
    Takes.OPTIONAL_STRING: ((str,), "a string"),
}
_SEED_KINDS = ("number", "duration", "string", "true", "false", "null", "object")
_LEVELS_ELSEWHERE = {"warn": "warning", "fatal": "critical", "trace": "debug", "err": "error"}


@lowers(EXPRESSIONS, "pipeline")
def pipeline(cx: Lowering, node: Node) -> nodes.Expression:
    first, *rest = cx.parts(node)
    source = EXPRESSIONS[first.kind_id](cx, first)
    if not rest:
        return source
    start, end = node.byte_range
    stages = [_stage(cx, part) for part in rest]
    return nodes.Pipeline(start - cx.base, end - cx.base, source, stages)


@lowers(EXPRESSIONS, "group")
def _group(cx: Lowering, node: Node) -> nodes.Expression:
    cx.descend(node)
    inside = pipeline(cx, node)
    for stage in node.named_children:
        if stage.kind_id == _STAGE and (word := cx.parts(stage)[0]).kind_id == _TRY:
            message = "a stage cannot have `try` inside parentheses"
            finding = Finding(cx.span(word), message, "move the pipeline to a statement of its own")
            cx.report("flow.form.unknown-stage", finding)
    cx.depth -= 1
    return inside


def log_operands(
    cx: Lowering, parts: list[Node], *, formatted: bool
) -> tuple[str | None, nodes.Literal | None, tuple[nodes.Expression, ...]]:
    """The level, format and values of `log` or `logf`, as a stage or as a statement."""
    level = None
    if parts and parts[0].type == "level":
        level, parts = _level(cx, cx.name(parts[0]), formatted), parts[1:]
    values = [expression(cx, part) for part in parts]
    if not formatted:
        return level, None, tuple(values)
    first = values[0]
    template = (
        first if isinstance(first, nodes.Literal) else nodes.Literal(first.start, first.end, "")
    )
    return level, template, tuple(values[1:])


def _level(cx: Lowering, word: nodes.Name, formatted: bool) -> str | None:
    if (level := keyword_form(word.text)) in LOG_LEVELS:
        return level
    meant = _LEVELS_ELSEWHERE.get(word.text.lower()) or nearest(word.text, LOG_LEVELS)
    levels = f"the levels are {listed(LOG_LEVELS)}"
    if formatted:
        message = f"expected a level or a format string, found {quoted(word.text)}"
        cx.report("flow.form.log-format", guessed(word, message, meant, levels))
    else:
        message = f"{quoted(word.text)} is not a log level"
        cx.report("flow.form.unknown-log-level", guessed(word, message, meant, levels))
    return None


def _stage(cx: Lowering, node: Node) -> nodes.Stage:
    parts = cx.parts(node)
    tried = parts[0].kind_id == _TRY
    name = cx.name(parts[tried])
    word, operands = keyword_form(name.text), parts[tried + 1 :]
    row: StageRow | None
    if operands and operands[0].kind_id == _BY:
        row, operands = STAGES.get(f"{word} by") or STAGES[word], operands[1:]
    elif (row := STAGES.get(word)) is None and (row := STAGES.get(f"{word} by")):
        cx.expected("`by` and a key", name.end, f"write it as `{row.signature}`")
    stage = nodes.Stage(node.start_byte - cx.base, node.end_byte - cx.base, name, row, tried=tried)
    while operands and operands[-1].kind_id in _MODIFIERS:
        _modify(cx, stage, operands.pop())
    if row is None:
        stage.values = tuple([expression(cx, part) for part in operands])
        if name.text:
            cx.report("flow.form.unknown-stage", _unknown_stage(name, bool(operands)))
    elif row.takes in AMOUNTS:
        is_computed = operands and operands[0].kind_id in _COMPUTED
        stage.amount = (
            lower_amounts.amount(cx, operands[0])
            if is_computed
            else _literal_operand(cx, row, name, operands)
        )
    elif row.takes in _LITERALS:
        stage.literal = _literal_operand(cx, row, name, operands)
    elif row.takes is Takes.ACCUMULATOR:
        stage.seed = _seed(cx, row, operands[0])
    elif row.takes is Takes.LOG or row.takes is Takes.FORMAT:
        formatted = row.takes is Takes.FORMAT
        stage.level, stage.literal, stage.values = log_operands(cx, operands, formatted=formatted)
    elif operands:
        stage.values = (expression(cx, operands[0]),)
    return stage


def _modify(cx: Lowering, stage: nodes.Stage, node: Node) -> None:
    """Apply one modifier. They arrive last to first, and a repeated one keeps its last value."""
    kind, parts = node.type, cx.parts(node)
    if (owner := _OWNERS.get(kind)) and stage.row and stage.row.name != owner:
        cx.report(UNEXPECTED, Finding(cx.first_token(node), f"only `{owner}` takes `{kind}`"))
    elif kind in ("retry", "timeout") and getattr(stage, kind):
        lower_amounts.report_repeated(cx, node)
    elif kind == "retry":
        stage.retry = lower_amounts.retry(cx, node)
    elif kind == "timeout":
        stage.timeout = lower_amounts.duration(cx, parts[0])
    elif kind == "within":
        stage.within = lower_amounts.duration(cx, parts[0])
    elif kind == "accumulator":
        stage.variable, stage.values = cx.name(parts[0]), (expression(cx, parts[1]),)
    elif kind == "parallel":
        width = lower_amounts.count(cx, parts[0])
        stage.parallel = stage.parallel or width
    elif kind == "into":
        target = reference(cx, parts[0])
        stage.into = stage.into or target
    elif kind == "desc":
        stage.descending = True
    else:
        stage.unordered = True


def _literal_operand(
    cx: Lowering, row: StageRow, name: nodes.Name, operands: list[Node]
) -> nodes.Literal | None:
    classes, wanted = _LITERALS[row.takes]
    if operands:
        literal = expression(cx, operands[0])
        if not isinstance(literal, nodes.Literal):
            return None
        if isinstance(literal.value, classes):
            return literal
    elif row.takes is Takes.NOTHING or row.takes is Takes.OPTIONAL_STRING:
        return None
    what, hint = f"{wanted} after `{row.name}`", f"write it as `{row.signature}`"
    if row.takes is Takes.COUNT:
        cx.expected(what, name.end, hint, "flow.form.stage-argument")
    elif row.takes is Takes.SIZE or row.takes is Takes.STRING:
        cx.expected(what, name.end, f"{hint}, with a literal", "flow.form.stage-argument")
    else:
        cx.expected(what, name.end, hint)
    return None


def _seed(cx: Lowering, row: StageRow, node: Node) -> nodes.Literal | None:
    if node.kind_id in ABSENT:
        return None
    written = expression(cx, node)
    seed = as_constant(written) if node.type in _SEED_KINDS else None
    if seed is None and not isinstance(written, nodes.Missing):
        message = f"`{row.name}` starts from a number, duration, string, bool, null or object"
        hint = (
            "keep a list in an object: `{items: []}`" if node.type == "list" else "use a constant"
        )
        cx.report("flow.form.fold-start", Finding(cx.first_token(node), message, hint))
    return seed


def _unknown_stage(name: nodes.Name, has_operand: bool) -> Finding:
    message = f"{quoted(name.text)} is not a stage"
    if keyword_form(name.text) in ("run", "call"):
        return Finding(name, message, "to run an action on each value, write `map ACTION(it)`")
    function = FUNCTIONS.get(keyword_form(name.text))
    if function and not has_operand and len(function.parameters) == 1:
        call = f"map {name.text}(it)"
        fix = Fix(f"Replace with `{call}`", (Edit(name.start, name.end, call),))
        return Finding(name, message, f"it is a function: write `{call}`", fixes=(fix,))
    meant = STAGES_ELSEWHERE.get(name.text.lower()) or nearest(name.text, STAGES)
    return guessed(name, message, meant, "" if meant else f"the stages are {', '.join(STAGES)}")
