local M = {}

local SIGN_OF_A_FLOW =
  [=[\v(^|["'`])\s*(flow|struct)( \S+)? ?\{+(\s|\\n|$|in |out )|language ?\= ?flow|[ =(]flow`]=]
local SIGN_OF_ACTIONS =
  [=[\v^\s*(from|import) (flow_lsp|a11)>|<Action(Registry|Schema)>|^\s*\@(admin\.)@![[:alnum:]_.]+\.action>]=]

M.hosts = { 'python', 'javascript', 'javascriptreact', 'typescript', 'typescriptreact', 'markdown' }

function M.root_of(buffer)
  return vim.fs.root(buffer, { { 'flow.toml', 'pyproject.toml', '.git' } })
end

local function has(buffer, sign)
  return #vim.fn.matchbufline(buffer, sign, 1, '$') > 0
end

--- Any Python file of such a project may declare a model that flows use.
local function is_flow_project(root)
  local serves = function(client)
    return client.root_dir == root
  end
  return root ~= nil
    and (
      vim.uv.fs_stat(vim.fs.joinpath(root, 'flow.toml')) ~= nil
      or vim.iter(vim.lsp.get_clients({ name = 'flow_lsp' })):any(serves)
    )
end

--- Whether a buffer is worth starting the server for. The server makes the exact decision.
function M.is_wanted(buffer)
  local filetype = vim.bo[buffer].filetype
  return filetype == 'flow'
    or has(buffer, SIGN_OF_A_FLOW)
    or filetype == 'python' and (has(buffer, SIGN_OF_ACTIONS) or is_flow_project(M.root_of(buffer)))
end

--- The `flow-lsp` on the PATH, or else the one in the project's environment, once that is trusted.
function M.find_server(root)
  if vim.fn.executable('flow-lsp') == 1 then
    return vim.fn.exepath('flow-lsp')
  end
  local programs = vim.fn.has('win32') == 1 and 'Scripts' or 'bin'
  for _, name in ipairs(root and { '.venv', 'venv', 'env' } or {}) do
    local environment = vim.fs.joinpath(root, name)
    local program = vim.fs.joinpath(environment, programs, 'flow-lsp')
    if vim.fn.executable(program) == 1 and vim.secure.read(environment) then
      return vim.fn.exepath(program)
    end
  end
end

local function continues(line)
  return line:find('^%s*|') or line:find('^%s*%->')
end

--- A line's indentation, from the line above. The formatter has the last word.
function M.indent(number)
  local above = vim.fn.prevnonblank(number - 1)
  local before, line = vim.fn.getline(above), vim.fn.getline(number)
  local steps = (before:find('^[^#]*[{%[(]%s*$') and 1 or 0)
    - (continues(before) and 1 or 0)
    + (continues(line) and 1 or 0)
    - (line:find('^%s*[}%])]') and 1 or 0)
  return math.max(vim.fn.indent(above) + steps * vim.fn.shiftwidth(), 0)
end

--- The lens "Run". It fills in the command line, where inputs and permissions can be added.
function M.run(command, context)
  local uri, name = command.arguments[1], command.arguments[2]
  local server = M.find_server(vim.lsp.get_client_by_id(context.client_id).root_dir)
  -- JavaScript's Flow has a `flow` too.
  local program = server and vim.fs.joinpath(vim.fs.dirname(vim.fn.resolve(server)), 'flow')
  local words = { program or 'flow', 'run', vim.uri_to_fname(uri) }
  if type(name) == 'string' then
    table.insert(words, '--flow=' .. name)
  end
  local quoted = vim.tbl_map(vim.fn.shellescape, words)
  vim.ui.input({ prompt = 'Run: ', default = table.concat(quoted, ' ') .. ' ' }, function(line)
    if line and line ~= '' then
      vim.cmd.update()
      vim.cmd.new()
      vim.fn.jobstart(line, { term = true })
    end
  end)
end

--- The lens that counts references.
function M.show_references(command, context)
  local encoding = vim.lsp.get_client_by_id(context.client_id).offset_encoding
  local items = vim.lsp.util.locations_to_items(command.arguments[3], encoding)
  vim.fn.setqflist({}, ' ', { title = 'References', items = items })
  vim.cmd.copen()
end

return M
