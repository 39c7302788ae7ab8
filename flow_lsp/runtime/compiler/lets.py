"""The stream of a `let`, read no further than its names are asked for."""

from collections.abc import Iterable

from flow_lsp.base.status import StatusException
from flow_lsp.resolve import graph
from flow_lsp.runtime.compiler.completeness import compile_lookup
from flow_lsp.runtime.compiler.context import Context
from flow_lsp.runtime.compiler.frames import Frame
from flow_lsp.runtime.compiler.reading import singly
from flow_lsp.runtime.failures import FlowFailure, located
from flow_lsp.runtime.scheduling.fibers import Fiber, Group, Waiting
from flow_lsp.runtime.scheduling.signals import Blocker, Signal
from flow_lsp.runtime.streams.batches import Batch, Computed
from flow_lsp.runtime.values.operators import part


def part_for(name: graph.LetValue, batch: Batch) -> Batch:
    """The value of one name of a `let`, which may take its value apart."""
    if not name.part:
        return batch
    field = part(batch[0], name.name)
    return Computed([part(batch[0], name.part[0]) if field is None else field])


class LetPlan:
    def __init__(self, cx: Context, root: graph.Root) -> None:
        assert root.stream is not None
        self.root = root
        self.site = cx.site(root.stream)
        self.open = cx.stream(root.stream)
        self.length = 1 + max(n.position for n in root.names if isinstance(n, graph.LetValue))
        self.incomplete = compile_lookup([root])
        self.is_eager = root in cx.eager
        self.users = cx.readers[root]
        self.references = cx.at_end[root]


class Let(Signal):
    """A separate fiber reads the stream, since any step that needs a value may be cancelled."""

    __slots__ = (
        "_ended",
        "_failure",
        "_fiber",
        "_frame",
        "_incomplete",
        "_plan",
        "_users",
        "_values",
        "_wanted",
    )

    def __init__(self, plan: LetPlan, frame: Frame) -> None:
        super().__init__()
        self._plan = plan
        self._frame = frame
        self._users = plan.users.copy()
        self._values: list[Batch] = []
        self._wanted = plan.length if plan.is_eager else 0
        self._ended = False
        self._incomplete = ""
        self._failure: FlowFailure | None = None
        self._fiber: Fiber | None = None

    def start(self, steps: Group) -> None:
        if self._plan.is_eager:
            self._fiber = steps.spawn(self._read(), self._plan.site)
        elif not self._users:
            self._wake_reader()

    def want(self, position: int) -> None:
        """Start reading as far as the value at `position`."""
        if self._wanted <= position:
            self._wanted = position + 1
            self._wake_reader()

    def value_at(self, position: int) -> Waiting[Batch | None]:
        """A batch of the value at `position`, or None if the stream is shorter."""
        self.want(position)
        while len(self._values) <= position and not self._ended:
            yield self._frame.scheduler.park(self)
        if position < len(self._values):
            return self._values[position]
        if self._failure:
            raise self._failure.with_traceback(None)
        return None

    def lacks(self, position: int) -> bool:
        return self._ended and len(self._values) <= position

    def incomplete(self) -> str:
        return self._incomplete

    def release(self, user: object) -> None:
        if user in self._users:
            self._users.remove(user)
            if not self._users:
                self._wake_reader()

    def causes(self) -> Iterable[Blocker]:
        return (self._fiber,) if self._fiber else ()

    def _wake_reader(self) -> None:
        if self._fiber:
            self._fiber.resume()
        else:
            self._fiber = self._frame.background.spawn(self._read(), self._plan.site)

    def _read(self) -> Waiting[None]:
        plan, values = self._plan, self._values
        stream = singly(plan.open(self._frame))
        try:
            while (self._users or plan.is_eager) and len(values) < plan.length:
                if len(values) < self._wanted and (batch := next(stream)):
                    values.append(batch)
                    self._incomplete = plan.incomplete(self._frame)
                    self.wake()
                else:
                    yield None
        except StopIteration:
            self._incomplete = plan.incomplete(self._frame)
        except StatusException as error:
            self._failure = located(error, plan.site)
        finally:
            self._ended = True
            self.wake()
        stream.close()
        self._frame.release(plan.references)
