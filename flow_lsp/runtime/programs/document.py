"""A document's flows, compiled for the schemas that their actions have in a run."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeAlias

from msgspec import Struct

from flow_lsp.base.bulk import bulk_work
from flow_lsp.base.diagnostic import Diagnostic
from flow_lsp.base.status import StatusCode
from flow_lsp.language.functions import FUNCTIONS
from flow_lsp.language.words import keyword_form
from flow_lsp.resolve.checked import Flow, Program, flow_key
from flow_lsp.resolve.graph import ActionUse
from flow_lsp.runtime.actions.action import ActionRegistry
from flow_lsp.runtime.compiler.context import Context, Hooks, current_hooks
from flow_lsp.runtime.compiler.expressions import compile_value
from flow_lsp.runtime.compiler.frames import CompiledStep
from flow_lsp.runtime.compiler.sources import compile_stream
from flow_lsp.runtime.compiler.statements.bodies import compile_body
from flow_lsp.runtime.failures import Site, Source, failed
from flow_lsp.runtime.schemas import ActionSchema
from flow_lsp.schema.catalogue import Catalogue
from flow_lsp.schema.live import catalogue_with_types, signature_of

Checked: TypeAlias = tuple[Program, list[Diagnostic], list[Diagnostic]]
"""A graph, the errors in it, and the warnings that no comment ignores."""

_MAX_VERSIONS = 8
_MISSING = ("flow.name.unknown-port", "flow.form.unknown-builtin")


class Schemas(Struct, frozen=True):
    """What a run knows of the names that a document leaves open."""

    actions: tuple[ActionSchema | None, ...] = ()
    """One for each of the document's `foreign_names`."""
    classes: Mapping[str, type] = {}
    """The registry's pydantic models, by tag."""

    @property
    def key(self) -> tuple[object, ...]:
        return (*map(id, self.actions), *self.classes.items())


class ActionRef(Struct, frozen=True):
    """An action that a flow names, at the first place that does."""

    name: str
    is_remote: bool
    site: Site
    is_optional: bool = False
    """Whether a built-in function of the same name stands in, if there is no such action."""


class Specialization:
    """A document, checked and compiled for one set of action schemas."""

    def __init__(self, source: Source, checked: Checked, schemas: Schemas) -> None:
        self.program, self.errors, self._warnings = checked
        self.schemas = schemas
        """Kept alive, since `Schemas.key` holds their ids."""
        self._source = source
        self._first_errors = {error.flow: error for error in reversed(self.errors)}
        self._bodies: dict[str | tuple[str, Hooks], CompiledStep] = {}

    def refuse_warnings(self) -> None:
        if self._warnings:
            first = self._warnings[0]
            message = f"a strict run does not start with a warning: {first.full_message}"
            site = Site(self._source, first.flow or "", first.start, first.end)
            raise failed(
                StatusCode.INVALID_ARGUMENT, f"{message} [{first.code}]", fatal=True
            ).through(site)

    def body_of(self, name: str) -> CompiledStep:
        key = (name, hooks) if (hooks := current_hooks.get()) else name
        if key not in self._bodies:
            if error := self._first_errors.get(name or None):
                is_missing = error.code in _MISSING
                code = StatusCode.NOT_FOUND if is_missing else StatusCode.INVALID_ARGUMENT
                site = Site(self._source, name, error.start, error.end)
                raise failed(code, error.full_message, fatal=True).through(site)
            flow, offset = self.program.flows[name], self.program.offsets[flow_key(name)]
            cx = Context(flow, self._source, offset, compile_stream, compile_value, compile_body)
            with bulk_work():
                self._bodies[key] = cx.body(flow.body)
        return self._bodies[key]


class Document:
    """A checked source. `check` checks the same text again, against other actions."""

    def __init__(
        self,
        source: Source,
        program: Program,
        warnings: list[Diagnostic],
        check: Callable[[Catalogue], Checked],
    ) -> None:
        self.source = source
        self.program = program
        source.structs |= {name: record.type for name, record in program.records.items()}
        self.action_refs = {
            name: list(self._action_refs(flow)) for name, flow in program.flows.items()
        }
        foreign = [
            n for each in self.action_refs.values() for n in each if n.name not in program.flows
        ]
        self.remote_names = {ref.name for ref in foreign if ref.is_remote}
        self.foreign_names = list(dict.fromkeys(ref.name for ref in foreign))
        self.handlers: dict[str, Any] = {}
        """The handler of each flow that has been asked for."""
        self.registry_with: Callable[[str], ActionRegistry | None] = lambda _: None
        """Gives the registry of an action that its project has and a run's own may lack."""
        self.flow_of_project: Callable[[str], Any] = lambda _: None
        """Gives the handler of another file's flow, for a name that no registry has."""
        self.project_flows: dict[str, Any] = {}
        """The handlers that `flow_of_project` has given, by name."""
        self._warnings = warnings
        self._check = check
        self._versions: dict[tuple[object, ...], Specialization] = {}
        if not self.foreign_names:
            self.was_checked_with(Schemas())

    def _action_refs(self, flow: Flow) -> Iterator[ActionRef]:
        offset, seen = self.program.offsets[flow_key(flow.name)], set()
        named = [(call.action, call.remote, False) for call in flow.calls]
        named += [(use.action, False, _may_be_built_in(use)) for use in flow.action_uses]
        hideable = (each for each in flow.applications if each.row.yields_to_actions)
        named += [(each.name, False, True) for each in hideable if each.in_stage]
        for name, is_remote, is_optional in named:
            if (name.text, is_remote) not in seen:
                seen.add((name.text, is_remote))
                site = Site(self.source, flow.name, offset + name.start, offset + name.end)
                yield ActionRef(name.text, is_remote, site, is_optional)

    def classes_to_check_with(self, classes: Mapping[str, type]) -> Mapping[str, type]:
        """The classes to check with.

        A document without actions is checked again only for a new class.
        """
        if self.foreign_names or not classes:
            return classes
        named = {tag: cls for tag, cls in classes.items() if tag.encode() in self.source.text}
        return {} if all(map(self.program.env.tag, named)) else named

    def was_checked_with(self, schemas: Schemas) -> None:
        self._versions[schemas.key] = Specialization(
            self.source, (self.program, [], self._warnings), schemas
        )

    def specialize(self, schemas: Schemas) -> Specialization:
        key = schemas.key
        if key not in self._versions:
            if len(self._versions) >= _MAX_VERSIONS:
                del self._versions[next(iter(self._versions))]
            actions = map(signature_of, filter(None, schemas.actions))
            checked = self._check(catalogue_with_types(actions, schemas.classes))
            self._versions[key] = Specialization(self.source, checked, schemas)
        return self._versions[key]


def _may_be_built_in(use: ActionUse) -> bool:
    return use.signature is None and keyword_form(use.action.text) in FUNCTIONS
