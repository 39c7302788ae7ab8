"""Python APIs that compile to Flow source. `flow_lsp.chat` exports their public names."""
