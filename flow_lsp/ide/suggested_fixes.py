"""Turns the suggestions of a finding into edits. `trials.py` drops those that do not help."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from tree_sitter import Node

from flow_lsp.base.advice import Suggest, Suggestion
from flow_lsp.base.diagnostic import Diagnostic, Edit, Fix
from flow_lsp.base.edits import edited
from flow_lsp.base.lines import indentation, line_end, line_start, starts_its_line
from flow_lsp.ide.files import Cursor
from flow_lsp.ide.guards import guards
from flow_lsp.ide.text_edits import free_name, removal, stages_after
from flow_lsp.ide.trees import path_to, statement_in, text_of
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import Flow


class _Site(NamedTuple):
    """A finding in its document."""

    text: bytes
    offset: int
    path: list[Node]
    base: int
    flow: Flow | None

    def nearest(self, *kinds: str) -> Node | None:
        """The innermost node of these kinds around the finding, within its statement."""
        for node in self.path:
            if node.type in kinds or node.type == "block":
                return node if node.type in kinds else None
        return None

    def write(self) -> graph.Write | None:
        channels = self.flow.destinations if self.flow else ()
        writes = (write for channel in channels for write in channel.writes)
        return next((each for each in writes if self.base + each.start == self.offset), None)

    def source(self) -> Node | None:
        """The pipeline that the finding's destination gets, unless others get it too."""
        write, holder = self.write(), self.nearest("pipe", "argument")
        if write and holder and isinstance(write.step, graph.Pipe) and write.step.targets == 1:
            return next((n for n in holder.named_children if n.type == "pipeline"), None)
        return None

    def port(self, channel: graph.Named) -> Node | None:
        at = self.base + channel.start
        port = statement_in(path_to(self.path[-1], at, at + 1))
        return port if port and port.type == "port" else None


def fixes_for(cursor: Cursor, found: Diagnostic) -> Iterator[Fix]:
    document, offset = cursor
    if document.root and found.suggestions:
        base, flow = document.flow_at(offset)
        path = path_to(document.root, offset, offset + 1)
        site = _Site(document.text, offset, path, base, flow)
        for suggestion in found.suggestions:
            yield from _FIXES[suggestion.kind](site, suggestion)


def _replacing(node: Node, text: str) -> Edit:
    return Edit(node.start_byte, node.end_byte, text)


def _add_stages(site: _Site, suggestion: Suggestion) -> Iterator[Fix]:
    """Stages go at the end of what a port is given, or else before the value that is misused."""
    stages = suggestion.text
    # The last stage of `| flatten | map it.name` takes a field that the flow takes already.
    leading = stages.partition(" | map it.")[0]
    if source := site.source():
        edit = stages_after(site.text, source, stages)
    elif (stage := site.nearest("stage")) and stage.prev_named_sibling:
        edit = stages_after(site.text, stage.prev_named_sibling, leading)
    elif (step := site.nearest("member")) and (path := step.parent):
        rest = site.text[step.start_byte : path.end_byte].decode()
        head = site.text[path.start_byte : step.start_byte].decode()
        new = f"{head} {leading} | map it{rest}"
        is_source = path.parent is not None and path.parent.type == "pipeline"
        edit = _replacing(path, new if is_source else f"({new})")
    else:
        return
    yield Fix(f"Add `{stages}`", (edit,))


def _call_function(site: _Site, suggestion: Suggestion) -> Iterator[Fix]:
    if (step := site.nearest("member")) and (path := step.parent):
        new = f"{suggestion.text}({site.text[path.start_byte : step.start_byte].decode()})"
        yield Fix(f"Replace with `{new}`", (Edit(path.start_byte, step.end_byte, new),))


def _declare_stream(site: _Site, _: Suggestion) -> Iterator[Fix]:
    if (write := site.write()) and (port := site.port(write.channel)):
        end = next(node.end_byte for node in port.named_children if node.type == "type")
        yield Fix(f"Declare `{write.channel.name}` a `stream`", (Edit(end, end, " stream"),))


def _discard_values(site: _Site, _: Suggestion) -> Iterator[Fix]:
    before = site.text[: site.offset].rstrip()
    for path in (site.path, path_to(site.path[-1], len(before) - 1, len(before))):
        if (pipe := statement_in(path)) and pipe.type == "pipe":
            end = pipe.start_byte + len((pipe.text or b"").rstrip())
            yield Fix("Discard the values with `-> _`", (Edit(end, end, " -> _"),))


def _guard(site: _Site, suggestion: Suggestion) -> Iterator[Fix]:
    if site.flow:
        yield from guards(site.text, site.path, site.base, site.flow, suggestion.text)


def _join(site: _Site, suggestion: Suggestion) -> Iterator[Fix]:
    """The finding is at the first wrong `+`, so all that is to its left counts as one operand."""
    chain = site.nearest("binary")
    if not (chain and _is_sum(chain)):
        return
    operands = [chain.children[0], chain.children[-1]]
    while chain.parent and _is_sum(chain.parent):
        chain = chain.parent
        operands.append(chain.children[-1])
    if suggestion.kind is Suggest.JOIN_LISTS:
        spread = ", ".join(f"...{text_of(each)}" for each in operands)
        yield Fix("Join the lists", (_replacing(chain, f"[{spread}]"),))
    else:
        yield Fix("Join the texts with `strformat`", (_replacing(chain, _as_format(operands)),))


