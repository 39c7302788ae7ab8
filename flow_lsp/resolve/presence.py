"""Whether a destination can be left without a value, and why."""

from flow_lsp.base.span import Span
from flow_lsp.base.wording import quoted
from flow_lsp.language.types import NullSource
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import Flow
from flow_lsp.resolve.conditions import test_of
from flow_lsp.resolve.destinations import by_inner_step
from flow_lsp.resolve.facts import (
    FALSE,
    TRUE,
    Gap,
    Test,
    all_of,
    any_of,
    failed,
    is_possible,
    when_any,
)
from flow_lsp.resolve.guards import Guards, by_arm


def gaps_of(flow: Flow, channel: graph.Channel, guards: Guards) -> tuple[NullSource, ...]:
    """Why a destination may get no value.

    It is empty if a write is certain, and also if there is none, which other rules report.
    """
    writes = [write for write in channel.writes if write.how is not graph.Writing.DRAIN]
    if flow.lost_writes or not writes:
        return ()
    first = writes[0]
    if len(writes) == 1 and first.body is channel.body and _is_plain_pipe(first):
        return first.step.source.gaps if isinstance(first.step, graph.Pipe) else ()
    search = _Search(flow, channel, guards)
    when = search.unwritten(channel.body, writes)
    if not search.causes or not guards.in_body(channel.body).allows(when) or not is_possible(when):
        return ()
    cause = search.causes[0]
    return (Gap(cause.start, cause.end, text=cause.text, origin=cause.origin, when=when),)


def nulls_of(channel: graph.Channel) -> tuple[NullSource, ...]:
    """Why a value that is written to it may be null."""
    pipes = (write.step for write in channel.writes if write.how is graph.Writing.PIPE)
    return tuple(
        source
        for pipe in pipes
        if isinstance(pipe, graph.Pipe)
        for source in pipe.source.type.why_null
    )


def _is_plain_pipe(write: graph.Write) -> bool:
    return (
        write.how is graph.Writing.PIPE
        and isinstance(write.step, graph.Pipe)
        and not write.step.tried
    )


class _Search:
    """Finds the conditions under which some writes leave their destination without a value."""

    def __init__(self, flow: Flow, channel: graph.Channel, guards: Guards) -> None:
        self._flow, self._title, self._guards = flow, quoted(channel.title), guards
        self.causes: list[NullSource] = []

    def _note(self, at: Span, text: str) -> None:
        self.causes.append(NullSource(at.start, at.end, text=text))

    def unwritten(self, body: graph.Body, writes: list[graph.Write]) -> Test:
        tests, noted = [], len(self.causes)
        direct, nested = by_inner_step(body, writes)
        for write in direct:
            tests.append(self._of_write(write))
        for step, by_body in nested.items() if FALSE not in tests else ():
            tests.append(self._of_step(step, by_body))
        if (test := all_of(tests)) is FALSE:
            del self.causes[noted:]
        return test

    def _of_write(self, write: graph.Write) -> Test:
        if write.how is graph.Writing.INTO:
            self._note(write, "this is written only if a value fails")
            return TRUE
        if not isinstance(pipe := write.step, graph.Pipe):
            return FALSE  # The reader of an aborted stream fails with the reason that it was given.
        self.causes += pipe.source.gaps
        if pipe.tried:
            self._note(write, "a `try` pipe may fail before it writes")
        return any_of((when_any(pipe.source.gaps), failed(pipe) if pipe.tried else FALSE))

    def _of_body(self, body: graph.Body, writes: list[graph.Write]) -> Test:
        test = self.unwritten(body, writes)
        return test if test is FALSE else all_of((test, self._guards.ends_well(body)))

    def _of_step(self, step: graph.Step, by_body: dict[graph.Body, list[graph.Write]]) -> Test:
        assert isinstance(step, graph.Compound)
        tests = [self._of_body(body, by_body.get(body, [])) for body in step.bodies]
        keyword = self._flow.keyword_of(step)
        if isinstance(step, graph.Branch):
            skips = (
                t is not FALSE for b, t in zip(step.bodies, tests, strict=True) if b not in by_body
            )
            if len(step.bodies) == len(step.conditions) or any(skips):
                self._note(keyword, f"not every branch writes {self._title}")
            return by_arm(step, tests)
        if isinstance(step, graph.Block):
            if step.tried:
                self._note(keyword, f"this block may fail before it writes {self._title}")
            return any_of((tests[0], failed(step) if step.tried else FALSE))
        each_pass = tests[0]
        if (
            isinstance(step, graph.RepeatLoop)
            and step.until
            and step.until.condition
            and not step.max
        ):
            ends = test_of(step.until.condition.term, not step.until.is_while)
            each_pass = all_of((each_pass, ends))
        gaps = step.source.gaps if isinstance(step, graph.ForLoop) else ()
        self.causes += gaps
        return any_of((each_pass if is_possible(each_pass) else FALSE, when_any(gaps)))
