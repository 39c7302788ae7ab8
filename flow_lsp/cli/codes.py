"""`flow codes`: list the diagnostic codes."""

import argparse
import sys

from flow_lsp.report.escapes import indented_json
from flow_lsp.rules.codes import CODES
from flow_lsp.rules.pages import manual, page_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    formats = ("text", "json", "markdown")
    purpose = "`markdown` is the whole manual of the rules (default: text)"
    parser.add_argument("--format", choices=formats, default="text", help=purpose)


def run(options: argparse.Namespace) -> int:
    rows = [
        {"code": c, "family": c.split(".")[1], "severity": s.value, "summary": page_of(c).summary}
        for c, s in CODES.items()
    ]
    if options.format == "markdown":
        sys.stdout.write(manual())
    elif options.format == "json":
        sys.stdout.write(indented_json({"format": "flow.codes/v1", "codes": rows}))
    else:
        width = max(map(len, CODES))
        for row in rows:
            print(f"{row['code']:{width}}  {row['severity']:12}  {row['summary']}")
    return 0