def _is_sum(node: Node) -> bool:
    operator = node.child_by_field_name("operator") if node.type == "binary" else None
    return operator is not None and operator.text == b"+"


def _as_format(operands: list[Node]) -> str:
    pieces, values = [], []
    for operand in operands:
        text = text_of(operand)
        if operand.type == "string" and not text.startswith('"""'):
            pieces.append(text[1:-1].replace("%", "%%"))
        else:
            pieces.append("%s")
            values.append(text)
    arguments = ", ".join([f'"{"".join(pieces)}"', *values])
    return f"strformat({arguments})"


def _name_value(site: _Site, suggestion: Suggestion) -> Iterator[Fix]:
    """Makes every read of a stream in the statement share one value."""
    statement, stream = statement_in(site.path), suggestion.text
    if statement and site.flow and starts_its_line(site.text, statement.start_byte):
        taken, (start, end) = {symbol.name for symbol in site.flow.symbols}, statement.byte_range
        name = free_name("value", taken.__contains__)
        line = f"let {name} = {stream}\n{indentation(site.text, start)}"
        places = (
            (read.stream.start + site.base, read.stream.end + site.base) for read in site.flow.reads
        )
        reads = {
            at for at in places if start <= at[0] < end and site.text[slice(*at)].decode() == stream
        }
        edits = (Edit(at - start, to - start, name) for at, to in reads)
        new = edited(site.text[start:end], edits).decode()
        yield Fix(f"Name the value with `let {name}`", (Edit(start, end, line + new),))


def _remove_clause(site: _Site, suggestion: Suggestion) -> Iterator[Fix]:
    """One fix for each such clause around the finding. The trial keeps those that help."""
    for holder in site.path:
        for clause in holder.named_children:
            if clause.type == suggestion.text and (before := clause.prev_sibling):
                edit = Edit(before.end_byte, clause.end_byte, "")
                yield Fix(f"Remove `{text_of(clause)}`", (edit,))


def _remove_declaration(site: _Site, _: Suggestion) -> Iterator[Fix]:
    if (statement := statement_in(site.path)) and _only_declares(statement):
        yield Fix(f"Remove `{text_of(site.path[0])}`", (removal(site.text, statement),))


def _only_declares(statement: Node) -> bool:
    if statement.type == "nodes":
        return statement.named_children[-1].type != "block"
    names = statement.children_by_field_name("name")
    return statement.type in ("port", "header", "struct", "let", "advance") and len(names) < 2


def _remove_name(site: _Site, _: Suggestion) -> Iterator[Fix]:
    if (statement := statement_in(site.path)) and statement.type == "binding":
        step = statement.named_children[-1]
        yield Fix("Remove the name", (Edit(statement.start_byte, step.start_byte, ""),))


def _replace_token(site: _Site, suggestion: Suggestion) -> Iterator[Fix]:
    yield Fix(f"Replace with `{suggestion.text}`", (_replacing(site.path[0], suggestion.text),))


def _respell(site: _Site, suggestion: Suggestion) -> Iterator[Fix]:
    """A NUL marks the finding's start in the line, since the line may have an `@` of its own."""
    text, offset = site.text, site.offset
    start, end = line_start(text, offset), line_end(text, offset)
    line = f"{text[start:offset].decode()}\0{text[offset:end].decode()}"
    for match in re.finditer(suggestion.pattern.replace("@", "\0"), line):
        parts = line[: match.start()], match[0], match.expand(suggestion.text), line[match.end() :]
        before, old, new, after = (each.replace("\0", "") for each in parts)
        at = start + len(before.encode())
        edit = Edit(at, at + len(old.encode()), new)
        yield Fix(f"Write `{(before + new + after).strip()}`", (edit,))


def _take_first_item(site: _Site, _: Suggestion) -> Iterator[Fix]:
    if step := site.nearest("member"):
        yield Fix("Take the first item", (Edit(step.start_byte, step.start_byte, "[0]"),))


_FIXES: dict[Suggest, Callable[[_Site, Suggestion], Iterator[Fix]]] = {
    Suggest.ADD_STAGES: _add_stages,
    Suggest.CALL_FUNCTION: _call_function,
    Suggest.DECLARE_STREAM: _declare_stream,
    Suggest.DISCARD_VALUES: _discard_values,
    Suggest.GUARD: _guard,
    Suggest.JOIN_LISTS: _join,
    Suggest.JOIN_TEXTS: _join,
    Suggest.NAME_VALUE: _name_value,
    Suggest.REMOVE_CLAUSE: _remove_clause,
    Suggest.REMOVE_DECLARATION: _remove_declaration,
    Suggest.REMOVE_NAME: _remove_name,
    Suggest.REPLACE_TOKEN: _replace_token,
    Suggest.RESPELL: _respell,
    Suggest.TAKE_FIRST_ITEM: _take_first_item,
}
