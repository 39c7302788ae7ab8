"""`flow-check --watch`: checks again whenever something that a check reads has changed."""

import argparse
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, NoReturn

import watchfiles

from flow_lsp.base.errors import InputError
from flow_lsp.cli.check_run import CheckRun
from flow_lsp.cli.process import complain
from flow_lsp.embedded import HOST_SUFFIXES
from flow_lsp.project.config import CONFIG_FILES, Overrides
from flow_lsp.project.projects import Projects
from flow_lsp.project.state_folder import STATE_FOLDER
from flow_lsp.project.walk import FLOW_SUFFIX
from flow_lsp.report.colours import takes_colour

_ENDINGS = (FLOW_SUFFIX, *HOST_SUFFIXES, *CONFIG_FILES, ".gitignore")
_CLEAR_SCREEN = "\x1b[2J\x1b[H"
_WAKE_MILLISECONDS = 100


class _Watched(NamedTuple):
    folders: frozenset[str]
    files: frozenset[str]
    """The files that matter whatever their names end in."""


def watch(options: argparse.Namespace, overrides: Overrides) -> NoReturn:
    """Runs until it is interrupted."""
    while True:
        watched = _watched(options, Projects(overrides))
        for _ in _rounds(watched, options):
            projects = Projects(overrides)  # It is the cache that spares a round its work.
            if _watched(options, projects) != watched:
                break
            _check(options, projects)


def _check(options: argparse.Namespace, projects: Projects) -> None:
    if takes_colour(sys.stdout):
        print(_CLEAR_SCREEN, end="", flush=True)
    try:
        CheckRun(options, projects).status()
    except InputError as error:
        complain(str(error))
    complain("Watching for changes; Ctrl-C ends it.")


def _watched(options: argparse.Namespace, projects: Projects) -> _Watched:
    folders: list[Path] = []
    files: list[Path] = [options.baseline] if options.baseline else []
    for path in map(Path, options.paths):
        project = projects.project_in(path) if path.is_dir() else projects.project_of(path)
        folders.append(project.root)
        files.append(path)
        with suppress(InputError):  # The check reports it.
            files += project.config.catalogues
            folders += project.config.sources or ()
    real_files = frozenset(map(os.path.realpath, files))
    real = [*map(os.path.realpath, folders)]
    real += (os.path.dirname(file) for file in real_files if not os.path.isdir(file))
    return _Watched(frozenset(map(_nearest_folder, real)), real_files)


def _nearest_folder(path: str) -> str:
    return next(str(p) for p in (Path(path), *Path(path).parents) if p.is_dir() or p == p.parent)


def _rounds(watched: _Watched, options: argparse.Namespace) -> Iterator[None]:
    """Yields once the watcher is in place, so that no change is missed, then after each change."""
    report = os.path.realpath(options.output) if options.output else None
    cache = options.cache_dir and os.path.realpath(options.cache_dir)

    def matters(change: watchfiles.Change, path: str) -> bool:
        is_ours = STATE_FOLDER in path.split(os.sep)[-3:]
        if is_ours or (cache and path in (cache, os.path.join(cache, ".gitignore"))):
            return False
        if path in watched.files or path.endswith(_ENDINGS):
            return path != report
        # A folder that is moved gives one change, and none for the files in it.
        gone = change is watchfiles.Change.deleted and not os.path.splitext(path)[1]
        return gone or (change is watchfiles.Change.added and os.path.isdir(path))

    ordinary = watchfiles.DefaultFilter()
    batches = watchfiles.watch(
        *watched.folders,
        watch_filter=None,  # With a filter, a busy file that it drops would hold back every yield.
        rust_timeout=_WAKE_MILLISECONDS,
        yield_on_timeout=True,
        ignore_permission_denied=True,
    )
    next(batches)
    yield
    for changes in batches:
        if any(matters(*change) and ordinary(*change) for change in changes):
            yield
