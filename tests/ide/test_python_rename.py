"""Renaming across flows and the Python around them."""

import subprocess
import sys

import pytest

from flow_lsp.base.edits import edited
from flow_lsp.ide import code_actions, from_python
from flow_lsp.ide.rename import rename
from flow_lsp.ide.rename_python import RenameError
from tests.ide.border import APP, CALLER, HEAD, MARKED, MARKED_CALLS, MODELS, check_rename, python


def applied(made, changes):
    """The texts after the changes, which are saved."""
    for file, edits in changes.items():
        (made.root / made.name_of(file)).write_bytes(edited(file.source, edits))
    return {made.name_of(file): edited(file.source, changes[file]).decode() for file in changes}


def renamed(made, name="fresh_one"):
    return applied(made, rename(made.workspace, made.file, made.offset, name))


DIGEST = "flow digest {\n  in word: string\n  out names: string\n  word -> names\n}\n"


@pytest.mark.parametrize(
    ("word", "code"),
    [
        ("digest", 'program["«digest»"], program.get(\'«digest»\'), "«digest»" in program'),
        ("digest", 'NAME = "«digest»"\nprogram[NAME]\nother["digest"]\nprint("digest")'),
        ("digest", 'registry.make_action("«digest»")'),
        ("word", 'program.main.invoke({"«word»": 1}, timeout=1)\ndict(word=1)'),
        ("word", 'given = dict(«word»=1)\nprogram["digest"].start(**given)'),
        ("word", 'for text in texts:\n    plan = program["digest"]\n    plan.invoke(«word»=text)'),
        ("word", 'action = registry.make_action("digest").run()\naction["«word»"]'),
        (
            "names",
            'out = asyncio.run(program.main.invoke())\nout["«names»"]\nout = {}\nout["names"]',
        ),
        ("names", 'async def f():\n    assert await program.main.invoke() == {"«names»": 1}'),
        ("names", 'def f(program):\n    program.main.invoke()["names"]'),
        ("names", 'def f():\n    return program.main.invoke()\nf().get("«names»")'),
        (
            "names",
            "async def f():\n    async with program.main.start() as run:\n"
            '        run["«names»"], (await run.outputs())["«names»"]\n'
            "        async for port, value in run:\n"
            '            port == "«names»", value == "names"',
        ),
        (
            "names",
            "class A:\n    async def f(self):\n        return (await self.plan.invoke())"
            '["«names»"]\n    def __init__(self):\n        self.plan = program["digest"]',
        ),
        (
            "names",
            'a, b = await asyncio.gather(program.main.invoke(), f())\na["«names»"], b["names"]',
        ),
        ("names", 'flow.loads("flow digest { out names: string }").main.invoke()["names"]'),
    ],
)
def test_a_host_s_uses_are_renamed(project, word, code):
    source = DIGEST.replace(word, f"«{word}»").replace("«", "«<|>", 1)
    text = f'{HEAD}SOURCE = """{source}"""\nprogram = flow.register(SOURCE, registry)\n{code}\n'
    check_rename(project({"main.py": text}))


@pytest.mark.parametrize(
    "loading",
    [
        'flow.load("flows/a.flow")',
        'flow.load(Path(__file__).resolve().parent.parent / "flows" / "a.flow")',
        'flow.loads(open(os.path.join(os.path.dirname(__file__), "../flows/a.flow")).read())',
        'flow.register(Path("flows", "a.flow").read_text(encoding="utf-8"), registry)',
    ],
)
def test_a_host_that_loads_a_file(project, loading):
    made = project(
        {
            "flows/a.flow": DIGEST.replace("word", "«word»"),
            "app/main.py": f"{HEAD}{loading}.main.invoke(«wo<|>rd»=1)\n",
        }
    )
    assert str(*from_python.definition(made.workspace, made.file, made.offset)) == "a.flow:2"
    check_rename(made)


@pytest.mark.parametrize("name", ["two-words", "class", "timeout"])
def test_a_keyword_argument_cannot_take_every_name(project, name):
    source = DIGEST.replace("in word", "in wo<|>rd")
    made = project({"a.flow": source, "b.py": f'{HEAD}flow.load("a.flow").main.invoke(word=1)'})
    with pytest.raises(RenameError):
        renamed(made, name)


