"""Every link of every page leads to a file, and to a heading if it names one."""

import re
from urllib.parse import unquote, urlsplit

import pytest

from tests.docs.pages import MANUAL, ROOT, inline, name_of, tokens_of

OTHERS = ("C*.md", "*/README.md", "e*/*/README.md")
PAGES = sorted({*MANUAL, *(page for pattern in OTHERS for page in ROOT.glob(pattern))})


def links_of(page):
    for token in inline(tokens_of(page), "link_open", "image"):
        url = urlsplit(token.attrs.get("href") or token.attrs["src"])
        if not url.scheme:
            target = (page.parent / unquote(url.path)).resolve() if url.path else page
            yield target, unquote(url.fragment)


def anchors_of(page):
    """As GitHub makes them from headings."""
    tokens = tokens_of(page)
    headings = [tokens[i + 1] for i, token in enumerate(tokens) if token.type == "heading_open"]
    texts = ("".join(t.content for t in inline([each], "text", "code_inline")) for each in headings)
    return {re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in texts}


def broken_links(page):
    return [
        f"{target.name}#{anchor}"
        for target, anchor in links_of(page)
        if not target.exists() or (anchor and anchor not in anchors_of(target))
    ]


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    assert broken_links(page) == []


def test_a_broken_link_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# The `top`\n```sh\n# comment\n```\n[a](#the-top) [b](#comment) ![c](gone.png)"
    )
    assert broken_links(page) == ["page.md#comment", "gone.png#"]


def test_the_index_lists_every_page():
    index = ROOT / "docs/README.md"
    listed = {target.resolve() for target, _ in links_of(index)}
    assert {page.resolve() for page in MANUAL if page.name != "README.md"} - listed == set()
