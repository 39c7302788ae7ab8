"""Reads a condition as a test: what must be so of its values for it to be true, or to be false."""

from collections.abc import Hashable, Sequence

from msgspec import UNSET

from flow_lsp.language.constants import Value
from flow_lsp.language.narrowing import (
    IS_FALSE,
    IS_NOT_NULL,
    IS_TRUE,
    ORDERINGS,
    Path,
    Predicate,
    PredicateKind,
)
from flow_lsp.language.nulls import CASTS_THAT_PASS_NULL, OnNull
from flow_lsp.language.operators import ARITHMETIC, MIRRORED
from flow_lsp.language.stages import RESIZING_STAGES, STAGES, Gives
from flow_lsp.language.types import Kind
from flow_lsp.resolve import graph
from flow_lsp.resolve.constants import constant_of
from flow_lsp.resolve.facts import FALSE, IT, TRUE, Place, Test, all_of, any_of, atom, values_of

IT_PLACE = Place(IT)
_PLAIN = (type(None), bool, int, float, str)
_FOR_NULL: dict[str, Value] = {"len": 0, "text": "", "bool": False, "match": None}
"""What these functions give for null in their last argument."""
_FOR_EMPTY_TEXT: dict[str, Value] = {"len": 0, "trim": "", "lower": "", "upper": ""}
_IS_NOT_EMPTY_TEXT = Predicate(PredicateKind.ONE_OF, False, ("",))
_KEEP_VALUES = frozenset(
    name for name, row in STAGES.items() if row.gives is Gives.SAME and name not in RESIZING_STAGES
)
_OK: dict[Path, Value] = {("code",): "OK", ("number",): 0}
_MAX_LETS = 8
_LARGEST_BOUND = 2**1000


def place_of(part: graph.Term | graph.Stream) -> Place | None:
    """The place that a term or stream reads, or None if two reads may give different values."""
    if isinstance(part, graph.StreamRef):
        target = part.target
        if isinstance(target, graph.StatusOf):
            return Place(target.subject) if isinstance(target.subject, graph.Step) else None
        if isinstance(target, graph.LetValue) and target.alias:
            return Place(*target.alias)
        return Place(target) if target.single or not target.count.is_many else None
    if isinstance(part, graph.Read):
        return place_of(part.stream)
    if isinstance(part, graph.Current):
        return IT_PLACE
    if isinstance(part, graph.Part | graph.Projection):
        whole = part.whole if isinstance(part, graph.Part) else part.source
        return place_within(whole, [access.key for access in part.path])
    if isinstance(part, graph.Application):
        if part.row.name == "get" and len(part.arguments) == 2:
            return place_within(part.arguments[0], part.arguments[1:])
        if part.row.name == "match" and (key := _key_of(part)):
            return Place(key)
    return None


def place_within(owner: graph.Term | graph.Stream, keys: Sequence[graph.Term]) -> Place | None:
    """The place of `owner[key]...`. All lookups by one computed key share a new subject."""
    place = place_of(owner)
    for key in keys:
        if place is None:
            break
        if isinstance(key, graph.Constant):
            is_usable = type(key.value) in (str, int)
            place = Place(place.subject, (*place.path, key.value)) if is_usable else None
        else:
            table, computed = _without_it(place, owner), _key_of(key)
            place = None if computed is None else Place(("item", table, computed))
    return place


def _without_it(place: Place, term: graph.Term | graph.Stream) -> Place:
    """The place, with `it` replaced by the stream that made the value.

    That keeps the `it` of one stage from being taken for the `it` of another.
    """
    if place.subject != IT:
        return place
    while not isinstance(term, graph.Current):
        assert isinstance(term, graph.Part | graph.Application)
        term = term.whole if isinstance(term, graph.Part) else term.arguments[0]
    maker = term.stage.upstream
    while isinstance(maker, graph.Stage) and maker.row and maker.row.name in _KEEP_VALUES:
        maker = maker.upstream
    return Place((IT, maker), place.path)


def _key_of(term: graph.Term) -> Hashable | None:
    """A key that two expressions share if they always have the same value, or else None."""
    if isinstance(term, graph.Constant):
        return ("constant", term.value) if type(term.value) in _PLAIN else None
    if isinstance(term, graph.Read | graph.Part | graph.Current):
        place = place_of(term)
        return place and _without_it(place, term)
    if isinstance(term, graph.Application) and term.arguments:
        words, parts = [term.row.name], term.arguments
    elif isinstance(term, graph.Operation):
        words, parts = [operator.text for operator in term.operators], term.operands
    else:
        return None
    keys = [_key_of(part) for part in parts]
    return None if None in keys else (*words, *keys)


def test_of(condition: graph.Term, holds: bool) -> Test:
    return _Reader().condition(condition, holds)


