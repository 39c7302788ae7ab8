"""A trace, summed up for each place in its flows, and matched to the flows that an editor has."""

import os
import re
from bisect import bisect_right
from pathlib import PurePath

from msgspec import Struct

from flow_lsp.base.errors import InputError
from flow_lsp.base.span import ByteRange
from flow_lsp.embedded import FLOW, language_of
from flow_lsp.ide.files import SourceFile
from flow_lsp.project.files import unreadable
from flow_lsp.resolve.checked import Flow
from flow_lsp.runtime.api.traces import Trace, decode_trace, records

MAX_TRACE_BYTES = 64 * 2**20
_MAX_FIRST = 3
_BLANKS = re.compile(rb"[ \t]*")
_LINE_END = re.compile(rb"\r?\n|\r")
_STAR = ord("*")

_LineStarts = tuple[int, int]
"""Where the text of one line starts in the traced document, and in the flow."""


class Values(Struct):
    """What went through one place, in all the times that it ran."""

    count: int = 0
    first: list[str] = []
    last: str | None = None

    def add(self, count: int, first: list[str], last: str | None) -> None:
        if len(self.first) == self.count:
            self.first += first[: _MAX_FIRST - len(self.first)]
        self.count += count
        if count:
            self.last = first[-1] if last is None and len(first) == count else last


class Activity(Struct):
    """All the runs of a statement, a stage or a `let`."""

    times: int = 0
    done: int = 0
    failed: int = 0
    seconds: float = 0
    values: dict[str, Values] = {}
    """By destination, output or name. Those of a stage are under the empty name."""
    failure: records.Failure | None = None

    @property
    def stopped(self) -> int:
        """The runs that were cancelled, or that have no end in the trace."""
        return self.times - self.done - self.failed

    def add(self, passed: list[records.Passed]) -> None:
        for each in passed:
            self.values.setdefault(each.to, Values()).add(each.count, each.previews, each.last)


class FlowRecord(Struct):
    """What a trace has of one flow. Offsets count from the start of its document or its flow."""

    steps: dict[ByteRange, Activity] = {}
    stages: dict[ByteRange, Activity] = {}
    lets: dict[ByteRange, Activity] = {}
    failure: tuple[ByteRange, records.Failure] | None = None
    """The failure that ended the run, with its place, if it happened in this flow."""


def read_summary(path: str) -> "TraceSummary":
    """Read a trace file. Raises `InputError` if it is not one."""
    try:
        if os.path.getsize(path) > MAX_TRACE_BYTES:
            raise InputError(
                f"{path}: an editor shows a trace of up to {MAX_TRACE_BYTES >> 20} MiB"
            )
        if not os.path.isfile(path):
            raise unreadable(path, "it is not a file")
        with open(path, "rb") as file:
            return TraceSummary(decode_trace(file.read(), path))
    except OSError as error:
        raise unreadable(path, error) from None


class TraceSummary:
    def __init__(self, trace: Trace) -> None:
        self._documents: dict[int, records.Document] = {}
        self._flows: dict[str, dict[int, FlowRecord]] = {}
        """By the flow's name, and then by the number of its document."""
        self._matches: dict[tuple[str, str, int], tuple[bytes, FlowRecord]] = {}
        self._read(trace)

    def _record(self, at: records.Place) -> FlowRecord:
        return self._flows.setdefault(at.flow, {}).setdefault(at.source, FlowRecord())

    def _read(self, trace: Trace) -> None:
        started: dict[int, records.Start] = {}
        failures: dict[int | tuple[str, str] | None, records.Failure] = {}
        for each in trace.records:
            match each:
                case records.Document():
                    self._documents[each.source] = each
                case records.Failure():
                    failures[each.id] = each
                case records.Start():
                    started[each.step] = each
                    if _is_statement(each) and (at := each.at):
                        _activity(self._record(at).steps, at).times += 1
                case records.Let(at=at):
                    activity = _activity(self._record(at).lets, at)
                    activity.times += 1
                    self._ended(activity, at, each, failures.get(each.failure))
                case records.End() if start := started.pop(each.step, None):
                    failure = failures.get(each.failure)
                    if not failure and each.code not in ("OK", "CANCELLED"):
                        # A trace need not have `failure` records. Blame the first step to end so.
                        status = each.code, each.message
                        if start.at and start.kind != "flow" and status not in failures:
                            own = records.Failure(-1, each.step, *status, start.at, t=each.t)
                            failures[status] = own
                        failure = failures.get(status)
                    if _is_statement(start) and start.at:
                        activity = _activity(self._record(start.at).steps, start.at)
                        activity.seconds += each.t - start.t
                        self._ended(activity, start.at, each, failure)
                    is_whole_run = start.parent is None and each.code != "OK"
                    if is_whole_run and failure:
                        place = failure.at.start, failure.at.end
                        self._record(failure.at).failure = place, failure

    def _ended(
        self,
        activity: Activity,
        at: records.Place,
        end: records.End | records.Let,
        failure: records.Failure | None,
    ) -> None:
        activity.add(end.values)
        code = end.code if isinstance(end, records.End) else "OK"
        if failure:
            activity.failure, activity.failed = failure, activity.failed + 1
        elif code == "OK":
            activity.done += 1
        for each in end.stages:
            stage = _activity(self._record(at).stages, each)
            stage.times, stage.done = stage.times + 1, stage.done + 1
            stage.add([records.Passed("", each.count, [], each.last)])

    def of(self, file: SourceFile, flow: Flow) -> FlowRecord | None:
        """The record of a flow, with offsets into it. None unless it ran and is unedited since."""
        text = flow.syntax.text
        for source, record in self._flows.get(flow.name, {}).items():
            key, document = (file.path, flow.name, source), self._documents.get(source)
            if key not in self._matches and document and _may_be_from(document.name, file):
                ran, inside = document.text.encode(), _some_offset(record)
                if lines := _aligned(text, ran, inside):
                    self._matches[key] = text, _moved(record, lines)
            if key in self._matches and self._matches[key][0] == text:
                return self._matches[key][1]
        return None


