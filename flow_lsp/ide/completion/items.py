"""The things that a completion can offer, a kind at a time."""

import os
from collections.abc import Collection, Iterable, Iterator
from enum import IntEnum

from msgspec import Struct
from msgspec.structs import replace

from flow_lsp.base.status_code import StatusCode
from flow_lsp.ide import help
from flow_lsp.ide.completion.site import Site
from flow_lsp.ide.directives import rule_help
from flow_lsp.ide.help import Help
from flow_lsp.ide.outline import Category, category_of
from flow_lsp.ide.written_types import as_written
from flow_lsp.language import words
from flow_lsp.language.constants import is_word, string_literal
from flow_lsp.language.counts import Cardinality
from flow_lsp.language.fitting import fits
from flow_lsp.language.functions import FUNCTIONS
from flow_lsp.language.spelling import spelt_key, spelt_value
from flow_lsp.language.stages import STAGES, Emits, Gives, StageRow
from flow_lsp.language.types import ANYTHING, CONTAINERS, NUMBERS, UNKNOWN, Kind, Type
from flow_lsp.language.words import BUILTIN_TYPES, DISCARD, KEYWORDS
from flow_lsp.project.nearness import shared_folders
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import Symbol, SymbolKind
from flow_lsp.resolve.references import READABLE
from flow_lsp.rules.codes import CODES
from flow_lsp.schema.signature import PortSignature, Provenance, Signature
from flow_lsp.schema.standard import standard_catalogue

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
    """A snippet, for an editor that can move from one placeholder to the next."""


def _stop(text: str) -> str:
    return f"{STOP_START}{text}{STOP_END}"


# Words of the language


def keywords(*names: str, rank: Rank = Rank.FAIR) -> Iterator[Item]:
    for name in names:
        row = KEYWORDS.get(name.partition(" ")[0])
        detail, help_text = (row.signature, Help(row.help)) if row else ("", Help())
        yield Item(name, Category.KEYWORD, detail, help_text, rank)


def keywords_of(place: words.KeywordPlace, rank: Rank = Rank.FAIR) -> Iterator[Item]:
    names = (_PHRASES.get(name, name) for name, row in KEYWORDS.items() if row.places & place)
    return keywords(*names, rank=rank)


_PHRASES = {"one": "one of", "forward": "forward headers"}


def functions(*, bare: bool) -> Iterator[Item]:
    for name, row in FUNCTIONS.items():
        needed = (_stop(each.name) for each in row.parameters if not each.optional)
        template = "" if bare else f"{name}({', '.join(needed)})"
        yield Item(name, Category.FUNCTION, row.signature, Help(row.help), Rank.FAIR, "", template)


def stages(stream: graph.Stream | None, *, before_by: bool = False) -> Iterator[Item]:
    for name, row in STAGES.items():
        rank = _suitability(row, stream) if stream else Rank.GOOD
        yield Item(name, Category.STAGE, row.signature, Help(row.help), rank, row.word * before_by)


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
    if row.waits_for_end and stream.count.cardinality is Cardinality.ENDLESS:
        return Rank.POOR
    return Rank.BEST if made_for and kind in made_for else Rank.GOOD


def log_levels() -> Iterator[Item]:
    return (Item(level, Category.CHOICE, "log level") for level in words.LOG_LEVELS)


def status_codes() -> Iterator[Item]:
    for code in list(StatusCode)[1:]:
        yield Item(code.name.lower(), Category.CHOICE, f"status code {code.value}", rank=Rank.BEST)


def retried_codes(given: Collection[str]) -> Iterator[Item]:
    for code in StatusCode:
        if code > StatusCode.CANCELLED and code.name not in given:
            yield Item(code.name, Category.CHOICE, f"status code {code.value}")


def codes() -> Iterator[Item]:
    for code, severity in CODES.items():
        short = code.removeprefix("flow.")
        yield Item(short, Category.CHOICE, severity.value, rule_help(code), text=short)


# Types


def type_names(site: Site) -> Iterator[Item]:
    yield from records(site)
    yield from host_types(site)
    for name, row in BUILTIN_TYPES.items():
        yield Item(name, Category.TYPE, "built in", Help(row.help))


_MAX_DESCRIBED = 50
"""How many host types get help. Each takes a parse, and a project may have thousands."""


