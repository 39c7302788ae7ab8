"""The names in Python that stand for something of Flow's: declarations, and a host's uses."""

import ast
import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from keyword import iskeyword
from typing import NamedTuple

from flow_lsp.base.diagnostic import Edit
from flow_lsp.base.errors import InputError
from flow_lsp.base.span import Origin
from flow_lsp.discovery.action_sources import (
    ActionSource,
    Spelling,
    Written,
    action_sources,
    written_for,
)
from flow_lsp.discovery.annotations import Annotations
from flow_lsp.discovery.host_texts import FileText
from flow_lsp.discovery.host_uses import RUN_OPTIONS, host_uses
from flow_lsp.discovery.host_values import HostUse, Target
from flow_lsp.discovery.prescan import may_run_flows
from flow_lsp.discovery.scan import Scan
from flow_lsp.discovery.scopes import Code, Function
from flow_lsp.discovery.sides import Side
from flow_lsp.discovery.values import TOO_MUCH
from flow_lsp.ide.calls import home_of
from flow_lsp.ide.files import FlowDocument, Location, SourceFile
from flow_lsp.ide.occurrences import Entity, EntityKind, Use, python_entity
from flow_lsp.ide.python_classes import parsed_python
from flow_lsp.ide.workspace import Workspace
from flow_lsp.schema.json_schema.reader import read_type
from flow_lsp.schema.signature import Signature

_KINDS = {
    Side.ACTION: EntityKind.ACTION,
    Side.INPUT: EntityKind.INPUT,
    Side.OUTPUT: EntityKind.OUTPUT,
}
BEFORE_A_NAME = re.compile(rb"(?:(?:async\s+)?def|class)\s+")
_NAME = re.compile(rb"[\w\x80-\xff]+")


class PythonName(NamedTuple):
    entity: Entity
    place: Location
    """The name itself. For an omitted option, the `registry.action` that would take it."""
    spelling: Spelling
    use: Use
    node: ast.AST
    document: FlowDocument | None = None
    """For a host's use of a flow, the document that declares that."""


class Declaration(NamedTuple):
    source: ActionSource
    written: Written
    names: list[PythonName]


def has_python(file: SourceFile) -> bool:
    return file.language == "python" and os.path.isabs(file.path)


def node_place(file: SourceFile, node: ast.AST) -> Location:
    first, last = getattr(node, "lineno", 1), getattr(node, "end_lineno", None) or 1
    start = file.lines.start(first - 1) + getattr(node, "col_offset", 0)
    end = file.lines.start(last - 1) + (getattr(node, "end_col_offset", None) or 0)
    return Location(file, min(start, len(file.source)), min(max(start, end), len(file.source)))


def _named(
    file: SourceFile, node: ast.AST, name: str, spelling: Spelling
) -> tuple[Location, Spelling]:
    """The place and spelling of the name in a node. If the text differs, it is computed."""
    place = node_place(file, node)
    _, start, end = place
    if spelling is Spelling.STRING:
        text = file.source[start:end].decode(errors="replace")
        if text[1:-1] == name and text[0] == text[-1] in "\"'":
            return Location(file, start + 1, end - 1), spelling
        with suppress(SyntaxError, ValueError):
            if ast.literal_eval(f"({text})") == name:
                return place, spelling
    elif spelling in (Spelling.IDENTIFIER, Spelling.KEYWORD):
        keyword = BEFORE_A_NAME.match(file.source, start)
        if word := _NAME.match(file.source, keyword.end() if keyword else start):
            is_right = spelling is Spelling.IDENTIFIER or word[0] == name.encode()
            return Location(file, *word.span()), spelling if is_right else Spelling.COMPUTED
    return place, spelling if spelling.is_omitted else Spelling.COMPUTED


def _entity(side: Side, name: str, action: str, home: str) -> Entity:
    return Entity(_KINDS[side], name, home, "" if side is Side.ACTION else action)


# What Python declares


def _scans(workspace: Workspace, path: str) -> Iterator[tuple[Scan, list[str]]]:
    for project in workspace.projects_with(path):
        with suppress(InputError):  # It is reported when a file is checked.
            yield project.python.scan()


def sources_in(workspace: Workspace, file: SourceFile) -> list[ActionSource]:
    """The actions that a file declares or registers."""
    scans = _scans(workspace, file.path)
    return [each for scan, paths in scans for each in action_sources(scan, paths, file.path)]


def all_sources(workspace: Workspace) -> Iterator[ActionSource]:
    for project in workspace.projects():
        with suppress(InputError):
            yield from action_sources(*project.python.scan())


def declarations_around(workspace: Workspace, path: str) -> list[Declaration]:
    """All the actions of the projects that a file is in."""
    file_at, declarations = cache(workspace.file), []
    for scan, paths in _scans(workspace, path):
        for source in action_sources(scan, paths):
            action, written, names = source.action, written_for(source, scan), []
            for each in written.names:
                if file := file_at(each.code.scope.module.path):
                    entity = _entity(each.side, each.name, action.name, home_of(action))
                    place, spelling = _named(file, each.code.node, each.name, each.spelling)
                    names.append(
                        PythonName(entity, place, spelling, Use.DECLARATION, each.code.node)
                    )
            declarations.append(Declaration(source, written, names))
    return declarations


def _classes_in(workspace: Workspace, path: str) -> Iterator[tuple[Scan, Code]]:
    for scan, _ in _scans(workspace, path):
        yield from ((scan, code) for code, _ in list(scan.modules.load(path).classes.values()))


