"""Neovim, as `editors/install.py` sets it up."""

import shutil

import pytest

from tests.editors.setting import (
    MISTAKE,
    OUR_PROGRAMS,
    SYSTEM_PATH,
    add_environment,
    copy_project,
    eventually,
)
from tests.editors.shop import CALLERS, assert_shop_is_renamed, copy_shop
from tests.editors.terminal import HELIX_RUNTIME, install, terminal

KEYWORD, FUNCTION, NUMBER, STRING = "#ff0001", "#ff0002", "#ff0003", "#ff0004"
INIT = f"""
vim.o.termguicolors = true
vim.o.swapfile = false
vim.o.completeopt = 'menuone,noselect'
vim.diagnostic.config({{ virtual_text = true }})
vim.lsp.semantic_tokens.enable(false)  -- They would hide a fault in the queries.
vim.cmd('highlight @keyword guifg={KEYWORD} | highlight @function guifg={FUNCTION}')
vim.cmd('highlight @number guifg={NUMBER} | highlight @string guifg={STRING}')
vim.api.nvim_create_autocmd('FileType', {{
  pattern = {{ 'python', 'typescript' }},
  callback = function() vim.treesitter.start() end,
}})
"""


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """Neovim has no parsers for the hosts, so it borrows Helix's."""
    home = tmp_path_factory.mktemp("neovim")
    assert install("neovim", home).returncode == 0
    config = home / ".config/nvim"
    (config / "parser").mkdir(parents=True)
    for host, string in (("python", "string"), ("typescript", "template_string")):
        shutil.copy(HELIX_RUNTIME / f"grammars/{host}.so", config / "parser")
        (config / "queries" / host).mkdir(parents=True)
        (config / "queries" / host / "highlights.scm").write_text(f"({string}) @string")
    (config / "init.lua").write_text(INIT)
    return home


@pytest.fixture
def project(tmp_path):
    return copy_project(tmp_path / "my café")


@pytest.fixture
def neovim(home, project):
    def neovim(name, path=f"{OUR_PROGRAMS}:{SYSTEM_PATH}"):
        return terminal("nvim", name, home=home, cwd=project, path=path)

    return neovim


@pytest.mark.parametrize("name", ["brief.flow", "app.py", "app.ts"])
def test_colours_a_diagnostic_hover_and_completion(neovim, name):
    with neovim(name) as screen:
        screen.has_colours({"run web": KEYWORD, "web-search": FUNCTION, "What to": STRING})
        screen.shows(MISTAKE)
        screen.type("/hits\nK")
        screen.shows("Pages, the best first.")
        screen.type("/totl\nosearch.hits | map it.")
        screen.press("C-x", "C-o")
        screen.shows("score Field number")


@pytest.mark.parametrize("name", ["marked.py", "marked.ts"])
def test_only_flows_are_coloured_as_flows(neovim, name):
    with neovim(name) as screen:
        screen.has_colours(dict.fromkeys(["111", "222", "333"], NUMBER))
        screen.has_colours(dict.fromkeys(["444", "555"], STRING))


def test_new_lines_are_indented(neovim):
    with neovim("new.flow") as screen:
        screen.type("iflow {\na\n| first 1\n-> b\nc\n}")
        screen.shows("flow {\n  a\n    | first 1\n    -> b\n  c\n}")


def test_a_host_is_attached_when_it_gains_a_flow(neovim, project):
    (project / "flow.toml").rename(project / "pyproject.toml")
    with neovim("new.py") as screen:
        screen.type(":lua =#vim.lsp.get_clients() .. ' clients'\n")
        screen.shows("0 clients")
        screen.type(":call setline(1, 'a = \"flow a { nothing -> _ }\"') | write\n")
        screen.shows("there is nothing named")


def test_python_and_flows_change_together(neovim, project):
    shutil.rmtree(project)
    copy_shop(project)
    with neovim("shop.py") as screen:
        screen.type(":lua vim.lsp.codelens.enable()\n")
        screen.shows("used by 3 flows")
        screen.type(":%s/\\<key\\>/number/g | write\n")

        def lists_the_callers():
            screen.type(":lua vim.diagnostic.setqflist({ open = false })\n:copen | wincmd p\n")
            for name in CALLERS:
                screen.shows(f"{name}|", seconds=1)

        eventually(lists_the_callers)
        screen.keep("problems")
        screen.type(":cclose | edit receipt.flow\n")
        screen.shows("has no input port")
        screen.shows("0 references")  # The problem shows before the server is attached.
        screen.type("/key\ngra")
        screen.shows("1: Rename `key` to `number` in every flow")
        screen.keep("fix")
        screen.type("1\n")
        screen.shows("get-order(number:")
        screen.type("/get-order\ngrn")
        screen.shows("New Name")
        screen.press("C-u")
        screen.type("find-order\n")
        screen.shows("find-order(number:")
        screen.type(":wall | split shop.py\n")
        screen.shows('name="find-order"')
        eventually(lambda: assert_shop_is_renamed(project))


def test_the_lenses(neovim):
    with neovim("greet.flow") as screen:
        screen.type(":lua vim.lsp.codelens.enable()\n")
        screen.shows("1 reference")
        screen.type(":lua vim.lsp.codelens.run()\n")
        screen.shows("4: 1 reference")
        screen.type("4\n")
        screen.shows("greet.flow|11 col 14")
        screen.type(":cclose | lua vim.lsp.codelens.run()\n")
        screen.shows("1: Run")
        screen.type("1\n")
        screen.shows("name: string required:")
        screen.type("\n")
        screen.shows("needs a value")
        screen.type("Ada\n")
        screen.shows("flow run greet.flow --flow=greet --input=name=Ada")
        screen.type("\n")
        screen.shows("reply: Hello, Ada!")
        screen.type(":close | lua vim.lsp.inlay_hint.enable()\n")
        screen.shows('1 value: "Hello, Ada!"')
        screen.type(":lua vim.lsp.codelens.run()\n")
        screen.shows("1: Run")
        screen.type("1\n")
        screen.shows("name: string required: Ada")
        screen.type(" token=hunter2\n")
        screen.shows("--input-env=name=FLOW_SECRET_1")
        screen.type("\n")
        screen.shows("reply: Hello, Ada token=hunter2!")


def test_the_projects_server_starts_only_once_it_is_trusted(neovim, project):
    started = add_environment(project)
    with neovim("brief.flow", SYSTEM_PATH) as screen:
        screen.shows("(a)llow")
        assert not started.exists()
        screen.type("a\n")
        screen.shows(MISTAKE)


def test_a_configured_command_needs_no_search(neovim):
    with neovim("flow.toml", SYSTEM_PATH) as screen:
        screen.shows("version = 1")
        screen.type(
            f":lua vim.lsp.config('flow_lsp', {{ cmd = {{ '{OUR_PROGRAMS}/flow-lsp' }} }})\n"
        )
        screen.type(":edit brief.flow\n")
        screen.shows(MISTAKE)


def test_a_missing_server_is_reported(neovim):
    with neovim("brief.flow", SYSTEM_PATH) as screen:
        screen.shows("flow-lsp is not on the PATH")
