"""Fixes that write what a finding's hint says to write.

They are read off the hint, so a rule that names a stage there has it as a fix too. A guess that
does not remove its finding is dropped when it is tried out.
"""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from tree_sitter import Node

from flow_lsp.base.diagnostic import Diagnostic, Edit, Fix
from flow_lsp.base.edits import edited
from flow_lsp.ide.files import Cursor
from flow_lsp.ide.guards import guards
from flow_lsp.ide.lines import indentation
from flow_lsp.ide.refactorings.safety import names_like
from flow_lsp.ide.respellings import respellings
from flow_lsp.ide.text_edits import removal, stages_after, starts_its_line, statement_in
from flow_lsp.ide.trees import path_to, text_of
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import Flow

_PLACEHOLDER = re.compile(r"\.\.\.|\b[A-Z]{3,}\b")


class _Site(NamedTuple):
    """A finding in its document."""

    text: bytes
    offset: int
    path: list[Node]
    base: int
    flow: Flow | None
    found: Diagnostic

    def nearest(self, *kinds: str) -> Node | None:
        """Within the finding's statement."""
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
    if document.root and (found.hint or found.notes):
        base, flow = document.declaration_at(offset) or (0, None)
        path = path_to(document.root, offset, offset + 1)
        site = _Site(
            document.text, offset, path, base, flow if isinstance(flow, Flow) else None, found
        )
        for way in _WAYS:
            yield from way(site)
        if isinstance(flow, Flow):
            yield from guards(document.text, path, base, flow, found)
        yield from respellings(document.text, offset, "\n".join([found.hint, *found.notes]))


def _replacing(node: Node, text: str) -> Edit:
    return Edit(node.start_byte, node.end_byte, text)


def _stages(site: _Site) -> Iterator[Fix]:
    """Stages go at the end of what a port is given, or else before the value that is misused."""
    hint = site.found.hint.replace("one item with `[0]`", "`| map it[0]`")
    hint = hint.replace("`| first N`", "`| first 10`")
    for stages in re.findall(r"`(\| [^`]+)`", hint):
        if not _PLACEHOLDER.search(stages):
            for edit in _placings(site, stages):
                yield Fix(f"Add `{stages}`", (edit,))


def _placings(site: _Site, stages: str) -> Iterator[Edit]:
    if source := site.source():
        yield stages_after(site.text, source, stages)
    elif (stage := site.nearest("stage")) and stage.prev_named_sibling:
        # The rest of a hint such as `| flatten | map it.name` is already in the stage.
        yield stages_after(site.text, stage.prev_named_sibling, stages.partition(" | map it.")[0])
    elif (step := site.nearest("member")) and (path := step.parent):
        rest = site.text[step.start_byte : path.end_byte].decode()
        head = site.text[path.start_byte : step.start_byte].decode()
        new = f"{head} {stages.partition(' | map it.')[0]} | map it{rest}"
        is_source = path.parent is not None and path.parent.type == "pipeline"
        yield _replacing(path, new if is_source else f"({new})")


def _stream(site: _Site) -> Iterator[Fix]:
    write = site.write()
    if write and "`stream`" in site.found.hint and (port := site.port(write.channel)):
        end = next(node.end_byte for node in port.named_children if node.type == "type")
        yield Fix(f"Declare `{write.channel.name}` a `stream`", (Edit(end, end, " stream"),))


def _joined_texts(site: _Site) -> Iterator[Fix]:
    """All that is to the left of the first wrong `+` is one sound value."""
    chain = site.nearest("binary")
    is_text, is_list = "`strformat(" in site.found.hint, "`[...a, ...b]`" in site.found.hint
    if not (chain and _is_sum(chain) and (is_text or is_list)):
        return
    operands = [chain.children[0], chain.children[-1]]
    while chain.parent and _is_sum(chain.parent):
        chain = chain.parent
        operands.append(chain.children[-1])
    if is_list:
        spread = ", ".join(f"...{text_of(each)}" for each in operands)
        yield Fix("Join the lists", (_replacing(chain, f"[{spread}]"),))
        return
    pieces, values = [], []
    for operand in operands:
        text = text_of(operand)
        if operand.type == "string" and not text.startswith('"""'):
            pieces.append(text[1:-1].replace("%", "%%"))
        else:
            pieces.append("%s")
            values.append(text)
    arguments = ", ".join([f'"{"".join(pieces)}"', *values])
    yield Fix("Join the texts with `strformat`", (_replacing(chain, f"strformat({arguments})"),))


