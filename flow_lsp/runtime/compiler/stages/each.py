"""Stages that treat each value by itself."""

from collections.abc import Callable, Iterable, Iterator
from copy import copy
from functools import partial
from itertools import chain, compress, groupby

from msgspec import UNSET

from flow_lsp.base.status import invalid
from flow_lsp.language.constants import Value
from flow_lsp.language.formats import Slot, read_format
from flow_lsp.resolve import graph
from flow_lsp.runtime.compiler.amounts import count_of
from flow_lsp.runtime.compiler.context import Context
from flow_lsp.runtime.compiler.frames import Frame
from flow_lsp.runtime.compiler.reading import singly
from flow_lsp.runtime.compiler.stages.evaluation import Evaluation, Stage
from flow_lsp.runtime.compiler.stages.register import implements
from flow_lsp.runtime.execution.events import Logged
from flow_lsp.runtime.failures import located
from flow_lsp.runtime.streams.batches import Batch, Computed, Stream, Typed, in_batches, like
from flow_lsp.runtime.values import conversions, media, stages
from flow_lsp.runtime.values.formatting import compile_format, compile_log_format
from flow_lsp.runtime.values.hosts import normalize
from flow_lsp.runtime.values.kinds import KINDS
from flow_lsp.runtime.values.matching import compile_pattern


def string_of(stage: graph.Stage) -> str:
    return str(stage.literal.value) if stage.literal else ""


def emitting(evaluation: Evaluation, select: Callable[[Batch, Batch], Batch]) -> Stage:
    """A stage that makes its batch from each batch of values and their results."""

    def run(frame: Frame, upstream: Stream) -> Stream:
        for pair in evaluation.results(frame, upstream):
            if pair is None:
                yield None
            elif batch := select(*pair):
                yield batch

    return run


def the_results(_values: Batch, results: Batch) -> Batch:
    return Computed(results)


@implements("map")
def map_(cx: Context, stage: graph.Stage) -> Stage:
    return emitting(Evaluation(cx, stage), the_results)


@implements("scan")
def scan(cx: Context, stage: graph.Stage) -> Stage:
    return emitting(Evaluation(cx, stage).accumulating(), the_results)


@implements("text")
def text(cx: Context, stage: graph.Stage) -> Stage:
    return emitting(Evaluation(cx, stage).then(conversions.text), the_results)


@implements("json")
def json(cx: Context, stage: graph.Stage) -> Stage:
    evaluation = Evaluation(cx, stage).then(stages.parse_json)
    return emitting(evaluation, lambda _, read: Computed([v for v in read if v is not UNSET]))


@implements("truncate")
def truncate(cx: Context, stage: graph.Stage) -> Stage:
    evaluation = Evaluation(cx, stage)

    def run(frame: Frame, upstream: Stream) -> Stream:
        cut = partial(stages.truncate, count=count_of(stage.amount, frame))
        return emitting(copy(evaluation).then(cut), the_results)(frame, upstream)

    return run


@implements("strformat")
def strformat(cx: Context, stage: graph.Stage) -> Stage:
    evaluation, template = Evaluation(cx, stage), string_of(stage)
    if any(isinstance(part, Slot) and part.argument == 0 for part in read_format(template)):
        evaluation.refusing_null("the format's slot needs a value")
    return emitting(evaluation.then(compile_format(template)), the_results)


@implements("match")
def match(cx: Context, stage: graph.Stage) -> Stage:
    evaluation = Evaluation(cx, stage).then(compile_pattern(string_of(stage)).match)
    return emitting(evaluation, lambda _, found: Computed(f for f in found if f is not None))


@implements("where")
def where(cx: Context, stage: graph.Stage) -> Stage:
    def kept(values: Batch, results: Batch) -> Batch:
        is_plain = KINDS.issuperset(map(type, results))
        truths = results if is_plain else map(conversions.truth, results)
        return like(values, list(compress(values, truths)))

    evaluation = Evaluation(cx, stage)
    # A host's value can fail to give its truth, which `try` must cover.
    return emitting(evaluation.then(conversions.truth) if stage.tried else evaluation, kept)


@implements("flatten")
def flatten(cx: Context, stage: graph.Stage) -> Stage:
    def items(values: Batch, seen: Batch) -> Iterator[Batch]:
        pairs = zip(values, seen, strict=True)
        for are_lists, alike in groupby(pairs, lambda pair: type(pair[1]) is list):
            if are_lists:
                yield from _all_of(each for _, each in alike)
            else:
                yield like(values, [value for value, _ in alike])

    return _expanding(Evaluation(cx, stage).then(normalize), items)


@implements("chunk")
def chunk(cx: Context, stage: graph.Stage) -> Stage:
    size = stage.constant_count or 0
    evaluation = Evaluation(cx, stage).then(partial(stages.pieces, size=size))
    cut = _expanding(evaluation, lambda _, pieces: _all_of(pieces))
    return cut if size > 0 else refusing_count(cx, stage)


def _all_of(parts: Iterable[Iterable[Value]]) -> Iterator[Batch]:
    return map(Computed, in_batches(chain.from_iterable(parts)))


def _expanding(evaluation: Evaluation, expand: Callable[[Batch, Batch], Iterator[Batch]]) -> Stage:
    def run(frame: Frame, upstream: Stream) -> Stream:
        for pair in evaluation.results(frame, upstream):
            if pair is None:
                yield None
                continue
            for batch in expand(*pair):
                yield batch
                if frame.scheduler.should_pause():
                    yield None

    return run


def refusing_count(cx: Context, stage: graph.Stage) -> Stage:
    message = f"`{stage.name.text}` needs a count of at least 1, not {stage.constant_count}"
    site = cx.site(stage)

    def run(frame: Frame, upstream: Stream) -> Stream:
        yield from ()
        raise located(invalid(message), site)

    return run


@implements("mime")
def mime(cx: Context, stage: graph.Stage) -> Stage:
    fits = partial(media.glob_matches, string_of(stage))

    def run(frame: Frame, upstream: Stream) -> Stream:
        tags = {model: tag for tag, model in frame.instance.run.types.items()}
        for batch in upstream:
            if batch is None:
                yield None
            elif type(batch) is not list:
                if fits(batch.media_type if isinstance(batch, Typed) else media.JSON):
                    yield batch
            elif kept := [value for value in batch if fits(media.media_type_of(value, tags.get))]:
                yield kept

    return run


@implements("packb")
def packb(cx: Context, stage: graph.Stage) -> Stage:
    def run(frame: Frame, upstream: Stream) -> Stream:
        for batch in upstream:
            yield batch and Typed(batch, media.MSGPACK)

    return run


@implements("log")
def log(cx: Context, stage: graph.Stage) -> Stage:
    return _logging(Evaluation(cx, stage), stage.level)


@implements("logf")
def logf(cx: Context, stage: graph.Stage) -> Stage:
    evaluation = Evaluation(cx, stage)
    fill = compile_log_format(string_of(stage))
    return _logging(evaluation.then(lambda arguments: fill(*arguments)), stage.level)


def _logging(evaluation: Evaluation, level: str | None) -> Stage:
    site = evaluation.site

    def run(frame: Frame, upstream: Stream) -> Stream:
        # One at a time, so that a value that nothing reads is not logged.
        for pair in evaluation.results(frame, singly(upstream)):
            if pair:
                frame.instance.run.log(Logged(level or "info", pair[1][0], site.flow, site))
            yield pair and pair[0]

    return run