def _is_statement(start: records.Start) -> bool:
    """Whether a step is a statement. Others have the place of the statement around them."""
    return start.kind not in ("flow", "attempt", "pass")


def _activity(
    known: dict[ByteRange, Activity], at: records.Place | records.StageValues
) -> Activity:
    return known.get((at.start, at.end)) or known.setdefault((at.start, at.end), Activity())


def _may_be_from(name: str, file: SourceFile) -> bool:
    """Whether a traced document may be this file. A program may give a string any name."""
    if language_of(name) is None:
        return file.language != FLOW or name in ("-", os.path.basename(file.path))
    path = PurePath(name.replace("\\", "/"))
    parts = [path.name] if path.is_absolute() else [p for p in path.parts if p != ".."]
    is_same = list(PurePath(file.path).parts[-len(parts) :]) == parts
    return is_same or (file.language != FLOW and language_of(name) == FLOW)


def _some_offset(record: FlowRecord) -> int:
    spans = (*record.steps, *record.lets, *([record.failure[0]] if record.failure else ()))
    return min((start for start, _ in spans), default=0)


def _aligned(flow: bytes, document: bytes, inside: int) -> list[_LineStarts] | None:
    """Where the text of each line starts in the document and in the flow, if it is there.

    A host may indent a string or end its lines in another way, and a trace has stars for secrets.
    """
    lines, offset = [], 0
    for line in flow.splitlines(keepends=True):
        text = line.lstrip(b" \t")
        lines.append((offset + len(line) - len(text), text.rstrip(b"\r\n")))
        offset += len(line)
    first = lines[0][1]
    start = inside + len(first)
    while (start := document.rfind(first[:4], 0, start + 3)) >= 0:
        if (found := _lines_at(start, lines, document)) and start <= inside:
            return found if inside <= found[-1][0] + len(lines[-1][1]) else None
    return None


def _lines_at(at: int, lines: list[tuple[int, bytes]], document: bytes) -> list[_LineStarts] | None:
    found: list[_LineStarts] = []
    for offset, text in lines:
        if found:
            if not (ended := _LINE_END.match(document, at)):
                return None
            at = blanks.end() if (blanks := _BLANKS.match(document, ended.end())) else at
        ran = document[at : at + len(text)]
        is_alike = len(ran) == len(text) and (
            ran == text or all(a in (b, _STAR) for a, b in zip(ran, text, strict=True))
        )
        if not is_alike:
            return None
        found.append((at, offset))
        at += len(text)
    return found


def _moved(record: FlowRecord, lines: list[_LineStarts]) -> FlowRecord:
    def offset(at: int) -> int:
        ran, own = lines[max(bisect_right(lines, at, key=lambda line: line[0]) - 1, 0)]
        return own + at - ran

    def span(place: ByteRange) -> ByteRange:
        return offset(place[0]), offset(place[1])

    steps, stages, lets = (
        {span(place): activity for place, activity in each.items()}
        for each in (record.steps, record.stages, record.lets)
    )
    failure = record.failure and (span(record.failure[0]), record.failure[1])
    return FlowRecord(steps, stages, lets, failure)
