"""The project's Markdown pages, parsed."""

from functools import cache
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def parse(text):
    return MarkdownIt().enable("table").parse(text)


@cache
def tokens_of(page):
    return parse(page.read_text(encoding="utf-8"))


def inline(tokens, *types):
    return [child for token in tokens for child in token.children or () if child.type in types]
