"""What the flows of a `.flow` file may leave missing, for their callers in other files."""

from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from flow_lsp.base.bulk import bulk_work
from flow_lsp.project.flow_index import FlowIndex
from flow_lsp.project.lookups import Lookup, Lookups
from flow_lsp.resolve.program import Resolver
from flow_lsp.resolve.summaries import summary_of
from flow_lsp.schema.environment import Environment
from flow_lsp.schema.flow_summary import FlowSummary
from flow_lsp.schema.signature import Signature
from flow_lsp.syntax.document import parse

MAX_DEPTH = 3
"""How many files a missing value is followed through. Files may call one another in a circle, and
with a bound the answer does not depend on which of them is checked first."""


class _Entry(Struct):
    source: bytes
    env: Environment
    summaries: dict[str, FlowSummary]
    lookups: set[Lookup]


class FlowSummaries:
    def __init__(
        self, flows: FlowIndex, environment: Callable[[str, int], Environment], lookups: Lookups
    ) -> None:
        """`environment` gives that of a file at a depth: the same object while it is unchanged."""
        self._flows = flows
        self._lookups = lookups
        self._environment = environment
        self._entries: dict[tuple[str, int], _Entry] = {}

    def added_to(self, action: Signature, depth: int = 1) -> Signature:
        """The signature with its summary, if it is that of a flow in one of the files."""
        path = action.origin.file if action.origin else ""
        if depth > MAX_DEPTH or (source := self._flows.source_of(path)) is None:
            return action
        env, entry = self._environment(path, depth), self._entries.get((path, depth))
        if entry is None or entry.source != source or entry.env is not env:
            with bulk_work(), self._lookups.collected() as lookups:
                flows = Resolver(env).resolve(parse(source)).flows
                summaries = {name: summary_of(flow) for name, flow in flows.items()}
            entry = self._entries[path, depth] = _Entry(source, env, summaries, lookups)
        self._lookups.add(entry.lookups)
        return replace(action, summary=entry.summaries.get(action.name))
