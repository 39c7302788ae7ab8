rootProject.name = "flow-lsp"
