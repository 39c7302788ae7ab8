"""What a file that Python loads takes from the other `.flow` files of its project."""

import os
from functools import cached_property

from flow_lsp.base.errors import InputError
from flow_lsp.base.status import invalid
from flow_lsp.project.recorded_mapping import RecordedMapping
from flow_lsp.project.walk import FLOW_SUFFIX
from flow_lsp.schema.environment import Environment, ForeignStructs


class ProjectFlows:
    """The other flows and structs of a source's project, which is read only on demand.

    A source has a project only if it is named by its `.flow` file.
    """

    def __init__(self, source_name: str) -> None:
        is_file = source_name.endswith(FLOW_SUFFIX) and os.path.isfile(source_name)
        self._path = os.path.abspath(source_name) if is_file else None

    @cached_property
    def _environment(self) -> Environment:
        from flow_lsp.project.projects import Projects

        assert self._path
        try:
            return Projects().environment_for(self._path)
        except InputError as error:
            raise invalid(str(error)) from None

    def structs(self) -> ForeignStructs:
        if not self._path:
            return ForeignStructs()

        def seen() -> ForeignStructs:
            return self._environment.structs

        types = RecordedMapping(lambda name: seen().types.get(name), lambda: seen().types)
        return ForeignStructs(types, RecordedMapping(lambda name: seen().conflicts.get(name), list))

    def file_of(self, flow: str) -> str | None:
        """The file of the flow that the checker takes this name for."""
        signature = self._environment.action(flow) if self._path else None
        file = signature.origin.file if signature and signature.origin else ""
        return os.path.realpath(file) if file.endswith(FLOW_SUFFIX) else None
