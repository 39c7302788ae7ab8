"""Compiles a term into a closure over `it` and a list of slots. Closures never wait."""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from msgspec import UNSET

from flow_lsp.base.status import StatusException, invalid
from flow_lsp.base.wording import quoted
from flow_lsp.language.constants import Value
from flow_lsp.language.types import Kind, Type
from flow_lsp.resolve import graph
from flow_lsp.runtime.compiler.context import Context
from flow_lsp.runtime.execution.base_run import current_run
from flow_lsp.runtime.failures import FlowFailure, located
from flow_lsp.runtime.values.arithmetic import negate
from flow_lsp.runtime.values.casts import compile_cast
from flow_lsp.runtime.values.coercion import Cast
from flow_lsp.runtime.values.conversions import NullOperand, truth
from flow_lsp.runtime.values.functions import bind_function
from flow_lsp.runtime.values.operators import OPERATORS, part, spread_items, spread_pairs
from flow_lsp.runtime.values.sizes import SLOT_BYTES, check_size

Slots: TypeAlias = list[Value]
"""What an expression has read, and the results of its actions and inner pipelines."""
Function: TypeAlias = Callable[[Value, Slots], Value]

_Explain: TypeAlias = Callable[[StatusException], FlowFailure]

_ON_INTEGERS = {
    "+": operator.add,
    "-": operator.sub,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}


Deferred: TypeAlias = graph.Read | graph.ActionUse | graph.InnerPipeline
"""The terms whose value comes from a slot, since getting it may mean waiting."""


class SlotNeeded(Exception):
    """Evaluation reached an empty slot. The caller fills it, and evaluates again."""

    def __init__(self, slot: int, argument: Value = None) -> None:
        self.slot = slot
        self.argument = argument


def current(it: Value, _slots: Slots) -> Value:
    return it


def null_failure(subject: str, reason: str) -> StatusException:
    return invalid(f"{subject} is null, and {reason}; `default(VALUE, ELSE)` gives it one")


class TermCompiler:
    def __init__(self, cx: Context, slot_of: Callable[[Deferred], int]):
        self._cx = cx
        self._slot_of = slot_of
        self.arguments_of: dict[Function, Function] = {}
        """For each compiled use of an action, what gives the list of its arguments."""

    def compile(self, term: graph.Term) -> Function:
        return _COMPILERS[type(term)](self, term)

    def _constant(self, term: graph.Constant) -> Function:
        value = term.value
        return lambda it, slots: value

    def _current(self, term: graph.Current) -> Function:
        return current

    def _read(self, term: graph.Read) -> Function:
        slot = self._slot_of(term)
        if term.in_arm:
            return _on_demand(slot, current)
        return lambda it, slots: slots[slot]

    def _action_use(self, term: graph.ActionUse) -> Function:
        slot, arguments = self._slot_of(term), list(map(self.compile, term.arguments))
        listed = _list_of(arguments)
        self.arguments_of[function := _on_demand(slot, listed)] = listed
        return function

    def _inner_pipeline(self, term: graph.InnerPipeline) -> Function:
        return _on_demand(self._slot_of(term), current)

    def _conditional(self, term: graph.Conditional) -> Function:
        *arms, last = map(self.compile, term.arms)
        choices = list(zip(map(self.compile, term.conditions), arms, strict=True))

        def choose(it: Value, slots: Slots) -> Value:
            for condition, arm in choices:
                if truth(condition(it, slots)):
                    return arm(it, slots)
            return last(it, slots)

        return choose

    def _minus(self, term: graph.Minus) -> Function:
        operand, explain = self.compile(term.operand), self._explainer(term, [term.operand])
        flips = term.times % 2 == 1

        def minus(it: Value, slots: Slots) -> Value:
            try:
                value = negate(operand(it, slots))
            except StatusException as error:
                raise explain(error) from error.__cause__
            return value if flips else negate(value)

        return minus

    def _part(self, term: graph.Part) -> Function:
        return self.path(self.compile(term.whole), term.path)

    def path(self, whole: Function, path: list[graph.Access]) -> Function:
        if len(path) == 1 and isinstance(path[0].key, graph.Constant):
            key = path[0].key.value
            if whole is current:
                return lambda it, slots: part(it, key)
            return lambda it, slots: part(whole(it, slots), key)
        keys = [self.compile(access.key) for access in path]

        def walk(it: Value, slots: Slots) -> Value:
            value = whole(it, slots)
            for key in keys:
                value = part(value, key(it, slots))
            return value

        return walk

    def _application(self, term: graph.Application) -> Function:
        arguments = list(map(self.compile, term.arguments))
        first = term.arguments[0] if term.arguments else None
        constant = first.value if isinstance(first, graph.Constant) else UNSET
        run = bind_function(term.row.name, len(arguments), constant)
        explain = self._explainer(term, term.arguments)
        match arguments:
            case [only]:

                def apply(it: Value, slots: Slots) -> Value:
                    try:
                        return run(it if only is current else only(it, slots))
                    except StatusException as error:
                        raise explain(error) from error.__cause__

            case [left, right]:

                def apply(it: Value, slots: Slots) -> Value:
                    try:
                        return run(left(it, slots), right(it, slots))
                    except StatusException as error:
                        raise explain(error) from error.__cause__

            case _:

                def apply(it: Value, slots: Slots) -> Value:
                    try:
                        return run(*[argument(it, slots) for argument in arguments])
                    except StatusException as error:
                        raise explain(error) from error.__cause__

        return apply

    def _explainer(self, term: graph.Term, operands: list[graph.Term]) -> _Explain:
        """Places a failure at the term, and names the operand that was null by its source."""
        site, text_of = self._cx.site(term), self._cx.flow.text_of

        def explain(error: StatusException) -> FlowFailure:
            if isinstance(error, NullOperand):
                error = null_failure(subject(operands[error.position], error.item), error.reason)
            return located(error, site)

        def subject(operand: graph.Term, item: int | None) -> str:
            if item is None:
                return quoted(text_of(operand))
            items = operand.items if isinstance(operand, graph.ListOf) else []
            if items and not any(isinstance(each, graph.Spread) for each in items):
                return quoted(text_of(items[item]))
            return f"item {item} of {quoted(text_of(operand))}"

        return explain

    def _operation(self, term: graph.Operation) -> Function:
        first, *rest = map(self.compile, term.operands)
        words = [word.text.lower() for word in term.operators]
        if words[0] in ("and", "or"):
            return _short_circuit(first, rest, stops_at=words[0] == "or")
        # Only the first step's left side can be null: a later one has the result so far.
        explains = [self._explainer(term, [term.operands[0], each]) for each in term.operands[1:]]
        last = term.operands[-1]
        if len(rest) == 1 and isinstance(last, graph.Constant):
            return _with_constant(first, words[0], last.value, explains[0])
        steps = list(zip(map(OPERATORS.__getitem__, words), rest, explains, strict=True))

        def chain(it: Value, slots: Slots) -> Value:
            value = first(it, slots)
            for apply, operand, explain in steps:
                try:
                    value = apply(value, operand(it, slots))
                except StatusException as error:
                    raise explain(error) from error.__cause__
            return value

        return chain

    def _negation(self, term: graph.Negation) -> Function:
        operand, flips = self.compile(term.operand), term.times % 2 == 1
        return lambda it, slots: truth(operand(it, slots)) is not flips

    def _spread(self, term: graph.Spread) -> Function:
        return self.compile(term.operand)

    def _list(self, term: graph.ListOf) -> Function:
        items = list(map(self.compile, term.items))
        spreads = [isinstance(item, graph.Spread) for item in term.items]
        if not any(spreads):
            return _list_of(items)

        def build(it: Value, slots: Slots) -> Value:
            built: list[Value] = []
            for item, is_spread in zip(items, spreads, strict=True):
                built += spread_items(item(it, slots)) if is_spread else (item(it, slots),)
                check_size(SLOT_BYTES * len(built))
            return built

        return build

    def _object(self, term: graph.ObjectOf) -> Function:
        entries = [(key.text if key else None, self.compile(value)) for key, value in term.entries]

        def build(it: Value, slots: Slots) -> Value:
            built: dict[str, Value] = {}
            for key, value in entries:
                if key is None:
                    built.update(spread_pairs(value(it, slots)))
                else:
                    built[key] = value(it, slots)
            return built

        return build

    def _conversion(self, term: graph.Conversion) -> Function:
        operand = self.compile(term.operand)
        casts = list(map(_cast, term.casts))
        explain = self._explainer(term, [])

        def convert(it: Value, slots: Slots) -> Value:
            value = operand(it, slots)
            try:
                for cast in casts:
                    value = cast(value)
            except StatusException as error:
                raise explain(error) from error.__cause__
            return value

        return convert


