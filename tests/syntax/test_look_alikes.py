"""Lone CRs and no-break spaces give the right result, or an error that names them."""

import pytest

from flow_lsp import flow
from flow_lsp.syntax.document import parse

LINES = ["flow f {", "in a: json", "out b: any stream", "a.n -> b", "a.m -> b", "}", ""]
PLAIN = "\n".join(LINES)


def mended(source, cause):
    [error] = parse(source.encode()).diagnostics
    assert cause in error.message
    text = source.encode()
    for edit in reversed(error.fixes[0].edits):
        text = text[: edit.start] + edit.text.encode() + text[edit.end :]
    return text.decode()


@pytest.mark.parametrize(
    "source",
    [
        "\r".join(LINES),
        "# A note.\r" + "\r".join(LINES),
        PLAIN.replace("b\na.m", "b\ra.m"),
        PLAIN.replace("b\na.m", "b  # A note.\ra.m"),
        PLAIN.replace("a.n", '"""\r  x\r  """'),
    ],
)
def test_a_lone_cr_that_changes_the_meaning_is_named(source):
    assert mended(source, "lone CR") == source.replace("\r", "\n")


@pytest.mark.parametrize("space", ["\u00a0", "\u202f"])
@pytest.mark.parametrize("place", ["a.n_-> b", "_a.n -> b", "a.n -> b_", '{n_: "#"} -> b'])
def test_a_no_break_space_in_code_is_named(space, place):
    source = PLAIN.replace("a.n -> b", place.replace("_", space))
    assert mended(source, "no-break space") == source.replace(space, " ")
    with pytest.raises(flow.FlowSyntaxError, match="no-break space"):
        flow.loads(source)


@pytest.mark.parametrize(
    "line", ['"\\"\u00a0" -> b', '"""\n"\u00a0""" -> b', "a -> b  #\u00a0x", "a -> b  # x\r\r"]
)
def test_they_are_harmless_elsewhere(line):
    assert not parse(PLAIN.replace("a.n -> b", line).encode()).diagnostics
