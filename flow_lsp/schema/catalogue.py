"""The actions and host types that one source declares."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from msgspec.structs import replace

from flow_lsp.base.span import Origin
from flow_lsp.language.types import Type
from flow_lsp.schema.signature import Signature


class Catalogue:
    """Signatures by name and host types by tag. A later entry replaces an earlier one whole.

    A tag in a signature may be opaque here. An `Environment` gives it its fields, since another
    source may declare those.
    """

    def __init__(self, actions: Iterable[Signature] = (), types: Iterable[Type] = ()) -> None:
        self.actions: Mapping[str, Signature] = {each.name: each for each in actions if each.name}
        self.types: Mapping[str, Type] = {each.tag: each for each in types if each.tag}
        self.ambiguous: Mapping[str, tuple[Origin, ...]] = {}
        """Names that several files declare, so that none is used. Only a scan fills this."""

    def with_actions(self, actions: Iterable[Signature]) -> "Catalogue":
        """These actions in place of its own, with the same types."""
        return Catalogue(actions, self.types.values())

    def with_origins(self, change: Callable[[Origin], Origin | None]) -> "Catalogue":
        """A copy in which every origin has gone through `change`."""

        def moved(entry: Any) -> Any:
            return replace(entry, origin=change(entry.origin)) if entry.origin else entry

        types = (
            replace(moved(each), fields={key: moved(field) for key, field in each.fields.items()})
            for each in self.types.values()
        )
        return Catalogue((moved(each).with_ports(moved) for each in self.actions.values()), types)


def combined(*parts: Catalogue) -> Catalogue:
    """One catalogue of several. Of two entries with one name, the later wins."""
    actions = (action for part in parts for action in part.actions.values())
    return Catalogue(actions, (host_type for part in parts for host_type in part.types.values()))
