"""A document's scope as a catalogue, which knows whether the answers that it gave still hold."""

from collections.abc import Callable

from flow_lsp.language.types import Type
from flow_lsp.project.action_scope import ActionScope, Meaning
from flow_lsp.project.recorded_mapping import RecordedMapping
from flow_lsp.schema.catalogue import Catalogue
from flow_lsp.schema.environment import ForeignStructs
from flow_lsp.schema.signature import Signature


class ScopeView(Catalogue):
    def __init__(self, scope: ActionScope, summarised: Callable[[Signature], Signature]) -> None:
        meanings: dict[str, Meaning] = {}
        self._meanings = meanings
        self.uses_flow_files = False

        def meaning(name: str) -> Meaning:
            if name not in meanings:
                meanings[name] = scope.meaning(name)
            return meanings[name]

        def action(name: str) -> Signature | None:
            found = scope.signature(name, meaning(name))
            if found and len(meaning(name).definitions) == 1:
                found = summarised(found)
                self.uses_flow_files |= found.summary is not None
            return found

        def struct(name: str) -> Type | None:
            found = scope.struct(name)
            self.uses_flow_files |= found is not None
            return found

        self.actions = actions = RecordedMapping(action, scope.action_names)
        self.ambiguous = ambiguous = RecordedMapping(
            lambda name: meaning(name).conflict or None, list
        )
        self.types = types = RecordedMapping(scope.host_type, scope.tags)
        self.absences = absences = RecordedMapping(scope.absence, list)
        structs = RecordedMapping(struct, scope.struct_names)
        conflicts = RecordedMapping(scope.conflicting_structs, list)
        named = RecordedMapping(lambda name: scope.is_struct_named_elsewhere(name) or None, list)
        self.structs = ForeignStructs(structs, conflicts, named.__contains__)
        self.models = models = RecordedMapping(scope.model_tags, scope.model_names)
        self._parts = (actions, ambiguous, types, absences, structs, conflicts, named, models)

    def is_current(self) -> bool:
        self._meanings.clear()
        return all(part.is_current() for part in self._parts)
