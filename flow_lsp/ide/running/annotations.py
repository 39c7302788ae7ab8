"""What a run showed at each pipe, stage, call and `let`, worded for hints and hover."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from flow_lsp.base.span import Span
from flow_lsp.base.wording import counted, shortened
from flow_lsp.ide.files import Location, SourceFile
from flow_lsp.ide.help import Code, Help
from flow_lsp.ide.running.trace_summary import Activity, FlowRecord, TraceSummary, Values
from flow_lsp.language.types import Kind, Type
from flow_lsp.report.escapes import visible
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import Flow
from flow_lsp.runtime.api.traces import records

_LONGEST_VALUE = 32
_LONGEST_MESSAGE = 60


class Annotation(NamedTuple):
    place: Location
    """The inlay hint stands at the end of this place."""
    label: str
    help: Help


class _Note(NamedTuple):
    span: Span
    label: str
    help: Help


def annotations(summary: TraceSummary, file: SourceFile, start: int, end: int) -> list[Annotation]:
    """The annotations of the flows that touch a range of the file."""
    return [
        Annotation(document.place(note.span, base), note.label, note.help)
        for document in file.documents()
        for base, flow in document.declarations_in(start, end)
        if isinstance(flow, Flow) and (record := summary.of(file, flow))
        for note in _notes(flow, record)
    ]


def failures(summary: TraceSummary, file: SourceFile) -> Iterator[tuple[Location, records.Failure]]:
    """The failure that ended the run, if it happened in this file, with its first line."""
    for document in file.documents():
        for base, flow in document.declarations:
            record = summary.of(file, flow) if isinstance(flow, Flow) else None
            if record and record.failure:
                (start, end), failure = record.failure
                line = b"".join(flow.syntax.text[start:end].splitlines()[:1])
                yield document.place(Span(start, start + len(line)), base), failure


def failure_details(failure: records.Failure) -> list[str]:
    held = [("it", failure.it)] if failure.it is not None else []
    held += [(each.name, each.value) for each in failure.variables]
    return [*filter(None, [failure.cause]), *(f"{name} = {_line(value)}" for name, value in held)]


def _notes(flow: Flow, record: FlowRecord) -> Iterator[_Note]:
    for stage in flow.stages:
        if activity := record.stages.get((stage.start, stage.end)):
            yield _note(stage, activity, {"": (activity.values[""], stage.type)})
    for root in flow.roots:
        span = root.stream if root.step is None else None
        if span and (activity := record.lets.get((span.start, span.end))):
            types = {each.name: each.type for each in root.names}
            held = {n: (values, types[n]) for n, values in activity.values.items() if n in types}
            has_stage_hint = isinstance(span, graph.Pipeline) and list(held) == list(types)[:1]
            if activity.failure or not (has_stage_hint and span.count.is_one):
                yield _note(span, activity, held)
    for step in flow.steps:
        if (activity := record.steps.get((step.start, step.end))) is None:
            continue
        if isinstance(step, graph.Pipe) and not _is_constant_argument(step):
            yield _note(step, activity, _written_by(step, activity, record))
        elif isinstance(step, graph.CallStep):
            ports = step.signature.outputs if step.signature else {}
            given = {
                n: (v, ports[n].type if n in ports else None) for n, v in activity.values.items()
            }
            yield _note(step, activity, given, is_named=True)
        elif isinstance(step, graph.Ending) and activity.failure:
            yield _note(step, activity, {})


def _is_constant_argument(pipe: graph.Pipe) -> bool:
    source = pipe.source
    is_constant = isinstance(source, graph.Computed) and isinstance(source.term, graph.Constant)
    return is_constant and pipe.argument_of is not None


_Shown = Mapping[str, tuple[Values, Type | None]]


def _written_by(pipe: graph.Pipe, activity: Activity, record: FlowRecord) -> _Shown:
    """The values that a pipe wrote. For `_`, those of its last stage or of the call it reads."""
    source = pipe.source
    written = [activity.values.get(each.channel.title, Values()) for each in pipe.writes]
    if not written and isinstance(source, graph.Pipeline) and source.stages:
        last = record.stages.get((source.stages[-1].start, source.stages[-1].end))
        written = [last.values[""]] if last else []
    port = source.target if isinstance(source, graph.StreamRef) else None
    if not written and isinstance(port, graph.Channel) and port.call and port.body is pipe.body:
        call = record.steps.get((port.call.start, port.call.end))
        written = [call.values[port.name]] if call and port.name in call.values else []
    return {"": (max(written, key=lambda each: each.count), source.type)} if written else {}


def _note(span: Span, activity: Activity, shown: _Shown, *, is_named: bool = False) -> _Note:
    is_named |= len(shown) > 1
    parts = [f"{name}: " * is_named + _summary(*each) for name, each in shown.items()]
    blocks: list[Code | str] = [_heading(activity)]
    for name, (values, type_) in shown.items():
        blocks += [
            f"`{name}`: " * is_named + counted(values.count, "value"),
            _listing(values, type_),
        ]
    if failure := activity.failure:
        parts = [*parts[: not is_named], f"✗ {_cut(failure.message, _LONGEST_MESSAGE)}"]
        lines = [f"{failure.code}: {failure.message}", *failure_details(failure)]
        blocks += ["It failed:", Code("\n".join(lines))]
    elif activity.stopped == activity.times:
        parts = [*parts, "stopped"] if any(v.count for v, _ in shown.values()) else ["stopped"]
    return _Note(span, " · ".join(parts) or "done", Help(*blocks))


def _heading(activity: Activity) -> str:
    counts = {"times": activity.times, "failed": activity.failed, "stopped": activity.stopped}
    facts = [f"{n:,} {word}" for word, n in counts.items() if n and activity.times > 1]
    facts += [f"{activity.seconds * 1000:,.1f} ms"] if activity.seconds else []
    return f"In the run ({', '.join(facts)}):" if facts else "In the run:"


def _summary(values: Values, type_: Type | None) -> str:
    count = counted(values.count, "value")
    if values.last is None:
        return count
    last = _spelt(_cut(values.last, _LONGEST_VALUE), type_)
    return f"{count}: {last}" if values.count == 1 else f"{count}, last {last}"


def _listing(values: Values, type_: Type | None) -> Code | str:
    lines = [_spelt(_line(each), type_) for each in values.first]
    if values.last is not None and values.count > len(lines):
        lines += ["…"] * (values.count > len(lines) + 1) + [_spelt(_line(values.last), type_)]
    return Code("\n".join(lines)) if lines else ""


def _spelt(preview: str, type_: Type | None) -> str:
    """A preview with quotes if it is a string. A trace leaves them out."""
    is_text = type_ and type_.kind is Kind.STRING and not (type_.nullable and preview == "null")
    return f'"{preview}"' if is_text or not preview else preview


def _line(text: str) -> str:
    return visible(text.replace("\n", "\\n"))


def _cut(text: str, length: int) -> str:
    return shortened(_line(text), length)
