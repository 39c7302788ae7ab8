"""Helix, as `editors/install.py` sets it up."""

import subprocess
import tomllib

import pytest

from tests.editors.setting import MISTAKE, OUR_PROGRAMS, SYSTEM_PATH, copy_project
from tests.editors.terminal import install, terminal

KEYWORD, FUNCTION, NUMBER, STRING = "#ff0001", "#ff0002", "#ff0003", "#ff0004"
THEME = f"""
keyword = "{KEYWORD}"
function = "{FUNCTION}"
"constant.numeric" = "{NUMBER}"
string = "{STRING}"
variable = "#ffffff"
"ui.selection" = {{ bg = "#333333" }}
"""


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("helix")
    assert install("helix", home).returncode == 0
    (home / ".config/helix/themes").mkdir()
    (home / ".config/helix/themes/plain.toml").write_text(THEME)
    (home / ".config/helix/config.toml").write_text('theme = "plain"')
    return home


@pytest.fixture
def helix(home, tmp_path):
    project, path = copy_project(tmp_path / "my café"), f"{OUR_PROGRAMS}:{SYSTEM_PATH}"
    return lambda name: terminal("hx", name, home=home, cwd=project, path=path)


@pytest.mark.parametrize("name", ["brief.flow", "app.py", "app.ts"])
def test_colours_a_diagnostic_hover_and_completion(helix, name):
    with helix(name) as screen:
        screen.has_colours({"run web": KEYWORD, "web-search": FUNCTION, "What to": STRING})
        screen.shows("● 1")
        screen.type("]d")
        screen.shows(MISTAKE)
        screen.type("/hits\n k")
        screen.shows("Pages, the best first.")
        screen.type("/totl\nosearch.hits | map it.")
        screen.shows("score field")


@pytest.mark.parametrize("name", ["marked.py", "marked.ts"])
def test_only_flows_are_coloured_as_flows(helix, name):
    with helix(name) as screen:
        screen.has_colours(
            {"111": NUMBER, "222": NUMBER, "333": NUMBER, "444": STRING, "555": STRING}
        )


def test_a_trace_is_shown_as_hints(helix, tmp_path):
    project = tmp_path / "my café"
    run = [OUR_PROGRAMS / "flow", "run", "greet.flow", "--input=name=Ada", "--trace=run.jsonl"]
    subprocess.run(run, cwd=project, check=True)
    with helix("brief.flow") as screen:
        screen.shows("● 1")
        screen.type(":open greet.flow\n")
        screen.shows("flow greet")
        screen.type(':lsp-workspace-command flow.loadTrace "run.jsonl"\n')
        screen.type(":set lsp.display-inlay-hints true\n")
        screen.shows("Hello, Ada!")


def test_a_new_line_is_indented(helix):
    with helix("greet.flow") as screen:
        screen.shows("flow greet")
        screen.type("oif true {\nX")
        screen.shows("3      X")


def test_installing_keeps_the_users_own_settings(tmp_path):
    config = tmp_path / ".config/helix"
    query = config / "runtime/queries/python/injections.scm"
    query.parent.mkdir(parents=True)
    query.write_text("; mine")
    own = '[[language]]\nname = "python"  # mine\nlanguage-servers = ["pyright"]'
    (config / "languages.toml").write_text(own)

    for _ in range(2):
        assert (
            'add "flow-lsp" to the language-servers of python' in install("helix", tmp_path).stdout
        )
    text = (config / "languages.toml").read_text()
    names = [language["name"] for language in tomllib.loads(text)["language"]]
    assert names == ["python", "flow", "javascript", "jsx", "typescript", "tsx"]
    assert text.startswith(own)
    assert query.read_text() == "; mine"


def test_settings_that_cannot_be_added_to_are_left_alone(tmp_path):
    languages = tmp_path / ".config/helix/languages.toml"
    languages.parent.mkdir(parents=True)
    languages.write_text("language = []")
    assert install("helix", tmp_path).stderr.startswith("Cannot add")
    assert languages.read_text() == "language = []"
