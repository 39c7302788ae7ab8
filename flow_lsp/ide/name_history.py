"""Remembers the ports and fields that flows have used, to tell what one was renamed to."""

from collections.abc import Collection, Iterable

from flow_lsp.ide.calls import home_of
from flow_lsp.language.types import Type
from flow_lsp.resolve.checked import Flow
from flow_lsp.schema.signature import Signature

Owner = tuple[str, ...]
"""An action's inputs, its outputs, or a class's fields. It stays the same when their lines move."""


def ports_owner(action: Signature, *, is_input: bool) -> Owner:
    return home_of(action), action.name, "inputs" if is_input else "outputs"


def fields_owner(record: Type) -> Owner:
    return record.origin.file if record.origin else "", record.title


class NameHistory:
    def __init__(self) -> None:
        self._siblings: dict[Owner, dict[str, frozenset[str]]] = {}
        """For each owner and name, all of the owner's names when that one was last seen."""

    def note(self, flows: Iterable[Flow]) -> None:
        for flow in flows:
            for action in {each.signature for each in flow.callers}:
                if action and home_of(action).endswith(".py"):
                    self._note(ports_owner(action, is_input=True), action.inputs)
                    self._note(ports_owner(action, is_input=False), action.outputs)
            records = {each.owner.declared for each in flow.accesses}
            for record in records.union(each.type for each in flow.type_uses):
                if record.origin and record.title:
                    self._note(fields_owner(record), record.fields)

    def _note(self, owner: Owner, names: Iterable[str]) -> None:
        present = frozenset(names)
        self._siblings.setdefault(owner, {}).update(dict.fromkeys(present, present))

    def added_since(self, owner: Owner, gone: str, present: Collection[str]) -> list[str] | None:
        """The names that are new since `gone` was last seen. None if it never was."""
        before = self._siblings.get(owner, {}).get(gone)
        return None if before is None else [name for name in present if name not in before]
