"""The state in a flow: an object of the model's fields, and our own keys, which start `_`."""

from collections.abc import Mapping
from functools import reduce
from operator import and_
from types import UnionType
from typing import Any, NamedTuple, TypeAlias, Union, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo

from flow_lsp.base.status import StatusCode, failure, invalid
from flow_lsp.base.wording import listed, quoted
from flow_lsp.builders.graph.layout import guess
from flow_lsp.builders.graph.parts import Graph, Merge
from flow_lsp.runtime.api.values import snapshot

NEXT = "_next"
"""The node at which a pass of a loop starts."""
LOOPS = "_loops_"
"""Followed by a route's number: how often that route has looped back."""
_UPDATES = "_updates"
"""In a graph with parallel branches, the updates that a state includes: bit N for the run's Nth."""

State: TypeAlias = dict[str, Any]


class _Update(NamedTuple):
    node: str
    changes: Mapping[str, Any]


class States:
    """Makes and combines the states of one run."""

    def __init__(self, graph: Graph, *, is_parallel: bool) -> None:
        self._model = graph.state
        self._fields = graph.state.model_fields
        self._appended = {n for n, each in self._fields.items() if _appends(each)}
        self._order = {name: index for index, name in enumerate(graph.nodes)}
        self._is_parallel = is_parallel
        self._updates: list[_Update] = []

    def first(self, given: Mapping[str, Any] | BaseModel) -> State:
        if isinstance(given, self._model):
            return dict(iter(given))
        if not isinstance(given, Mapping):
            wanted = f"a dict or a {quoted(self._model.__name__)}"
            raise invalid(f"a run starts from {wanted}, not a `{type(given).__name__}`")
        return self._validated(given, "the start")

    def model(self, state: State) -> Any:
        return self._model.model_construct(**snapshot(_fields_of(state)))

    def updated(self, state: State, node: str, changes: object) -> State:
        changes = {} if changes is None else changes
        if not isinstance(changes, Mapping):
            gave = f"the node {quoted(node)} gave a `{type(changes).__name__}`"
            raise invalid(f"{gave}, not a dict of the fields that it changes")
        if self._model.model_config.get("extra") != "allow":
            for name in changes:
                if name not in self._fields:
                    lack = f"{quoted(self._model.__name__)} lacks{guess(str(name), self._fields)}"
                    raise invalid(f"the node {quoted(node)} sets {quoted(str(name))}, which {lack}")
        update = _Update(node, changes)
        if not self._is_parallel:
            return self._applied(state, update)
        had = _updates_of(state) | 1 << len(self._updates)
        self._updates.append(update)
        return self._applied(state, update) | {_UPDATES: f"{had:x}"}

    def _applied(self, state: State, update: _Update) -> State:
        fields = _fields_of(state)
        for name, value in update.changes.items():
            fields[name] = _joined(fields.get(name), value) if name in self._appended else value
        if update.changes:
            fields = self._validated(fields, f"what the node {quoted(update.node)} gave")
        return fields | {key: value for key, value in state.items() if key.startswith(LOOPS)}

    def merged(self, states: list[State]) -> State:
        """All that parallel branches have changed, whichever of them ended first."""
        shared = reduce(and_, map(_updates_of, states))

        def place(state: State) -> list[int]:
            return [self._order[each.node] for each in self._listed(_updates_of(state) & ~shared)]

        merged, *others = sorted(states, key=place)
        for other in others:
            ours, theirs = _updates_of(merged), _updates_of(other)
            missing = self._listed(theirs & ~ours)
            self._refuse_conflict(merged, self._listed(ours & ~theirs), other, missing)
            merged = reduce(self._applied, missing, merged) | {_UPDATES: f"{ours | theirs:x}"}
            for key in (key for key in other if key.startswith(LOOPS)):
                merged[key] = max(other[key], merged.get(key, 0))
        return merged

    def _listed(self, bits: int) -> list[_Update]:
        lowest = max((bits & -bits).bit_length() - 1, 0)
        return [self._updates[n] for n in range(lowest, bits.bit_length()) if bits >> n & 1]

    def _refuse_conflict(
        self, a: State, of_a: list[_Update], b: State, of_b: list[_Update]
    ) -> None:
        writers = {name: update.node for update in of_a for name in update.changes}
        for update in reversed(of_b):
            for name in update.changes:
                if name in writers and name not in self._appended and a[name] != b[name]:
                    nodes = listed([writers[name], update.node])
                    advice = "give each a field of its own, or use `Merge.append`"
                    message = f"{nodes} run in parallel, and both set {quoted(name)}; {advice}"
                    raise failure(StatusCode.FAILED_PRECONDITION, message)

    def _validated(self, fields: Mapping[str, Any], what: str) -> State:
        aliases = {name: each.validation_alias for name, each in self._fields.items()}
        given = {
            alias if isinstance(alias := aliases.get(name), str) else name: value
            for name, value in fields.items()
        }
        try:
            return dict(iter(self._model.model_validate(given)))
        except ValidationError as error:
            first = error.errors()[0]
            path = f"{quoted('.'.join(map(str, first['loc'])))}: " * bool(first["loc"])
            model = quoted(self._model.__name__)
            raise invalid(f"{what} does not fit {model}: {path}{first['msg']}") from None


def _appends(field: FieldInfo) -> bool:
    """In `Annotated[...] | None`, pydantic leaves the mark on the member of the union."""
    inner = [getattr(each, "__metadata__", ()) for each in get_args(field.annotation)]
    is_union = get_origin(field.annotation) in (Union, UnionType)
    return any(Merge.append in marks for marks in (field.metadata, *inner * is_union))


def _joined(earlier: Any, added: Any) -> Any:
    if isinstance(earlier, str) and isinstance(added, str):
        return earlier + added
    if isinstance(earlier, dict) and isinstance(added, dict):
        return earlier | added
    return [*(earlier or ()), *(added if isinstance(added, list | tuple | set) else [added])]


def _fields_of(state: State) -> State:
    return {name: value for name, value in state.items() if not name.startswith("_")}


def _updates_of(state: State) -> int:
    return int(state.get(_UPDATES, "0"), 16)
