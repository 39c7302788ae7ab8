"""Tells from the nodes around the cursor which things can stand there."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, pairwise

from tree_sitter import Node

from flow_lsp.ide.completion import items
from flow_lsp.ide.completion.items import Item, Rank
from flow_lsp.ide.completion.site import Site
from flow_lsp.ide.expected_types import ExpectedTypes, expected_type_at
from flow_lsp.ide.help import Help, record_help
from flow_lsp.ide.outline import Category
from flow_lsp.language.types import STATUS
from flow_lsp.language.words import Place
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import SymbolKind
from flow_lsp.resolve.references import AWAITABLE, READABLE, is_node
from flow_lsp.rules.terms import terms_of
from flow_lsp.syntax.tokens import next_token

_WRITING = ("destinations", "into", "drain", "abort")
_AWAITING = ("wait", "several", "status")


def items_for(site: Site) -> Iterable[Item]:
    kind = site.kind(0)
    if kind == "string":
        return _in_string(site)
    match site.keyword_before():
        case "header" | "with" | "headers":
            return _quoted_headers(site)
        case "forward":
            return items.keywords("headers")
    if kind == "stage_name":
        return _stages(site)
    if kind == "level":
        return items.log_levels()
    if kind == "junk":
        return _continuations(site)
    return _BY_PARENT.get(site.kind(1), _values)(site) if kind == "word" else ()


def _followed_by(site: Site, token: bytes) -> bool:
    text = site.document.text
    return text.startswith(token, next_token(text, site.word.end).start)


def _is_first(site: Site) -> bool:
    return site.path[1].named_children[0] == site.path[0]


def _call_around(site: Site) -> graph.CallStep | None:
    around = (*site.path, *site.path_before())
    start = next((site.offset_of(node) for node in around if node.type == "call"), None)
    return next((c for c in site.flow.calls if c.start == start), None) if site.flow else None


# Values and statements


def _values(site: Site) -> Iterator[Item]:
    if site.flow is None:
        return
    wanted = expected_type_at(site.flow, site.at)
    bare = _followed_by(site, b"(")
    yield from items.choices(wanted, in_string=False)
    yield from items.names(site, READABLE, wanted)
    has_it = _has_it(site)
    for item in items.keywords_of(Place.VALUE):
        if item.label != "it":
            yield item
    if has_it:
        yield from items.keywords("it", rank=Rank.BEST)
    yield from items.functions(bare=bare)
    yield from items.records(site, Rank.FAIR)
    if has_it:
        yield from items.actions_as_functions(site, bare=bare)


def _has_it(site: Site) -> bool:
    for inner, node in pairwise(site.path):
        if node.type == "group" and inner.type != "stage" and _has_child(node, "stage"):
            return False
        if node.type == "stage":
            name = node.child_by_field_name("name")
            return name is not None and (name.text or b"").lower() != b"then"
    return False


def _has_child(node: Node, kind: str) -> bool:
    return any(child.type == kind for child in node.named_children)


def _source(site: Site) -> Iterator[Item]:
    """The first word of a pipeline, which may as well be that of another statement."""
    statement = site.path[2]
    if statement.type == "pipe" and statement.start_byte == site.path[0].start_byte:
        yield from _statement_starts(site, statement)
    elif statement.type == "pipe":
        yield from items.keywords("run", "call", rank=Rank.BEST)
    yield from _values(site)


def _statement_starts(site: Site, statement: Node) -> Iterator[Item]:
    yield from items.keywords_of(Place.STATEMENT, Rank.GOOD)
    if site.kind(4) == "flow":
        yield from items.keywords_of(Place.MEMBER, Rank.GOOD)
    above = statement.prev_named_sibling
    while above and above.type == "comment":
        above = above.prev_named_sibling
    if above and _unbound(above).type == "call":
        yield from items.keywords_of(Place.CALL_MODIFIER)
    elif above and above.type == "if" and not _has_child(above, "else"):
        yield from items.keywords("else", rank=Rank.GOOD)


def _unbound(statement: Node) -> Node:
    return statement.named_children[-1] if statement.type == "binding" else statement


def _status_operand(site: Site) -> Iterable[Item]:
    operands = site.path[1].named_children
    position = operands.index(site.path[0]) - (site.kind(1) == "abort")
    if position < 0:
        return _destinations(site)
    return chain(items.status_codes(), _values(site)) if position == 0 else _values(site)


def _logged(site: Site) -> Iterable[Item]:
    return chain(items.log_levels(), _values(site)) if _is_first(site) else _values(site)


def _stage_operand(site: Site) -> Iterable[Item]:
    before = site.path[0].prev_named_sibling
    is_log = before and before.type == "stage_name" and (before.text or b"").lower() == b"log"
    return chain(items.log_levels(), _values(site)) if is_log else _values(site)


def _awaited(site: Site) -> Iterator[Item]:
    yield from items.names(site, AWAITABLE)
    if site.kind(1) == "wait":
        yield from items.keywords("first of", "all of")


def _stages(site: Site) -> Iterator[Item]:
    stages = site.flow.stages if site.flow else ()
    stage = next((each for each in stages if each.name.start == site.at), None)
    yield from items.stages(stage.upstream if stage else None)
    if not _has_child(site.path[1], "try"):
        yield from items.keywords("try")


# Destinations and members


def _piped(site: Site) -> graph.Stream | None:
    """What the pipe around the cursor writes."""
    if site.flow is None or "destinations" not in (site.kind(1), site.kind(3)):
        return None
    pipes = (step for step in reversed(site.flow.steps) if isinstance(step, graph.Pipe))
    return next((pipe.source for pipe in pipes if pipe.start <= site.at < pipe.end), None)


def _destinations(site: Site) -> Iterable[Item]:
    return items.destinations(site, _piped(site))


def _path_start(site: Site) -> Iterable[Item]:
    """The name before a dot."""
    if site.kind(2) in _WRITING:
        return items.names(site, {SymbolKind.CALL})
    return items.names(site, AWAITABLE if site.kind(2) in _AWAITING else READABLE)


def _members(site: Site) -> Iterator[Item]:
    head, first, *_ = site.path[2].named_children
    symbol = site.visible().get((head.text or b"").decode()) if first == site.path[1] else None
    target = symbol.target if symbol and head.type == "word" else None
    if isinstance(target, graph.CallStep):
        yield from _of_call(site, target)
        return
    if is_node(target):
        yield Item("id", Category.FIELD, "string", Help("The node's id."), Rank.FAIR)
    if site.flow:
        for access in site.flow.accesses:
            if access.start == site.at:
                yield from items.fields(access.owner)


def _of_call(site: Site, call: graph.CallStep) -> Iterator[Item]:
    holder = site.path[3]
    if holder.type in _WRITING and (
        holder.type != "abort" or holder.named_children[0] == site.path[2]
    ):
        yield from items.open_inputs(call, site, _piped(site))
        return
    if holder.type == "status":
        yield from items.fields(STATUS)
    yield from items.ports(call, is_input=False, site=site)
    if holder.type in _AWAITING:
        yield from items.ports(call, is_input=True, site=site)
    else:
        yield Item("status", Category.FIELD, "status", record_help(STATUS), Rank.FAIR)


def _pair(site: Site) -> Iterable[Item]:
    if not _is_first(site):
        return _values(site)
    for term in terms_of(site.flow) if site.flow else ():
        if site.flow and isinstance(term, graph.ObjectOf):
            names = [name for name, _ in term.entries if name]
            if any(name.start == site.at for name in names):
                record = ExpectedTypes(site.flow).meant_as(term.type)
                given = {name.text for name in names if name.start != site.at}
                bare = _followed_by(site, b":")
                return () if record is term.type else items.keys(record, given, bare=bare)
    return ()


def _argument(site: Site) -> Iterable[Item]:
    call = _call_around(site)
    return items.arguments(call, site, bare=_followed_by(site, b":")) if call else ()


def _action(site: Site) -> Iterable[Item]:
    if site.kind(2) != "call":
        return ()
    return items.actions(site, bare=_followed_by(site, b"("))


def _skipped_outputs(site: Site) -> Iterable[Item]:
    owner = next((n for n in site.path[1].named_children if n.type == "owner"), None)
    name = (owner.named_children[0].text or b"").decode() if owner else ""
    call = symbol.target if (symbol := site.visible().get(name)) else None
    return items.ports(call, is_input=False, site=site) if isinstance(call, graph.CallStep) else ()


# Strings


def _in_string(site: Site) -> Iterable[Item]:
    parent, after = site.kind(1), site.path[0].prev_sibling if len(site.path) > 1 else None
    if parent in ("header", "forward") or (parent == "with" and after and after.type != ":"):
        return _headers(site)
    if parent == "dotted_name":
        return (Item(each.label, each.category, each.detail, each.help) for each in _action(site))
    if site.flow is None:
        return ()
    return items.choices(expected_type_at(site.flow, site.at), in_string=True)


def _headers(site: Site) -> Iterator[Item]:
    call = _call_around(site)
    if call and call.signature:
        yield from items.headers(call.signature.headers.values(), Rank.BEST)
    for signature in items.signatures(site):
        yield from items.headers(signature.headers.values(), Rank.GOOD)


def _quoted_headers(site: Site) -> Iterator[Item]:
    for item in _headers(site):
        item.label = item.text = f'"{item.text}"'
        yield item


# What may follow something that is complete


def _continuations(site: Site) -> Iterable[Item]:
    junk, parent = site.path[0], site.kind(1)
    if parent == "source_file":
        return items.keywords_of(Place.DOCUMENT)
    before = junk.prev_named_sibling
    if before is None:
        return ()
    if parent == "for":
        in_source = before.type != "missing_in"
        return items.keywords("parallel") if in_source else items.keywords("in")
    if parent == "repeat":
        return items.keywords("max")
    if parent != "block":
        return items.keywords_of(Place.OPERATOR)
    return _after_statement(_unbound(before))


def _after_statement(statement: Node) -> Iterable[Item]:
    kind = statement.type
    if kind == "pipe" and _has_child(statement, "destinations"):
        return items.keywords("after")
    if kind in ("pipe", "let", "carry"):
        return _after_pipeline(next(n for n in statement.named_children if n.type == "pipeline"))
    if kind in _PLACES:
        present = {child.type for child in statement.named_children}
        return (item for item in items.keywords_of(_PLACES[kind]) if item.label not in present)
    return items.keywords(*_SEQUELS.get(kind, ()))


def _after_pipeline(pipeline: Node) -> Iterator[Item]:
    last = pipeline.named_children[-1]
    if last.type == "stage":
        yield from items.keywords_of(Place.STAGE_TAIL)
        name = last.child_by_field_name("name")
        if name and (name.text or b"").lower() == b"sort":
            yield from items.keywords("by", "desc", rank=Rank.BEST)
    yield from items.keywords_of(Place.OPERATOR)
    yield from (item for item in items.stages(None) if item.label in ("then", "where"))


_PLACES = {
    "missing_step": Place.BINDING,
    "call": Place.CALL_MODIFIER,
    "port": Place.PORT_MODIFIER,
    "field": Place.CONSTRAINT,
}
_SEQUELS = {
    "header": ("as", "default"),
    "if": ("else",),
    "node": ("in",),
    "wait": ("timeout", "after"),
    "skip": ("of", "after"),
    **dict.fromkeys(("drain", "cancel", "fail", "abort", "log", "for", "repeat"), ("after",)),
}


def _of_kind(kind: SymbolKind) -> Callable[[Site], Iterable[Item]]:
    return lambda site: items.names(site, {kind})


def _nothing(site: Site) -> Iterable[Item]:
    """The word is a new name."""
    return ()


def _field_name(site: Site) -> Iterable[Item]:
    return () if _followed_by(site, b":") else items.keywords("describe")


_BY_PARENT: dict[str, Callable[[Site], Iterable[Item]]] = {
    "pipeline": _source,
    "path": _path_start,
    "member": _members,
    "pair": _pair,
    "argument": _argument,
    "dotted_name": _action,
    "type": items.type_names,
    "typed_value": items.records,
    "stage": _stage_operand,
    "log": _logged,
    "fail": _status_operand,
    "abort": _status_operand,
    "outputs": _skipped_outputs,
    "field": _field_name,
    "advance": _of_kind(SymbolKind.VALUE),
    "carry": _of_kind(SymbolKind.VARIABLE),
    "start": lambda site: items.keywords("max"),
    "accumulator": lambda site: () if _is_first(site) else _values(site),
    **dict.fromkeys(("destinations", "into", "drain"), _destinations),
    **dict.fromkeys((*_AWAITING, "after"), _awaited),
    **dict.fromkeys(("cancel", "owner"), _of_kind(SymbolKind.CALL)),
    **dict.fromkeys(("via", "placement"), _of_kind(SymbolKind.NODE_MAP)),
    **dict.fromkeys(("port", "header", "binding", "let", "for", "nodes", "struct"), _nothing),
}