def is_read_exactly(condition: graph.Term) -> bool:
    """Whether `test_of` captures the whole condition.

    It does if the condition only compares declared values with constants.
    """
    if isinstance(condition, graph.Negation):
        return is_read_exactly(condition.operand)
    if isinstance(condition, graph.Operation):
        symbol, (left, *others) = condition.operators[0].text, condition.operands
        if symbol in ("and", "or"):
            return all(map(is_read_exactly, condition.operands))
        constant = constant_of(others[0])
        if symbol == "in" and isinstance(left, graph.Constant):
            return others[0].type.kind is Kind.RECORD and is_read_exactly(others[0])
        if symbol == "in":
            is_known = isinstance(constant, list) and all(map(_is_plain, constant))
        elif symbol in ORDERINGS:
            is_known = type(constant) in (int, float)
        else:
            is_known = symbol in ("==", "!=") and _is_plain(constant)
        return is_known and is_read_exactly(left)
    place = place_of(condition)
    subject = place.subject if place else None
    if isinstance(subject, graph.Channel):
        return subject.role is not graph.Role.NODE
    return isinstance(subject, graph.Header | graph.Variable | graph.CallStep)


class _Reader:
    __slots__ = ("_lets_left",)

    def __init__(self) -> None:
        self._lets_left = _MAX_LETS

    def condition(self, term: graph.Term, holds: bool) -> Test:
        if isinstance(term, graph.Negation):
            return self.condition(term.operand, holds is (term.times % 2 == 0))
        if isinstance(term, graph.Operation):
            symbol = term.operators[0].text
            if symbol in ("and", "or"):
                combine = all_of if holds is (symbol == "and") else any_of
                return combine([self.condition(operand, holds) for operand in term.operands])
            if len(term.operands) == 2 and symbol not in ARITHMETIC:
                return self._comparison(term.operands[0], symbol, term.operands[1], holds)
        elif isinstance(term, graph.Application) and term.arguments:
            name, first, last = term.row.name, term.arguments[0], term.arguments[-1]
            if name == "bool":
                return self.condition(first, holds)
            if name == "contains" and first is not last:
                return self._comparison(last, "in", first, holds)
            if name in ("starts-with", "ends-with") and holds and constant_of(last):
                return all_of((self._about(first, IS_NOT_NULL), self._about(term, IS_TRUE)))
        return self._about(term, IS_TRUE if holds else IS_FALSE)

    def _comparison(self, left: graph.Term, symbol: str, right: graph.Term, holds: bool) -> Test:
        if symbol == "!=":
            symbol, holds = "==", not holds
        elif symbol == "in":
            return self._membership(left, right, holds)
        elif symbol != "==" and symbol not in ORDERINGS:
            return TRUE
        if isinstance(left, graph.Constant):
            left, symbol, right = right, MIRRORED.get(symbol, symbol), left
        value = right.value if isinstance(right, graph.Constant) else UNSET
        if symbol == "==" and _is_plain(value):
            return self._about(left, Predicate(PredicateKind.ONE_OF, holds, (value,)))
        if symbol != "==" and _is_plain(value) and type(value) in (int, float):
            return self._about(left, Predicate(PredicateKind.ORDER, holds, (symbol, value)))
        tests = [_as_difference(left, symbol, right, holds)]
        for side, other in ((left, right), (right, left)) if holds else ():
            if symbol != "==" or not (other.type.may_be_null or other.type.is_unknown):
                tests.append(self._about(side, IS_NOT_NULL))
        return all_of(tests)

    def _membership(self, item: graph.Term, container: graph.Term, holds: bool) -> Test:
        items = constant_of(container)
        if isinstance(items, list) and all(map(_is_plain, items)):
            return self._about(item, Predicate(PredicateKind.ONE_OF, holds, tuple(items)))
        if isinstance(item, graph.Constant) and isinstance(item.value, str) and item.value:
            return self._about(container, Predicate(PredicateKind.KEY, holds, (item.value,)))
        tests = [_as_difference(item, "in", container, holds)]
        element = container.type.element
        if holds and container.type.kind in (Kind.LIST, Kind.RECORD):
            tests.append(self._about(container, IS_NOT_NULL))
            if container.type.kind is Kind.RECORD or not (
                element.may_be_null or element.is_unknown
            ):
                tests.append(self._about(item, IS_NOT_NULL))
        return all_of(tests)

    def _about(self, term: graph.Term, predicate: Predicate) -> Test:
        if isinstance(term, graph.Constant):
            return TRUE if not _is_plain(term.value) or predicate.accepts(term.value) else FALSE
        tests = []
        if place := place_of(term):
            tests += [_atom(place, predicate), self._behind_let(place, predicate)]
        elif counted := _counted(term):
            if not predicate.accepts(0):
                tests.append(atom(values_of(counted), IS_TRUE))
        elif key := _key_of(term):
            tests.append(atom(Place(key), predicate))
        if (wrapped := _operand_and_result_for_null(term)) and not predicate.accepts(wrapped[1]):
            tests.append(self._about(wrapped[0], IS_NOT_NULL))
        if wrapped and _rules_out_empty_text(term, predicate):
            tests.append(self._about(wrapped[0], _IS_NOT_EMPTY_TEXT))
        return all_of(tests)

    def _behind_let(self, place: Place, predicate: Predicate) -> Test:
        """A test of a name is also a test of the expression that it names."""
        named = place.subject
        if not isinstance(named, graph.LetValue) or named.part or named.position:
            return TRUE
        stream = named.root.stream
        if not (isinstance(stream, graph.Computed) and self._lets_left):
            return TRUE
        self._lets_left -= 1
        if place.path:
            return TRUE if predicate.accepts(None) else self._about(stream.term, IS_NOT_NULL)
        if predicate.kind is PredicateKind.TRUTH:
            return self.condition(stream.term, predicate.holds)
        return self._about(stream.term, predicate)