@pytest.mark.parametrize(("arguments", "is_offered"), [("", True), ("spare=1", False)])
def test_an_input_that_a_host_gives_is_not_removed(project, arguments, is_offered):
    host = f'{HEAD}flow.load("a.flow").main.invoke({arguments})'
    made = project({"a.flow": "flow a {\n  in sp<|>are: integer\n}\n", "b.py": host})
    offered = code_actions.refactorings(made.workspace, made.file, made.offset, made.offset)
    assert any("Remove" in each.title for each in offered) == is_offered


@pytest.mark.parametrize(
    ("before", "named", "with_output"),
    [
        ("@registry.action\nDEF", '@registry.action(name="new")', '@registry.action(output="new")'),
        ("@registry.action()\nDEF", '.action(name="new")', '.action(output="new")'),
        ("@registry.action('f')\nDEF", ".action('new')", ".action('f', output=\"new\")"),
        (
            "@registry.action(\n  confirm=(False),  # é\n)\nDEF",
            '(\n  name="new", confirm=(False),',
            'confirm=(False), output="new",  # é',
        ),
        ("DEF\nregistry.action((f),)", '((f), name="new",)', '((f), output="new",)'),
        ("DEF\nregistry.action(confirm=False)(f)", '(name="new", confirm', 'output="new")(f)'),
        ('N = "f"\nO = r"result"\n@registry.action(N, output=O)\nDEF', 'N = "new"', 'O = "new"'),
    ],
)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_the_options_of_a_function(project, before, named, with_output, ending):
    app = (HEAD + before.replace("DEF", "def f() -> int: ...")).replace("\n", ending)
    for line, expected in (
        ("r = run <|>f()", named),
        ("r = run f()\n r.<|>result -> _", with_output),
    ):
        texts = renamed(project({"a.flow": f"flow a {{\n {line}\n}}", "app.py": app}), "new")
        assert expected.replace("\n", ending) in texts["app.py"]
        assert "def f()" in texts["app.py"]


@pytest.mark.parametrize(
    ("at", "expected"),
    [
        ("text:", 'source: Annotated[str, InputPort(name="new")]'),
        ("words,", 'parts: Annotated[AsyncNode, OutputPort(name="new")]'),
        ("size,", 'output=OutputPort(name="new")'),
        ("result)", 'output=OutputPort(name="new", description="Any.")'),
        ("tell(", 'register("new", *action_from_callable(tell, name="new"))'),
    ],
)
def test_a_name_in_a_marker_or_beside_a_derived_schema(project, at, expected):
    made = project({"a.flow": MARKED_CALLS.replace(at, f"<|>{at}"), "app.py": python(MARKED)})
    texts = renamed(made, "new")
    assert expected in texts["app.py"]
    assert texts["a.flow"] == MARKED_CALLS.replace(at, f"new{at[-1]}")


def test_an_output_that_its_parameter_names_is_left_to_python(project):
    made = project({"a.flow": MARKED_CALLS.replace("total", "<|>total"), "app.py": python(MARKED)})
    with pytest.raises(RenameError, match="is a parameter"):
        renamed(made)


RENAMED_FLOW = 'registry.flow("flow own { in word: string\\n word -> _ }", name="%s")\n'


def test_the_name_under_which_a_flow_is_registered(project):
    files = {"app.py": HEAD + RENAMED_FLOW % "«given»", "a.flow": "flow a { run «<|>given»() }"}
    check_rename(project(files))


def test_a_port_of_a_flow_under_another_name_is_not_half_renamed(project):
    caller = 'flow a { run given(<|>word: "a") }'
    with pytest.raises(RenameError):
        renamed(project({"app.py": HEAD + RENAMED_FLOW % "given", "a.flow": caller}))


def test_the_plan_that_a_registry_gives_is_followed(project):
    source = DIGEST.replace("word", "«word»").replace("«", "«<|>", 1)
    text = f'{HEAD}plan = registry.flow("""{source}""")\nplan.invoke(«word»=1)\n'
    check_rename(project({"main.py": text}))


