"""Names for findings that stay the same when lines move."""

from collections import Counter
from collections.abc import Iterator
from hashlib import sha256

from flow_lsp.base.diagnostic import Diagnostic
from flow_lsp.report.model import FileReport
from flow_lsp.report.places import from_here

_LONGEST_TEXT = 200


def fingerprinted(report: FileReport) -> Iterator[tuple[Diagnostic, str]]:
    """Each diagnostic with a digest of its file, flow, code, text and rank among its equals."""
    path = from_here(report.name)
    seen: Counter[object] = Counter()
    for found in report.diagnostics:
        words = report.source[found.start : min(found.end, found.start + _LONGEST_TEXT)].split()
        key = (path, found.flow, found.code, b" ".join(words))
        seen[key] += 1
        yield found, sha256(ascii((key, seen[key])).encode()).hexdigest()[:32]
