"""The state of resolving one flow: the names in scope, and the current place in the flow."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from msgspec import Struct

from flow_lsp.base.diagnostic import Finding, guessed, label
from flow_lsp.base.span import Span
from flow_lsp.base.wording import nearest, quoted
from flow_lsp.language.types import Type
from flow_lsp.language.words import DISCARD
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import Flow, Symbol, SymbolKind
from flow_lsp.resolve.type_names import TypeNames
from flow_lsp.schema.environment import Environment
from flow_lsp.schema.signature import Provenance, Signature
from flow_lsp.syntax.nodes import Name
from flow_lsp.syntax.slips import pasted_character

_MAX_GUESSES = 100
_VALUES_ELSEWHERE = {"true": "true", "false": "false", "null": "null", "none": "null", "it": "it"}


class ModuleScope(Struct, eq=False):
    """What a flow can see outside itself."""

    structs: dict[str, Type]
    signatures: dict[str, Signature]
    env: Environment
    standard: bool = True
    """False to resolve as if nothing were known of the standard actions."""
    flow_names: Sequence[str] = ()
    """The names of all the document's flows, if `signatures` has only some."""


class Scope:
    def __init__(self, flow: Flow, module: ModuleScope) -> None:
        self.flow = flow
        self.module = module
        self.type_names = TypeNames(module.structs, module.env)
        self.body = flow.body
        self.node_map: graph.NodeMap | None = None
        self.root = graph.Root(flow.body, None)
        self.stage: graph.Stage | None = None
        """The stage whose expression we are in, where `it` exists."""
        self.inner: graph.InnerPipeline | None = None
        """The pipeline whose source we are in, where `it` is still the value of its stage."""
        self.in_arm = False
        self.reads: list[graph.Read] = []
        self._extent: Span = flow.body
        self._visible: dict[str, Symbol] = {}
        self._hidden: list[tuple[str, Symbol | None]] = []
        self._unknown: list[tuple[Name, str | None]] = []

    @property
    def stage_of_it(self) -> graph.Stage | None:
        return self.stage or (self.inner.stage if self.inner else None)

    def report(self, code: str, finding: Finding) -> None:
        self.flow.diagnostics.append(finding.coded(code))

    def add_step(self, step: graph.Step) -> None:
        self.body.steps.append(step)
        self.flow.steps.append(step)
        if type(step) is graph.Wait:
            self.flow.waits.append(step)

    def action(self, name: str) -> Signature | None:
        module = self.module
        found = self.flow.used_actions[name] = module.signatures.get(name)
        found = found or module.env.action(name)
        doubted = found and found.provenance is Provenance.STANDARD and not module.standard
        return None if doubted else found

    def flow_names(self) -> list[str]:
        """Those of the document's other flows."""
        module = self.module
        return [name for name in module.flow_names or module.signatures if name != self.flow.name]

    def action_names(self) -> list[str]:
        return [*self.flow_names(), *self.module.env.action_names()]

    # Declaring

    def declare(
        self,
        name: Name,
        kind: SymbolKind,
        target: graph.Named | graph.Step | graph.NodeMap | None,
        visible_from: int,
    ) -> Symbol:
        """Make a name visible, hiding any other of that spelling."""
        symbol = Symbol(
            name.start, name.end, name.text, kind, target, visible_from, self._extent.end
        )
        if name.text == DISCARD:
            finding = Finding(name, "`_` discards values and cannot be a name", "choose another")
            self.report("flow.name.discard-bound", finding)
            symbol.kind, symbol.target = SymbolKind.UNKNOWN, None
        if name.text:
            self.flow.symbols.append(symbol)
            self._hidden.append((name.text, self._visible.get(name.text)))
            self._visible[name.text] = symbol
        return symbol

    def bind(
        self,
        name: Name,
        kind: SymbolKind,
        target: graph.Named | graph.Step | None,
        visible_from: int,
    ) -> Symbol:
        """Declare a name that may not hide another."""
        earlier = self._visible.get(name.text)
        if earlier is None or name.text == DISCARD:
            return self.declare(name, kind, target, visible_from)
        message = f"{quoted(name.text)} is already the name of {earlier.kind.value}"
        if earlier.kind is SymbolKind.UNKNOWN:
            message = f"{quoted(name.text)} is already taken"
        finding = Finding(name, message, "choose another name", (label(earlier, "named here"),))
        self.report("flow.name.taken", finding)
        return self.declare(name, SymbolKind.UNKNOWN, None, visible_from)

    @contextmanager
    def inside(self, body: graph.Body) -> Iterator[None]:
        outer, self.body = self.body, body
        with self.names_within(body):
            yield
        self.body = outer

    @contextmanager
    def names_within(self, extent: Span) -> Iterator[None]:
        """A nested scope, whose names are visible only within `extent`."""
        outer, mark = self._extent, len(self._hidden)
        self._extent = extent
        yield
        self._extent = outer
        while len(self._hidden) > mark:
            name, hidden = self._hidden.pop()
            if hidden is None:
                del self._visible[name]
            else:
                self._visible[name] = hidden

    # Looking up

    def visible(self, name: str) -> Symbol | None:
        return self._visible.get(name)

    def find(self, name: Name, fitting: Collection[SymbolKind]) -> Symbol | None:
        """The symbol for a name. If it is unknown, one of a `fitting` kind is suggested."""
        symbol = self._visible.get(name.text)
        if symbol is not None:
            symbol.uses.append(name)
            return None if symbol.kind is SymbolKind.UNKNOWN else symbol
        if name.text and name.text not in self.flow.syntax.unparsed_words:
            self._unknown.append((name, self.guess(name.text, fitting)))
        return None

    def guess(self, text: str, fitting: Collection[SymbolKind]) -> str | None:
        if len(self._unknown) >= _MAX_GUESSES:
            return None
        names = (name for name, symbol in reversed(self._visible.items()) if symbol.kind in fitting)
        meant = nearest(text, names)
        return meant or (
            _VALUES_ELSEWHERE.get(text.lower()) if SymbolKind.VALUE in fitting else None
        )

    def report_unknown_names(self) -> None:
        """This runs last, when a misspelling can be told from a name that is out of scope."""
        elsewhere = {s.name: s for s in reversed(self.flow.symbols)} if self._unknown else {}
        for name, meant in self._unknown:
            symbol = elsewhere.get(name.text)
            if symbol is None:
                message = f"there is nothing named {quoted(name.text)} here"
                finding = guessed(name, message, meant, pasted_character(name.text))
            else:
                finding = _out_of_sight(name, symbol)
            self.report("flow.name.unknown", finding)


def _out_of_sight(name: Name, symbol: Span) -> Finding:
    if symbol.start > name.start:
        message = f"{quoted(name.text)} is used above the statement that names it"
        hint = "move that statement up; the order does not change when it runs"
    else:
        message = f"{quoted(name.text)} is not visible here"
        hint = "a name is visible from the end of its statement to the end of its block"
    return Finding(name, message, hint, (label(symbol, "named here"),))
