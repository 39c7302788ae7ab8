"""An answer as HTML. Its own tags and images stay text, and only plain links become links."""

from collections.abc import Sequence
from html import escape
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

MAX_MARKDOWN_LENGTH = 100_000
"""An answer is parsed again each time it grows, so a longer one is shown as plain text."""


class _Markdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(("http://", "https://", "mailto:"))


def _image(_: Any, tokens: Sequence[Token], at: int, *_rest: Any) -> str:
    return escape(f"![{tokens[at].content}]({tokens[at].attrs['src']})")


def _link(_: Any, tokens: Sequence[Token], at: int, *_rest: Any) -> str:
    target = escape(str(tokens[at].attrs["href"]))
    return f'<a href="{target}" title="{target}" target="_blank" rel="noopener noreferrer">'


def _cell(_: Any, tokens: Sequence[Token], at: int, *_rest: Any) -> str:
    """Render a table's cell without `style`, which the page's policy forbids."""
    side = str(tokens[at].attrs.get("style", "left")).removeprefix("text-align:")
    return f'<{tokens[at].tag} class="{escape(side)}">'


_PARSER = _Markdown("js-default", {"html": False, "breaks": True})
for _name, _rule in (
    ("image", _image),
    ("link_open", _link),
    ("th_open", _cell),
    ("td_open", _cell),
):
    _PARSER.add_render_rule(_name, _rule)


def as_html(text: str) -> str:
    if len(text) > MAX_MARKDOWN_LENGTH:
        return f'<p class="plain">{escape(text)}</p>'
    rendered: str = _PARSER.render(text)
    return rendered
