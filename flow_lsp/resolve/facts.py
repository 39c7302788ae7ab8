"""What is known at a place in a flow, as tests on its one-value sources.

`conditions.py` turns a condition into a test. `Facts` holds the tests that have passed, and
narrows the type of what is read under them.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import pairwise

from msgspec import Struct

from flow_lsp.language import types
from flow_lsp.language.constants import Value
from flow_lsp.language.joining import join_all
from flow_lsp.language.narrowing import (
    IS_FALSE,
    IS_NULL,
    Path,
    Predicate,
    PredicateKind,
    can_be_narrowed,
    narrow,
)
from flow_lsp.language.types import NEVER, NullSource, Type
from flow_lsp.resolve import graph

IT = "it"
"""The subject that stands for `it`, the current value of a stage."""
_LARGEST_TEST = 120
_MAX_BRANCHES = 48
_MAX_RECENT = 12


class Place(Struct, frozen=True):
    """One value that every read finds the same: a subject, or a part of one.

    A subject is a named stream, a step for its status, `IT`, or the key of an expression.
    """

    subject: Hashable
    path: Path = ()


class Test(Struct, frozen=True, eq=False):
    subjects: frozenset[Hashable]
    size: int


class Atom(Test, frozen=True):
    place: Place
    predicate: Predicate


class AllOf(Test, frozen=True):
    parts: tuple[Test, ...]


class AnyOf(Test, frozen=True):
    parts: tuple[Test, ...]


TRUE = AllOf(frozenset(), 0, ())
"""The test that always passes.

