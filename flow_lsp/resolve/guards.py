"""The facts that hold at each statement: from the `if`s and loops around it, and from `after`."""

from flow_lsp.language.narrowing import IS_TRUE
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import Flow
from flow_lsp.resolve.conditions import test_of
from flow_lsp.resolve.facts import (
    FALSE,
    NO_FACTS,
    TRUE,
    Facts,
    Test,
    all_of,
    any_of,
    atom,
    values_of,
)

_LONGEST_CHAIN = 24


class Guards:
    """For one flow. A condition is read when first needed, which is after it has been inferred."""

    def __init__(self, flow: Flow) -> None:
        self._can_fail = any(isinstance(effect, graph.Ending) for effect in flow.effects)
        self._bodies: dict[graph.Body, Facts] = {}
        self._before_arms: dict[graph.Branch, list[Facts]] = {}
        self._positions: dict[object, int] = {}
        self._endings: dict[graph.Step, Test] = {}

    def at(self, root: graph.Root) -> Facts:
        step = root.step
        if isinstance(step, graph.Pipe):
            step = step.argument_of or step
        elif isinstance(step, graph.Branch):
            return self._before_arm(step, root.stream)
        return self._at_step(step) if step else self.in_body(root.body)

    def _at_step(self, step: graph.Step) -> Facts:
        facts = self.in_body(step.body)
        return facts.given(self._after, step.after, _LONGEST_CHAIN) if step.after else facts

    def in_body(self, body: graph.Body) -> Facts:
        owner = body.owner
        if owner is None:
            return NO_FACTS
        if (facts := self._bodies.get(body)) is None:
            if isinstance(owner, graph.Branch):
                facts = self._before_arm(owner, body)
                for condition in owner.conditions[self._positions[body] :][:1]:
                    facts = facts.given(test_of, condition.term, True)
            else:
                facts = self._at_step(owner).given(_has_a_pass, owner)
            self._bodies[body] = facts
        return facts

    def _before_arm(self, branch: graph.Branch, arm: object) -> Facts:
        """`arm` is a body or its condition. The conditions above it were false."""
        if (known := self._before_arms.get(branch)) is None:
            known = self._before_arms[branch] = [self.in_body(branch.body)]
            for parts in (branch.conditions, branch.bodies):
                self._positions.update((part, position) for position, part in enumerate(parts))
        while len(known) <= self._positions[arm]:
            known.append(known[-1].given(test_of, branch.conditions[len(known) - 1].term, False))
        return known[self._positions[arm]]

    def ends_well(self, body: graph.Body, levels: int = _LONGEST_CHAIN) -> Test:
        """What holds if a body has ended without reaching a `fail`."""
        if not self._can_fail:
            return TRUE
        return all_of([self._step_ends_well(step, levels) for step in body.steps])

    def _after(self, awaited: list[graph.Awaited] | tuple[()], levels: int) -> Test:
        if not self._can_fail:
            return TRUE
        steps = (each.subject for each in awaited if isinstance(each.subject, graph.Step))
        return all_of([self._step_ends_well(step, levels - 1) for step in steps])

    def _step_ends_well(self, step: graph.Step, levels: int) -> Test:
        if step not in self._endings and levels > 0:
            tests = [self._after(step.after, levels)]
            if isinstance(step, graph.Ending) and not step.aborts:
                tests.append(FALSE)
            elif isinstance(step, graph.Block) and not step.tried:
                tests.append(self.ends_well(step.bodies[0], levels - 1))
            elif isinstance(step, graph.Wait) and not step.first:
                tests.append(self._after(step.subjects, levels))
            elif isinstance(step, graph.Branch):
                endings = [self.ends_well(body, levels - 1) for body in step.bodies]
                if any(ending is not TRUE for ending in endings):
                    tests.append(by_arm(step, endings))
            self._endings[step] = all_of(tests)
        return self._endings.get(step, TRUE)


def by_arm(branch: graph.Branch, tests: list[Test]) -> Test:
    """The test that holds after a branch, given one for each arm. A missing `else` passes."""
    rest = tests[-1] if len(tests) > len(branch.conditions) else TRUE
    for condition, test in reversed(list(zip(branch.conditions, tests, strict=False))):
        if not (test is rest and test in (TRUE, FALSE)):
            taken = all_of((test_of(condition.term, True), test))
            rest = any_of((taken, all_of((test_of(condition.term, False), rest))))
    return rest


def goes_on(loop: graph.Loop) -> Test:
    """What holds after a pass that is not the last."""
    until = loop.until
    return test_of(until.condition.term, until.is_while) if until and until.condition else TRUE


def _has_a_pass(owner: graph.Step) -> Test:
    source = owner.source if isinstance(owner, graph.ForLoop) else None
    source = source.source if isinstance(source, graph.Projection) else source
    if isinstance(source, graph.StreamRef) and source.gaps:
        return atom(values_of(source.target), IS_TRUE)
    return TRUE
