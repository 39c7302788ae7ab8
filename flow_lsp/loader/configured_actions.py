"""The actions of the registries that a project's setting `actions` names, imported for a run."""

from collections.abc import Iterable
from functools import cached_property

from flow_lsp.base.errors import InputError
from flow_lsp.base.status import StatusException
from flow_lsp.project.project import Project
from flow_lsp.project.registry_import import import_registry
from flow_lsp.runtime.api.actions import ActionRegistry, host_types_of
from flow_lsp.schema.catalogue import Catalogue
from flow_lsp.schema.live import live_catalogue


class ConfiguredActions:
    """A registry of its own, since clients and peers can reach whatever is in `host`."""

    def __init__(
        self, project: Project, references: Iterable[str], host: ActionRegistry, given: Catalogue
    ) -> None:
        """`given` has the actions of `--actions` and `--mcp`, which win."""
        self._host = host
        self._registry = registry = ActionRegistry()
        for reference in references:
            try:
                registry.update(import_registry(reference, project.root, project.import_folders))
            except StatusException as error:
                raise InputError(f"`actions` names {reference}: {error.status.message}") from None
            except InputError as error:
                raise InputError(f"`actions` names {error}") from None
        for name in filter(registry.is_registered, given.actions):
            registry.unregister(name)
        for tag, model in host_types_of(registry).items():
            if tag not in host_types_of(host):
                host.register_type(model, tag)
        self.catalogue = live_catalogue(registry)

    def share(self) -> None:
        """Add them to the host's registry, where a flow's models can use them as tools."""
        for name in self._registry.list_registered_actions():
            if not self._host.is_registered(name):
                schema, handler = self._registry.get_schema(name), self._registry.get_handler(name)
                self._host.register(name, schema, handler)

    def registry_with(self, name: str) -> ActionRegistry | None:
        """The registry in which the project's flows find `name`, if it is one of these."""
        return self._merged_with_host if self._registry.is_registered(name) else None

    @cached_property
    def _merged_with_host(self) -> ActionRegistry:
        """Made when a flow first runs, by when the host has all of its actions."""
        whole = self._host.copy()
        whole.update(self._registry)
        return whole
