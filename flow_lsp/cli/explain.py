"""`flow explain`: the reason for a diagnostic code, with a wrong and a right example."""

import argparse
from textwrap import fill, indent

from flow_lsp.project.selection import codes_of
from flow_lsp.rules.codes import CODES
from flow_lsp.rules.pages import page_of

_WIDTH = 88


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("code", metavar="CODE", help="a code or a family, with or without `flow.`")


def run(options: argparse.Namespace) -> int:
    print("\n\n".join(map(_explanation, sorted(codes_of(options.code)))))
    return 0


def _explanation(code: str) -> str:
    page = page_of(code)
    prose = filter(None, (page.summary, *page.reason.split("\n\n")))
    parts = [f"{code} ({CODES[code]})", *(fill(paragraph, _WIDTH) for paragraph in prose)]
    for title, example in (("Wrong:", page.wrong), ("Right:", page.right)):
        parts += [title, indent(example.rstrip(), "    ")] if example else []
    return "\n\n".join(parts)