SPLIT = """
    from handlers import split_words
    SPLIT = ActionSchema(
        name="halve",
        inputs=dict(text=ActionPortSchema("text", "text/plain", unary=True)),
        outputs={"words": ActionPortSchema(name='words', type="text/plain", unary=False)},
    )
    registry.register("halve", SPLIT, split_words)
"""
HANDLERS = """
async def send(to, port, value):
    await to.get_output(port).put(value)
async def split_words(job):
    for word in (await job["text"].consume(str)).split():
        await send(job, "words", word)
"""
SPLITTING = 'flow a {\n  out o: string stream\n  s = run halve(text: "a b")\n  s.words -> o\n}\n'


@pytest.mark.parametrize("word", ["halve(", "text:", "words"])
def test_a_schema_and_its_handler_still_run(project, word):
    files = {"a.flow": SPLITTING.replace(word, f"<|>{word}"), "app.py": python(SPLIT)}
    made = project(files | {"handlers.py": HANDLERS})
    assert "fresh_one" in renamed(made)["app.py"]
    command = [sys.executable, "-m", "flow_lsp", "run", "a.flow", "--actions=app:registry"]
    done = subprocess.run(command, cwd=made.root, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout.split()[-1].strip('"}]')) == (0, "b"), done


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("SPLIT, split_words", "SPLIT, HANDLERS[name]", "handler at app.py:12 cannot be read"),
        ("name='words'", "name='wo' + 'rds'", "computes the name"),
        (
            "registry.register",
            "OTHER = ActionSchema('b', outputs=SPLIT.outputs)\nregistry.register",
            "also serves `b`",
        ),
        ("registry.register", "def broken(:\n    pass\nregistry.register", "syntax error"),
        ('job, "words"', 'job, pick("words")', "may take the port by the string at handlers.py:5"),
    ],
)
def test_what_cannot_be_followed_is_refused(project, old, new, reason):
    files = {"app.py": python(SPLIT), "handlers.py": HANDLERS}
    files = {name: text.replace(old, new) for name, text in files.items()}
    made = project({"a.flow": SPLITTING.replace("words", "<|>words"), **files})
    with pytest.raises(RenameError, match=reason):
        renamed(made)


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("run halve(te<|>xt: 1)", "`text` is a parameter in app.py; rename it there"),
        ("1 | map halve(it).he<|>ad -> _", "a field of a `NamedTuple` in app.py"),
        ("found.stay.ro<|>oms -> _", "a field in models.py"),
        ("in s: models.Ro<|>om", "a class in models.py"),
    ],
)
def test_python_s_own_names_are_left_to_its_tools(project, line, reason):
    made = project({"a.flow": CALLER % line, "app.py": APP, "models.py": MODELS})
    with pytest.raises(RenameError, match=reason):
        renamed(made)


def test_python_s_own_code_gets_no_rename(project):
    made = project({"app.py": APP.replace("def find", "def fi<|>nd"), "models.py": MODELS})
    assert rename(made.workspace, made.file, made.offset, "other") is None


def test_a_test_s_stand_in_is_renamed_and_an_unrelated_namesake_is_not(project):
    action = '@registry.action("%s")\ndef f() -> int: ...\n'
    files = {
        "shop/a.flow": "flow a {\n  run «<|>count»()\n}",
        "shop/app.py": HEAD + action % "«count»",
        "shop/tests/conftest.py": HEAD + action % "«count»",
        "shop/tests/b.flow": "flow b {\n  run «count»()\n}",
        "other/app.py": HEAD + action % "count",
        "other/c.flow": "flow c {\n  run count()\n}",
    }
    check_rename(project(files))


def test_a_model_keeps_its_tool(project):
    def scene(tools):
        line = f'run ha<|>lve() with "x-a11-allowed-llm-actions": "{tools}"'
        return project({"a.flow": CALLER % line, "app.py": APP, "models.py": MODELS})

    assert '"halved, fresh_one"' in renamed(scene("halved, halve"))["a.flow"]
    for tools, verb in ("hal*", "no longer"), ("fresh*", "now"):
        with pytest.raises(RenameError, match=f"would {verb} cover"):
            renamed(scene(tools))


def test_the_output_of_a_flow_that_is_used_as_a_function(scene):
    two = "flow two {\n  in x: integer\n  out «a»: integer\n  out b: integer\n  x -> «a», b\n}"
    check_rename(scene("flow f {\n  1 | map two(x: it) | map it.«<|>a» + it.b -> _\n}", two=two))
