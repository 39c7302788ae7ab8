-- Not named `flow`, which nvim-lspconfig uses for JavaScript's type checker.

local flow = require('flow_lsp')

local MISSING = "flow-lsp is not on the PATH or in a trusted environment of the project. Install it "
  .. 'from a clone of its repository, with "pip install PATH/TO/CLONE".'

return {
  cmd = function(dispatchers, config)
    return vim.lsp.rpc.start({ flow.find_server(config.root_dir), '--stdio' }, dispatchers)
  end,
  filetypes = { 'flow', unpack(flow.hosts) },
  root_dir = function(buffer, start)
    if not flow.is_wanted(buffer) then
      return
    end
    local root = flow.root_of(buffer)
    local has_own_command = type(vim.lsp.config.flow_lsp.cmd) == 'table'
    if has_own_command or flow.find_server(root) then
      start(root)
    else
      vim.notify_once(MISSING, vim.log.levels.WARN)
    end
  end,
  commands = {
    ['flow.run'] = flow.run,
    ['flow.debug'] = flow.debug,
    ['flow.showReferences'] = flow.show_references,
  },
}
