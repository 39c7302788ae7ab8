"""The things that a completion can offer, a kind at a time."""

from collections.abc import Collection, Iterable, Iterator
from enum import IntEnum

from msgspec import Struct

from flow_lsp.base.status_code import StatusCode
from flow_lsp.ide import help
from flow_lsp.ide.completion.site import Site
from flow_lsp.ide.directives import rule_help
from flow_lsp.ide.help import Help
from flow_lsp.ide.outline import Category, category_of
from flow_lsp.language import words
from flow_lsp.language.constants import is_word, string_literal
from flow_lsp.language.counts import Amount
from flow_lsp.language.fitting import fits
from flow_lsp.language.functions import FUNCTIONS
from flow_lsp.language.spelling import spelt_key
from flow_lsp.language.stages import STAGES, Emits, Gives, StageRow
from flow_lsp.language.types import ANYTHING, CONTAINERS, NUMBERS, UNKNOWN, Kind, Type
from flow_lsp.language.words import BUILTIN_TYPES, DISCARD, KEYWORDS
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import Symbol, SymbolKind
from flow_lsp.rules.codes import CODES
from flow_lsp.schema.signature import PortSignature, Provenance, Signature

STOP_START, STOP_END = "\ue000", "\ue001"
"""They enclose a part of an item's `template` that the author is to fill in."""


class Rank(IntEnum):
    BEST = 0
    GOOD = 1
    FAIR = 2
    POOR = 3


class Item(Struct):
    label: str
    category: Category
    detail: str = ""
    help: Help = Help()
    rank: Rank = Rank.GOOD
    text: str = ""
    """What is inserted, if not the label."""
    template: str = ""
    """A fuller text, for an editor that can move from one part to the next."""


def _stop(text: str) -> str:
    return f"{STOP_START}{text}{STOP_END}"


# Words of the language


def keywords(*names: str, rank: Rank = Rank.FAIR) -> Iterator[Item]:
    for name in names:
        row = KEYWORDS.get(name.partition(" ")[0])
        detail, told = (row.signature, Help(row.help)) if row else ("", Help())
        yield Item(name, Category.KEYWORD, detail, told, rank)


def keywords_of(place: words.Place, rank: Rank = Rank.FAIR) -> Iterator[Item]:
    names = (_PHRASES.get(name, name) for name, row in KEYWORDS.items() if row.places & place)
    return keywords(*names, rank=rank)


_PHRASES = {"one": "one of", "forward": "forward headers"}


def functions(*, bare: bool) -> Iterator[Item]:
    for name, row in FUNCTIONS.items():
        needed = (_stop(each.name) for each in row.parameters if not each.optional)
        template = "" if bare else f"{name}({', '.join(needed)})"
        yield Item(name, Category.FUNCTION, row.signature, Help(row.help), Rank.FAIR, "", template)


def stages(stream: graph.Stream | None) -> Iterator[Item]:
    for name, row in STAGES.items():
        rank = _suitability(row, stream) if stream else Rank.GOOD
        yield Item(name, Category.STAGE, row.signature, Help(row.help), rank)


_TEXTS = frozenset({Kind.STRING, Kind.BYTES})
_SUMMABLE = NUMBERS | {Kind.DURATION}
_MADE_FOR = {
    Gives.ITEM: frozenset({Kind.LIST}),
    Gives.PARSED: _TEXTS,
    Gives.CAPTURES: _TEXTS,
    Gives.SUM: _SUMMABLE,
    Gives.MEAN: _SUMMABLE,
    Emits.PIECES: _TEXTS,
}


def _suitability(row: StageRow, stream: graph.Stream) -> Rank:
    """A stage ranks best if it is made for these values, and poor if it would do nothing."""
    kind = stream.type.kind
    made_for = _MADE_FOR.get(row.gives) or _MADE_FOR.get(row.emits)
    if made_for and kind not in ANYTHING:
        if kind not in made_for:
            return Rank.FAIR if made_for is _SUMMABLE and kind in CONTAINERS else Rank.POOR
        if not row.reduces:
            return Rank.BEST
    if stream.count.is_one and (row.needs_many or row.reduces):
        return Rank.POOR
    if row.waits_for_end and stream.count.amount is Amount.ENDLESS:
        return Rank.POOR
    return Rank.BEST if made_for and kind in made_for else Rank.GOOD


