"""Rules about operators, and about the stages that add or order values."""

from collections.abc import Iterator
from itertools import pairwise

from flow_lsp.base.advice import Advice, Suggest, stage_advice
from flow_lsp.base.diagnostic import Finding, Label, Severity, label, replacement
from flow_lsp.base.wording import listed, nearest, quoted
from flow_lsp.language import types
from flow_lsp.language.constants import string_literal
from flow_lsp.language.functions import Accepts, Derived, reads_as
from flow_lsp.language.operators import INFIX, Operands
from flow_lsp.language.types import Kind, Type
from flow_lsp.resolve import graph
from flow_lsp.resolve.arithmetic import Fault, fold_types
from flow_lsp.resolve.checked import Flow
from flow_lsp.resolve.constants import constant_of
from flow_lsp.rules.null_findings import is_covered
from flow_lsp.rules.registry import rule
from flow_lsp.syntax.nodes import Name

_SUM_FAULTS = {
    Fault.CONTAINER: (
        "fails on a list or record",
        Advice("take a field or its `len`; `[...a, ...b]` joins lists").suggesting(
            Suggest.JOIN_LISTS
        ),
    ),
    **dict.fromkeys(
        (Fault.CONCATENATION, Fault.JOINED_WORDS),
        (
            "adds numbers, and does not join strings",
            Advice('write `strformat("%s%s", a, b)`').suggesting(Suggest.JOIN_TEXTS),
        ),
    ),
    Fault.NOT_A_NUMBER: (
        "fails on a string that is not a number",
        Advice('to build a text, use `strformat("%s...", value)`').suggesting(Suggest.JOIN_TEXTS),
    ),
}
_NUMERIC = types.NUMBERS | {Kind.BOOL}
_CONVERTERS = {
    Kind.DURATION: "duration",
    Kind.TIME: "time",
    Kind.DECIMAL: "decimal",
    **dict.fromkeys(types.NUMBERS - {Kind.DECIMAL}, "number"),
}
_READ_AS = {
    Kind.DURATION: Accepts.DURATION,
    Kind.TIME: Accepts.TIME,
    **dict.fromkeys(types.NUMBERS, Accepts.NUMBER),
}


def _typed(*terms: graph.Term) -> tuple[Label, ...]:
    return tuple(label(term, f"this is `{term.type}`") for term in terms)


def _sum_faults(flow: Flow) -> Iterator[tuple[Name, Fault, tuple[Label, ...]]]:
    for operation in flow.operations:
        if operation.type is types.UNKNOWN and (found := fold_types(operation)[1]):
            position, fault, total = found
            first, left, right = (operation.operands[n] for n in (0, position, position + 1))
            so_far = Label(first.start, left.end, f"this is `{total}`")
            yield operation.operators[position], fault, (so_far, *_typed(right))


def _comparisons(flow: Flow, *wanted: Operands) -> Iterator[tuple[graph.Term, Name, graph.Term]]:
    for operation in flow.operations:
        if INFIX[operation.operators[0].text].operands in wanted:
            yield operation.operands[0], operation.operators[0], operation.operands[1]


@rule("flow.type.instant-arithmetic", Severity.ERROR)
def instant_arithmetic(flow: Flow) -> Iterator[Finding]:
    """Two times are added, or a time is taken from something that is not a time.

    Example:
          flow age {
            in  born: time required
            out span: duration
        -   now() + born -> span
        +   now() - born -> span
          }
    """
    for operator, fault, related in _sum_faults(flow):
        if fault is Fault.TIME_ARITHMETIC and operator.text == "+":
            hint = "add a duration, or subtract them for the time between"
            yield Finding(operator, "two times cannot be added", hint, related)
        elif fault is Fault.TIME_ARITHMETIC:
            message = "a time can only be taken from another time"
            yield Finding(operator, message, "swap the two sides", related)


