import re

import pytest

from flow_lsp.syntax.grammar import parse_tree
from tests.embedded.hosting import REALISTIC, findings, template_literal


def flow(*lines):
    return "flow a {\n  in q: string stream\n  out r: string stream\n" + "\n".join(lines) + "\n}\n"


def in_template(text):
    return findings(template_literal(text), "app.js")


def replaceable(source):
    """Every node after the first brace, bar brackets and bodies, and the inside of each string."""
    pending, first = [parse_tree(source).root_node], re.search(rb"\{\n", source).end()
    while pending:
        node = pending.pop()
        pending += node.children
        start, end = node.byte_range
        is_body = node.type in ("block", "object") and node.parent.type != "pipeline"
        if first <= start < end and not is_body and node.text not in b"(){}[]":
            yield start, end
            if node.type == "string" and not node.text.startswith(b'"""'):
                yield start + 1, end - 1


@pytest.mark.parametrize("path", REALISTIC, ids=lambda path: path.stem)
def test_any_part_of_a_correct_flow_can_be_interpolated(path):
    source = path.read_bytes()
    expected = {code for code, _ in in_template(source.decode())}
    alarms = {}
    for start, end in set(replaceable(source)):
        found = in_template(f"{source[:start].decode()}‹x›{source[end:].decode()}")
        if new := [each for each in found if each[0] not in expected]:
            alarms[source[max(0, start - 30) : start], source[start:end]] = new
    assert not alarms, alarms.items()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (flow("qq | first ‹n› -> r"), ("name.unknown", "qq")),
        (flow("q | timeout ‹n›s | frist 1 -> r"), ("form.unknown-stage", "frist")),
        (flow('q | where it == "‹x›" -> r', "qq -> r"), ("name.unknown", "qq")),
        (flow("‹more›", 'run nowhere(a: "‹x›")'), ("name.unknown-action", "nowhere")),
        (flow("f = run read_file(pth: ‹x›)", "q -> r"), ("name.unknown-port", "pth")),
        (flow("# ‹note›", "q -> r;"), ("syntax.unexpected-character", ";")),
        (flow("‹more›") + "flow b {\n  zz -> _\n}", ("name.unknown", "zz")),
        ("‹structs›\n" + flow("qq -> r"), ("name.unknown", "qq")),
        (flow("qq -> r").replace(" a ", " ‹name› "), ("name.unknown", "qq")),
    ],
)
def test_a_mistake_beside_an_interpolation_is_found(text, expected):
    assert in_template(text) == [expected]


@pytest.mark.parametrize(
    "source",
    [
        'f"""flow a {{\n  {ports}\n  x -> y\n}}\nflow b {{\n  run a(x: 1)\n}}"""',
        'f"""{STRUCTS}\nflow a {{\n  in p: Point\n  run helper(p: p)\n}}"""',
        '"flow a {\\n  out r: string\\n" + body + "\\n}"',
        '"flow " + name + " {\\n  out r: string\\n" + rest',
        '"""flow a {{\n  out r: string\n  {source} | first {0} -> r\n}}""".format(3, source=s)',
        'T = """flow {name} {{\n  out r: string\n  {} -> r\n}}"""',
        '"""flow %s {\n  out r: string\n  %(x)s | first %d | strformat "%%s" -> r\n}""" % values',
        'T = """flow a {\n  in q: %r\n}"""\nflow.loads(T % "text/plain")',
        'Template("""flow a {\n  out r: string\n  $source | first ${n} -> r\n}""")',
        '"""flow a {\n  out r: string\n  SOURCE | first @N@ -> r\n}"""'
        '.replace("@N@", str(n)).replace("SOURCE", s)',
        '"""flow a {\n  out r: string\n  {% if x %}\n  {{ source }} -> r\n  {% endif %}\n}"""',
        'A = """flow a {\n  in p: Point\n}"""\nflow.loads(STRUCTS + A)',
        'A = """flow a {\n  in p: Point\n}"""\nflow.loads("\\n".join([STRUCTS, A]))',
        'text = "flow a {\\n  out r: string\\n"\ntext += body',
        'lines = ["flow a {", "  in q: string", "}"]',
        'lines.append(f"flow {name} {{")',
        'assert text.startswith("flow a {") and "flow b {" in text and "flow c {" == text[:8]',
        'f"""flow a {{\n  # flow: ignore[unused.value]\n  let v = {x}\n}}"""',
    ],
)
def test_a_text_that_is_filled_in_or_joined_raises_no_alarm(source):
    assert findings(source) == []


@pytest.mark.parametrize(
    "source",
    [
        '"""flow a {{\n  zz | first {n} -> _\n}}""".format(n=1)',
        '"""flow a {\n  zz | first %d -> _\n}""" % 1',
        'Template("""flow a {\n  zz | first $n -> _\n}""")',
        'STRUCTS + """\nflow a {\n  zz -> _\n}"""',
        'textwrap.dedent("""\n  flow a {\n    zz | strformat "%s" -> _\n  }\n""").strip()',
    ],
)
def test_such_a_text_is_still_checked(source):
    assert findings(source) == [("name.unknown", "zz")]


def test_an_unclosed_flow_that_is_joined_to_nothing_is_reported():
    assert findings('A = """flow a {\n  in q: string\n"""') == [("syntax.unclosed", "")]
