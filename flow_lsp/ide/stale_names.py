"""After a name has changed in Python: the one fix that mends every flow which has the old name."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from functools import partial
from typing import NamedTuple

from flow_lsp.base.diagnostic import Diagnostic, Edit
from flow_lsp.base.edits import edited
from flow_lsp.base.span import Span
from flow_lsp.base.wording import counted, misspelt, quoted
from flow_lsp.ide import trials
from flow_lsp.ide.calls import home_of
from flow_lsp.ide.expected_types import ExpectedTypes
from flow_lsp.ide.files import Changes, Checked, Cursor, FlowDocument, SourceFile
from flow_lsp.ide.name_history import Owner, fields_owner, ports_owner
from flow_lsp.ide.navigation import searchable
from flow_lsp.ide.occurrences import EntityKind, Member, occurrences_in, output_fields
from flow_lsp.ide.rename import spelt_at
from flow_lsp.ide.workspace import Workspace
from flow_lsp.language.types import Type
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import Flow
from flow_lsp.rules.terms import terms_of
from flow_lsp.schema.environment import Environment
from flow_lsp.schema.signature import Signature

_MAX_OFFERS = 5
_MAX_TRIED = 20
_MAX_ROUNDS = 20


class RenameFix(NamedTuple):
    title: str
    changes: Changes
    is_certain: bool
    """Whether the new name is the only one to have appeared since the old one was last seen."""


class _StaleName(NamedTuple):
    """A name that a flow uses, and that Python does not have."""

    kind: EntityKind
    name: str
    at: Span
    around: Span
    """The span in which a finding that it causes may start."""
    owner: Owner
    candidates: Callable[[], list[str]]
    meaning: Callable[[str], object]
    """Gives what another name would refer to in its place, or a false value if nothing."""


def rename_fixes(workspace: Workspace, cursor: Cursor, finding: Diagnostic) -> Iterator[RenameFix]:
    """The fixes for the finding that starts at the cursor. None until indexing has ended."""
    document = cursor.document
    declaration = document.declaration_at(cursor.offset)
    if declaration is None or not workspace.is_indexed:
        return
    base, checked = declaration
    offset, stale_names = cursor.offset - base, document.derived(checked, _stale_names)
    here = [each for each in stale_names if each.at.start <= offset < each.at.end]
    here = here or [each for each in stale_names if each.around.start <= offset < each.around.end]
    for stale in here[:_MAX_OFFERS]:
        names, is_certain = _likely_names(workspace, stale)
        fitting = [
            new
            for new in names[:_MAX_TRIED]
            if _fits(workspace, document, stale, new, finding, is_certain)
        ]
        for new in fitting[:_MAX_OFFERS]:
            files = workspace.files_mentioning(searchable(stale.name))
            changes = _changes(workspace, [document.file, *files], stale, new)
            places = counted(sum(map(len, changes.values())), "place")
            title = f"Rename {quoted(stale.name)} to {quoted(new)} in every flow ({places})"
            yield RenameFix(title, changes, is_certain)


def _likely_names(workspace: Workspace, stale: _StaleName) -> tuple[list[str], bool]:
    """The candidates for the new name, likeliest first, and whether the first is certain.

    With no history, a name that no flow uses yet is likelier.
    """
    present = stale.candidates()
    added = workspace.history.added_since(stale.owner, stale.name, present)
    if not added and (slip := misspelt(stale.name, present)):
        return [slip], False
    words = {word for file in workspace.flow_files() for word in file.derived(_words)}

    def rank(name: str) -> tuple[bool, float]:
        return name in words, -SequenceMatcher(None, stale.name, name).ratio()

    names = sorted(added or present, key=rank)
    if not added and stale.kind is EntityKind.ACTION:
        names = [name for name in names if name not in words]
    return names, len(added or ()) == 1


def _words(file: SourceFile) -> set[str]:
    texts = (region.text.decode(errors="replace") for region in file.regions)
    return {word for text in texts for word in re.findall(r"[\w$-]+", text)}


def _fits(
    workspace: Workspace,
    document: FlowDocument,
    stale: _StaleName,
    new: str,
    finding: Diagnostic,
    is_certain: bool,
) -> bool:
    """Whether the new name mends the finding. It is tried in this file only, to save time."""
    changes = _changes(workspace, [document.file], stale, new)
    if not (changes and trials.mends(workspace, document.file, changes, finding)):
        return False
    is_unlikely = stale.kind is EntityKind.ACTION and not is_certain
    return not is_unlikely or trials.adds_no_mistake(workspace, changes, lints=False)


def _changes(workspace: Workspace, files: list[SourceFile], meant: _StaleName, new: str) -> Changes:
    """The edits for every use. One error can hide another, so it edits and checks in rounds."""
    changes = dict(found := _visible_changes(files, meant, new))
    word = re.compile(rb"(?<!\w)%s(?!\w)" % re.escape(searchable(meant.name).encode()))
    for _ in range(_MAX_ROUNDS):
        sources = {file: edited(file.source, changes[file]) for file in found}
        sources = {file: source for file, source in sources.items() if word.search(source)}
        with workspace.trying(sources):
            found = _visible_changes(list(sources), meant, new)
        for file, edits in found.items():
            changes[file] += tuple(_before(changes[file], each) for each in edits)
    return changes


def _before(earlier: tuple[Edit, ...], edit: Edit) -> Edit:
    """An edit of the text that `earlier` made, with the offsets of the original text."""
    shift = 0
    for each in sorted(earlier, key=lambda each: each.start):
        if each.start + shift < edit.start:
            shift += len(each.text.encode()) - (each.end - each.start)
    return Edit(edit.start - shift, edit.end - shift, edit.text)


def _visible_changes(files: list[SourceFile], meant: _StaleName, new: str) -> Changes:
    changes: defaultdict[SourceFile, dict[Edit, None]] = defaultdict(dict)
    wanted, word = meant.meaning(new), searchable(meant.name).encode()
    for document in (each for file in dict.fromkeys(files) for each in file.documents()):
        for base, checked in document.declarations:
            for stale in (
                document.derived(checked, _stale_names) if word in checked.syntax.text else ()
            ):
                is_namesake = (stale.kind, stale.name) == (meant.kind, meant.name)
                if is_namesake and stale.meaning(new) == wanted:
                    spans = _with_its_local(document, checked, stale.at)
                    edits = [spelt_at(document, base, span, stale.kind, new) for span in spans]
                    for edit in document.region.host_edits(edits) or ():
                        changes[document.file][edit] = None
    return {file: tuple(edits) for file, edits in changes.items()} if wanted else {}


def _with_its_local(document: FlowDocument, checked: Checked, name: Span) -> list[Span]:
    """The name's span, with the uses of the local name if a `let` takes the field."""
    occurrences = occurrences_in(document, checked)
    twins = (each.entity for each in occurrences if each.start == name.start)
    local = next((each for each in twins if each and each.kind is EntityKind.LOCAL), None)
    return [each for each in occurrences if each.entity == local] if local else [name]


