import pytest

from flow_lsp.base.span import Origin
from flow_lsp.schema.signature import Provenance


def inputs(env, name="act"):
    """An action's inputs as Flow spells them, with `...` last if there may be others."""
    action = env.action(name)
    return [str(port) for port in action.inputs.values()] + ["..."] * action.open_inputs


def test_a_schema_keeps_its_ports_descriptions_and_places(scan, root):
    action = scan("""
        é = "é"; SEARCH = ActionSchema(
            name="web-search",
            description=" Finds pages. ",
            inputs={"query": Port("query", "text/plain", "What to find.", True, True)},
            outputs={"hits": Port(name="hits", type="application/json")},
            headers={"x-key": {"description": "The key."}},
        )
    """).action("web-search")
    assert (action.description, action.provenance) == ("Finds pages.", Provenance.PROJECT)
    assert action.origin == Origin(str(root / "actions.py"), 3, 19)
    assert str(action.inputs["query"]) == "query: string required"
    assert action.inputs["query"].description == "What to find."
    assert action.inputs["query"].origin.line == 6
    assert str(action.outputs["hits"]) == "hits: any stream"
    assert action.headers["x-key"].description == "The key."
    assert not (action.open_inputs or action.open_outputs)


@pytest.mark.parametrize(
    "source",
    [
        "import a11\na11.ActionSchema('act')",
        "import flow_lsp as lib\nlib.ActionSchema(name='act')",
        "import a11.actions.action\na11.actions.action.ActionSchema('act')",
        "from a11 import actions\nactions.ActionSchema(description='', name='act')",
        "from flow_lsp import ActionSchema as S\nS('act')",
        "from a11 import *\nActionSchema('act')",
        "import a11\nS = a11.ActionSchema\nS.model_validate({'name': 'act'})",
        "try:\n import a11 as x\nexcept ImportError:\n import flow_lsp as x\nx.ActionSchema('act')",
        "def f():\n import a11\n name = 'act'\n return a11.ActionSchema(name)",
        "from compat import Schema\nSchema('act')",
        "import a11\nclass N:\n A = 'act'\na11.ActionSchema(N.A)",
        "import a11, enum\nclass N(enum.Enum):\n A = 'act'\na11.ActionSchema(N.A.value)",
        "import a11\nP = 'a'\na11.ActionSchema(f'{P}c' + 't')",
        "import a11\nGIVEN = dict(name='act')\na11.ActionSchema(**GIVEN)",
        "\ufeffimport a11\r\nN = 'act'\r\nif a11:\r\n\ta11.ActionSchema(N)",
    ],
)
def test_ways_to_name_the_class_and_the_action(scan, source):
    files = {"more.py": source, "compat.py": "from a11 import ActionSchema as Schema"}
    assert inputs(scan("", files)) == []


@pytest.mark.parametrize(
    "source",
    [
        "from other import ActionSchema\nActionSchema('act')",
        "class ActionSchema: ...\nActionSchema('act')",
        "import a11\n# a11.ActionSchema('act')",
        "import a11\nname = 'act'\ndef make(name):\n return a11.ActionSchema(name)",
        "import a11\nname = 'act'\n[a11.ActionSchema(name) for name in ()]",
        "import a11\nA = B\nB = A\na11.ActionSchema(A)",
    ],
)
def test_what_only_looks_like_a_declaration(scan, source):
    assert scan("", {"more.py": source}).action("act") is None


@pytest.mark.parametrize(
    ("port", "expected"),
    [
        ("{'type': int}", "p: integer stream"),
        ("{'type': float, 'unary': True}", "p: number"),
        ("dict(type=bytes, unary=True, required=True)", "p: bytes required"),
        ("Port('p', 'application/json', typeinfo=str, unary=True)", "p: string"),
        ("Port('p', 'image/png', typeinfo=None, unary=True)", "p: bytes"),
        ("Port('p', 'text/plain', typeinfo=pick(), unary=True)", "p: any"),
        ("Port('p', media(), unary=True, required=need())", "p: any"),
        ("Port('p', 'text/plain', required=True, autofills=[f()])", "p: string stream"),
        ("Port('p', 'text/plain', **{'unary': True})", "p: string"),
        ("Port('p', 'text/plain', unary=True, **more())", "p: any"),
        ("""Port('p', 'x/y', json_schema='{"type": "boolean"}', typeinfo=str)""", "p: bool stream"),
        ("Port('p', 'x/y', json_schema=json.dumps({'type': 'integer'}))", "p: integer stream"),
        ("Port('p', 'text/plain', json_schema=load())", "p: any stream"),
        ("Port('p', 'x/y', typeinfo=llm.Interaction)", "p: a11.sdk.Interaction stream"),
        ("Port.model_validate({'type': 'text/plain'})", "p: string stream"),
        ("Port('p', 'text/plain', unary=choose())", "..."),
        ("Port('p', 'text/plain', **more())", "..."),
        ("helper('p')", "..."),
    ],
)
def test_a_port(scan, port, expected):
    env = scan(f"""
        import json
        from a11.sdk import llm
        ActionSchema.model_validate({{"name": "act", "inputs": {{"p": {port}}}}})
    """)
    assert inputs(env) == [expected]
    assert not env.action("act").open_outputs