def host_types(site: Site) -> Iterator[Item]:
    """The tags of Python classes: the project's, nearest first, and then A11's."""
    env, standard = site.env, standard_catalogue().types
    models = (tag for name in env.models for tag in env.models[name])
    for number, tag in enumerate(dict.fromkeys([*models, *env.tag_names()])):
        type_ = env.tag(tag) if number < _MAX_DESCRIBED or tag in standard else UNKNOWN
        if type_ and "." in tag and help.spelt_action(tag) == tag:
            rank = Rank.FAIR if tag in standard else Rank.GOOD
            yield Item(tag, Category.STRUCT, "host type", help.record_help(type_, env), rank)


def records(site: Site, rank: Rank = Rank.GOOD) -> Iterator[Item]:
    """The structs of the document, and then those of the project's other files."""
    own, env = site.document.analysis.program.records, site.env
    for name in dict.fromkeys([*own, *env.structs.types]):
        if name and (type_ := own[name].type if name in own else env.struct(name)):
            yield Item(name, Category.STRUCT, "struct", help.record_help(type_, env), rank)


def _field(site: Site, record: Type, name: str) -> Item:
    detail = str(as_written(record.fields[name].type, site.env))
    return Item(name, Category.FIELD, detail, help.field_help(record, name, site.env))


def fields(site: Site, record: Type) -> Iterator[Item]:
    return (_field(site, record, name) for name in record.fields if is_word(name))


def keys(site: Site, record: Type, given: Collection[str], *, bare: bool) -> Iterator[Item]:
    for name, field in record.fields.items():
        if name not in given:
            item = _field(site, record, name)
            item.rank = Rank.BEST if field.must_be_given else Rank.GOOD
            item.text = spelt_key(name) + ("" if bare else ": ")
            if site.kind(0) == "string":
                item.text = string_literal(name)[1:-1]
            yield item


def choices(type_: Type, *, in_string: bool) -> Iterator[Item]:
    """The constants that a type lists, in any member of a union."""
    for member in type_.members or [type_]:
        if member.kind is Kind.BOOL and not in_string:
            yield from keywords("true", "false", rank=Rank.BEST)
        for choice in member.choices if in_string else member.constraints.one_of:
            literal = spelt_value(choice)
            label, text = (choice, literal[1:-1]) if in_string else (literal, literal)
            yield Item(label, Category.CHOICE, rank=Rank.BEST, text=text)


def headers(known: Iterable[PortSignature], rank: Rank) -> Iterator[Item]:
    for header in known:
        text = string_literal(header.name)[1:-1]
        yield Item(header.name, Category.HEADER, "header", Help(header.description), rank, text)


# Actions and ports


def signatures(site: Site) -> list[Signature]:
    """Every action that a flow here can run: the document's own, then the nearest by folder."""
    program, path = site.document.analysis.program, site.document.file.path

    def distance(signature: Signature) -> tuple[bool, int, int]:
        home = signature.origin.file if signature.origin else ""
        return home != path, -shared_folders(home, path), home.count(os.sep)

    found = (site.env.action(name) for name in site.env.action_names() if name not in program.flows)
    own = [flow.signature for name, flow in program.flows.items() if name]
    return own + sorted(filter(None, found), key=distance)


def _action(site: Site, signature: Signature, template: str, rank: Rank) -> Item:
    inputs, outputs = (", ".join(side) for side in (signature.inputs, signature.outputs))
    detail = f"({inputs}) -> {outputs}".removesuffix(" -> ")
    name, help_text = help.spelt_action(signature.name), help.action_help(signature, site.env)
    return Item(signature.name, Category.ACTION, detail, help_text, rank, name, template)


def _required_arguments(signature: Signature) -> str:
    needed = (name for name, port in signature.inputs.items() if port.required)
    return ", ".join(f"{name}: {_stop(name)}" for name in needed)


def actions(site: Site, *, bare: bool) -> Iterator[Item]:
    own = site.flow.name if site.flow else ""
    for signature in signatures(site):
        template = f"{help.spelt_action(signature.name)}({_required_arguments(signature)})"
        rank = Rank.FAIR if signature.provenance is Provenance.STANDARD else Rank.GOOD
        rank = Rank.POOR if signature.name == own else rank
        yield _action(site, signature, "" if bare else template, rank)