def _is_sum(node: Node) -> bool:
    operator = node.child_by_field_name("operator") if node.type == "binary" else None
    return operator is not None and operator.text == b"+"


def _function_for_field(site: _Site) -> Iterator[Fix]:
    function = re.fullmatch(r"write `([\w-]+)\(VALUE\)`", site.found.hint)
    if function and (step := site.nearest("member")) and (path := step.parent):
        new = f"{function[1]}({site.text[path.start_byte : step.start_byte].decode()})"
        yield Fix(f"Replace with `{new}`", (Edit(path.start_byte, step.end_byte, new),))


def _first_item(site: _Site) -> Iterator[Fix]:
    if "take one with `[0]`" in site.found.hint and (step := site.nearest("member")):
        yield Fix("Take the first item", (Edit(step.start_byte, step.start_byte, "[0]"),))


def _field_of_stage(site: _Site) -> Iterator[Fix]:
    example = re.fullmatch(r"name a field, as in `(.*)`", site.found.hint)
    if example and not _PLACEHOLDER.search(example[1]):
        yield Fix(f"Replace with `{example[1]}`", (_replacing(site.path[0], example[1]),))


def _unused(site: _Site) -> Iterator[Fix]:
    statement, hint = statement_in(site.path), site.found.hint
    if statement is None or site.found.family != "unused":
        return
    if hint.endswith("drop the name") and statement.type == "binding":
        step = statement.named_children[-1]
        yield Fix("Remove the name", (Edit(statement.start_byte, step.start_byte, ""),))
    elif re.search(r"remove (it|the port)$", hint) and _only_declares(statement):
        yield Fix(f"Remove `{text_of(site.path[0])}`", (removal(site.text, statement),))


def _modifier(site: _Site) -> Iterator[Fix]:
    """Removes the clause that the hint names. Of several, the trial keeps those that help."""
    word = re.search(r"remove (?:the |an )?`(after|parallel|unordered)`", site.found.hint)
    for holder in site.path if word else ():
        for clause in holder.named_children:
            if word and clause.type == word[1] and (before := clause.prev_sibling):
                yield Fix(
                    f"Remove `{text_of(clause)}`", (Edit(before.end_byte, clause.end_byte, ""),)
                )


def _one_value(site: _Site) -> Iterator[Fix]:
    """Makes every read of a stream in the statement share one value."""
    let = re.search(r"once with `let ([\w-]+) = (.*?)`", site.found.hint)
    statement = statement_in(site.path)
    if let and statement and site.flow and starts_its_line(site.text, statement.start_byte):
        taken, (start, end) = {symbol.name for symbol in site.flow.symbols}, statement.byte_range
        name = next(each for each in names_like(let[1]) if each not in taken)
        line = f"let {name} = {let[2]}\n{indentation(site.text, start)}"
        places = (
            (read.stream.start + site.base, read.stream.end + site.base) for read in site.flow.reads
        )
        reads = {
            at for at in places if start <= at[0] < end and site.text[slice(*at)].decode() == let[2]
        }
        edits = (Edit(at - start, to - start, name) for at, to in reads)
        new = edited(site.text[start:end], edits).decode()
        yield Fix(f"Name the value with `let {name}`", (Edit(start, end, line + new),))


def _only_declares(statement: Node) -> bool:
    if statement.type == "nodes":
        return statement.named_children[-1].type != "block"
    names = statement.children_by_field_name("name")
    return statement.type in ("port", "header", "struct", "let", "advance") and len(names) < 2


def _discarding(site: _Site) -> Iterator[Fix]:
    if "`-> _`" in site.found.hint:
        before = site.text[: site.offset].rstrip()
        for path in (site.path, path_to(site.path[-1], len(before) - 1, len(before))):
            if (pipe := statement_in(path)) and pipe.type == "pipe":
                end = pipe.start_byte + len((pipe.text or b"").rstrip())
                yield Fix("Discard the values with `-> _`", (Edit(end, end, " -> _"),))


_WAYS: tuple[Callable[[_Site], Iterator[Fix]], ...] = (
    *(_stages, _stream, _joined_texts, _function_for_field, _first_item),
    *(_field_of_stage, _unused, _modifier, _one_value, _discarding),
)