def log_levels() -> Iterator[Item]:
    return (Item(level, Category.CHOICE, "log level") for level in words.LOG_LEVELS)


def status_codes() -> Iterator[Item]:
    for code in list(StatusCode)[1:]:
        yield Item(code.name.lower(), Category.CHOICE, f"status code {code.value}", rank=Rank.BEST)


def codes() -> Iterator[Item]:
    for code, severity in CODES.items():
        short = code.removeprefix("flow.")
        yield Item(short, Category.CHOICE, severity.value, rule_help(code), text=short)


# Types


def type_names(site: Site) -> Iterator[Item]:
    yield from records(site)
    for name, row in BUILTIN_TYPES.items():
        yield Item(name, Category.TYPE, "built in", Help(row.help))
    env = site.document.env
    for tag in env.tag_names():
        type_ = env.tag(tag)
        if type_ and "." in tag and help.spelt_action(tag) == tag:
            yield Item(tag, Category.STRUCT, "host type", help.record_help(type_), Rank.FAIR)


def records(site: Site, rank: Rank = Rank.GOOD) -> Iterator[Item]:
    for name, record in site.document.analysis.program.records.items():
        if name:
            yield Item(name, Category.STRUCT, "struct", help.record_help(record.type), rank)


def fields(record: Type) -> Iterator[Item]:
    for name, field in record.fields.items():
        if is_word(name):
            yield Item(name, Category.FIELD, str(field.type), help.field_help(record, name))


def keys(record: Type, given: Collection[str], *, bare: bool) -> Iterator[Item]:
    for name, field in record.fields.items():
        if name not in given:
            rank = Rank.BEST if field.must_be_given else Rank.GOOD
            text = spelt_key(name) + ("" if bare else ": ")
            told = help.field_help(record, name)
            yield Item(name, Category.FIELD, str(field.type), told, rank, text)


def choices(type_: Type, *, in_string: bool) -> Iterator[Item]:
    for choice in type_.choices or ():
        literal = string_literal(choice)
        label, text = (choice, literal[1:-1]) if in_string else (literal, literal)
        yield Item(label, Category.CHOICE, rank=Rank.BEST, text=text)


def headers(known: Iterable[PortSignature], rank: Rank) -> Iterator[Item]:
    for header in known:
        text = string_literal(header.name)[1:-1]
        yield Item(header.name, Category.HEADER, "header", Help(header.description), rank, text)


# Actions and ports


def signatures(site: Site) -> Iterator[Signature]:
    """Every action that a flow here can run."""
    program = site.document.analysis.program
    yield from (flow.signature for name, flow in program.flows.items() if name)
    for name in program.env.action_names():
        if name not in program.flows and (signature := program.env.action(name)):
            yield signature


def _action(signature: Signature, template: str, rank: Rank) -> Item:
    inputs, outputs = (", ".join(side) for side in (signature.inputs, signature.outputs))
    detail = f"({inputs}) -> {outputs}".removesuffix(" -> ")
    name, told = help.spelt_action(signature.name), help.action_help(signature)
    return Item(signature.name, Category.ACTION, detail, told, rank, name, template)


def actions(site: Site, *, bare: bool) -> Iterator[Item]:
    own = site.flow.name if site.flow else ""
    for signature in signatures(site):
        needed = (name for name, port in signature.inputs.items() if port.required)
        arguments = ", ".join(f"{name}: {_stop(name)}" for name in needed)
        template = "" if bare else f"{help.spelt_action(signature.name)}({arguments})"
        rank = Rank.FAIR if signature.provenance is Provenance.STANDARD else Rank.GOOD
        yield _action(signature, template, Rank.POOR if signature.name == own else rank)


