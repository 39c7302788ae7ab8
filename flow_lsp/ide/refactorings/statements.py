"""Moves the selected statements into a new flow, and runs that in their place."""

from msgspec import UNSET, Struct

from flow_lsp.base.diagnostic import Edit, Fix
from flow_lsp.base.edits import edited
from flow_lsp.base.lines import indentation, line_end, line_start
from flow_lsp.base.span import Span, holds
from flow_lsp.ide.files import FlowDocument
from flow_lsp.ide.refactorings.safety import is_conditional, new_flow_name
from flow_lsp.ide.text_edits import INDENT, free_name, past_comment
from flow_lsp.ide.trees import descendants, path_to
from flow_lsp.ide.written_types import declarable
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import Flow, Symbol
from flow_lsp.schema.environment import Environment


class NotExtractableError(Exception):
    """A port cannot carry what the statements share with the rest of their flow."""


class _Crossing(Struct):
    """A stream that becomes a port of the new flow."""

    name: str
    stream: graph.Named
    spelling: str
    """How the old flow names it."""

    def declared(self, direction: str, env: Environment, *, is_one: bool) -> str:
        port = self.stream.port if isinstance(self.stream, graph.Channel) else None
        type_ = declarable(port.type if port else self.stream.type, env)
        is_given = port is not None and (port.required or port.default is not UNSET)
        is_required = direction != "out" and is_given
        modes = " stream" * (not is_one) + " required" * is_required
        return f"{direction} {self.name}: {type_}{modes}"


def extract_statements(document: FlowDocument, start: int, end: int) -> Fix | None:
    """None unless whole statements are selected."""
    base, flow = document.flow_at(end - 1)
    if flow is None or flow.syntax.broken or start < base:
        return None
    lines = _selected_lines(document, start, end)
    if lines is None:
        return None
    name = new_flow_name(document, flow)
    try:
        extraction = Extraction(
            flow, Span(lines.start - base, lines.end - base), name, document.env
        )
    except NotExtractableError:
        return None
    margin = indentation(document.text, lines.start)
    after = past_comment(document.text, base + flow.syntax.end)
    edits = (
        Edit(lines.start, lines.end, "\n".join(margin + line for line in extraction.replacement())),
        *(Edit(base + edit.start, base + edit.end, edit.text) for edit in extraction.outer_edits),
        Edit(after, after, f"\n\n{extraction.new_flow(margin)}"),
    )
    return Fix("Extract into a flow", edits)


def _selected_lines(document: FlowDocument, start: int, end: int) -> Span | None:
    """The lines of the selection, if it holds whole statements that have them to themselves."""
    text = document.text
    if document.root is None:
        return None
    path = path_to(document.root, start, end)
    block = next((n for n in path if n.type == "block" and n.start_byte < start), None)
    if block is None or end >= block.end_byte:
        return None
    lines = Span(line_start(text, start), line_end(text, end))
    held = [n for n in block.children if n.start_byte < lines.end and n.end_byte > lines.start]
    statements = [node for node in held if node.type != "comment"]
    if not statements or not start <= statements[0].start_byte < statements[-1].end_byte <= end:
        return None
    for node in (each for statement in statements for each in descendants(statement)):
        is_tall_string = node.type == "string" and b"\n" in (node.text or b"")
        if is_tall_string or node.type in ("port", "header", "describe"):
            return None
    return lines


