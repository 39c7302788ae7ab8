"""`flow-check`, also spelt `flow check`: its flags."""

import argparse
import gc
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from flow_lsp.base.bulk import bulk_work
from flow_lsp.base.errors import InputError
from flow_lsp.base.paths import STANDARD_INPUT
from flow_lsp.cli.process import as_process, new_parser, parsed
from flow_lsp.project.state_folder import CACHE
from flow_lsp.report.formats import FORMATS

_EXIT_STATUSES = (
    "The exit status is 0 without errors, 1 with errors, and 2 if a file or a setting is unusable."
)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = new_parser("flow-check", "find the mistakes in flows")
    add_arguments(parser)
    given = sys.argv[1:] if arguments is None else arguments
    return as_process(lambda: run(parsed(parser, given)))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [OPTION...] [PATH...]"
    parser.epilog = _EXIT_STATUSES
    add = parser.add_argument
    add("paths", nargs="*", metavar="PATH", help="files, folders, or `-` (default: `.`)")
    add("--stdin-filename", metavar="FILE", help="the file that standard input stands for")
    add("--watch", action="store_true", help="check again whenever a file changes")
    _add_report_flags(parser)
    _add_setting_flags(parser)
    _add_adoption_flags(parser)
    _add_cache_flags(parser)


def _add_report_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the report").add_argument
    formats = f"one of {', '.join(FORMATS)} (default: text)"
    add("--format", choices=FORMATS, default="text", metavar="FORMAT", help=formats)
    add("-o", "--output", type=Path, metavar="FILE", help="write the report to this file")
    add("-q", "--quiet", action="store_true", help="say nothing about files without problems")


def _add_setting_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("settings", "These override the project's configuration.")
    add = group.add_argument
    for flag, word, purpose in (
        ("--catalogue", "FILE", "take actions from this catalogue too"),
        ("--exclude", "PATTERN", "leave out what matches, as in `.gitignore`"),
    ):
        add(flag, action="append", default=[], metavar=word, help=f"{purpose} (repeatable)")
    add("--force-exclude", action="store_true", help="leave out excluded files even if named")
    for flag, purpose in (("--select", "report only"), ("--ignore", "do not report")):
        codes = f"{purpose} these codes or families, separated by commas"
        add(flag, action="extend", type=_selectors, metavar="CODES", help=codes)
    strict = "fail on warnings, and on actions that are found nowhere"
    add("--strict", action=argparse.BooleanOptionalAction, help=strict)
    fences = "in folders, check the `flow` fences of Markdown files too"
    add("--markdown", action=argparse.BooleanOptionalAction, help=fences)


def _add_adoption_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("fixes and baselines")
    add, add_one_of = group.add_argument, group.add_mutually_exclusive_group().add_argument
    add_one_of("--fix", action="store_true", help="apply the safe fixes")
    add_one_of("--diff", action="store_true", help="print what `--fix` would change")
    add("--unsafe-fixes", action="store_true", help="apply guesses too, such as a likely name")
    add("--baseline", type=Path, metavar="FILE", help="report only what this file does not list")
    record = "record the present findings, in FILE or else in the file of `--baseline`"
    add_one_of("--write-baseline", nargs="?", const=True, metavar="FILE", help=record)


def _add_cache_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the cache").add_argument
    is_off = os.environ.get("FLOW_NO_CACHE", "").lower() not in ("", "0", "false")
    purpose = "neither read nor write the cache (or set FLOW_NO_CACHE=1)"
    add("--no-cache", action="store_true", default=is_off, help=purpose)
    folder = os.environ.get("FLOW_CACHE_DIR")
    purpose = f"keep it here (default: FLOW_CACHE_DIR, or {CACHE} in the project)"
    add("--cache-dir", type=_folder, default=folder, metavar="FOLDER", help=purpose)


def _folder(text: str) -> Path | None:
    """A script's unset variable gives the empty text, which must not mean the working folder."""
    return Path(text) if text else None


def _selectors(text: str) -> list[str]:
    return text.replace(",", " ").split()


def run(options: argparse.Namespace) -> int:
    _complete_options(options)
    with bulk_work():
        status = _check(options)
        gc.freeze()  # Looking for garbage at exit would be waste.
    return status


def _check(options: argparse.Namespace) -> int:
    from flow_lsp.cli.check_run import CheckRun
    from flow_lsp.project.config import Overrides
    from flow_lsp.project.projects import Projects
    from flow_lsp.project.selection import disabled_by

    gc.freeze()  # What is imported lives to the end.
    disabled_by(options.select, options.ignore or ())  # Refuses an unknown code before any work.
    overrides = Overrides(
        catalogues=tuple(map(Path, options.catalogue)),
        exclude=tuple(options.exclude),
        select=None if options.select is None else tuple(options.select),
        ignore=tuple(options.ignore or ()),
        strict=options.strict,
        markdown=options.markdown,
    )
    if options.watch:
        from flow_lsp.cli.watch import watch

        gc.enable()
        watch(options, overrides)
    return CheckRun(options, Projects(overrides)).status()


def _complete_options(options: argparse.Namespace) -> None:
    """Fill in what flags leave to each other, and refuse those that contradict."""
    if isinstance(word := options.write_baseline, str):
        if options.baseline:
            options.paths.append(word)  # The file is named already, so this is a PATH.
        else:
            options.baseline = Path(word)
        options.write_baseline = True
    options.paths = options.paths or [STANDARD_INPUT if options.stdin_filename else "."]
    piped = STANDARD_INPUT in options.paths
    for wrong, reason in (
        (options.write_baseline and not options.baseline, "`--write-baseline` needs a FILE"),
        (options.write_baseline and options.watch, "`--watch` cannot write a baseline"),
        (options.stdin_filename and not piped, "`--stdin-filename` needs `-` among the paths"),
        (options.watch and piped, "`--watch` cannot follow standard input"),
        (options.select == [], "`--select` needs a code or a family"),
        (options.output and options.diff, "`--diff` makes no report for `--output`"),
        (options.output and options.write_baseline, "`--write-baseline` makes no report"),
    ):
        if wrong:
            raise InputError(reason)
