import re
from io import BytesIO
from random import Random

from flow_lsp.base.diagnostic import Edit
from flow_lsp.format.changes import edit_between, unified_diff
from flow_lsp.format.formatter import format_source
from tests.syntax.documents import drawn


def test_one_edit_spans_all_differences():
    assert edit_between("é->b c".encode(), "é -> b c".encode()) == Edit(2, 4, " -> ")
    assert edit_between(b"a", b"a") is None


def test_a_diff_shows_only_the_lines_around_a_change():
    source = b"flow f {\n" + b"  a -> b\n" * 5 + b"c->d\n" + b"  a -> b\n" * 5 + b"}\n"
    context = b"   a -> b\n" * 3
    assert b"".join(unified_diff(b"f.flow", source, format_source(source).text)) == (
        b"--- f.flow\t\n+++ f.flow\t\n@@ -4,7 +4,7 @@\n%b-c->d\n+  c -> d\n%b" % (context, context)
    )


def patched(source, diff):
    old, new, position = BytesIO(source).readlines(), [], 0
    for line in diff[1:]:
        mark, text = line[:1], line[1:].removesuffix(b"\n\\ No newline at end of file\n")
        if mark == b"@":
            start = int(re.search(rb"\d+", line)[0]) - 1
            new += old[position:start]
            position = start
            continue
        if mark != b"+":
            assert old[position] == text
            position += 1
        if mark != b"-":
            new.append(text)
    return b"".join(new + old[position:])


def test_the_edit_and_the_diff_both_give_the_formatted_text():
    random = Random(5)
    for _ in range(200):
        source = drawn(random).encode()
        text = format_source(source).text
        edit = edit_between(source, text)
        assert source[: edit.start] + edit.text.encode() + source[edit.end :] == text
        assert patched(source, list(unified_diff(b"f", source, text))) == text
