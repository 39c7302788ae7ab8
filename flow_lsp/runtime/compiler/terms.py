"""Compiles a term into a closure over `it` and a list of slots. Closures never wait."""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from msgspec import UNSET

from flow_lsp.language.constants import Value
from flow_lsp.language.types import Kind, Type
from flow_lsp.resolve import graph
from flow_lsp.runtime.execution.base_run import current_run
from flow_lsp.runtime.values.casts import compile_cast
from flow_lsp.runtime.values.coercion import Cast
from flow_lsp.runtime.values.conversions import truth
from flow_lsp.runtime.values.functions import bind_function
from flow_lsp.runtime.values.kinds import Guess
from flow_lsp.runtime.values.operators import OPERATORS, part, spread_items, spread_pairs
from flow_lsp.runtime.values.sizes import SLOT_BYTES, check_size

Slots: TypeAlias = list[Value]
"""What an expression has read, and the results of the actions that it uses."""
Function: TypeAlias = Callable[[Value, Slots], Value]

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


class ActionNeeded(Exception):
    """Evaluation reached an action. The caller runs it, fills its slot, and evaluates again."""

    def __init__(self, use: graph.ActionUse, argument: Value) -> None:
        self.use = use
        self.argument = argument


def current(it: Value, _slots: Slots) -> Value:
    return it


class TermCompiler:
    def __init__(self, guess: Guess, slot_of: Callable[[graph.Read | graph.ActionUse], int]):
        self._guess = guess
        self._slot_of = slot_of

    def compile(self, term: graph.Term) -> Function:
        return _COMPILERS[type(term)](self, term)

    def _constant(self, term: graph.Constant) -> Function:
        value = term.value
        return lambda it, slots: value

    def _current(self, term: graph.Current) -> Function:
        return current

    def _read(self, term: graph.Read) -> Function:
        slot = self._slot_of(term)
        return lambda it, slots: slots[slot]

    def _action_use(self, term: graph.ActionUse) -> Function:
        slot, argument = self._slot_of(term), self.compile(term.argument)

        def use(it: Value, slots: Slots) -> Value:
            if slots[slot] is UNSET:
                raise ActionNeeded(term, argument(it, slots))
            return slots[slot]

        return use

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
        run = bind_function(term.row.name, len(arguments), self._guess, constant)
        match arguments:
            case [only] if only is current:
                return lambda it, slots: run(it)
            case [only]:
                return lambda it, slots: run(only(it, slots))
            case [left, right]:
                return lambda it, slots: run(left(it, slots), right(it, slots))
        return lambda it, slots: run(*[argument(it, slots) for argument in arguments])

    def _operation(self, term: graph.Operation) -> Function:
        first, *rest = map(self.compile, term.operands)
        words, guess = [word.text.lower() for word in term.operators], self._guess
        if words[0] in ("and", "or"):
            return _short_circuit(first, rest, stops_at=words[0] == "or")
        last = term.operands[-1]
        if len(rest) == 1 and isinstance(last, graph.Constant):
            return _with_constant(first, words[0], last.value, guess)
        steps = [(OPERATORS[word], operand) for word, operand in zip(words, rest, strict=True)]

        def chain(it: Value, slots: Slots) -> Value:
            value = first(it, slots)
            for apply, operand in steps:
                value = apply(value, operand(it, slots), guess)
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
            return lambda it, slots: [item(it, slots) for item in items]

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
        casts = [_cast(each, self._guess) for each in term.casts]

        def convert(it: Value, slots: Slots) -> Value:
            value = operand(it, slots)
            for cast in casts:
                value = cast(value)
            return value

        return convert


_COMPILERS: dict[type, Callable[[TermCompiler, Any], Function]] = {
    graph.Constant: TermCompiler._constant,
    graph.Current: TermCompiler._current,
    graph.Read: TermCompiler._read,
    graph.ActionUse: TermCompiler._action_use,
    graph.Part: TermCompiler._part,
    graph.Application: TermCompiler._application,
    graph.Operation: TermCompiler._operation,
    graph.Negation: TermCompiler._negation,
    graph.Spread: TermCompiler._spread,
    graph.ListOf: TermCompiler._list,
    graph.ObjectOf: TermCompiler._object,
    graph.Conversion: TermCompiler._conversion,
}


def _short_circuit(first: Function, rest: list[Function], *, stops_at: bool) -> Function:
    def evaluate(it: Value, slots: Slots) -> Value:
        value = first(it, slots)
        for operand in rest:
            if (value if type(value) is bool else truth(value)) is stops_at:
                break
            value = operand(it, slots)
        return value

    return evaluate


def _with_constant(left: Function, word: str, right: Value, guess: Guess) -> Function:
    apply, native = OPERATORS[word], _ON_INTEGERS.get(word)
    if left is not current:
        return lambda it, slots: apply(left(it, slots), right, guess)
    if native is None or type(right) is not int:
        return lambda it, slots: apply(it, right, guess)
    return lambda it, slots: native(it, right) if type(it) is int else apply(it, right, guess)


def _cast(written: graph.CastTo, guess: Guess) -> Cast:
    """A cast depends on the host's types, so it is compiled again when those change."""
    media_type = written.media_type
    target = written.target if media_type is None else Type(Kind.UNKNOWN, tag=f'"{media_type}"')
    compiled: tuple[object, Cast] | None = None

    def cast(value: Value) -> Value:
        nonlocal compiled
        types, known = current_run.get().types, compiled
        if known is None or known[0] is not types:
            known = compiled = types, compile_cast(target, guess, types.get)
        return known[1](value)

    return cast