_COMPILERS: dict[type, Callable[[TermCompiler, Any], Function]] = {
    graph.Constant: TermCompiler._constant,
    graph.Current: TermCompiler._current,
    graph.Read: TermCompiler._read,
    graph.ActionUse: TermCompiler._action_use,
    graph.InnerPipeline: TermCompiler._inner_pipeline,
    graph.Conditional: TermCompiler._conditional,
    graph.Minus: TermCompiler._minus,
    graph.Part: TermCompiler._part,
    graph.Application: TermCompiler._application,
    graph.Operation: TermCompiler._operation,
    graph.Negation: TermCompiler._negation,
    graph.Spread: TermCompiler._spread,
    graph.ListOf: TermCompiler._list,
    graph.ObjectOf: TermCompiler._object,
    graph.Conversion: TermCompiler._conversion,
}


def _list_of(items: list[Function]) -> Function:
    if items == [current]:
        return lambda it, slots: [it]
    return lambda it, slots: [item(it, slots) for item in items]


def _on_demand(slot: int, argument: Function) -> Function:
    def evaluate(it: Value, slots: Slots) -> Value:
        if (value := slots[slot]) is UNSET:
            raise SlotNeeded(slot, argument(it, slots))
        return value

    return evaluate


def _short_circuit(first: Function, rest: list[Function], *, stops_at: bool) -> Function:
    def evaluate(it: Value, slots: Slots) -> Value:
        value = first(it, slots)
        for operand in rest:
            if (value if type(value) is bool else truth(value)) is stops_at:
                break
            value = operand(it, slots)
        return value

    return evaluate


def _with_constant(left: Function, word: str, right: Value, explain: _Explain) -> Function:
    apply = OPERATORS[word]

    def evaluate(it: Value, slots: Slots) -> Value:
        try:
            return apply(it if left is current else left(it, slots), right)
        except StatusException as error:
            raise explain(error) from error.__cause__

    native = _ON_INTEGERS.get(word)
    if left is not current or native is None or type(right) is not int:
        return evaluate
    return lambda it, slots: native(it, right) if type(it) is int else evaluate(it, slots)


def _cast(written: graph.CastTo) -> Cast:
    media_type = written.media_type
    target = written.target if media_type is None else Type(Kind.UNKNOWN, tag=f'"{media_type}"')
    return cast_to(target)


def cast_to(target: Type) -> Cast:
    """A cast depends on the host's types, so it is compiled again when those change."""
    compiled: tuple[object, Cast] | None = None

    def cast(value: Value) -> Value:
        nonlocal compiled
        types, known = current_run.get().types, compiled
        if known is None or known[0] is not types:
            known = compiled = types, compile_cast(target, types.get)
        return known[1](value)

    return cast
