"""Tells from the nodes around the cursor which things can stand there."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, pairwise

from msgspec.structs import replace
from tree_sitter import Node

from flow_lsp.ide.completion import items
from flow_lsp.ide.completion.continuations import continuations, unbound
from flow_lsp.ide.completion.items import Item, Rank
from flow_lsp.ide.completion.site import Site
from flow_lsp.ide.expected_types import ExpectedTypes, expected_type_at
from flow_lsp.ide.help import Help, record_help
from flow_lsp.ide.outline import Category
from flow_lsp.ide.trees import descendants, has_child, is_amount, stage_row, text_of
from flow_lsp.language.stages import STAGES, Takes
from flow_lsp.language.types import STATUS, UNKNOWN
from flow_lsp.language.words import KeywordPlace, builtin_type
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import SymbolKind
from flow_lsp.resolve.references import AWAITABLE, READABLE, is_node
from flow_lsp.rules.terms import terms_of
from flow_lsp.syntax.tokens import next_token

_WRITING = ("destinations", "into", "drain", "abort")
_AWAITING = ("wait", "several", "status")
_PUNCTUATION = ("missing_colon", "missing_equals", "missing_comma", "missing_of")
_TAILS = ("parallel", "into", "retry", "timeout", "within")


def items_for(site: Site) -> Iterable[Item]:
    kind = site.kind(0)
    if kind == "string":
        return _in_string(site)
    match site.keyword_before():
        case "header" | "with" | "headers":
            return _quoted_headers(site)
        case "forward":
            return items.keywords("headers")
        case "describe":
            return ()
    if kind == "stage_name":
        return _stages(site)
    if kind == "level":
        return items.log_levels()
    if kind == "junk":
        return continuations(site)
    if kind != "word":
        return ()
    if lacking := _lacking_before(site):
        return items.keywords("of") if lacking == "missing_of" else ()
    return _amount(site) if is_amount(site.path) else _BY_PARENT.get(site.kind(1), _values)(site)


def _lacking_before(site: Site) -> str:
    """The kind of the missing token before the word, such as the `:` after a port's name."""
    starting = (node for node in site.path if node.start_byte == site.path[0].start_byte)
    before = next(filter(None, (node.prev_sibling for node in starting)), None)
    return before.type if before and before.type in _PUNCTUATION else ""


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
    wanted = expected_type_at(site.flow, site.at, site.env)
    bare = _followed_by(site, b"(")
    yield from items.choices(wanted, in_string=False)
    yield from items.names(site, READABLE, wanted)
    has_it = _has_it(site)
    for item in items.keywords_of(KeywordPlace.VALUE):
        if item.label != "it":
            yield item
    if has_it:
        yield from items.keywords("it", rank=Rank.BEST)
    actions = list(items.actions_as_functions(site, bare=bare)) if has_it else []
    hiding = {item.label for item in actions}
    yield from (item for item in items.functions(bare=bare) if item.label not in hiding)
    yield from items.records(site, Rank.FAIR)
    yield from actions


def _has_it(site: Site) -> bool:
    """Whether `it` exists at the cursor.

    In a pipeline that starts from `it`, an amount or a `then` has the outer stage's `it`.
    """
    for level, (inner, node) in enumerate(pairwise(site.path)):
        if node.type == "stage":
            row = stage_row(node)
            is_source = row is not None and row.takes is Takes.SOURCE
            if not (is_source or is_amount(site.path[level:]) or inner.type in _TAILS):
                return True
            source = site.path[level + 2].named_children[0]
            if inner.type in _TAILS or all(each.type != "it" for each in descendants(source)):
                return False
    return False


def _amount(site: Site) -> Iterable[Item]:
    amounts = site.flow.amounts if site.flow else ()
    amount = next((each for each in amounts if each.start == site.at), None)
    return items.amounts(site, is_duration=amount.is_duration) if amount else ()


def _constant(site: Site) -> Iterable[Item]:
    """The choices for a default, where no name can stand."""
    written = next((node for node in site.path[2].named_children if node.type == "type"), None)
    type_ = builtin_type(text_of(written), []) if written else None
    return items.choices(type_ or UNKNOWN, in_string=False)


def _retried_codes(site: Site) -> Iterable[Item]:
    others = (node for node in site.path[1].named_children if node != site.path[0])
    return items.retried_codes({text_of(node).upper().replace("-", "_") for node in others})


def _source(site: Site) -> Iterator[Item]:
    """The first word of a pipeline, which may as well be that of another statement."""
    statement = site.path[2]
    if statement.type == "pipe" and statement.start_byte == site.path[0].start_byte:
        yield from _statement_starts(site, statement)
    elif statement.type == "pipe":
        yield from items.keywords("run", "call", rank=Rank.BEST)
    yield from _values(site)


def _statement_starts(site: Site, statement: Node) -> Iterator[Item]:
    yield from items.keywords_of(KeywordPlace.STATEMENT, Rank.GOOD)
    if site.kind(4) == "flow":
        yield from items.keywords_of(KeywordPlace.MEMBER, Rank.GOOD)
    above = statement.prev_named_sibling
    while above and above.type == "comment":
        above = above.prev_named_sibling
    if above and unbound(above).type == "call":
        yield from items.keywords_of(KeywordPlace.CALL_MODIFIER)
    elif above and above.type == "if" and not has_child(above, "else"):
        yield from items.keywords("else", rank=Rank.GOOD)


def _status_operand(site: Site) -> Iterable[Item]:
    operands = site.path[1].named_children
    position = operands.index(site.path[0]) - (site.kind(1) == "abort")
    if position < 0:
        return _destinations(site)
    return chain(items.status_codes(), _values(site)) if position == 0 else _values(site)


