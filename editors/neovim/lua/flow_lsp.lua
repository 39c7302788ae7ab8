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

--- The last answers for each flow. They are kept only while Neovim runs.
local remembered = {}

local function execute(client, command, ...)
  local params = { command = command, arguments = { ... } }
  local answer = assert(client:request_sync('workspace/executeCommand', params, 60000))
  if answer.err then
    error(answer.err.message, 0)
  end
  return answer.result ~= vim.NIL and answer.result or nil
end

--- Asks until the server takes the answer. Nothing if the user backs out.
local function ask(question, last, check)
  local problem
  repeat
    local prompt = ('%s%s: '):format(problem and problem .. '\n' or '', question.title)
    local input = question.secret and vim.fn.inputsecret or vim.fn.input
    last = input({ prompt = prompt, default = last, cancelreturn = vim.NIL })
    vim.cmd.redraw()
    if last == vim.NIL then
      return nil
    end
    problem = question.kind == 'input' and check(question.name, last)
  until not problem
  return last
end

--- Asks for the inputs and headers of a lens's flow, and gives what starts it.
local function prepare(client, command)
  local uri, name, line = command.arguments[1], command.arguments[2], command.arguments[3]
  name = type(name) == 'string' and name or vim.NIL
  vim.cmd.update()
  local flow = vim.iter(execute(client, 'flow.listRuns', uri)):find(function(each)
    return (each.name or vim.NIL) == name and each.line == (line or each.line)
  end)
  local key = ('%s %s'):format(uri, name)
  local answers = remembered[key] or {}
  local given = { inputs = vim.empty_dict(), headers = vim.empty_dict() }
  for _, question in ipairs(flow.questions) do
    local answer = ask(question, answers[question.title] or '', function(port, text)
      return execute(client, 'flow.checkInput', uri, name, flow.line, port, text)
    end)
    if not answer then
      return nil
    end
    answers[question.title], given[question.kind .. 's'][question.name] = answer, answer
  end
  remembered[key] = answers
  return execute(client, 'flow.prepareRun', uri, name, flow.line, given)
end

local function show_run(client, trace)
  if vim.fn.getfsize(trace) > 0 then
    execute(client, 'flow.loadTrace', trace)
  end
  vim.fn.delete(trace)
end

--- The lens "Run". It shows the command, and takes more flags, such as permissions.
function M.run(command, context)
  local client = vim.lsp.get_client_by_id(context.client_id)
  local launch = prepare(client, command)
  local prompt = launch and launch.command .. ' '
  local flags = prompt and vim.fn.input({ prompt = prompt, cancelreturn = vim.NIL })
  if type(flags) ~= 'string' then
    return
  end
  local server, trace = M.find_server(client.root_dir), vim.fn.tempname()
  -- JavaScript's Flow has a `flow` too.
  local program = server and vim.fs.joinpath(vim.fs.dirname(vim.fn.resolve(server)), 'flow')
  local words = vim.list_extend({ program or 'flow' }, launch.arguments)
  table.insert(words, '--trace=' .. trace)
  vim.list_extend(words, vim.split(flags, '%s+', { trimempty = true }))
  vim.cmd.new()
  vim.fn.jobstart(words, {
    term = true,
    cwd = launch.configuration.cwd,
    env = launch.environment,
    on_exit = function()
      show_run(client, trace)
    end,
  })
end

--- The lens "Debug". Without nvim-dap, the server names the configuration to use.
function M.debug(command, context)
  local client = vim.lsp.get_client_by_id(context.client_id)
  local has_dap, dap = pcall(require, 'dap')
  if not has_dap then
    execute(client, command.command, unpack(command.arguments))
    return
  end
  local launch = prepare(client, command)
  if launch then
    local trace = vim.fn.tempname()
    launch.configuration.args = { '--trace=' .. trace }
    dap.listeners.after.event_terminated.flow = function()
      show_run(client, trace)
    end
    vim.notify(launch.command)
    dap.run(launch.configuration)
  end
end

--- The lens that counts references.
function M.show_references(command, context)
  local encoding = vim.lsp.get_client_by_id(context.client_id).offset_encoding
  local items = vim.lsp.util.locations_to_items(command.arguments[3], encoding)
  vim.fn.setqflist({}, ' ', { title = 'References', items = items })
  vim.cmd.copen()
end

return M