It also stands for a test of which nothing is known. That is safe, since no test is ever negated.
"""
FALSE = AnyOf(frozenset(), 0, ())


class Gap(NullSource, kw_only=True):
    """A source of null that a condition can rule out."""

    when: Test = TRUE
    """What holds whenever the value is missing for this reason."""
    optional_input: graph.Named | None = None


def atom(place: Place, predicate: Predicate) -> Test:
    return Atom(frozenset((place.subject,)), 1, place, predicate)


def all_of(tests: Iterable[Test]) -> Test:
    parts: list[Test] = []
    size = 0
    for test in tests:
        if test is FALSE:
            return FALSE
        if test is not TRUE and size + test.size <= _LARGEST_TEST:
            parts += _conjuncts(test)
            size += test.size
    if len(parts) < 2:
        return parts[0] if parts else TRUE
    return AllOf(frozenset().union(*(part.subjects for part in parts)), size, tuple(parts))


def any_of(tests: Iterable[Test]) -> Test:
    parts = [test for test in tests if test is not FALSE]
    if TRUE in parts or (size := sum(part.size for part in parts)) > _LARGEST_TEST:
        return TRUE
    if len(parts) < 2:
        return parts[0] if parts else FALSE
    return AnyOf(frozenset().union(*(part.subjects for part in parts)), size, tuple(parts))


def _conjuncts(test: Test) -> tuple[Test, ...]:
    return test.parts if isinstance(test, AllOf) else (test,)


def failed(step: graph.Step) -> Test:
    return atom(Place(step, ("ok",)), IS_FALSE)


def values_of(stream: graph.Stream) -> Place:
    """A place whose value is true exactly if the stream has any value."""
    return Place(("values", stream))


def when_of(source: NullSource) -> Test:
    return source.when if isinstance(source, Gap) else TRUE


def when_any(sources: Iterable[NullSource]) -> Test:
    return any_of(map(when_of, sources))


def unconditional(sources: tuple[NullSource, ...]) -> tuple[NullSource, ...]:
    """The sources without their tests, for a value that outlives the pass of its loop."""
    return tuple(
        NullSource(each.start, each.end, text=each.text, origin=each.origin)
        if isinstance(each, Gap)
        else each
        for each in sources
    )


class _Link(Struct, eq=False):
    """One test about a subject, after the earlier ones."""

    test: Test
    earlier: _Link | None
    narrowed: dict[tuple[Path, Type], Type] = {}


_Links = dict[Hashable, _Link]


class Facts:
    """The tests that have passed at some place in a flow.

    They are built only when a value needs them, since most values have nothing to narrow.
    """

    __slots__ = ("_change", "_earlier", "_links")

    def __init__(self, earlier: Facts | None, change: Callable[[_Links], _Links]) -> None:
        self._earlier, self._change = earlier, change
        self._links: _Links | None = None

    @property
    def links(self) -> _Links:
        pending, facts = [], self
        while facts._links is None and facts._earlier:
            pending.append(facts)
            facts = facts._earlier
        links = facts._links or {}
        for facts in reversed(pending):
            links = facts._links = facts._change(links)
        return links

    def given(self, make_test: Callable[..., Test], *arguments: object) -> Facts:
        return Facts(self, lambda links: _linked(links, make_test(*arguments)))

    def without(self, subject: Hashable) -> Facts:
        """These facts, less those about a subject that now stands for another value."""
        return self if self is NO_FACTS else Facts(self, lambda links: _unlinked(links, subject))

    def narrowed(self, type_: Type, place: Place | None, since: Facts | None = None) -> Type:
        """The type of the value at a place, without what these facts rule out.

        `since` are earlier facts that have been applied to the type already.
        """
        if self is NO_FACTS or not can_be_narrowed(type_):
            return type_
        if place and (link := self.links.get(place.subject)):
            key, pending = (place.path, type_), []
            applied = since.links.get(place.subject) if since else None
            while link and link is not applied and key not in link.narrowed:
                pending.append(link)
                link = link.earlier
            type_ = link.narrowed.get(key, type_) if link else type_
            for link in reversed(pending):
                type_ = link.narrowed[key] = _narrowed_by(link.test, type_, place)
        return self.without_ruled_out_null(type_, place)

    def without_ruled_out_null(self, type_: Type, place: Place | None) -> Type:
        if not (type_.may_be_null and self.links):
            return type_
        also = atom(place, IS_NULL) if place else TRUE
        return types.with_null_only_from(type_, self.possible(type_.why_null, also))

    def possible(self, sources: tuple[NullSource, ...], also: Test) -> tuple[NullSource, ...]:
        return tuple(each for each in sources if self.allows(all_of((when_of(each), also))))

    def allows(self, test: Test) -> bool:
        """False only if the test cannot pass where these facts hold."""
        related = dict.fromkeys(self._about(test.subjects))
        if not related:
            return True
        others = frozenset().union(*(each.subjects for each in related)) - test.subjects
        return is_possible(all_of((test, *related, *self._about(others))))

    def _about(self, subjects: frozenset[Hashable]) -> Iterator[Test]:
        # In the order of the dictionary, since that of a set changes from run to run.
        links = self.links
        for subject in subjects if len(subjects) < 2 else filter(subjects.__contains__, links):
            link = links.get(subject)
            for _ in range(_MAX_RECENT):
                if link:
                    yield link.test
                    link = link.earlier


NO_FACTS = Facts(None, dict)


def _linked(earlier: _Links, test: Test) -> _Links:
    links = earlier.copy() if test.subjects else earlier
    for part in _conjuncts(test):
        for subject in part.subjects:
            links[subject] = _Link(part, links.get(subject))
    return links


def _unlinked(earlier: _Links, subject: Hashable) -> _Links:
    if subject not in earlier:
        return earlier
    links: _Links = {}
    for key, last in earlier.items():
        link: _Link | None = last
        kept: list[Test] = []
        while link and len(kept) < _MAX_RECENT:
            kept += [link.test] * (subject not in link.test.subjects)
            link = link.earlier
        link = None
        for test in reversed(kept):
            links[key] = link = _Link(test, link)
    return links


def _narrowed_by(test: Test, type_: Type, place: Place) -> Type:
    if place.subject not in test.subjects:
        return type_
    if isinstance(test, Atom):
        path, length = test.place.path, len(place.path)
        return (
            narrow(type_, path[length:], test.predicate) if path[:length] == place.path else type_
        )
    if isinstance(test, AllOf):
        for part in test.parts:
            type_ = _narrowed_by(part, type_, place)
        return type_
    assert isinstance(test, AnyOf)
    options = [_narrowed_by(part, type_, place) for part in test.parts]
    return type_ if type_ in options else join_all(options)


def is_possible(test: Test) -> bool:
    """False only if no values can pass the test. It gives up, with True, on a large one."""
    pending: list[tuple[list[Test], list[Atom]]] = [([test], [])]
    for _ in range(_MAX_BRANCHES):
        if not pending:
            break
        tests, atoms = pending.pop()
        choices = []
        while tests:
            each = tests.pop()
            if isinstance(each, Atom):
                atoms.append(each)
            elif isinstance(each, AllOf):
                tests += each.parts
            elif isinstance(each, AnyOf):
                choices.append(each)
        if FALSE not in choices and _agree(atoms):
            if not choices:
                return True
            pending += [([part, *choices[1:]], atoms.copy()) for part in choices[0].parts]
    return bool(pending)


def _agree(atoms: list[Atom]) -> bool:
    by_place: dict[Place, list[Predicate]] = {}
    narrowed: dict[Hashable, Type] = {}
    for each in atoms:
        place, predicate = each.place, each.predicate
        by_place.setdefault(place, []).append(predicate)
        type_ = narrowed.get(place.subject) or _type_of(place.subject)
        narrowed[place.subject] = type_ = narrow(type_, place.path, predicate)
        if type_ is NEVER:
            return False
    for place, predicates in by_place.items():
        if len(predicates) > 1 and not _have_a_common_value(predicates):
            return False
        if not all(predicate.accepts(None) for predicate in predicates):
            wholes = (Place(place.subject, place.path[:n]) for n in range(len(place.path)))
            if any(IS_NULL in by_place.get(whole, ()) for whole in wholes):
                return False
    return True


def _type_of(subject: Hashable) -> Type:
    if isinstance(subject, graph.Stream):
        return subject.read_type
    return types.STATUS if isinstance(subject, graph.Step) else types.UNKNOWN


def _have_a_common_value(predicates: list[Predicate]) -> bool:
    keys = {(p.operands, p.holds) for p in predicates if p.kind is PredicateKind.KEY}
    if any((key, not holds) in keys for key, holds in keys):
        return False
    constants = [each for predicate in predicates for each in predicate.operands]
    numbers = sorted({0, *(each for each in constants if isinstance(each, int | float))})
    between = [low + (high - low) / 2 for low, high in pairwise(numbers)]
    candidates: list[Value] = [None, numbers[0] - 1, *numbers, *between, numbers[-1] + 1]
    if not any(predicate.kind is PredicateKind.ORDER for predicate in predicates):
        candidates.append("")
    candidates += [
        each for p in predicates if p.kind is PredicateKind.ONE_OF for each in p.operands
    ]
    return any(all(predicate.accepts(value) for predicate in predicates) for value in candidates)
