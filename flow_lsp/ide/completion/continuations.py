"""The keywords that may follow something that is complete."""

from collections.abc import Iterable, Iterator

from tree_sitter import Node

from flow_lsp.ide.completion import items
from flow_lsp.ide.completion.items import Item, Rank
from flow_lsp.ide.completion.site import Site
from flow_lsp.ide.trees import has_child, stage_row, text_of
from flow_lsp.language.stages import AMOUNTS, STAGES, StageRow, Takes
from flow_lsp.language.words import KeywordPlace, keyword_form

_PLACES = {
    "missing_step": KeywordPlace.BINDING,
    "call": KeywordPlace.CALL_MODIFIER,
    "port": KeywordPlace.PORT_MODIFIER,
    "field": KeywordPlace.CONSTRAINT,
}
_SEQUELS = {
    "header": ("as", "default"),
    "if": ("else",),
    "node": ("in",),
    "wait": ("timeout", "after"),
    "skip": ("of", "after"),
    **dict.fromkeys(("drain", "cancel", "fail", "abort", "log", "for", "repeat"), ("after",)),
}
_LITERAL_FIRST = (Takes.STRING, Takes.OPTIONAL_STRING, Takes.SIZE)
_TAILS = ("parallel", "unordered", "into", "retry", "timeout")


def continuations(site: Site) -> Iterator[Item]:
    start = site.path[0].start_byte
    ended = [node for node in site.path_before() if node.end_byte <= start]
    last_parts = {node.children[-1].type for node in ended if node.children}
    if last_parts & {"missing_string", "missing_format"}:
        return
    if "missing_else" in last_parts:
        yield from items.keywords("else", rank=Rank.BEST)
        yield from items.keywords_of(KeywordPlace.OPERATOR)
        return
    for retry in (node for node in ended if node.type == "retry"):
        clauses = (("backoff", "backoff"), ("on", "codes"))
        lacking = (word for word, kind in clauses if not has_child(retry, kind))
        yield from items.keywords(*lacking, rank=Rank.BEST)
    stage = next((node for node in ended if node.type == "stage"), None)
    if stage and stage.end_byte == ended[0].end_byte and not _is_closed(ended, stage):
        if (due := _due_in(stage)) is not None:
            yield from items.keywords(*due, rank=Rank.BEST)
            return
        yield from _tails(site, stage)
    yield from _by_parent(site)


def unbound(statement: Node) -> Node:
    return statement.named_children[-1] if statement.type == "binding" else statement


def _is_closed(ended: list[Node], stage: Node) -> bool:
    """Whether the stage is in brackets that end before the cursor."""
    return any(each.type in ("group", "arguments") for each in ended[ended.index(stage) :])


def _due_in(stage: Node) -> tuple[str, ...] | None:
    """The words that alone can go on with an incomplete stage. None if it is complete."""
    row, name = stage_row(stage), stage.child_by_field_name("name")
    if has_child(stage, "missing_accumulator"):
        return ("as",)
    if name is None or name.next_named_sibling:
        return None
    if row is None:
        return ("by",) if f"{keyword_form(text_of(name))} by" in STAGES else None
    return () if row.takes in _LITERAL_FIRST else None


def _tails(site: Site, stage: Node) -> Iterator[Item]:
    if (row := stage_row(stage)) is None:
        return
    present = {child.type for child in stage.named_children}
    own = [] if present.intersection(_TAILS) else _clauses_of(row)
    yield from items.keywords(*(word for word in own if word not in present), rank=Rank.BEST)
    uses = site.flow.action_uses if site.flow else ()
    runs_an_action = any(use.stage.start == site.offset_of(stage) for use in uses)
    allowed = {
        "parallel": row.parallel,
        "unordered": "parallel" in present,
        "into": "try" in present,
        "retry": runs_an_action,
        "timeout": runs_an_action,
    }
    lacking = (word for word in _TAILS if allowed[word] and word not in present)
    yield from items.keywords(*lacking, rank=Rank.GOOD)


def _clauses_of(row: StageRow) -> list[str]:
    if row.takes is Takes.ORDER:
        return ["by", "desc"]
    if row.takes is Takes.NOTHING and f"{row.name} by" in STAGES:
        return ["by"]
    return ["within"] if row.name == "batch" else []


def _by_parent(site: Site) -> Iterable[Item]:
    junk, parent = site.path[0], site.kind(1)
    if parent == "source_file":
        return items.keywords_of(KeywordPlace.DOCUMENT)
    before = junk.prev_named_sibling
    if before is None or parent in ("flow", "struct"):
        return ()
    if parent == "for":
        in_source = before.type != "missing_in"
        return items.keywords("parallel") if in_source else items.keywords("in")
    if parent == "repeat":
        return items.keywords("max")
    if parent != "block":
        return _operators(before)
    return _after_statement(unbound(before))


def _after_statement(statement: Node) -> Iterable[Item]:
    kind = statement.type
    if kind == "pipe" and has_child(statement, "destinations"):
        return items.keywords("after")
    if kind in ("pipe", "let", "carry"):
        return _after_pipeline(next(n for n in statement.named_children if n.type == "pipeline"))
    if kind in _PLACES:
        barred = {child.type for child in statement.named_children}
        if kind == "port":
            is_output = keyword_form(text_of(statement.children[0])) == "out"
            barred |= {"default", "stream"} if barred & {"default", "stream"} else set()
            barred |= {"default"} if is_output else set()
        return (item for item in items.keywords_of(_PLACES[kind]) if item.label not in barred)
    return items.keywords(*_SEQUELS.get(kind, ()))


def _after_pipeline(pipeline: Node) -> Iterator[Item]:
    yield from _operators(pipeline.named_children[-1])
    yield from (item for item in items.stages(None) if item.label in ("then", "where"))


def _operators(before: Node) -> Iterable[Item]:
    """The operators that may follow a node. A stage that ends in no expression has none."""
    if before.type == "stage":
        row, last = stage_row(before), before.named_children[-1].type
        if last in (*_TAILS, "stage_name", "desc") or (row and row.takes in AMOUNTS):
            return ()
    return items.keywords_of(KeywordPlace.OPERATOR)
