"""What a diagram writes in its nodes and groups: a label, then lines of detail."""

import re

from flow_lsp.base.span import Span
from flow_lsp.base.wording import shortened
from flow_lsp.language.readings import duration_text
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import Flow

_LONGEST = 44
_MAX_LINES = 5
_BREAK_IN_BRACKETS = re.compile(r"(?<=[(\[{])\r?\n\s*")


def short(text: str) -> str:
    """One line that fits a node, with nothing in it that could steer a terminal."""
    line = " ".join(_BREAK_IN_BRACKETS.sub("", text[: 20 * _LONGEST]).split())
    line = shortened(line, _LONGEST)
    return "".join(each if each.isprintable() else "\ufffd" for each in line)


def _few(lines: list[str]) -> list[str]:
    more = len(lines) - _MAX_LINES + 1
    return lines if more < 2 else [*lines[: _MAX_LINES - 1], f"and {more} more"]


class Captions:
    def __init__(self, flow: Flow) -> None:
        self._flow = flow

    def text(self, span: Span) -> str:
        return self._flow.syntax.text[span.start : span.end].decode(errors="replace")

    def let(self, root: graph.Root) -> list[str]:
        assert root.stream is not None
        names = ", ".join(dict.fromkeys(each.name for each in root.names))
        return _few([f"let {names}", *self._stream(root.stream)])

    def body(self, step: graph.Loop | graph.Block) -> str:
        if isinstance(step, graph.Block):
            return "try" if step.tried else "block"
        limit = step.limit
        if isinstance(step, graph.ForLoop):
            return self._fan_out(limit) if limit and limit.may_exceed_one else "loop, one at a time"
        return f"loop, max {self._amount(limit)}" if limit else "loop, with no bound"

    def _fan_out(self, width: graph.Amount) -> str:
        return f"fan-out, {self._amount(width)} at a time"

    def _amount(self, amount: graph.Amount) -> str:
        if amount.computed:
            return self.text(amount)
        return duration_text(amount.constant) if amount.is_duration else f"{amount.count:,}"

    def step(self, step: graph.Step) -> list[str]:
        if isinstance(step, graph.CallStep):
            return self._call(step)
        if isinstance(step, graph.Pipe):
            lines = self._stream(step.source)
            lines[0] = f"try {lines[0]}" if step.tried else lines[0]
        elif isinstance(step, graph.Block):
            lines = [self.body(step)]
        elif isinstance(step, graph.Loop):
            names = ", ".join(each.name for each in step.variables)
            if isinstance(step, graph.ForLoop):
                is_named = isinstance(step.source, graph.StreamRef)
                lines = [f"for {names}", *([] if is_named else self._stream(step.source))]
            else:
                initial = step.variables[0].initial if step.variables else None
                lines = [f"repeat {names}" + (f" = {self.text(initial)}" if initial else "")]
        else:
            end = step.after[0].start if step.after else step.end
            statement = self.text(Span(step.start, end)).strip()
            lines = [statement[: -len("after")] if step.after else statement]
        return _few([step.name.text, *lines] if step.name else lines)

    def _call(self, call: graph.CallStep) -> list[str]:
        how = f"{'try ' * call.tried}{'call' if call.remote else 'run'} {call.action.text}"
        lines = [call.name.text, how] if call.name else [how]
        if call.timeout:
            lines.append(f"timeout {self._amount(call.timeout)}")
        if call.retry:
            lines.append(self.text(call.retry))
        for name, pipe in call.arguments:
            if isinstance(pipe.source, graph.Computed) and not pipe.source.reads:
                lines.append(f"{name.text}: {self.text(pipe.source)}")
        return _few(lines)

    def _stream(self, stream: graph.Stream) -> list[str]:
        if not isinstance(stream, graph.Pipeline):
            return [self.text(stream)]
        # An edge already says where a named source is.
        lines = [] if isinstance(stream.source, graph.StreamRef) else [self.text(stream.source)]
        for stage in stream.stages:
            lines.append(self.text(stage).removeprefix("|").strip())
            if stage.parallel:
                lines.append(self._fan_out(stage.parallel))
        return lines