class Extraction:
    """Works out the ports of the new flow. Offsets count from the start of the old one."""

    def __init__(self, flow: Flow, lines: Span, name: str, env: Environment) -> None:
        self._flow, self._lines, self._name, self._env = flow, lines, name, env
        self._taken = {symbol.name for symbol in flow.symbols}
        self._inputs: dict[graph.Named, _Crossing] = {}
        self._outputs: dict[graph.Named, _Crossing] = {}
        self._exports: dict[graph.Named, _Crossing] = {}
        """The streams that the statements declare, and that the rest of the flow reads."""
        self._inner_edits: list[Edit] = []
        self.outer_edits: list[Edit] = []
        self._reads = {m.start: m for root in flow.roots if not root.idle for m in root.mentions}
        self._writes = {w.start: w for channel in flow.destinations for w in channel.writes}
        self._as_values = {read.start for read in flow.reads}
        for symbol in flow.symbols:
            self._follow(symbol)
        if any(self._depends_on_its_place(step) for step in flow.steps if self._holds(step)):
            raise NotExtractableError
        # A stream that is aborted would fail the new call, whoever catches that now.
        aborted = (each.target for each in flow.effects if isinstance(each, graph.Ending))
        if any(each in self._inputs or each in self._exports for each in aborted):
            raise NotExtractableError

    def _holds(self, span: Span) -> bool:
        return holds(self._lines, span)

    def _depends_on_its_place(self, step: graph.Step) -> bool:
        """Whether a call needs the old flow's node maps or headers, which the new one lacks."""
        if not isinstance(step, graph.CallStep):
            return False
        return bool(step.forwarded) or (
            step.node_map is not None and not self._holds(step.node_map)
        )

    def _would_be_forced(self, read: graph.StreamRef) -> bool:
        """Whether passing a lazy `let` through a port would compute it where it now is not."""
        value, root = read.target, read.root
        if not isinstance(value, graph.LetValue) or isinstance(value.root.stream, graph.StreamRef):
            return False
        if isinstance(root.step, graph.Pipe) and root.step.tried:
            return True
        if is_conditional(self._flow, read):
            return True
        return root.body is not value.body and (self._holds(value) or self._holds(root.body))

    def _follow(self, symbol: Symbol) -> None:
        is_inside = self._holds(symbol)
        for use in symbol.uses:
            if self._holds(use) is is_inside:
                continue
            read, write = self._reads.get(use.start), self._writes.get(use.start)
            if read and isinstance(read.target, graph.Named):
                # A value read moves a cursor that all the readers of one flow share.
                if use.start in self._as_values and not (read.target.single or is_inside):
                    raise NotExtractableError
                if self._would_be_forced(read):
                    raise NotExtractableError
                self._cross(self._exports if is_inside else self._inputs, read.target, read)
            elif write and write.how is graph.Writing.PIPE and not is_inside:
                self._cross(self._outputs, write.channel, write)
            else:
                raise NotExtractableError

    def _cross(self, side: dict[graph.Named, _Crossing], stream: graph.Named, at: Span) -> None:
        if stream not in side:
            spelling = self._flow.text_of(at)
            may_hide = spelling == stream.name and side is not self._exports
            side[stream] = _Crossing(self._port_name(stream, may_hide=may_hide), stream, spelling)
        crossing = side[stream]
        if side is self._exports:
            self.outer_edits.append(Edit(at.start, at.end, f"{self._name}.{crossing.name}"))
        else:
            self._inner_edits.append(Edit(at.start, at.end, crossing.name))

    def _port_name(self, stream: graph.Named, *, may_hide: bool) -> str:
        """A free name for a stream's port. With `may_hide`, it may be the stream's own name."""
        sides = (self._inputs, self._outputs, self._exports)
        unavailable = {"status", *(each.name for side in sides for each in side.values())}
        unavailable.update(() if may_hide else self._taken)
        return free_name(stream.name, unavailable.__contains__)

    def free_name(self, stem: str) -> str:
        taken = {*self._taken, *(each.name for each in self._inputs.values())}
        return free_name(stem, taken.__contains__)

    def arguments(self) -> list[str]:
        return [f"{each.name}: {each.spelling}" for each in self._inputs.values()]

    def replacement(self) -> list[str]:
        arguments = ", ".join(self.arguments())
        binding = f"{self._name} = " if self._outputs or self._exports else ""
        pipes = (f"{self._name}.{each.name} -> {each.spelling}" for each in self._outputs.values())
        return [f"{binding}run {self._name}({arguments})", *pipes]

    def ports(self) -> list[str]:
        ports = [
            each.declared("in ", self._env, is_one=each.stream.single)
            for each in self._inputs.values()
        ]
        ports += [
            each.declared("out", self._env, is_one=self._writes_one(each.stream))
            for each in self._outputs.values()
        ]
        ports += [
            each.declared("out", self._env, is_one=each.stream.single)
            for each in self._exports.values()
        ]
        return ports

    def moved_text(self, margin: str) -> list[str]:
        """Its lines, without the margin, and with the ports' names for the outer streams."""
        start = self._lines.start
        moved = (Edit(e.start - start, e.end - start, e.text) for e in self._inner_edits)
        body = edited(self._flow.syntax.text[start : self._lines.end], moved).decode()
        return [line.removeprefix(margin).rstrip("\r") for line in body.split("\n")]

    def new_flow(self, margin: str) -> str:
        ports = self.ports()
        lines = [*ports, *([""] if ports else []), *self.moved_text(margin)]
        lines += (f"{each.spelling} -> {each.name}" for each in self._exports.values())
        inside = "\n".join(INDENT + line if line.strip() else "" for line in lines)
        return f"flow {self._name} {{\n{inside}\n}}"

    def _writes_one(self, stream: graph.Named) -> bool:
        assert isinstance(stream, graph.Channel)
        if stream.single:
            return True
        first, *others = (write for write in stream.writes if self._holds(write))
        repeats = first.body.loop is not None and self._holds(first.body.loop)
        source = first.root.stream if first.root else None
        return not (others or repeats) and source is not None and source.count.is_one