@rule("flow.type.no-result", Severity.ERROR)
def no_result(flow: Flow) -> Iterator[Finding]:
    """`*`, `/`, `%` or a minus sign is given values for which it has no result.

    A duration can be multiplied or divided by a number, and divided by another duration. A time
    can be neither. Nothing can be divided by zero.

    Example:
          flow share {
            in  total: duration required
            out each:  duration
        -   4 / total -> each
        +   total / 4 -> each
          }
    """
    for operator, fault, related in _sum_faults(flow):
        if fault is Fault.DIVISION_BY_ZERO:
            yield Finding(operator, "this divides by zero")
        elif fault is Fault.MEANINGLESS_PRODUCT:
            hint = "a duration scales by a number; `seconds(...)` gives the number of one"
            yield Finding(operator, f"`{operator.text}` has no result for these", hint, related)
    for minus in flow.minuses:
        operand, text = minus.operand, constant_of(minus.operand)
        is_word = isinstance(text, str) and not reads_as(Accepts.SIGNED, text)
        if is_word or operand.type.kind in (*types.CONTAINERS, Kind.TIME):
            message = "`-` needs a number or a duration"
            yield Finding(flow.token_at(minus.start), message, "", _typed(operand))


@rule("flow.type.operand", Severity.ERROR)
def odd_operand(flow: Flow) -> Iterator[Finding]:
    """An operator or stage is given a value that it fails on, or that has no meaning there.

    `+` only adds, so it does not join strings or lists. `<`, `<=`, `>` and `>=` fail on a list or a
    record. They also fail on a text that cannot be converted to the number, duration or time that
    it is compared with. A duration cannot be compared with a time. It is an error where arithmetic
    must fail and no `try` covers it.

    Example:
          flow greet {
            in  name:  string required
            out reply: string
        -   "hello, " + name -> reply
        +   strformat("hello, %s", name) -> reply
          }
    """
    for operator, fault, related in _sum_faults(flow):
        if fault in _SUM_FAULTS:
            what, hint = _SUM_FAULTS[fault]
            may_run = fault is Fault.CONCATENATION or is_covered(flow, operator)
            severity = Severity.WARNING if may_run else None
            yield Finding(operator, f"`{operator.text}` {what}", hint, related, severity=severity)


@rule("flow.type.operand", Severity.WARNING)
def unordered_operand(flow: Flow) -> Iterator[Finding]:
    for left, operator, right in _comparisons(flow, Operands.ORDERED):
        if {left.type.kind, right.type.kind} & types.CONTAINERS:
            message = f"`{operator.text}` fails on a list or record"
            yield Finding(operator, message, "compare a field, or its `len`", _typed(left, right))
        else:
            yield from _unordered(operator, left, right)
    for call in flow.applications:
        if call.row.result is Derived.EXTREME:
            for left, right in pairwise(call.arguments):
                yield from _unordered(call.name, left, right)


def _unordered(word: Name, left: graph.Term, right: graph.Term) -> Iterator[Finding]:
    kinds = {left.type.kind, right.type.kind}
    hint: str | Advice
    if kinds == {Kind.DURATION, Kind.TIME}:
        message, hint = "a duration is compared with a time", "subtract two times for a duration"
    elif Kind.LIST in kinds and len(kinds - types.ANYTHING) > 1:
        message = f"`{word.text}` cannot order a list beside another kind of value"
        hint = stage_advice(
            "to compare its items, write {} or {}", "| flatten | max", "| flatten | min"
        )
    elif wanted := _unreadable_beside(left, right) or _unreadable_beside(right, left):
        message, hint = f"`{word.text}` fails on this text", f"it needs {wanted.value}"
    else:
        return
    yield Finding(word, message, hint, _typed(left, right))


def _unreadable_beside(term: graph.Term, other: graph.Term) -> Accepts | None:
    """What a constant text should read as, to be ordered beside the other, if it does not."""
    wanted, text = _READ_AS.get(other.type.kind), constant_of(term)
    return wanted if wanted and isinstance(text, str) and not reads_as(wanted, text) else None