def actions_as_functions(site: Site, *, bare: bool) -> Iterator[Item]:
    for signature in signatures(site):
        name = signature.name
        if signature.positional_input and is_word(name) and name not in FUNCTIONS:
            yield _action(signature, "" if bare else f"{name}({_stop('it')})", Rank.POOR)


def _likely_signature(call: graph.CallStep, site: Site) -> Signature | None:
    """A call's signature, also for a half-written model step, which the checker leaves unknown."""
    return call.signature or site.document.analysis.program.env.action(call.action.text)


def ports(call: graph.CallStep, *, is_input: bool, site: Site) -> Iterator[Item]:
    """The ports of a call. For an unknown action, those named so far."""
    signature = _likely_signature(call, site)
    declared = (signature.inputs if is_input else signature.outputs) if signature else {}
    for name, port in declared.items():
        told = help.port_help(port, call.action.text, is_input=is_input)
        yield Item(name, Category.PORT, help.port_detail(port), told)
    for name, channel in (call.inputs if is_input else call.outputs).items():
        if name and name not in declared and any(n.start != site.at for n in channel.named_at):
            yield Item(name, Category.PORT, "input" if is_input else "output")


def arguments(call: graph.CallStep, site: Site, *, bare: bool) -> Iterator[Item]:
    given = {name.text for name, _ in call.arguments if name.start != site.at}
    signature = _likely_signature(call, site)
    for item in ports(call, is_input=True, site=site):
        if item.label not in given:
            port = signature.inputs.get(item.label) if signature else None
            item.rank = Rank.BEST if port and port.required else Rank.GOOD
            item.text = item.label if bare else f"{item.label}: "
            yield item


# Names


def _name(site: Site, symbol: Symbol, rank: Rank = Rank.GOOD) -> Item:
    told = help.symbol_help(symbol, site.flow.name if site.flow else "")
    return Item(symbol.name, category_of(symbol.kind), help.symbol_detail(symbol), told, rank)


def names(site: Site, kinds: Collection[SymbolKind], wanted: Type = UNKNOWN) -> Iterator[Item]:
    """The visible names of these kinds. Those of the `wanted` type come first."""
    for symbol in site.visible().values():
        target = symbol.target
        inside_itself = isinstance(target, graph.CallStep) and target.start <= site.at < target.end
        if symbol.kind in kinds and is_word(symbol.name) and not inside_itself:
            type_ = target.type if isinstance(target, graph.Named) else UNKNOWN
            suits = UNKNOWN not in (wanted, type_) and fits(type_, wanted)
            yield _name(site, symbol, Rank.BEST if suits else Rank.GOOD)


def destinations(site: Site, source: graph.Stream | None) -> Iterator[Item]:
    for symbol in site.visible().values():
        target = symbol.target
        if symbol.kind in (SymbolKind.OUTPUT, SymbolKind.NODE):
            assert isinstance(target, graph.Channel)
            yield _name(site, symbol, fit(source, target.port))
        elif isinstance(target, graph.CallStep) and is_word(symbol.name):
            for item in open_inputs(target, site, source):
                item.label = f"{symbol.name}.{item.label}"
                yield item
    if site.kind(1) == "destinations":
        yield Item(DISCARD, Category.KEYWORD, "discard", Help("Discards the values."), Rank.FAIR)


def open_inputs(call: graph.CallStep, site: Site, source: graph.Stream | None) -> Iterator[Item]:
    given = {name.text for name, _ in call.arguments}
    for item in ports(call, is_input=True, site=site):
        port = call.signature.inputs.get(item.label) if call.signature else None
        item.rank = max(fit(source, port), Rank.FAIR if item.label in given else Rank.BEST)
        yield item


def fit(source: graph.Stream | None, port: PortSignature | None) -> Rank:
    if source is None or port is None:
        return Rank.GOOD
    if not fits(source.type, port.type):
        return Rank.POOR
    if source.count.is_many and not port.stream:
        return Rank.FAIR
    return Rank.GOOD if port.type.kind is Kind.UNKNOWN else Rank.BEST
