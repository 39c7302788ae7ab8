"""Putting a run in a store's queue. It is apart from `durable`, since it is slow to import."""

from flow_lsp.runtime.programs.durable import submit
