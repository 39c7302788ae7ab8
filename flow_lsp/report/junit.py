"""JUnit XML: a suite for each file, with a case for each diagnostic or one that passes."""

from collections.abc import Iterable, Iterator
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from flow_lsp.base.diagnostic import Diagnostic
from flow_lsp.report.escapes import visible
from flow_lsp.report.model import FileReport, Style
from flow_lsp.report.places import Position, explanation, positions_in


def render(reports: Iterable[FileReport], style: Style) -> Iterator[str]:
    root = Element("testsuites", name="flow-check")
    root.extend([_suite(report) for report in reports])
    _count_cases(root)
    indent(root)
    yield f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _suite(report: FileReport) -> Element:
    path, positions = visible(report.name), positions_in(report)
    suite = Element("testsuite", name=path)
    for found in report.diagnostics:
        suite.append(_case(found, path, positions, fails=found.severity in report.failing))
    if not report.diagnostics:
        case = SubElement(suite, "testcase", name="flow-check", classname=path)
        if report.failure:
            SubElement(case, "error", message=visible(report.failure))
    _count_cases(suite)
    return suite


def _case(found: Diagnostic, path: str, positions: dict[int, Position], *, fails: bool) -> Element:
    """A case fails when its diagnostic fails the check, so the two never disagree."""
    at = positions[found.start]
    case = Element("testcase", name=f"{found.code} at {at.line}:{at.column}", classname=path)
    if fails:
        body = SubElement(case, "failure", message=visible(found.full_message), type=found.code)
    else:
        body = SubElement(case, "system-out")
    details = "\n".join(map(visible, explanation(found, positions)))
    body.text = f"{path}:{at.line}:{at.column}: {found.severity}: {details}"
    return case


def _count_cases(parent: Element) -> None:
    for total, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error")):
        parent.set(total, str(sum(1 for _ in parent.iter(tag))))
