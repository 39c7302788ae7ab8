"""A document's scope, with what its project lacks taken from the folders that came with it."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from flow_lsp.discovery.merging import merged
from flow_lsp.language.types import Type
from flow_lsp.project.action_scope import ActionScope, Meaning
from flow_lsp.project.flow_index import FlowIndex
from flow_lsp.project.python_index import PythonIndex
from flow_lsp.project.string_index import StringIndex
from flow_lsp.schema.catalogue import Catalogue
from flow_lsp.schema.environment import Absence
from flow_lsp.schema.signature import Signature
from flow_lsp.schema.standard import standard_catalogue

_Found = TypeVar("_Found")


class Neighbour(NamedTuple):
    """Another project, as a flow file in its root sees it."""

    scope: ActionScope
    catalogue: Catalogue

    def action(self, name: str) -> Signature | None:
        listed = self.catalogue.actions.get(name)
        return listed or self.scope.signature(name, self.scope.meaning(name))


class JoinedScope(ActionScope):
    def __init__(
        self,
        root: str,
        asker: str,
        indexes: tuple[PythonIndex, FlowIndex, StringIndex],
        neighbours: Callable[[], list[Neighbour]],
    ) -> None:
        super().__init__(root, asker, *indexes)
        self._neighbours = neighbours

    def signature(self, name: str, meaning: Meaning) -> Signature | None:
        if meaning.definitions or meaning.conflict or name in standard_catalogue().actions:
            return super().signature(name, meaning)
        found = [action for each in self._neighbours() if (action := each.action(name))]
        is_unlisted = bool(found) and self._follows_setting and self._python.is_setting_read()
        return replace(merged(found), unlisted=is_unlisted) if found else None

    def action_names(self) -> list[str]:
        theirs = ([*e.catalogue.actions, *e.scope.action_names()] for e in self._neighbours())
        return _chained([super().action_names(), *theirs])

    def absence(self, name: str) -> Absence:
        own = super().absence(name)
        everywhere = [own, *(each.scope.absence(name) for each in self._neighbours())]
        if len(everywhere) == 1 or (self._is_in_program and not self._is_python):
            return own
        in_doubt = _first(each for each in everywhere if each.may_be_registered)
        certain = _first(each for each in everywhere if each.is_certain)
        similar = tuple(_chained(each.similar for each in everywhere))
        return replace(in_doubt or certain or own, similar=similar)

    def host_type(self, tag: str) -> Type | None:
        if (own := super().host_type(tag)) or tag in standard_catalogue().types:
            return own
        theirs = self._neighbours()
        return _first(each.catalogue.types.get(tag) or each.scope.host_type(tag) for each in theirs)

    def tags(self) -> list[str]:
        theirs = ([*each.catalogue.types, *each.scope.tags()] for each in self._neighbours())
        return _chained([super().tags(), *theirs])

    def model_tags(self, name: str) -> tuple[str, ...]:
        theirs = (each.scope.model_tags(name) for each in self._neighbours())
        return tuple(_chained([super().model_tags(name), *theirs]))

    def model_names(self) -> list[str]:
        theirs = (each.scope.model_names() for each in self._neighbours())
        return _chained([super().model_names(), *theirs])

    def struct(self, name: str) -> Type | None:
        if (own := super().struct(name)) or self._is_in_program or self.conflicting_structs(name):
            return own
        return _first(each.scope.struct(name) for each in self._neighbours())

    def struct_names(self) -> list[str]:
        theirs = () if self._is_in_program else self._neighbours()
        return _chained([super().struct_names(), *(each.scope.struct_names() for each in theirs)])

    def is_struct_named_elsewhere(self, name: str) -> bool:
        theirs = (each.scope.is_struct_named_elsewhere(name) for each in self._neighbours())
        return super().is_struct_named_elsewhere(name) or any(theirs)


def _first(found: Iterable[_Found | None]) -> _Found | None:
    return next(filter(None, found), None)


def _chained(lists: Iterable[Iterable[str]]) -> list[str]:
    return list(dict.fromkeys(name for names in lists for name in names))