def _logged(site: Site) -> Iterable[Item]:
    return chain(items.log_levels(), _values(site)) if _is_first(site) else _values(site)


def _stage_operand(site: Site) -> Iterator[Item]:
    before = site.path[0].prev_named_sibling
    word = text_of(before).lower() if before and before.type == "stage_name" else ""
    if word == "log":
        yield from items.log_levels()
    elif f"{word} by" in STAGES:
        yield from items.keywords("by", rank=Rank.BEST)
    yield from _values(site)


def _awaited(site: Site) -> Iterator[Item]:
    yield from items.names(site, AWAITABLE)
    if site.kind(1) == "wait":
        yield from items.keywords("first of", "all of")


def _stages(site: Site) -> Iterator[Item]:
    stages = site.flow.stages if site.flow else ()
    stage = next((each for each in stages if each.name.start == site.at), None)
    following = next_token(site.document.text, site.word.end)
    before_by = site.document.text[following.start : following.end].lower() == b"by"
    yield from items.stages(stage.upstream if stage else None, before_by=before_by)
    if not has_child(site.path[1], "try"):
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
    symbol = site.visible().get(text_of(head)) if first == site.path[1] else None
    target = symbol.target if symbol and head.type == "word" else None
    if isinstance(target, graph.CallStep):
        yield from _of_call(site, target)
        return
    if head.type == "word" and text_of(head) not in site.visible():
        yield from _rest_of_a_tag(site)
    if is_node(target):
        yield Item("id", Category.FIELD, "string", Help("The node's id."), Rank.FAIR)
    if site.flow:
        for access in site.flow.accesses:
            if access.start == site.at:
                yield from items.fields(site, access.owner)


def _rest_of_a_tag(site: Site) -> Iterator[Item]:
    """The rest of a dotted type's name, as in `app.Order{...}`."""
    typed = site.path[0].start_byte - site.path[2].start_byte
    start = (site.path[2].text or b"")[:typed].decode()
    for item in items.host_types(site):
        if item.label.startswith(start):
            yield replace(item, label=item.label.removeprefix(start))


def _of_call(site: Site, call: graph.CallStep) -> Iterator[Item]:
    holder = site.path[3]
    if holder.type in _WRITING and (
        holder.type != "abort" or holder.named_children[0] == site.path[2]
    ):
        yield from items.open_inputs(call, site, _piped(site))
        return
    if holder.type == "status":
        yield from items.fields(site, STATUS)
    yield from items.ports(call, is_input=False, site=site)
    if holder.type in _AWAITING:
        yield from items.ports(call, is_input=True, site=site)
    else:
        yield Item("status", Category.FIELD, "status", record_help(STATUS, site.env), Rank.FAIR)


def _pair(site: Site) -> Iterable[Item]:
    if not _is_first(site):
        return _values(site)
    for term in terms_of(site.flow) if site.flow else ():
        if site.flow and isinstance(term, graph.ObjectOf):
            names = [name for name, _ in term.entries if name]
            if any(name.start <= site.at < name.end for name in names):
                record = ExpectedTypes(site.flow, site.env).meant_as(term.type)
                given = {name.text for name in names if not name.start <= site.at < name.end}
                bare = _followed_by(site, b":")
                return () if record is term.type else items.keys(site, record, given, bare=bare)
    return ()


def _action_use(site: Site, call: Node) -> graph.ActionUse | None:
    uses = site.flow.action_uses if site.flow else ()
    return next((use for use in uses if use.start == site.offset_of(call) and use.signature), None)


def _in_function(site: Site) -> Iterator[Item]:
    """The items for an argument of a function. An action's later arguments need names."""
    use = None if _is_first(site) else _action_use(site, site.path[1])
    is_unnamed = use and use.signature and use.signature.positional_input
    if use is None or (is_unnamed and use.arguments[0].start == site.at):
        yield from _values(site)
    if use:
        yield from items.named_arguments(use, site, bare=False)


def _argument(site: Site) -> Iterable[Item]:
    if site.kind(2) == "function_call":
        if not _is_first(site):
            return _values(site)
        use = _action_use(site, site.path[2])
        return items.named_arguments(use, site, bare=True) if use else ()
    call = _call_around(site)
    return items.arguments(call, site, bare=_followed_by(site, b":")) if call else ()


def _action(site: Site) -> Iterable[Item]:
    if site.kind(2) != "call":
        return ()
    return items.actions(site, bare=_followed_by(site, b"("))


def _skipped_outputs(site: Site) -> Iterable[Item]:
    owner = next((n for n in site.path[1].named_children if n.type == "owner"), None)
    name = text_of(owner.named_children[0]) if owner else ""
    call = symbol.target if (symbol := site.visible().get(name)) else None
    return items.ports(call, is_input=False, site=site) if isinstance(call, graph.CallStep) else ()


# Strings


def _in_string(site: Site) -> Iterable[Item]:
    parent, after = site.kind(1), site.path[0].prev_sibling if len(site.path) > 1 else None
    if parent in ("header", "forward") or (parent == "with" and after and after.type != ":"):
        return _headers(site)
    if parent == "pair" and _is_first(site):
        return _pair(site)
    if parent == "dotted_name":
        return (Item(each.label, each.category, each.detail, each.help) for each in _action(site))
    if site.flow is None:
        return ()
    return items.choices(expected_type_at(site.flow, site.at, site.env), in_string=True)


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


def _of_kind(kind: SymbolKind) -> Callable[[Site], Iterable[Item]]:
    return lambda site: items.names(site, {kind})


def _nothing(site: Site) -> Iterable[Item]:
    """No items, since the word is a new name."""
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
    "typed_value": lambda site: chain(items.records(site), items.host_types(site)),
    "function_call": _in_function,
    "default": _constant,
    "one_of": _nothing,
    "codes": _retried_codes,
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
