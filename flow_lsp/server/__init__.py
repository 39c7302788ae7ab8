"""The Language Server Protocol around `flow_lsp.ide`."""
