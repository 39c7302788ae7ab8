"""Applying fixes until nothing changes."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from flow_lsp.base.diagnostic import Diagnostic, Fix
from flow_lsp.base.edits import edited, with_line_endings_of
from flow_lsp.project.diagnosis import Diagnosis

_MAX_CHECKS = 200
"""How often one file is checked again. It ends fixes that undo each other."""

Diagnose = Callable[[bytes], Diagnosis]


class Repair(NamedTuple):
    """What is left after fixing, and how many fixes were applied."""

    diagnosis: Diagnosis
    applied: int


def repair(diagnosis: Diagnosis, diagnose: Diagnose, *, unsafe: bool = False) -> Repair:
    """Apply the safe fixes, or all of them, except any that would add a syntax error."""
    applied = 0
    seen = {hash(diagnosis.source)}
    batches = _batches(diagnosis, unsafe)
    for _ in range(_MAX_CHECKS):
        if not batches:
            break
        batch = batches.pop()
        edits = (edit for fix in batch for edit in fix.edits)
        source = edited(diagnosis.source, with_line_endings_of(diagnosis.source, edits))
        after = None if hash(source) in seen else diagnose(source)
        if after and len(after.syntax_errors) <= len(diagnosis.syntax_errors):
            seen.add(hash(source))
            diagnosis, applied = after, applied + len(batch)
            batches = _batches(diagnosis, unsafe)
        elif middle := len(batch) // 2:
            # Bisect to find the fix that adds the syntax error.
            batches += batch[middle:], batch[:middle]
    return Repair(diagnosis, applied)


def _batches(diagnosis: Diagnosis, unsafe: bool) -> list[list[Fix]]:
    """Syntax fixes go in a batch of their own, so that a fixed error cannot mask a new one."""
    of_syntax = {(found.start, found.code) for found in diagnosis.syntax_errors}
    syntax = (d for d in diagnosis.diagnostics if (d.start, d.code) in of_syntax)
    others = (d for d in diagnosis.diagnostics if (d.start, d.code) not in of_syntax)
    return [batch for group in (others, syntax) if (batch := _compatible(group, unsafe))]


def _compatible(diagnostics: Iterable[Diagnostic], unsafe: bool) -> list[Fix]:
    """The first allowed fix of each diagnostic, except those that overlap an earlier fix."""
    firsts = (
        next((fix for fix in found.fixes if fix.edits and (fix.safe or unsafe)), None)
        for found in diagnostics
    )
    chosen: list[Fix] = []
    reached = -1
    for fix in sorted(filter(None, firsts), key=_extent):
        start, end = _extent(fix)
        if start > reached or reached == start < end:
            chosen.append(fix)
            reached = end
    return chosen


def _extent(fix: Fix) -> tuple[int, int]:
    return min(edit.start for edit in fix.edits), max(edit.end for edit in fix.edits)
