"""Blocks, branches and loops."""

from collections.abc import Callable

from flow_lsp.base.status import Status, StatusException
from flow_lsp.language.constants import Value
from flow_lsp.resolve import graph
from flow_lsp.runtime.compiler.amounts import compile_amounts, count_of
from flow_lsp.runtime.compiler.completeness import INCOMPLETE, compile_lookup
from flow_lsp.runtime.compiler.context import Context
from flow_lsp.runtime.compiler.expressions import compile_value
from flow_lsp.runtime.compiler.frames import CompiledStep, Frame
from flow_lsp.runtime.compiler.reading import first_value, singly
from flow_lsp.runtime.failures import covered
from flow_lsp.runtime.scheduling.fibers import Waiting
from flow_lsp.runtime.streams.batches import Batch, Computed
from flow_lsp.runtime.values.conversions import truth
from flow_lsp.runtime.values.copies import snapshot
from flow_lsp.runtime.values.operators import part

_Pass = Callable[[Frame, int, Batch], Waiting[tuple[bool, Batch]]]
"""Runs a pass with its index and value. Gives whether the loop ends, and what it carries."""
_CARRIED, _DECIDE = "carried", "decide"


def block(cx: Context, step: graph.Block) -> CompiledStep:
    body, references = cx.body(step.bodies[0]), cx.if_skipped[step.bodies[0]]
    if not step.tried:
        return body

    def execute(frame: Frame) -> Waiting[Status | None]:
        try:
            yield from body(frame)
        except StatusException as error:
            status = covered(error)
            frame.release(references)
            return status
        return None

    return execute


def branch(cx: Context, step: graph.Branch) -> CompiledStep:
    conditions = [compile_value(cx, condition) for condition in step.conditions]
    bodies = [cx.body(body) for body in step.bodies]
    references, own_references = [cx.if_skipped[body] for body in step.bodies], cx.at_end[step]

    def execute(frame: Frame) -> Waiting[None]:
        taken = 0
        while taken < len(conditions) and not truth((yield from conditions[taken](frame))):
            taken += 1
        frame.release(
            reference for reference in own_references if isinstance(reference[1], graph.StreamRef)
        )
        for position, if_skipped in enumerate(references):
            if position != taken:
                frame.release(if_skipped)
        if taken < len(bodies):
            yield from bodies[taken](frame)

    return execute


def _compile_pass(cx: Context, loop: graph.Loop) -> _Pass:
    body, index_name = cx.body(loop.bodies[0]), loop.index
    variables = [(each, each.part[0] if each.part else None) for each in loop.variables]

    def run_pass(outer: Frame, index: int, value: Batch) -> Waiting[tuple[bool, Batch]]:
        limits = outer.scheduler.limits
        if index >= limits.max_loop_passes:
            raise limits.exceeded("max_loop_passes", "this loop has more passes")
        frame = Frame(outer.instance, outer, index)
        frame[index_name] = Computed([index])
        for variable, position in variables:
            frame[variable] = value if position is None else Computed([part(value[0], position)])
        try:
            yield from body(frame)
            ends = _DECIDE in frame and (yield from frame[_DECIDE](frame))
            return ends, frame.get(_CARRIED, value)
        finally:
            frame.close()

    return run_pass


def repeat_loop(cx: Context, step: graph.RepeatLoop) -> CompiledStep:
    run_pass = _compile_pass(cx, step)
    evaluate_max = compile_amounts(cx, step.amounts)
    initial = step.variables[0].initial if step.variables else None

    def execute(frame: Frame) -> Waiting[None]:
        frame[step, INCOMPLETE] = ""
        value: Batch = Computed([snapshot(initial.value) if initial else None])
        if evaluate_max:
            yield from evaluate_max(frame)
        for index in range(count_of(step.max, frame, graph.NOWHERE)):
            ends, value = yield from run_pass(frame, index, value)
            if ends:
                return
            if frame.scheduler.should_pause():
                yield None

    return execute


def for_loop(cx: Context, step: graph.ForLoop) -> CompiledStep:
    source, run_pass = cx.stream(step.source), _compile_pass(cx, step)
    evaluate_width = compile_amounts(cx, step.amounts)

    def in_sequence(frame: Frame) -> Waiting[None]:
        index = 0
        for value in singly(source(frame)):
            if value:
                ends, _ = yield from run_pass(frame, index, value)
                if ends:
                    return
                index += 1
            if value is None or frame.scheduler.should_pause():
                yield None

    def in_parallel(frame: Frame, width: int) -> Waiting[None]:
        scheduler, index, ending = frame.scheduler, 0, None
        passes = scheduler.group()
        passes.wake_at = width - 1
        try:
            for value in singly(source(frame)):
                if value:
                    passes.spawn(run_pass(frame, index, value), None)
                    index += 1
                else:
                    yield scheduler.park(passes)
                if passes.failure or len(passes.members) >= width:
                    yield from passes.join()
        except StatusException as error:
            covered(error)
            ending = error  # The values before a failure of the source still get their passes.
        passes.wake_at = 0
        yield from passes.join()
        if ending:
            raise ending

    def execute(frame: Frame) -> Waiting[None]:
        if evaluate_width:
            yield from evaluate_width(frame)
        width = count_of(step.parallel, frame)
        yield from in_parallel(frame, width) if width > 1 else in_sequence(frame)

    return execute if step.parallel else in_sequence


def carry(cx: Context, step: graph.Carry) -> CompiledStep:
    source, incomplete = cx.stream(step.source), compile_lookup(cx.roots[step])
    key = step.body.loop, INCOMPLETE

    def execute(frame: Frame) -> Waiting[None]:
        frame[_CARRIED] = Computed([(yield from first_value(source(frame)))])
        if frame.outer is not None and (reason := incomplete(frame)):
            frame.outer[key] = reason

    return execute


def until(cx: Context, step: graph.Until) -> CompiledStep:
    """Running the step only arms the condition, which is decided when the pass is over."""
    condition = compile_value(cx, step.condition)
    if cx.hooks:
        condition = cx.hooks.condition(cx, step, condition)
    references = cx.at_end.pop(step, [])

    def decide(frame: Frame) -> Waiting[bool]:
        holds: Value = yield from condition(frame)
        frame.release(references)
        return truth(holds) is not step.is_while

    def execute(frame: Frame) -> Waiting[None]:
        yield from ()
        frame[_DECIDE] = decide

    return execute
