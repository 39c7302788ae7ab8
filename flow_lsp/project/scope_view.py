"""A document's scope as a catalogue, which knows whether the answers that it gave still hold."""

from functools import cache

from flow_lsp.project.action_scope import ActionScope
from flow_lsp.project.answers import Answers
from flow_lsp.schema.catalogue import Catalogue
from flow_lsp.schema.environment import ForeignStructs


class ScopeView(Catalogue):
    def __init__(self, scope: ActionScope) -> None:
        self._meaning = meaning = cache(scope.meaning)
        self.actions = actions = Answers(
            lambda name: scope.signature(name, meaning(name)), scope.action_names
        )
        self.ambiguous = ambiguous = Answers(lambda name: meaning(name).conflict or None, list)
        self.types = types = Answers(scope.host_type, scope.tags)
        self.absences = absences = Answers(scope.absence, list)
        structs = Answers(scope.struct, scope.struct_names)
        conflicts = Answers(scope.conflicting_structs, list)
        named = Answers(lambda name: scope.is_struct_named_elsewhere(name) or None, list)
        self.structs = ForeignStructs(structs, conflicts, named.__contains__)
        self.models = models = Answers(scope.model_tags, scope.model_names)
        self._parts = (actions, ambiguous, types, absences, structs, conflicts, named, models)

    def is_current(self) -> bool:
        self._meaning.cache_clear()
        return all(part.is_current() for part in self._parts)
