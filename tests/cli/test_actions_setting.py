"""Every command that runs flows finds the actions of the setting, and no client does."""

import argparse
import sys

import pytest

from flow_lsp import StatusException, testing
from flow_lsp.cli import hosting
from flow_lsp.cli.loading import ServedFiles
from flow_lsp.loader.sent_sources import SentSource
from flow_lsp.schema.live import live_catalogue
from tests.cli.commands import command

APP = """
    from functools import partial
    from flow_lsp import Action, ActionRegistry, flow

    registry = ActionRegistry()

    def find(index: str, query: str, *, mark: str) -> str:
        return f"{index}:{query}{mark}"

    registry.action(partial(find, "shop", mark="!"), name="search")

    @registry.action
    async def nested(action: Action) -> str:
        return str(action.get_registry().is_registered("search"))

    INNER = '''flow inner {
      out o: string
      s = run search(query: "pot")
      s.result -> o
    }'''
    flow.register(INNER, registry)
"""
MAIN = """
    flow main {
      out o: string stream
      s = run search(query: "tea")
      n = run nested()
      i = run inner()
      s.result then n.result then i.o -> o
    }
"""
FILES = {
    "flow.toml": 'actions = ["shop_app:registry"]',
    "src/shop_app.py": APP,
    "f/main.flow": MAIN,
}


def test_a_run_finds_them_from_any_folder(root, write):
    write(FILES)
    done = command("flow", "run", "main.flow", cwd=root / "f")
    assert (done.stdout, done.stderr) == ("o: shop:tea!\no: True\no: shop:pot!\n", "")


def test_the_flag_wins_over_the_setting(root, write):
    write({**FILES, "other.py": APP.replace('"shop"', '"other"')})
    done = command("flow", "run", "f/main.flow", "--actions", "other:registry", cwd=root)
    assert done.stdout.startswith("o: other:tea!\n")


def test_a_registry_that_cannot_be_imported_names_the_setting(root, write):
    write({**FILES, "src/shop_app.py": "registry = 1 / 0"})
    done = command("flow", "run", "f/main.flow", cwd=root)
    assert done.returncode == 2
    assert "`actions` names shop_app:registry: cannot import: ZeroDivisionError" in done.stderr


@pytest.fixture
def serve(root, write, monkeypatch):
    write(FILES)
    monkeypatch.chdir(root)
    monkeypatch.setattr(sys, "path", [*sys.path])
    parser = argparse.ArgumentParser()
    hosting.add_host_arguments(parser)

    def serve(*flags):
        served = ServedFiles(["f"], parser.parse_args(flags))
        return served.registry, served.load()

    yield serve
    sys.modules.pop("shop_app", None)


def test_a_served_flow_has_them_and_a_client_does_not(serve):
    registry, given = serve()

    async def call():
        action = registry.make_action("main").run()
        return [value async for value in action["o"]]

    assert testing.run(call()) == ["shop:tea!", "True", "shop:pot!"]
    assert given == ["main"]
    assert not {"search", "nested", "inner"} & {*registry.list_registered_actions()}
    with pytest.raises(StatusException, match="no action `search`"):
        SentSource(MAIN.encode(), live_catalogue(registry)).handler(None)


def test_the_flag_gives_them_to_clients(serve):
    _, given = serve("--actions", "shop_app:registry")
    assert set(given) == {"main", "search", "nested", "inner"}
