vim.bo.commentstring = '# %s'
vim.bo.comments = ':#'
vim.bo.expandtab = true
vim.bo.shiftwidth = 2
vim.bo.softtabstop = -1
vim.opt_local.iskeyword:append({ '-', '$' })
vim.b.undo_ftplugin = 'setlocal cms< com< et< sw< sts< isk< | lua vim.treesitter.stop()'

vim.treesitter.start()