def model_names_in(workspace: Workspace, file: SourceFile) -> Iterator[PythonName]:
    """The classes of a file and their fields, whether or not a flow uses them."""
    for _, code in _classes_in(workspace, file.path):
        assert isinstance(code.node, ast.ClassDef)
        members = (each for each in code.node.body if isinstance(each, ast.AnnAssign | Function))
        for node in (code.node, *members):
            place, spelling = _named(file, node, "", Spelling.IDENTIFIER)
            name = file.source[place.start : place.end].decode(errors="replace")
            kind = EntityKind.TYPE if node is code.node else EntityKind.FIELD
            entity = python_entity(kind, name, code.at(node).origin, code.node.name)
            yield PythonName(entity, place, spelling, Use.DECLARATION, node)


def other_spellings(workspace: Workspace, origin: Origin) -> set[str]:
    """All that a flow may call a class or a field: its name, and its tag or its aliases."""
    names: set[str] = set()
    for scan, code in _classes_in(workspace, origin.file):
        assert isinstance(code.node, ast.ClassDef)
        with suppress(*TOO_MUCH):
            if code.origin == origin:
                names |= {code.node.name, scan.tag_of(code) or code.node.name}
            elif any(code.at(each).origin == origin for each in code.node.body):
                record = read_type(Annotations(scan.values(), scan.tag_of).schema_of(code))
                names.update(key for key, each in record.fields.items() if each.origin == origin)
    return names


# How a host uses flows


def host_names_in(workspace: Workspace, file: SourceFile, name: str = "") -> list[PythonName]:
    """The flows, actions and ports that a host names. With `name`, only those of that name."""
    names = []
    for use in file.derived(_host_uses):
        if name in ("", use.name):
            is_keyword = isinstance(use.node, ast.keyword)
            written = Spelling.KEYWORD if is_keyword else Spelling.STRING
            place, spelling = _named(file, use.node, use.name, written)
            for action, home, document in _actions_of(workspace, file, use.target):
                if side := _side_of(use, action):
                    entity = _entity(side, use.name, action.name, home)
                    names.append(PythonName(entity, place, spelling, Use.READ, use.node, document))
    return sorted(names, key=lambda each: each.place.start)


def host_names_like(workspace: Workspace, entity: Entity) -> Iterator[PythonName]:
    """The uses of anything with the entity's name, in every host."""
    if entity.kind in _KINDS.values():
        word = max(re.findall(r"\w*", entity.name), key=len).encode()
        for file in workspace.host_files():
            yield from host_names_in(workspace, file, entity.name) if word in file.source else ()


def _host_uses(file: SourceFile) -> list[HostUse]:
    is_host = has_python(file) and may_run_flows(file.source)
    return host_uses(file.derived(parsed_python).tree, file.path) if is_host else []


def _side_of(use: HostUse, action: Signature) -> Side | None:
    if use.side is Side.ACTION:
        return use.side
    sides = ((Side.INPUT, action.inputs), (Side.OUTPUT, action.outputs))
    return next((s for s, ports in sides if use.name in ports and use.side in (s, Side.PORT)), None)


def _actions_of(
    workspace: Workspace, host: SourceFile, target: Target
) -> list[tuple[Signature, str, FlowDocument | None]]:
    """The flows or actions that a host's target may mean, each with its file and document."""
    found: list[tuple[Signature, str, FlowDocument | None]] = []
    for document in _documents_of(workspace, host, target):
        flows = document.analysis.program.flows
        if flow := flows.get(target.name or next(iter(flows), "")):
            found.append((flow.signature, document.file.path, document))
    if not found and target.source is None and target.name:
        action = host.settings.env.action(target.name)
        found += [(action, home_of(action), None)] if action else []
    return found


def _documents_of(workspace: Workspace, host: SourceFile, target: Target) -> Iterable[FlowDocument]:
    source = target.source
    if source is None:
        return host.documents()
    if isinstance(source, FileText):
        folders = (os.path.dirname(host.path), workspace.root_of(host))
        paths = (os.path.normpath(os.path.join(folder, source.path)) for folder in folders)
        file = next(filter(None, (workspace.file(p) for p in paths if "\0" not in p)), None)
        return file.documents() if file else ()
    _, start, end = node_place(host, source.node) if source.node else (host, 0, 0)
    return [
        each for each in host.documents() if start < each.region.end and each.region.start < end
    ]


# Edits


def renaming(name: PythonName, new: str) -> Edit | str:
    """The edit that gives a new name, or why there is none."""
    file, start, end = name.place
    if name.spelling.is_omitted:
        option = "name" if name.spelling is Spelling.NO_NAME else "output"
        return _adding(file, name.node, f"{option}={_literal(new)}")
    if name.spelling is Spelling.KEYWORD:
        is_option = name.use is not Use.DECLARATION and new in (*RUN_OPTIONS, "inputs")
        if not new.isidentifier() or iskeyword(new) or is_option:
            return f"it is a keyword argument at {name.place}, which cannot have the new name"
        return Edit(start, end, new)
    if name.spelling is not Spelling.STRING:
        return f"Python computes the name at {name.place}"
    if node_place(file, name.node) == name.place:
        return Edit(start, end, _literal(new))
    inner = _literal(new)[1:-1]
    return Edit(start, end, inner.replace("'", r"\'") if file.source[end] == ord("'") else inner)


def _literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _adding(file: SourceFile, node: ast.AST, option: str) -> Edit:
    end = node_place(file, node).end
    if not isinstance(node, ast.Call):
        return Edit(end, end, f"({option})")
    if node.keywords and option.startswith("name"):
        at = node_place(file, node.keywords[0]).start
        return Edit(at, at, f"{option}, ")
    if not (given := [*node.args, *node.keywords]):
        return Edit(end - 1, end - 1, option)
    at = node_place(file, given[-1]).end
    at = max(at, file.source.rfind(b")", at, end - 1) + 1)  # An argument may be in parentheses.
    return Edit(at, at, f", {option}")
