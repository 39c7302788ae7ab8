"""The rules for values and stages. Nesting is bounded, so a model cannot lose itself in it."""

from flow_lsp.generation.rules import Form, Grammar, Ref, any_number, one_of, optional, separated
from flow_lsp.generation.tokens import Tokens
from flow_lsp.language.functions import FUNCTIONS, FunctionRow
from flow_lsp.language.stages import STAGES, Takes

ITEM = "item0"
"""The variable of a loop. No other name of a flow has a 0."""

_TOTAL = "total0"
_LEVELS = 3
_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=", "in")


def parts_of(base: Form, tokens: Tokens) -> Form:
    return base, any_number(".", tokens.field)


def literal_rule(grammar: Grammar, tokens: Tokens) -> Ref:
    numbers = (tokens.number, tokens.duration)
    return grammar.rule("literal", tokens.string, *numbers, "true", "false", "null")


def value_rule(
    grammar: Grammar, tokens: Tokens, name: str, leaves: list[Form], actions: list[str]
) -> Ref:
    """`actions` are those that can be used as functions."""
    term = leaf = grammar.rule(f"{name}-leaf", *leaves)
    for level in range(1, _LEVELS + 1):
        total = grammar.rule(
            f"{name}-sum-{level}", (term, any_number(one_of((" + ", " - ")), term))
        )
        if level == _LEVELS:
            break
        by_arguments: dict[Form, list[str]] = {(total,): list(actions)} if actions else {}
        for row in FUNCTIONS.values():
            by_arguments.setdefault(_arguments(row, total), []).append(row.name)
        term = grammar.rule(
            f"{name}-term-{level}",
            leaf,
            ("[", optional(separated(total)), "]"),
            ("{", optional(separated((tokens.string, ": ", total))), "}"),
            *((one_of(f"{n}(" for n in names), args, ")") for args, names in by_arguments.items()),
        )
    compared = optional(one_of(f" {sign} " for sign in _COMPARISONS), total)
    test = grammar.rule(f"{name}-test", (optional("not "), total, compared))
    return grammar.rule(name, (test, any_number(one_of((" and ", " or ")), test)))


def _arguments(row: FunctionRow, value: Ref) -> tuple[Form, ...]:
    forms: list[Form] = []
    for parameter in row.parameters:
        one: tuple[Form, ...] = (", ", value) if forms else (value,)
        if not parameter.optional:
            forms += one
        if parameter.repeats:
            forms.append(any_number(", ", value))
        elif parameter.optional:
            forms.append(optional(*one))
    return tuple(forms)


def stage_rule(
    grammar: Grammar, tokens: Tokens, leaves: list[Form], actions: list[str], stream: Ref
) -> Ref:
    in_hand = [*leaves, parts_of("it", tokens), _TOTAL]
    value = value_rule(grammar, tokens, "each", in_hand, actions)
    seed = one_of((tokens.number, tokens.string))
    operands: dict[Takes, Form] = {
        Takes.NOTHING: "",
        Takes.COUNT: (" ", tokens.count),
        Takes.DURATION: (" ", tokens.duration),
        Takes.STRING: (" ", tokens.string),
        Takes.OPTIONAL_STRING: optional(" ", tokens.string),
        Takes.VALUE: (" ", value),
        Takes.OPTIONAL_VALUE: optional(" ", parts_of("it", tokens)),
        Takes.ORDER: (optional(" by ", parts_of("it", tokens)), optional(" desc")),
        Takes.ACCUMULATOR: (" ", seed, f" as {_TOTAL}, ", value),
        Takes.SOURCE: (" ", stream),
    }
    # `log` and `logf` are left out: they would swallow the comma or bracket after them.
    forms = [(row.name, operands[row.takes]) for row in STAGES.values() if row.takes in operands]
    return grammar.rule("stage", *forms, ("map ", value, " parallel ", tokens.count))
