"""Putting a run in a store's queue. It is apart from `durable`, which every `flow run` loads."""

from flow_lsp.runtime.programs.durable import submit
