"""One SARIF 2.1.0 log for a whole run."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import quote

from flow_lsp.base.diagnostic import Fix, Severity
from flow_lsp.base.version import VERSION
from flow_lsp.report.escapes import indented_json, visible
from flow_lsp.report.fingerprints import fingerprinted
from flow_lsp.report.model import FileReport, Style
from flow_lsp.report.places import Position, from_here, label_text, positions_in
from flow_lsp.rules.codes import CODES
from flow_lsp.rules.pages import page_of

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_LEVELS = {Severity.ERROR: "error", Severity.WARNING: "warning"}
_RULE_INDEXES = {code: index for index, code in enumerate(CODES)}

_Json = dict[str, object]


def render(reports: Iterable[FileReport], style: Style) -> Iterator[str]:
    results: list[_Json] = []
    failures: list[_Json] = []
    for report in reports:
        results += _results(report)
        if report.failure:
            where = {"physicalLocation": {"artifactLocation": _artifact(report.name)}}
            message = _message(report.failure)
            failures.append({"level": "error", "message": message, "locations": [where]})
    driver = {"name": "flow-check", "version": VERSION, "rules": [_rule(code) for code in CODES]}
    run = {
        "tool": {"driver": driver},
        "invocations": [
            {"executionSuccessful": not failures, "toolExecutionNotifications": failures}
        ],
        "columnKind": "unicodeCodePoints",
        "results": results,
    }
    yield indented_json({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})


def _rule(code: str) -> _Json:
    page = page_of(code)
    return {
        "id": code,
        "name": code,
        "shortDescription": {"text": page.summary},
        "fullDescription": {"text": page.reason or page.summary},
        "help": {"text": f"{page.summary}\n\n{page.reason}".strip(), "markdown": page.markdown},
        "defaultConfiguration": {"level": _LEVELS.get(CODES[code], "note")},
        "properties": {"family": code.split(".")[1]},
    }


def _results(report: FileReport) -> Iterator[_Json]:
    file = _File(_artifact(report.name), positions_in(report))
    for found, fingerprint in fingerprinted(report):
        result: _Json = {
            "ruleId": found.code,
            "ruleIndex": _RULE_INDEXES[found.code],
            "level": _LEVELS.get(found.severity, "note"),
            "message": _message(found.full_message),
            "locations": [file.location(found.start, found.end)],
            "partialFingerprints": {"flowFinding/v1": fingerprint},
        }
        related = []
        for label in found.related:
            message = _message(label_text(label))
            related.append({**file.location(label.start, label.end), "message": message})
            if origin := label.origin:
                region = {"startLine": max(1, origin.line), "startColumn": max(1, origin.column)}
                artifact = _artifact(from_here(origin.file))
                physical = {"artifactLocation": artifact, "region": region}
                related.append({"physicalLocation": physical, "message": message})
        if related:
            result["relatedLocations"] = [{"id": n, **each} for n, each in enumerate(related, 1)]
        if fixes := [file.fix(fix) for fix in found.fixes if fix.edits]:
            result["fixes"] = fixes
        if found.notes:
            result["properties"] = {"notes": found.notes}
        yield result


class _File:
    def __init__(self, artifact: _Json, positions: dict[int, Position]) -> None:
        self._artifact = artifact
        self._positions = positions

    def location(self, start: int, end: int) -> _Json:
        region = self._region(start, end)
        return {"physicalLocation": {"artifactLocation": self._artifact, "region": region}}

    def fix(self, fix: Fix) -> _Json:
        replacements = [
            {"deletedRegion": self._region(e.start, e.end), "insertedContent": {"text": e.text}}
            for e in fix.edits
        ]
        return {
            "description": _message(fix.label),
            "artifactChanges": [{"artifactLocation": self._artifact, "replacements": replacements}],
            "properties": {"safe": fix.safe},
        }

    def _region(self, start_offset: int, end_offset: int) -> _Json:
        start, end = self._positions[start_offset], self._positions[end_offset]
        return {
            "startLine": start.line,
            "startColumn": start.column,
            "endLine": end.line,
            "endColumn": end.column,
            "charOffset": start.characters,
            "charLength": end.characters - start.characters,
        }


def _artifact(name: str) -> _Json:
    path = Path(name)
    return {"uri": path.as_uri() if path.is_absolute() else quote(os.fsencode(path.as_posix()))}


def _message(text: str) -> _Json:
    """In a message `[text](target)` is a link and `{0}` a placeholder, unless they are escaped."""
    return {"text": visible(text).replace("](", "\\](").replace("{", "{{").replace("}", "}}")}
