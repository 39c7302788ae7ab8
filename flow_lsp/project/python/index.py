"""The actions and types that a project's Python declares."""

from flow_lsp.project.index import Index
from flow_lsp.schema.catalogue import Action


class PythonIndex(Index):
    def _take(self, path: str, source: bytes) -> bool:
        return False

    def action(self, name: str, asker: str) -> Action | None:
        return None

    def action_names(self, asker: str) -> list[str]:
        return []