@rule("flow.type.operand", Severity.WARNING)
def odd_stage_operand(flow: Flow) -> Iterator[Finding]:
    for stage in flow.stages:
        name = stage.row.name if stage.row else ""
        if name not in ("sum", "avg", "min", "max", "sort"):
            continue
        value, adds = stage.value_type, name in ("sum", "avg")
        if value.kind is Kind.RECORD or (adds and value.kind is Kind.LIST):
            message = f"`{name}` cannot {'add' if adds else 'order'} values of `{value}`"
            yield Finding(stage.name, message, _take_a_part(name, value))
        elif value.kind is Kind.LIST and value.element.kind is Kind.RECORD:
            hint = "order by its `len`, or by a field of an item"
            yield Finding(stage.name, f"`{name}` cannot order values of `{value}`", hint)


def _take_a_part(stage: str, value: Type) -> Advice:
    if value.kind is Kind.LIST:
        return stage_advice("for its items, put {} first", "| flatten")
    field = next((key for key, each in value.fields.items() if each.type.kind in _NUMERIC), None)
    example = f"{'sort by' if stage == 'sort' else stage} it.{field or 'FIELD'}"
    advice = Advice(f"name a field, as in {quoted(example)}")
    return advice.suggesting(Suggest.REPLACE_TOKEN, example) if field else advice


@rule("flow.type.never-equal", Severity.WARNING)
def never_equal(flow: Flow) -> Iterator[Finding]:
    """`==`, `!=` or `in` compares values that can never be equal.

    They are of different kinds, or a constant is not among a string's choices.

    Example:
          flow missing {
            out absent: bool
            file = try run read_file(path: "notes.txt")
        -   file.status.code == "not_found" -> absent
        +   file.status.code == "NOT_FOUND" -> absent
          }
    """
    for left, operator, right in _comparisons(
        flow, Operands.EQUATABLE, Operands.ITEM_AND_CONTAINER
    ):
        if INFIX[operator.text].operands is Operands.EQUATABLE:
            other, constants = right.type, [(right, left.type), (left, right.type)]
        elif right.type.kind is Kind.LIST:
            other = right.type.element
            items = right.items if isinstance(right, graph.ListOf) else []
            constants = [(left, other), *((item, left.type) for item in items)]
        else:
            continue
        if _differ(left.type, other):
            message = f"`{left.type}` is never equal to `{other}`"
            yield Finding(operator, message, _to_compare(left.type, other), _typed(left, right))
            continue
        for term, type_ in constants:
            text = term.value if isinstance(term, graph.Constant) else None
            if type_.choices and isinstance(text, str) and text not in type_.choices:
                yield _no_such_choice(operator, term, text, type_.choices)


def _differ(a: Type, b: Type) -> bool:
    kinds = {a.kind, b.kind}
    return len(kinds) == 2 and not (kinds & types.ANYTHING or kinds <= _NUMERIC)


def _to_compare(a: Type, b: Type) -> str:
    kinds = {a.kind, b.kind}
    if Kind.LIST in kinds:
        return "compare an item, or test with `in`"
    if Kind.RECORD in kinds:
        return "compare one of its fields"
    function = next((name for kind, name in _CONVERTERS.items() if kind in kinds), "text")
    return f"write both as one kind, or convert one with `{function}(...)`"


def _no_such_choice(
    operator: Name, term: graph.Term, text: str, choices: tuple[str, ...]
) -> Finding:
    meant = nearest(text, choices)
    return Finding(
        operator,
        f"this string is never {quoted(string_literal(text))}",
        f"did you mean {quoted(string_literal(meant))}?" if meant else "",
        (label(term, "not one of its choices"),),
        (f"it is {listed(choices, 'or')}",),
        (replacement(term, string_literal(meant)),) if meant else (),
    )
