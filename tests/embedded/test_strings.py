import json
import subprocess

import pytest

from flow_lsp.embedded import language_of, regions_of
from tests.embedded.hosting import texts

FLOW = "flow a {\n  in q: string\n}\n"


@pytest.mark.parametrize(
    ("path", "language"),
    [
        ("a.flow", "flow"),
        ("my files/a.b.py", "python"),
        ("a.mjs", "javascript"),
        ("a.cts", "typescript"),
        ("a.tsx", "typescriptreact"),
        ("README.md", "markdown"),
        ("a.rs", None),
    ],
)
def test_a_name_tells_the_language(path, language):
    assert language_of(path) == language


@pytest.mark.parametrize(
    "literal",
    [
        f'"""{FLOW}"""',
        f"'''\\\n{FLOW}'''",
        repr(FLOW),
        '("flow a {\\n"  # Ports:\n  \'  in q: string\\n\'\n  r"}")',
        '"flow a {\\n" + ("  in q: string\\n" + "}")',
        r'"flow a {\n # \x41\101\u00e9\U0001F600\N{BULLET}\t\\ \" \d é\n}"',
        'r"""flow a {\n "\\n\\"" -> b\n} # \\\\"""',
        'U"FLOW a { IN q: STRING }"',
        '"# A greeting.\\nflow {\\n}"',
        '"struct A { n: integer }"',
        '"struct A { b: B }\\nflow a { out a: A }"',
        '"flow a { 1 -> b }"',
        '"flow a\\n  in q: string\\n}"',
    ],
)
@pytest.mark.filterwarnings("ignore:.*invalid escape")
def test_a_python_string_reads_as_python_reads_it(literal):
    assert texts(f"def f():\n    return g(1, {literal})\n") == [eval(literal)]


@pytest.mark.parametrize(
    "literal",
    [
        f"`{FLOW}`",
        json.dumps(FLOW),
        "`flow a { # " + r"\x41\u00e9\u{1F600}\uD83D\uDE00 \` \${ \d \é $ {} " + "\\\n}`",
        r'String.raw`flow a { "\n" -> b }`',
        "'flow a {\\n' +\n  `}`",
    ],
)
@pytest.mark.parametrize("language", ["javascript", "typescript", "typescriptreact"])
def test_a_javascript_string_reads_as_node_reads_it(literal, language):
    printed = subprocess.check_output(["node", "-p", literal], encoding="utf-8", timeout=60)
    assert texts(f"const a = f({literal});\n", language) == [printed.removesuffix("\n")]


@pytest.mark.parametrize(
    "text",
    [
        "flow control is hard",
        "flow {name} failed",
        "flow {} -> {}",
        "flow rate {0:.2f}",
        "flow rate {}",
        "flow of data\n{a: 1}",
        "overflow a {\n}",
        "Write this:\nflow a {\n}",
        "struct Point {\n  int x;\n};",
        "struct Light {\n  on: bool,\n  colour: vec3f,\n}",
        "flow-root {\n  display: block\n}",
    ],
)
def test_prose_and_other_languages_are_left_alone(text):
    assert texts(f"a = '''{text}'''") == texts(f"a = `{text}`", "javascript") == []


def test_what_is_no_string_is_left_alone():
    assert texts("# flow a {\n# }\nflow = {\n 1: 2}\nf'flow {a} {b}'") == []
    assert texts("/* `flow a {\n}` */ let a: string = /`flow a { 1 -> b }`/", "typescript") == []
    assert texts(f"`{FLOW}`", "rust") == []


@pytest.mark.parametrize(
    ("source", "language"),
    [
        ('def f():\n    # language=flow\n    a["key"] = "flw a"\n    b = "no"', "python"),
        ('f(\n  "no",\n  #language=Flow\n  "flw a",\n  "not this one",\n)', "python"),
        ('a = "flw a"  # language=flow\nb = "no"', "python"),
        ('flow.loads("flw a", "a name")', "python"),
        ('f("not this one", /* language=flow */ `flw a`)', "javascript"),
        ("// language=flow\nexport const a: string = `flw a`", "typescript"),
        ("const a = flow`flw a`, b = workflow`no`", "javascript"),
    ],
)
def test_a_marked_string_is_a_flow_however_it_opens(source, language):
    assert texts(source, language) == ["flw a"]


def test_another_language_can_be_named():
    assert texts(f"# language=text\na = {FLOW!r}\nb = '''# language=text\n{FLOW}'''") == []
    assert texts("a = '# language=flow\\nflw'") == ["# language=flow\nflw"]


def test_the_indentation_of_the_host_is_taken_off():
    source = 'def f():\n\treturn dedent("""\n\t\tflow a {\n\t\t  in q: string\n\n\t\t}\n\t""")'
    assert texts(source) == ["flow a {\n  in q: string\n\n}\n"]


def test_a_flow_inside_an_interpolation_is_one_of_its_own():
    source = "`flow a {\n${f(`flow b {\n}`)}\n}`"
    assert texts(source, "javascript") == ["flow a {\n$0_\n}", "flow b {\n}"]


@pytest.mark.parametrize(
    ("language", "source"),
    [
        ("python", f'class A:\n  def f(self, x=[1]):\n    g("""{FLOW}""", {{"a": f"{{x}}"}})\n'),
        ("typescript", f"class A {{\n  f(x: number[]) {{\n    g(`{FLOW}`, {{a: `${{x}}`}})\n}}}}"),
    ],
)
def test_a_flow_is_found_as_its_host_is_typed(language, source):
    start = source.index(FLOW)
    for end in range(len(source)):
        found = [text.rstrip("\"'`").split() for text in texts(source[:end], language)]
        typed = FLOW[: max(0, end - start)]
        assert found == ([typed.split()] if "{" in typed else []), source[:end]


@pytest.mark.parametrize("broken", ["def f(:\n", "x = [1,\n", "if x\n", "y = 'open\n"])
def test_a_mistake_above_hides_no_flow(broken):
    assert texts(f'{broken}a = """{FLOW}"""\n') == [FLOW]


def test_a_long_concatenation_needs_no_deep_stack():
    source = '"flow a {\\n"' + ' + "# line\\n"' * 5000 + ' + "}"'
    [region] = regions_of(source.encode(), "python")
    assert region.text.count(b"\n") == 5001
