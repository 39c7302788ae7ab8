"""The ways to register an action. What is read must be what a run of the module registers."""

import runpy
from textwrap import dedent

import pytest

from flow_lsp.schema.live import live_catalogue

HEAD = """
from functools import partial
from flow_lsp import ActionPortSchema, ActionRegistry, ActionSchema
from flow_lsp.llm import INTERACT_WITH_LLM_SCHEMA as TURN
registry = ActionRegistry()
def search(query: str, limit: int = 3) -> str: ...
def count_all(words: list[str]) -> int: ...
class Base:
    def find(self, query: str) -> str: ...
class Shop(Base):
    @staticmethod
    def version(verbose: bool) -> str: ...
    @classmethod
    def open(cls, city: str) -> str: ...
"""
WAYS = {
    "limits": """
        registry.action(concurrency=4, rate="10/s")(search)
        registry.register("tick", ActionSchema("tick"), print, concurrency=1, rate="1/m")
    """,
    "a loop": "for function in (search, count_all):\n    registry.action(function)",
    "a loop over a named list": """
        FIRST = [search]
        for f in [*FIRST, count_all]:
            registry.action(f, name=f"shop-{f.__name__.replace('_', '-')}")
    """,
    "a loop over pairs": """
        for name, function in [("a", search), ("b", count_all)]:
            registry.action(name=name, output=name + "_out")(function)
    """,
    "a loop over a dictionary": """
        for name, function in {"a": search, "b": count_all}.items():
            registry.action(function, name=name)
    """,
    "nested loops that define": """
        for verb in ("get", "put"):
            for noun in ("tea", "pot"):
                title = f"{verb}_{noun}"
                @registry.action(name=title)
                def act(key: str) -> str: ...
    """,
    "a comprehension": "[registry.action(f) for f in (search, count_all)]",
    "a loop of schemas": """
        for name in ("a", "b"):
            port = ActionPortSchema(f"{name}_in", "text/plain", unary=True)
            schema = ActionSchema(name, inputs={port.name: port})
            registry.register(schema.name, schema, print)
    """,
    "methods of an instance": """
        shop = Shop()
        find = shop.find
        for method in (find, shop.version, Shop.open):
            registry.action(method)
    """,
    "methods under their own names": """
        shop = Shop()
        for method in [shop.find, shop.open]:
            registry.action(method, name=f"shop-{method.__name__}")
    """,
    "methods by name": """
        class Till(Shop):
            def __init__(self, registry):
                self.registry = registry
                for name in ("find", "open"):
                    self.registry.action(getattr(self, name))
        Till(registry)
    """,
    "a method of a parameter": """
        def install(r: ActionRegistry, shop: "Shop"):
            r.action(shop.find)
        install(registry, Shop())
    """,
    "partials": """
        registry.action(partial(search, "tea"), name="tea")
        registry.action(partial(search, limit=1), name="one")
        registry.action(partial(partial(Shop().find), "tea"), name="none")
    """,
    "ports of a standard schema": """
        extra = {"tone": ActionPortSchema("tone", "text/plain")}
        ASK = ActionSchema("ask", inputs=TURN.inputs | extra, outputs={**TURN.outputs})
        registry.register("ask", ASK, print)
    """,
    "a copy of a standard schema": """
        registry.register("ask", TURN.model_copy(update={"name": "ask"}), print)
    """,
    "a schema from a helper": """
        def port(name, unary=True):
            return ActionPortSchema(name, "text/plain", unary=unary)
        def schema(name, output):
            \"\"\"An action of one text.\"\"\"
            inputs = {"text": port("text")}
            return ActionSchema(name, inputs=inputs, outputs={output: port(output, unary=False)})
        SHOUT = schema("shout", "loud")
        registry.register(SHOUT.name, SHOUT, print)
    """,
}


def outline(action):
    ports = [(p.name, p.stream, p.unknown_count, p.required, p.converts) for p in action.ports]
    return ports, action.open_inputs, action.open_outputs


@pytest.mark.parametrize("way", WAYS)
def test_what_is_read_is_what_is_registered(scan, root, way):
    env = scan(HEAD + dedent(WAYS[way]))
    live = live_catalogue(runpy.run_path(str(root / "actions.py"))["registry"]).actions
    assert live
    assert {name: outline(env.action(name)) for name in live} == {
        name: outline(action) for name, action in live.items()
    }
    assert env.absence("other").is_certain


def test_a_schema_may_take_its_ports_from_any_of_a11s(scan, monkeypatch):
    from a11.sdk.bash import SHELL_EXECUTE_SCHEMA
    from a11.sdk.ollama.interact_with_ollama_schema import INTERACT_WITH_OLLAMA_SCHEMA

    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    env = scan("""
        from a11.sdk import bash
        from a11.sdk.ollama.interact_with_ollama_schema import INTERACT_WITH_OLLAMA_SCHEMA as O
        ActionSchema("sh", inputs=bash.SHELL_EXECUTE_SCHEMA.inputs)
        ActionSchema("ask", outputs=O.outputs)
    """)
    assert set(env.action("sh").inputs) == set(SHELL_EXECUTE_SCHEMA.inputs)
    assert set(env.action("ask").outputs) == set(INTERACT_WITH_OLLAMA_SCHEMA.outputs)


def test_a_list_that_grows_is_no_literal(scan):
    env = scan(HEAD + "ALL = [search]\nALL.append(other)\nfor f in ALL:\n    registry.action(f)")
    assert env.absence("other").may_be_registered
