-- `*.js.flow` and its like belong to JavaScript's type checker.
vim.filetype.add({
  extension = { flow = 'flow' },
  pattern = { ['.*%.[cm]?jsx?%.flow'] = 'text', ['.*%.json%.flow'] = 'text' },
})

vim.lsp.enable('flow_lsp')

vim.api.nvim_create_autocmd('BufWritePost', {
  desc = 'Attach flow-lsp to a file that has gained its first flow or action',
  group = vim.api.nvim_create_augroup('flow_lsp', {}),
  callback = function(event)
    local flow = require('flow_lsp')
    if
      vim.lsp.is_enabled('flow_lsp')
      and vim.list_contains(flow.hosts, vim.bo[event.buf].filetype)
      and #vim.lsp.get_clients({ name = 'flow_lsp', bufnr = event.buf }) == 0
      and flow.is_wanted(event.buf)
    then
      vim.lsp.enable('flow_lsp')
    end
  end,
})
