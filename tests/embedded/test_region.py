import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flow_lsp.base.diagnostic import Edit
from flow_lsp.embedded import regions_of
from tests.embedded.hosting import edited

HOSTS = [
    ("flow", "flow a {\n  # é\n  one -> two\n}\n"),
    ("python", '\ufeffa = """\n    flow a {\n      # é\\x41\n\n      one -> two\n    }\n    """'),
    ("python", 'é = r"""flow a {\r\n  # \\é\r\n  one -> two\r\n  }"""'),
    ("python", "a = 'flow a {\\n  # \\u00e9\\n  one -> two\\n}'"),
    ("python", 'a = ("flow a {\\n"\n  \'  one -> two\\n\'\n  "}")'),
    ("python", 'a = f"""\n  flow a {{\n    one -> two\n  }}"""'),
    ("python", 'a = """flow a {{\n  one -> two\n}}""".format()'),
    ("python", 'a = """flow a {\n  "%%" -> b\n  one -> two\n}""" % ()'),
    ("javascript", "a = `\n\tflow a {\n\t  # 😀\\`$\n\t  one -> two\n\t}`"),
    ("markdown", "> - x\n>   ```flow\n>   flow a {\n>\n>     one -> two\n>   }\n>   ```\n"),
]


def region_in(source, language="python"):
    [region] = regions_of(source if isinstance(source, bytes) else source.encode(), language)
    return region


def replaced(source, old, new, language="python"):
    region = region_in(source, language)
    start = region.text.index(old.encode())
    edit = region.host_edit(Edit(start, start + len(old.encode()), new))
    return edit and edited(source.encode(), [edit]).decode()


@pytest.mark.parametrize(("language", "source"), HOSTS)
def test_places_go_to_the_host_and_back(language, source):
    region = region_in(source, language)
    for word in (b"flow a", b"one", b"two"):
        at, in_host = region.text.index(word), region.host.index(word)
        assert region.to_host(at, at + len(word)) == (in_host, in_host + len(word))
        assert region.from_host(in_host) == at
        assert region.from_host(in_host + len(word)) == at + len(word)


def test_only_what_is_between_the_quotes_is_in_the_flow():
    source = 'a = (f"flow a {{\\n{name} -> b\\n"  "}")'
    region = region_in(source)
    outside = [source[at] for at in range(len(source)) if region.from_host(at) is None]
    assert "".join(outside) == 'a = (f"name}  ")'
    [hole] = region.holes
    assert source[slice(*region.to_host(hole.start, hole.end))] == "{name}"


@pytest.mark.parametrize(("language", "source"), HOSTS)
@settings(max_examples=150, derandomize=True, deadline=None)
@given(data=st.data(), text=st.text("a\"'`\\{}$%é \n", max_size=6))
def test_an_edit_of_the_host_makes_the_same_flow(language, source, data, text):
    region = region_in(source, language)
    first, last = region.text.index(b"one"), region.text.rindex(b"}")
    start, end = sorted(data.draw(st.integers(first, last)) for _ in range(2))
    edit = Edit(start, end, text)
    if in_host := region.host_edit(edit):
        after = region_in(edited(region.host, [in_host]), language)
        if not after.holes:  # The text may have spelt a template's field.
            assert lines_of(after.text) == lines_of(edited(region.text, [edit]))
    else:
        assert len(region.literals) > 1 or region.literals[0].quoting.raw or not text


def lines_of(text):
    return [line.strip() for line in text.split(b"\n")]


def test_new_lines_are_indented_and_removed_lines_take_their_indentation():
    source = 'a = """\n    flow a {\n      one\n    }\n    """'
    assert replaced(source, "one", "x\n\n  y") == source.replace("one", "x\n\n      y")
    assert replaced(source, "  one\n", "") == source.replace("      one\n", "")
    assert replaced(source, "}\n", "}\nflow b {}\n") == source.replace("}\n", "}\n    flow b {}\n")


@pytest.mark.parametrize(
    ("language", "source", "new", "written"),
    [
        ("python", '"flow a { X -> b }"', '"é"\n', '\\"é\\"\\n'),
        ("python", '"""flow a { X -> b }"""', '"\\n"', '"\\\\n"'),
        ("python", '"""flow a { X -> b }"""', '"""', '\\"\\"\\"'),
        ("python", 'f"flow a {{ X -> b }}"', "{}", "{{}}"),
        ("javascript", "`flow a { X -> b }`", "${`", "\\$\\{\\`"),
    ],
)
def test_an_edit_is_escaped_again(language, source, new, written):
    assert replaced(source, "X", new, language) == source.replace("X", written)


@pytest.mark.parametrize(
    ("source", "old", "new"),
    [
        ('r"flow a { X -> b }"', "X", '"'),
        ('r"flow a { X -> b }"', "X", "\n"),
        ('r"flow a { X -> b }"', "}", "\\"),
        ('"""flow a { "X"" -> b }"""', "X", ""),
        ('f"flow a {{ X{y} -> b }}"', "X$0_", "z"),
        ('"flow a { X" "Y -> b }"', "XY", "z"),
    ],
)
def test_an_edit_that_cannot_be_written_is_refused(source, old, new):
    assert replaced(source, old, new) is None
