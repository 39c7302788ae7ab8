"""`flow fmt`: prints, rewrites or checks the layout of flows."""

import argparse
import os
import sys
from collections.abc import Iterator

from flow_lsp.base.errors import InputError
from flow_lsp.base.paths import STANDARD_INPUT
from flow_lsp.cli.process import UNUSABLE_INPUT, complain
from flow_lsp.cli.progress import with_progress
from flow_lsp.embedded import FLOW, language_of
from flow_lsp.embedded.formatting import format_file
from flow_lsp.format.changes import edit_between, unified_diff
from flow_lsp.project.files import read_argument, write_atomically
from flow_lsp.project.projects import Projects
from flow_lsp.report.colours import takes_colour
from flow_lsp.report.escapes import indented_json, visible, well_formed
from flow_lsp.report.json import diagnostics_as_json
from flow_lsp.report.model import FileReport, Style
from flow_lsp.report.text import blocks

_DIFFERS = 1


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        metavar="PATH",
        nargs="*",
        help="a file, a folder, or - for standard input (default: the current folder)",
    )
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("-i", "--in-place", action="store_true", help="rewrite the files")
    mode.add_argument("--check", action="store_true", help="name the files that would change")
    parser.add_argument("--diff", action="store_true", help="print the changes as a patch")
    purpose = "leave out what the setting `exclude` matches, even if it is named"
    parser.add_argument("--force-exclude", action="store_true", help=purpose)
    parser.add_argument(
        "--format",
        choices=("text", "json"),
        default="text",
        help="with json, print one flow.format/v1 result for each file",
    )
    parser.epilog = (
        "With -i, --check, --diff or --format json, the exit status is 1 if a file differs. "
        "It is 2 if one cannot be read, parsed or written."
    )


def run(options: argparse.Namespace) -> int:
    if options.diff and options.format == "json":
        raise InputError("--diff cannot be combined with --format json, which has the edits")
    if options.in_place and STANDARD_INPUT in options.paths:
        raise InputError("standard input cannot be rewritten; leave out -i")
    status = 0
    unlisted: list[InputError] = []
    projects = Projects()
    names = list(dict.fromkeys(_documents(options.paths or ["."], projects, unlisted)))
    if options.force_exclude:
        names = [name for name in names if name == STANDARD_INPUT or not projects.is_excluded(name)]
    for outcome in with_progress(map(_formatted, names), len(names), "Formatted"):
        try:
            if isinstance(outcome, InputError):
                raise outcome
            status = max(status, _deliver(*outcome, options))
        except InputError as error:
            complain(str(error))
            status = UNUSABLE_INPUT
    for problem in unlisted:
        complain(str(problem))
    return UNUSABLE_INPUT if unlisted else status


def _documents(paths: list[str], projects: Projects, problems: list[InputError]) -> Iterator[str]:
    for path in paths:
        if path == STANDARD_INPUT or not os.path.isdir(path):
            yield path
            continue
        try:
            yield from map(str, projects.files_under(path, problems=problems))
        except InputError as error:
            problems.append(error)


def _formatted(name: str) -> tuple[FileReport, bytes] | InputError:
    try:
        source = read_argument(name)
        formatted = format_file(source, language_of(name) or FLOW)
    except InputError as error:
        return error
    return FileReport(name, source, list(formatted.diagnostics)), formatted.text


def _deliver(report: FileReport, text: bytes, options: argparse.Namespace) -> int:
    sys.stderr.writelines(blocks(report, Style(colour=takes_colour(sys.stderr))))
    changed = text != report.source
    if options.in_place and changed:
        write_atomically(report.name, text, original=report.source)
    # As bytes, so that no platform translates the line endings.
    sys.stdout.buffer.write(_output(report, text, options))
    sys.stdout.buffer.flush()
    if report.diagnostics:
        return UNUSABLE_INPUT
    compares = options.in_place or options.check or options.diff or options.format == "json"
    return _DIFFERS if changed and compares else 0


def _output(report: FileReport, text: bytes, options: argparse.Namespace) -> bytes:
    if options.format == "json":
        return indented_json(_envelope(report, text)).encode()
    if options.diff:
        return b"".join(unified_diff(visible(report.name).encode(), report.source, text))
    if not (options.in_place or options.check):
        return b"" if report.diagnostics else text
    outcome = "reformatted" if options.in_place else "would be reformatted"
    return b"" if text == report.source else f"{visible(report.name)}: {outcome}\n".encode()


def _envelope(report: FileReport, text: bytes) -> dict[str, object]:
    edit = edit_between(report.source, text)
    return {
        "format": "flow.format/v1",
        "source": well_formed(report.name),
        "formatted": text.decode(),
        "changed": edit is not None,
        "edits": [edit] if edit else [],
        "diagnostics": diagnostics_as_json(report),
    }
