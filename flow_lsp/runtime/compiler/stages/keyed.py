"""Stages that find the values that share a key."""

from collections.abc import Hashable

from flow_lsp.base.status import invalid
from flow_lsp.base.wording import quoted
from flow_lsp.language.constants import Value
from flow_lsp.language.equality import equality_key
from flow_lsp.resolve import graph
from flow_lsp.runtime.compiler.context import Context
from flow_lsp.runtime.compiler.frames import Frame
from flow_lsp.runtime.compiler.stages.evaluation import Evaluation, Stage
from flow_lsp.runtime.compiler.stages.register import implements
from flow_lsp.runtime.compiler.stages.size_counter import SizeCounter
from flow_lsp.runtime.compiler.terms import null_failure
from flow_lsp.runtime.failures import located
from flow_lsp.runtime.streams.batches import Computed, Stream, in_batches, like
from flow_lsp.runtime.values.conversions import displayed, text
from flow_lsp.runtime.values.sizes import deep_normalize, too_deep


def _with_identity(key: Value) -> tuple[Value, Hashable]:
    if type(key) is str or type(key) is int:
        return key, key
    try:
        return key, equality_key(deep_normalize(key))
    except RecursionError:
        raise too_deep() from None


@implements("distinct")
def distinct(cx: Context, stage: graph.Stage) -> Stage:
    return _first_of_each(Evaluation(cx, stage).then(displayed).then(_with_identity))


@implements("distinct by")
def distinct_by(cx: Context, stage: graph.Stage) -> Stage:
    return _first_of_each(Evaluation(cx, stage).then(_with_identity))


def _first_of_each(evaluation: Evaluation) -> Stage:
    def run(frame: Frame, upstream: Stream) -> Stream:
        seen: set[Hashable] = set()
        counter = SizeCounter(frame, evaluation.site, "max_buffered_bytes")
        for pair in evaluation.results(frame, upstream):
            if pair is None:
                yield None
                continue
            fresh, keys = [], []
            for value, (key, identity) in zip(*pair, strict=True):
                if identity not in seen:
                    seen.add(identity)
                    fresh.append(value)
                    keys.append(key)
            if fresh:
                counter.add(keys)
                yield like(pair[0], fresh)

    return run


@implements("group by")
def group_by(cx: Context, stage: graph.Stage) -> Stage:
    evaluation = Evaluation(cx, stage).then(_with_identity)

    def run(frame: Frame, upstream: Stream) -> Stream:
        groups: dict[Hashable, dict[str, Value]] = {}
        counter = SizeCounter(frame, evaluation.site, "max_buffered_bytes")
        for pair in evaluation.results(frame, upstream):
            if pair is None:
                yield None
                continue
            counter.add(pair[0])
            opened = []
            for value, (key, identity) in zip(*pair, strict=True):
                if group := groups.get(identity):
                    group["values"].append(value)
                else:
                    groups[identity] = {"key": key, "values": [value]}
                    opened.append({"key": key, "values": []})
            if opened:
                counter.add(opened)
        for batch in in_batches(groups.values()):
            yield Computed(batch)
            if frame.scheduler.should_pause():
                yield None

    return run


@implements("index by")
def index_by(cx: Context, stage: graph.Stage) -> Stage:
    written = quoted(cx.flow.text_of(stage.terms[0]))

    def key_text(key: Value) -> str:
        if key is None:
            raise null_failure(written, "`index by` needs a key")
        return text(key)

    evaluation = Evaluation(cx, stage).then(key_text)

    def run(frame: Frame, upstream: Stream) -> Stream:
        table: dict[str, Value] = {}
        counter = SizeCounter(frame, evaluation.site, "max_value_bytes")
        for pair in evaluation.results(frame, upstream):
            if pair is None:
                yield None
                continue
            counter.add(pair[0])
            counter.add(pair[1])
            for value, key in zip(*pair, strict=True):
                if key in table:
                    message = f"two values have the key {quoted(key)}; `group by` keeps both"
                    yield from evaluation.drop(
                        frame, located(invalid(message), evaluation.site), value
                    )
                else:
                    table[key] = value
        yield Computed([table])

    return run
