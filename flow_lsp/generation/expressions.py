"""The rules for values and stages. Nesting is bounded, so a model cannot lose itself in it."""

from flow_lsp.generation.rules import Form, Grammar, Ref, any_number, one_of, optional, separated
from flow_lsp.generation.tokens import TOTAL, Tokens
from flow_lsp.language.functions import FUNCTIONS, FunctionRow
from flow_lsp.language.operators import ARITHMETIC, Precedence, infix_symbols
from flow_lsp.language.stages import STAGES, Takes

_LEVELS = 3
_COMPARISONS = infix_symbols(Precedence.COMPARISON, Precedence.COMPARISON)
_CONNECTIVES = infix_symbols(Precedence.OR, Precedence.AND)


def _spaced(symbols: list[str]) -> Form:
    return one_of(f" {symbol} " for symbol in symbols)


def parts_of(base: Form, tokens: Tokens) -> Form:
    return base, any_number(".", tokens.field)


def literal_rule(grammar: Grammar, tokens: Tokens) -> Ref:
    numbers = (tokens.number, tokens.duration)
    return grammar.rule("literal", tokens.string, *numbers, "true", "false", "null")


class Values:
    """The expressions over some leaves. `actions` are those that can be used as functions."""

    def __init__(
        self, grammar: Grammar, tokens: Tokens, name: str, leaves: list[Form], actions: list[str]
    ) -> None:
        def rule(suffix: str, *options: Form) -> Ref:
            return grammar.rule(f"{name}-{suffix}", *options)

        def sum_of(term: Ref) -> Form:
            return term, any_number(_spaced(ARITHMETIC), term)

        leaf = rule("leaf", *leaves)
        operand = rule("operand-1", sum_of(leaf))
        for level in range(2, _LEVELS + 1):
            term = rule(
                f"term-{level}", leaf, ("-(", operand, ")"), *_applications(operand, actions)
            )
            container = rule(
                f"container-{level}",
                ("[", optional(separated(operand)), "]"),
                ("{", optional(separated((tokens.string, ": ", operand))), "}"),
            )
            operand = rule(f"operand-{level}", sum_of(term), container)
        compared = optional(_spaced(_COMPARISONS), operand)
        test = rule("test", (optional("not "), sum_of(term), compared))
        self.condition = rule("condition", (test, any_number(_spaced(_CONNECTIVES), test)))
        """A condition never starts with `[`, which would index the word before it."""
        chosen = optional(" if ", self.condition, " else ", self.condition)
        self.any = grammar.rule(name, (self.condition, chosen), container)


def _applications(operand: Ref, actions: list[str]) -> list[Form]:
    by_arguments: dict[Form, list[str]] = {(operand,): list(actions)}
    for row in FUNCTIONS.values():
        by_arguments.setdefault(_arguments(row, operand), []).append(row.name)
    return [(one_of(f"{n}(" for n in names), given, ")") for given, names in by_arguments.items()]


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
    reduced = one_of(("sum", "count", "collect", "min", "max"))
    inner = ("(", parts_of("it", tokens), " | flatten | ", reduced, ")")
    in_hand = [*leaves, parts_of("it", tokens), inner, TOTAL]
    count = one_of((tokens.count, tokens.own_input))
    value = Values(grammar, tokens, "each", in_hand, actions).any
    seed = one_of((tokens.number, tokens.string))
    operands: dict[Takes, Form] = {
        Takes.NOTHING: "",
        Takes.COUNT: (" ", count),
        Takes.SIZE: (" ", tokens.count),
        Takes.DURATION: (" ", tokens.duration),
        Takes.STRING: (" ", tokens.string),
        Takes.OPTIONAL_STRING: optional(" ", tokens.string),
        Takes.VALUE: (" ", value),
        Takes.OPTIONAL_VALUE: optional(" ", parts_of("it", tokens)),
        Takes.ORDER: (optional(" by ", parts_of("it", tokens)), optional(" desc")),
        Takes.ACCUMULATOR: (" ", seed, f" as {TOTAL}, ", value),
        Takes.SOURCE: (" ", stream),
    }
    # `log` and `logf` are left out: they would swallow the comma or bracket after them.
    forms: list[Form] = [
        (row.word, operands[row.takes]) for row in STAGES.values() if row.takes in operands
    ]
    # A greedy lexer needs `by` to be a piece of its own, after the piece of the plain stage.
    key = parts_of("it", tokens)
    forms.append((one_of(("distinct", "index")), grammar.rule("key", (" by ", key))))
    forms.append(("group ", grammar.rule("group-key", ("by ", key))))
    forms.append(("batch", " ", count, " within ", tokens.duration))
    return grammar.rule("stage", *forms, ("map ", value, " parallel ", count))