@pytest.mark.parametrize(
    ("before", "side", "expected"),
    [
        ("", "A", "a"),
        ("", "{**A, 'b': P}", "a b"),
        ("", "A | dict(b=P)", "a b"),
        ("", "dict(A.copy(), b=P)", "a b"),
        ("K = 'b'", "{K: A['a']}", "b"),
        ("S = ActionSchema('other', inputs=A)", "S.inputs", "a"),
        ("", "{**more(), 'b': P}", "b ..."),
        ("", "{key(): P}", "..."),
        ("", "{n: P for n in 'ab'}", "..."),
        ("", "A if flag else {}", "..."),
        ("A['b'] = P", "A", "..."),
        ("A.update(b=P)", "{**A, 'c': P}", "c ..."),
        ("A |= {'b': P}", "A", "..."),
        ("extend(A)", "A", "..."),
        ("if flag: A = {}", "A", "..."),
        ("def f():\n global A\n A = {}", "A", "..."),
        ("P.unary = True", "A", "..."),
    ],
)
def test_a_side_is_open_wherever_it_is_computed(scan, before, side, expected):
    source = f"P = Port('a', 't/t')\nA = {{'a': P}}\n{before}\nActionSchema('act', inputs={side})"
    assert " ".join(port.partition(":")[0] for port in inputs(scan(source))) == expected


@pytest.mark.parametrize(
    "source",
    [
        "S = ActionSchema('act')\nS.inputs['p'] = Port('p', 'text/plain')",
        "S = ActionSchema('act')\nS.inputs = more()",
        "ActionSchema('act', **more())",
    ],
)
def test_a_schema_that_is_finished_elsewhere_is_open(scan, source):
    assert inputs(scan(source)) == ["..."]


@pytest.mark.parametrize(
    ("imports", "prefix"),
    [
        ("from shop.names import NAME, PORTS", ""),
        ("from shop import NAME, PORTS", ""),
        ("from ..names import *", ""),
        ("from .. import names", "names."),
        ("import shop.names", "shop.names."),
        ("import shop.names as n", "n."),
        ("from elsewhere import NAME, PORTS", ""),
    ],
)
def test_constants_of_another_module(scan, root, imports, prefix):
    files = {
        "src/shop/__init__.py": "from .names import *\nfrom . import names",
        "src/shop/names.py": """
            import a11
            NAME: str = "act"
            PORTS = {"p": a11.ActionPortSchema("p", "text/plain")}
        """,
        "libs/one/elsewhere.py": "from shop.names import NAME, PORTS",
        "src/shop/web/acts.py": f"import a11\n{imports}\n"
        f"a11.ActionSchema({prefix}NAME, inputs={prefix}PORTS)",
    }
    env = scan("", files)
    assert inputs(env) == ["p: string stream"]
    assert env.action("act").inputs["p"].origin.file == str(root / "src/shop/names.py")


def test_two_declarations_take_any_call_that_fits_either(scan):
    env = scan("""
        ActionSchema("act", inputs={"a": {"type": int, "required": True}, "b": {"type": int}})
        ActionSchema("act", inputs={"a": {"type": str}})
    """)
    assert inputs(env) == ["a: any stream", "b: integer stream"]


def test_a_stand_in_of_a_test_gives_way(scan):
    fake = {"tests/fakes.py": "import a11\na11.ActionSchema('act')"}
    env = scan("ActionSchema('act', inputs={'a': {'type': int}})", fake)
    assert inputs(env) == ["a: integer stream"]


@pytest.mark.parametrize(
    ("here", "elsewhere", "runnable"),
    [
        ("", "", True),
        ("r.register('act', S)", "", False),
        ("r.register(S.name, S, handler=None)", "site.register(Order, OrderAdmin)", False),
        ("", "r.register('act', S)", False),
        ("r.register('act', S)", "r.register('other', schema, handle)", False),
        ("r.register('act', S, handle)", "", True),
        ("r.register('act', S)", "r.register('act', S, handle)", True),
        ("r.register('act', S)", "for s, h in ALL: r.register(s.name, s, h)", True),
        ("r.register('act', S)", "r.register(*entry)", True),
        ("r.register('act', S)", "@r.action\nasync def act(): ...", True),
        ("r.register('act', S)", "r.register('act', S, handle", True),
        ("hooks.register('act', callback)", "", True),
    ],
)
def test_an_action_lacks_a_handler_only_when_that_is_sure(scan, here, elsewhere, runnable):
    other = {"main.py": f"from actions import S\n{elsewhere}"}
    assert scan(f"S = ActionSchema('act')\n{here}", other).action("act").runnable is runnable


@pytest.mark.parametrize("broken", ["def f(:\n    pass", "x = (1,", "type X[T = int] = t'{a}'"])
def test_a_statement_that_cannot_be_parsed_costs_only_itself(scan, broken):
    env = scan(f"{broken}\nActionSchema(\n 'act',\n inputs={{'a': {{'type': int}}}},\n)")
    assert inputs(env) == ["a: integer stream"]


@pytest.mark.parametrize(
    "files",
    [
        {"more.py": "import a11\na11.ActionSchema('act', inputs={"},
        {"more.py": b"import a11\na11.ActionSchema('act') # \xff\0"},
        {"more.py": "import a11, n\na11.ActionSchema(n.N)", "n.py": "N = 'act' +"},
    ],
)
def test_an_action_in_text_that_cannot_be_parsed_has_any_ports(scan, files):
    assert inputs(scan("", files)) == ["..."]


def test_constants_without_end_leave_a_side_open(scan):
    doubling = "".join(f"A{n + 1} = {{**A{n}, **A{n}}}\n" for n in range(60))
    env = scan(f"A0 = {{}}\n{doubling}ActionSchema('act', inputs=A60)")
    assert inputs(env) == ["..."]


def test_python_is_not_run_and_its_warnings_are_not_shown(scan, tmp_path, recwarn):
    env = scan(f"open({str(tmp_path / 'ran')!r}, 'w')\n'\\d'\nActionSchema('act')")
    assert env.action_names()[0] == "act"
    assert not (tmp_path / "ran").exists()
    assert not recwarn