# Finding the stale names


def _stale_names(document: FlowDocument, checked: Checked) -> list[_StaleName]:
    found = list(_types(document.env, checked))
    if isinstance(checked, Flow):
        found += [*_calls(document.env, checked), *_members(document, checked)]
    return found


def _is_declared_in_python(action: Signature | None) -> bool:
    return home_of(action).endswith(".py")


def _calls(env: Environment, flow: Flow) -> Iterator[_StaleName]:
    def meaning(name: str) -> object:
        return _is_declared_in_python(action := env.action(name)) and home_of(action)

    def unknown(at: Span, name: str) -> _StaleName:
        actions = partial(_meaningful, env.action_names, meaning)
        return _StaleName(EntityKind.ACTION, name, at, at, (), actions, meaning)

    # In a stage, an action that is gone is taken for an unknown function.
    for found in (each for each in flow.diagnostics if each.code == "flow.form.unknown-builtin"):
        written = flow.syntax.text[found.start : found.end].decode(errors="replace")
        yield unknown(Span(found.start, found.end), written)
    for caller in flow.callers:
        action = caller.signature
        if action is None and caller.action.text:
            yield unknown(caller.action, caller.action.text)
        elif action and _is_declared_in_python(action) and isinstance(caller, graph.CallStep):
            for name, is_input in caller.unknown_ports:
                taken = caller.inputs if is_input else {}
                yield _port(action, name.text, name, caller, set(taken), is_input=is_input)
        elif action and _is_declared_in_python(action) and isinstance(caller, graph.ActionUse):
            fed = {port.name for port in caller.ports if port}
            for name in filter(None, caller.names):
                if name.text not in action.inputs:
                    yield _port(action, name.text, name, caller, fed, is_input=True)


def _meaningful(names: Callable[[], list[str]], meaning: Callable[[str], object]) -> list[str]:
    return list(filter(meaning, names()))


def _port(
    action: Signature, name: str, at: Span, around: Span, taken: set[str], *, is_input: bool
) -> _StaleName:
    owner = ports_owner(action, is_input=is_input)
    ports = [key for key in (action.inputs if is_input else action.outputs) if key not in taken]
    kind = EntityKind.INPUT if is_input else EntityKind.OUTPUT
    return _StaleName(kind, name, at, around, owner, ports.copy, lambda new: new in ports and owner)


def _members(document: FlowDocument, flow: Flow) -> Iterator[_StaleName]:
    uses = {use.type.declared: use.signature for use in output_fields(flow).values()}
    for each in occurrences_in(document, flow):
        if isinstance(each.subject, Member):
            record, name = each.subject
            if name not in record.fields and _is_declared_in_python(
                action := uses.get(record.declared)
            ):
                assert action
                yield _port(action, name, each, each, set(), is_input=False)
            for member in record.members or [record]:
                yield from _field(member, name, each, each, set())
    expected = ExpectedTypes(flow)
    casts = {each.operand: each for each in flow.conversions}
    for term in (each for each in terms_of(flow) if isinstance(each, graph.ObjectOf)):
        keys = [key for key, _ in term.entries if key]
        record, taken = expected.meant_as(term.type), {key.text for key in keys}
        for key in keys:
            yield from _field(record, key.text, key, casts.get(term, term), taken)


def _field(
    record: Type, name: str, at: Span, around: Span, taken: set[str]
) -> Iterator[_StaleName]:
    if record.origin and record.origin.file.endswith(".py") and name not in record.fields:
        origins = {key: each.origin for key, each in record.fields.items() if key not in taken}
        owner = fields_owner(record)
        yield _StaleName(
            EntityKind.FIELD, name, at, around, owner, partial(list, origins), origins.get
        )


def _types(env: Environment, checked: Checked) -> Iterator[_StaleName]:
    def meaning(tag: str) -> object:
        return (found := env.tag(tag)) and found.origin

    def beside(module: str) -> list[str]:
        tags = (*env.tag_names(), *(tag for name in env.models for tag in env.models.get(name, ())))
        return [
            tag for tag in dict.fromkeys(tags) if tag.rpartition(".")[0] == module and meaning(tag)
        ]

    for use in checked.type_uses:
        if (
            (module := use.name.rpartition(".")[0])
            and "/" not in use.name
            and not env.tag(use.name)
        ):
            yield _StaleName(
                EntityKind.TYPE, use.name, use, use, (), partial(beside, module), meaning
            )