def actions_as_functions(site: Site, *, bare: bool) -> Iterator[Item]:
    for signature in signatures(site):
        name = signature.name
        if is_word(name) and (name not in FUNCTIONS or FUNCTIONS[name].yields_to_actions):
            given = _stop("it") if signature.positional_input else _required_arguments(signature)
            rank = Rank.POOR if signature.provenance is Provenance.STANDARD else Rank.FAIR
            yield _action(site, signature, "" if bare else f"{name}({given})", rank)


def named_arguments(use: graph.ActionUse, site: Site, *, bare: bool) -> Iterator[Item]:
    """The inputs of an action in a stage, but for those that its other arguments are for."""
    signature = use.signature
    if signature is None:
        return
    given = {name.text for name in use.names if name and name.start != site.at}
    starts_unnamed = not any(use.names[:1]) and use.arguments[0].start != site.at
    if starts_unnamed and signature.positional_input:
        given.add(signature.positional_input.name)
    for name, port in signature.inputs.items():
        if name not in given:
            item = _port(site, port, use.action.text, is_input=True)
            item.rank = Rank.BEST if port.required else Rank.GOOD
            item.text = name if bare else f"{name}: "
            yield item


def _port(site: Site, port: PortSignature, action: str, *, is_input: bool) -> Item:
    help_text = help.port_help(port, action, site.env, is_input=is_input)
    return Item(port.name, Category.PORT, help.port_detail(port, site.env), help_text)


def _likely_signature(call: graph.CallStep, site: Site) -> Signature | None:
    """A call's signature, also for a half-written model step, which the checker leaves unknown."""
    return call.signature or site.env.action(call.action.text)


def ports(call: graph.CallStep, *, is_input: bool, site: Site) -> Iterator[Item]:
    """The ports of a call. For an unknown action, those named so far."""
    signature = _likely_signature(call, site)
    declared = (signature.inputs if is_input else signature.outputs) if signature else {}
    yield from (
        _port(site, port, call.action.text, is_input=is_input) for port in declared.values()
    )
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
    help_text = help.symbol_help(symbol, site.flow.name if site.flow else "", site.env)
    detail = help.symbol_detail(symbol, site.env)
    return Item(symbol.name, category_of(symbol.kind), detail, help_text, rank)


def names(site: Site, kinds: Collection[SymbolKind], wanted: Type = UNKNOWN) -> Iterator[Item]:
    """The visible names of these kinds. Those of the `wanted` type come first."""
    for symbol in site.visible().values():
        target = symbol.target
        inside_itself = isinstance(target, graph.CallStep) and target.start <= site.at < target.end
        if symbol.kind in kinds and is_word(symbol.name) and not inside_itself:
            type_ = target.type if isinstance(target, graph.Named) else UNKNOWN
            suits = UNKNOWN not in (wanted, type_) and fits(type_, wanted)
            yield _name(site, symbol, Rank.BEST if suits else Rank.GOOD)


def amounts(site: Site, *, is_duration: bool) -> Iterator[Item]:
    """The one-value sources that can be a count or a duration, and such fields of them."""
    kinds = {Kind.DURATION} if is_duration else NUMBERS
    visible = site.visible()
    for item in names(site, READABLE):
        target = visible[item.label].target
        if isinstance(target, graph.CallStep) and target.signature:
            for name, port in target.signature.outputs.items():
                if not port.stream:
                    output = _port(site, port, target.action.text, is_input=False)
                    output.label = f"{item.label}.{name}"
                    yield from _fitting(site, output, port.type, kinds)
        elif isinstance(target, graph.Header):
            yield replace(item, rank=Rank.FAIR)  # Its text converts, if it holds an amount.
        elif isinstance(target, graph.Named) and target.single:
            yield from _fitting(site, item, target.type, kinds)


def _fitting(site: Site, item: Item, type_: Type, kinds: Collection[Kind]) -> Iterator[Item]:
    if type_.kind in kinds or type_.kind is Kind.UNKNOWN:
        yield replace(item, rank=Rank.BEST if type_.kind in kinds else Rank.FAIR)
    for field in fields(site, type_):
        if type_.fields[field.label].type.kind in kinds:
            yield replace(field, label=f"{item.label}.{field.label}")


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
