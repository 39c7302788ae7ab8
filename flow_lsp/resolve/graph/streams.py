"""Headers, statuses and the streams that are built from other streams."""

from __future__ import annotations

from flow_lsp.resolve.graph.core import (
    Access,
    Channel,
    Named,
    Stage,
    Step,
    Stream,
)
from flow_lsp.resolve.graph.steps import Wait
from flow_lsp.syntax.nodes import Literal


class Header(Named, kw_only=True):
    header_name: str
    default: Literal | None
    description: str


class StatusOf(Stream):
    subject: Step | Channel


class Winner(Stream):
    race: Wait


class NodeId(Stream):
    node: Channel


class Projection(Stream):
    source: Stream
    path: list[Access]


class Combination(Stream):
    zipped: bool
    sources: list[Stream]


class Pipeline(Stream):
    source: Stream
    stages: list[Stage]
