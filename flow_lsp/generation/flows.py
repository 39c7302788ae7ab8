"""The grammar of a generated flow: a tidy part of the language, over the actions given."""

from collections.abc import Iterable

from flow_lsp.base.status_code import StatusCode
from flow_lsp.generation.actions import Actions
from flow_lsp.generation.expressions import Values, literal_rule, parts_of, stage_rule
from flow_lsp.generation.rules import Form, Grammar, Ref, any_number, one_of, optional, some
from flow_lsp.generation.tokens import ITEM, Tokens
from flow_lsp.language.words import BUILTIN_TYPES
from flow_lsp.schema.environment import Environment

_INDENT = "  "
_DEEPEST_BLOCK = 3


def flow_rules(env: Environment, names: Iterable[str]) -> Grammar:
    grammar = Grammar()
    grammar.rule(grammar.START, "")  # The start rule is filled in last, but printed first.
    tokens, names = Tokens(grammar), sorted(names)
    signatures = filter(None, map(env.action, names))
    actions = Actions(grammar, signatures, tokens.ordinal, Ref("pipeline"))
    body = _Statements(grammar, tokens, actions).body(1)

    kind = grammar.rule("type", (one_of(BUILTIN_TYPES), optional("[]"), optional(" stream")))
    inputs = any_number(f"{_INDENT}in ", tokens.own_input, ": ", kind, optional(" required"), "\n")
    outputs = some(f"{_INDENT}out ", tokens.own_output, ": ", kind, "\n")
    name = "main"
    while name in names:  # A flow hides the action that has its name.
        name += "_"
    grammar.rule(grammar.START, (f"flow {name} {{\n", inputs, outputs, "\n", body, "}\n"))
    return grammar


class _Statements:
    def __init__(self, grammar: Grammar, tokens: Tokens, actions: Actions) -> None:
        self._grammar, self._tokens = grammar, tokens
        rule = grammar.rule
        read = [rule("output", *actions.outputs)] if actions.outputs else []
        written = [rule("input", *actions.inputs)] if actions.inputs else []
        self._stream = stream = rule("stream", tokens.own_input, *read)
        names: list[Form] = [tokens.own_input, ITEM, *read]
        leaves = [literal_rule(grammar, tokens), *(parts_of(name, tokens) for name in names)]
        step = rule("step", *actions.steps) if actions.steps else None
        statuses = [("(status ", step, ").", one_of(("ok", "code", "message")))] if step else []
        values = Values(grammar, tokens, "value", [*leaves, *statuses], [])
        self._condition = values.condition
        stage = stage_rule(grammar, tokens, leaves, actions.functions, stream)
        self._stages = rule("stages", some(" | ", stage))
        pipeline = rule("pipeline", (values.any, optional(self._stages)))
        destination = rule("destination", tokens.own_output, *written)
        after = optional(" after ", step) if step else ""
        simple: list[Form] = [(pipeline, " -> ", destination, after)]
        if actions.calls:
            limits = optional(" retry ", tokens.count), optional(" timeout ", tokens.duration)
            simple.append((one_of(actions.calls), *limits, after))
        self._simple = rule("statement", *simple)

    def body(self, depth: int) -> Ref:
        tokens, margin = self._tokens, _INDENT * depth
        options: list[Form] = [self._simple]
        if depth > 1:
            codes = one_of(code.name.lower() for code in StatusCode if code is not StatusCode.OK)
            options.append(("fail ", codes, " ", tokens.string))
        if depth < _DEEPEST_BLOCK:
            block = (" {\n", self.body(depth + 1), f"{margin}}}")
            # Without the brackets, `parallel` would belong to the last stage.
            source = one_of((self._stream, ("(", self._stream, self._stages, ")")))
            options.append((f"for {ITEM} in ", source, optional(" parallel ", tokens.count), block))
            options.append(("if ", self._condition, block, optional(" else", block)))
        return self._grammar.rule(f"body-{depth}", some(margin, one_of(options), "\n"))
