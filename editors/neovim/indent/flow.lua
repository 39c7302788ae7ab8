-- Neovim itself does not read a grammar's indents.scm.

vim.bo.indentexpr = "v:lua.require'flow_lsp'.indent(v:lnum)"
vim.bo.indentkeys = '0},0),0],0<Bar>,0=->,o,O,!^F'
vim.b.undo_indent = 'setlocal indentexpr< indentkeys<'
