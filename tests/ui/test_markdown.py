import re
from html import unescape

import pytest

from flow_lsp.ui.markdown import MAX_MARKDOWN_LENGTH, as_html


@pytest.mark.parametrize(
    "text",
    [
        "</script><b>bold</b>",
        '"]--> <!-- a',
        "[a](javascript:alert(1))",
        "[a](JaVaScRiPt:alert(1))",
        "<javascript:alert(1)>",
        "[a](data:text/html,x)",
        "[a](#token=x)",
        "![a](https://images.example/a.png)",
        "<img src=x onerror=alert(1)>",
        "one ` backtick",
    ],
)
def test_it_stays_text(text):
    (inside,) = re.fullmatch(r"<p>([^<>]*)</p>\n", as_html(text)).groups()
    assert unescape(inside) == text


def test_links_and_tables_are_made():
    made = as_html('[a](https://a.example/"x)\n\n| n |\n| --: |\n| **1** |')
    assert '<a href="https://a.example/%22x"' in made and 'rel="noopener noreferrer"' in made
    assert '<td class="right"><strong>1</strong></td>' in made


def test_a_long_answer_is_shown_as_written():
    assert as_html("**a** <b>" + "x" * MAX_MARKDOWN_LENGTH).startswith(
        '<p class="plain">**a** &lt;'
    )