def _rules_out_empty_text(term: graph.Term, predicate: Predicate) -> bool:
    """Whether the test excludes an empty argument, as `trim(default(a, "")) != ""` does."""
    if not (isinstance(term, graph.Application) and term.row.name in _FOR_EMPTY_TEXT):
        return False
    stands_in = _operand_and_result_for_null(term.arguments[0])
    return bool(stands_in) and not predicate.accepts(_FOR_EMPTY_TEXT[term.row.name])


def _is_plain(value: Value) -> bool:
    is_huge = isinstance(value, int | float) and not abs(value) < _LARGEST_BOUND
    return type(value) in _PLAIN and not is_huge


def _as_difference(left: graph.Term, symbol: str, right: graph.Term, holds: bool) -> Test:
    """A comparison of two computed values, as a comparison of their difference with 0."""
    a = _key_of(left)
    b = a and _key_of(right)
    if b is None:
        return TRUE
    if symbol == "in" or left.type.may_be_null or right.type.may_be_null:
        return atom(Place((symbol, a, b)), IS_TRUE if holds else IS_FALSE)
    tests = []
    for pair, written in (((a, b), symbol), ((b, a), MIRRORED.get(symbol, symbol))):
        difference = Place(("difference", *pair))
        kind, operands = (
            (PredicateKind.ONE_OF, (0,)) if symbol == "==" else (PredicateKind.ORDER, (written, 0))
        )
        tests += [
            atom(difference, Predicate(kind, holds, operands)),
            atom(difference, IS_NOT_NULL),
        ]
    return all_of(tests)


def _atom(place: Place, predicate: Predicate) -> Test:
    step = place.subject
    if not isinstance(step, graph.Step):
        return atom(place, predicate)
    if place.path == ("ok",) and predicate.accepts(True) is not predicate.accepts(False):
        return _ended(step, ok=predicate.accepts(True))
    if (good := _OK.get(place.path)) is None:
        return TRUE
    if predicate.kind is PredicateKind.ONE_OF and predicate.operands == (good,):
        return _ended(step, ok=predicate.holds)
    return all_of(
        (atom(place, predicate), TRUE if predicate.accepts(good) else _ended(step, ok=False))
    )


def _ended(step: graph.Step, *, ok: bool) -> Test:
    steps = [step]
    if isinstance(step, graph.Wait) and not step.first:
        steps = [each.subject for each in step.subjects if isinstance(each.subject, graph.Step)]
        if len(steps) < len(step.subjects) and not ok:
            return TRUE
    tests = (atom(Place(each, ("ok",)), IS_TRUE if ok else IS_FALSE) for each in steps)
    return all_of(tests) if ok else any_of(tests)


def _counted(term: graph.Term) -> graph.Stream | None:
    """The stream of `(STREAM | count)`."""
    stream = term.stream if isinstance(term, graph.Read) else None
    if isinstance(stream, graph.Pipeline) and isinstance(stream.source, graph.StreamRef):
        row = stream.stages[-1].row
        keeps_gaps = not any(
            each.operand or (each.row and each.row.reduces) for each in stream.stages[:-1]
        )
        return stream.source.target if row and row.name == "count" and keeps_gaps else None
    return None


def _operand_and_result_for_null(term: graph.Term) -> tuple[graph.Term, Value] | None:
    """The operand that an expression wraps, and the expression's result if that is null."""
    if isinstance(term, graph.Conversion):
        passes = all(cast.target.kind in CASTS_THAT_PASS_NULL for cast in term.casts)
        return (term.operand, None) if passes else None
    if isinstance(term, graph.Part):
        is_followed = place_of(term) and all(isinstance(a.key, graph.Constant) for a in term.path)
        return None if is_followed else (term.whole, None)
    if isinstance(term, graph.Operation) and [each.text for each in term.operators] == ["or"]:
        value, fallback = term.operands
    elif not (isinstance(term, graph.Application) and term.arguments):
        return None
    elif term.row.name in _FOR_NULL:
        return term.arguments[-1], _FOR_NULL[term.row.name]
    elif (
        term.row.name != "default"
        and term.row.parameters[:1]
        and (term.row.parameters[0].on_null is not OnNull.PASSES)
    ):
        return None
    elif len(term.arguments) == 2 and term.row.parameters[-1].name == "else":
        value, fallback = term.arguments
    else:
        return term.arguments[0], None
    is_known = isinstance(fallback, graph.Constant) and _is_plain(fallback.value)
    return (value, constant_of(fallback)) if is_known else None
