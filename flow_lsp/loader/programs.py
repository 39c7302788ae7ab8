"""A source as the public API gives it: a `Program` of `FlowPlan`s."""

import os
from collections.abc import Iterator, Mapping, Set
from functools import partial
from typing import TYPE_CHECKING, Any

from flow_lsp.base.diagnostic import Diagnostic, Severity
from flow_lsp.base.errors import InputError
from flow_lsp.base.limits import MAX_DOCUMENT_BYTES
from flow_lsp.base.status import Status, StatusCode, StatusException, failure
from flow_lsp.base.wording import listed, quoted
from flow_lsp.loader.documents import analyse, blocking_errors, document_of
from flow_lsp.loader.project_flows import ProjectFlows
from flow_lsp.project.files import readable_source
from flow_lsp.report.failure import failure_text
from flow_lsp.report.json import diagnostics_as_json
from flow_lsp.report.model import FileReport, Style
from flow_lsp.report.text import blocks
from flow_lsp.rules.checker import Analysis
from flow_lsp.runtime.api.actions import (
    ActionPortSchema,
    ActionRegistry,
    ActionSchema,
    Handler,
    NodeMap,
    RunOptions,
    Timeout,
    own_registry,
)
from flow_lsp.runtime.api.programs import Document, FlowHandler, FlowRun, schemas_for
from flow_lsp.runtime.failures import FlowFailure, Source
from flow_lsp.schema.environment import Environment
from flow_lsp.schema.live import live_catalogue

if TYPE_CHECKING:
    from flow_lsp.runtime.api.durable import Store


class FlowSyntaxError(Exception):
    """The first error in a source. `explain` shows them all."""

    def __init__(self, source_name: str, source: bytes, errors: list[Diagnostic]) -> None:
        super().__init__(source_name, source, errors)
        self.source_name = source_name
        self.code, self.message = errors[0].code, errors[0].full_message
        self.line, self.column = Source(source_name, source).lines.position(errors[0].start)
        self._report = FileReport(source_name or "<flow>", source, errors)

    def __str__(self) -> str:
        return f"{self._report.name}:{self.line}:{self.column}: {self.message}"

    def to_status(self) -> Status:
        return Status(StatusCode.INVALID_ARGUMENT, str(self))


class FlowPlan:
    """One flow of a program."""

    def __init__(self, program: "Program", handler: FlowHandler) -> None:
        self._program = program
        self._handler = handler
        self.name = handler.name
        self.description = handler.flow.signature.description

    def __repr__(self) -> str:
        return f"<flow {self.name or 'without a name'}>"

    @property
    def schema(self) -> ActionSchema:
        return self._handler.schema

    @property
    def inputs(self) -> dict[str, ActionPortSchema]:
        return self.schema.inputs

    @property
    def outputs(self) -> dict[str, ActionPortSchema]:
        return self.schema.outputs

    @property
    def registry(self) -> ActionRegistry | None:
        """The one that its runs use unless they are given another."""
        return self._program.registry

    @property
    def handler(self) -> Handler:
        return self._handler

    def describe(self) -> dict[str, Any]:
        """Its entry among the `flows` of `Program.describe`."""
        flows: list[dict[str, Any]] = self._program.describe()["flows"]
        return next(each for each in flows if each["flow"] == self.name)

    def register(self, registry: ActionRegistry, name: str | None = None) -> "FlowPlan":
        """Add this flow alone, under its own name or another."""
        schema = self.schema.model_copy(update={"name": name}) if name else self.schema
        own_registry(registry).register(schema.name, schema, self._handler)
        return self

    def start(
        self,
        inputs: Mapping[str, Any] | None = None,
        /,
        *,
        registry: ActionRegistry | None = None,
        headers: Mapping[str, object] | None = None,
        timeout: Timeout = None,
        node_map: NodeMap | None = None,
        strict: bool = False,
        run_options: RunOptions | None = None,
        **named_inputs: Any,
    ) -> FlowRun:
        """A run, for `async with`. An input that is a list or an async iterable is a stream."""
        if inputs is None and "inputs" not in self.schema.inputs:
            inputs = named_inputs.pop("inputs", None)
        return FlowRun(
            self._handler,
            {**inputs, **named_inputs} if inputs else named_inputs,
            registry=own_registry(registry) if registry else self.registry,
            headers=headers,
            timeout=timeout,
            node_map=node_map,
            strict=strict,
            options=run_options,
            explain=_with_its_source,
        )

    async def invoke(
        self, inputs: Mapping[str, Any] | None = None, /, **arguments: Any
    ) -> dict[str, Any]:
        """Run to the end, with the arguments of `start`, and give every output."""
        async with self.start(inputs, **arguments) as run:
            return await run.outputs()

    async def submit(
        self,
        inputs: Mapping[str, Any] | None = None,
        /,
        *,
        store: "Store",
        run_id: str | None = None,
        owner: str = "",
        registry: ActionRegistry | None = None,
        headers: Mapping[str, object] | None = None,
    ) -> str:
        """Check the inputs, and queue a durable run for a server or a worker. Gives its id."""
        from flow_lsp.runtime.api.submitting import submit

        await submit(
            self.schema,
            inputs or {},
            store=store,
            run_id=(run_id := os.urandom(16).hex() if run_id is None else run_id),
            owner=owner,
            registry=own_registry(registry) if registry else self.registry,
            headers=headers,
        )
        return run_id


class Program:
    """The flows of one source. Iterating gives the named ones."""

    def __init__(self, source: Source, analysis: Analysis, ignored: Set[str] = frozenset()) -> None:
        """Get one from `loads`, `load` or `register`. `ignored` are codes that a project waives."""
        if errors := blocking_errors(analysis, ignored):
            raise FlowSyntaxError(source.name, source.text, errors)
        self.source_name = source.name
        self.registry: ActionRegistry | None = None
        """The one that it was last registered in, which runs use unless they are given another."""
        self._checked = analysis.program
        self._warnings = [d for d in analysis.diagnostics if d.severity is not Severity.ERROR]
        self._document = document_of(source, analysis, ignored)
        self.flows = {
            name: FlowPlan(self, FlowHandler.of(self._document, name))
            for name in analysis.program.flows
        }
        self.entry = self.flows.pop("", None)
        """The flow without a name, whose inputs include `argc` and `argv`."""

    @property
    def names(self) -> list[str]:
        return list(self.flows)

    @property
    def main(self) -> FlowPlan:
        if not self.flows:
            raise failure(StatusCode.NOT_FOUND, "the program has no named flow")
        return next(iter(self))

    @property
    def has_entry(self) -> bool:
        return self.entry is not None

    @property
    def diagnostics(self) -> list[dict[str, object]]:
        """Its warnings, as `flow-check --format json` writes them."""
        source = self._document.source
        return diagnostics_as_json(FileReport(source.name, source.text, self._warnings))

    def describe(self) -> dict[str, Any]:
        """Its structs, ports and steps as plain data, as `flow describe --format json` writes."""
        from flow_lsp.view.plan import plan_of

        return {**plan_of(self._checked, self._document.source.text), "source": self.source_name}

    def __getitem__(self, name: str) -> FlowPlan:
        if name not in self.flows:
            raise KeyError(f"there is no flow {quoted(name)}, only {listed(self.flows) or 'none'}")
        return self.flows[name]

    def get(self, name: str) -> FlowPlan | None:
        return self.flows.get(name)

    def __contains__(self, name: object) -> bool:
        return name in self.flows

    def __iter__(self) -> Iterator[FlowPlan]:
        return iter(self.flows.values())

    def __len__(self) -> int:
        return len(self.flows)

    def register_all(self, registry: ActionRegistry) -> "Program":
        """Check the flows against the registry's actions, then add every named one to it."""
        document, registry = self._document, own_registry(registry)
        if errors := document.specialize(schemas_for(document, registry, None)).errors:
            raise FlowSyntaxError(self.source_name, document.source.text, errors)
        for plan in self:
            plan.register(registry)
        self.registry = registry
        return self


def loads(source: str | bytes, source_name: str = "") -> Program:
    """Compile without a registry. What rests on actions is checked when a flow is run."""
    return _compiled(source, source_name, {})


def load(path: str | os.PathLike[str]) -> Program:
    return loads(_read(path), os.fspath(path))


def _read(path: str | os.PathLike[str]) -> bytes:
    with open(path, "rb") as file:
        return file.read(MAX_DOCUMENT_BYTES + 1)


def _compiled(source: str | bytes, source_name: str, loaded: dict[str, Program]) -> Program:
    """`loaded` has the files that flows have reached so far, since they may run each other."""
    given, others = _source(source, source_name), ProjectFlows(source_name)
    env = Environment(standard=False, provisional=True, structs=others.structs())
    program = Program(given, analyse(given, env))

    def flow_of_project(name: str) -> FlowHandler | None:
        if (file := others.file_of(name)) is None:
            return None
        if file not in loaded:
            try:
                loaded[file] = _compiled(_read(file), file, loaded)
            except FlowSyntaxError as error:
                raise error.to_status().to_exception() from None
            except OSError as error:
                raise failure(StatusCode.NOT_FOUND, f"{file}: {error.strerror}") from None
        plan = loaded[file].get(name)
        return plan._handler if plan else None

    program._document.flow_of_project = flow_of_project
    return program


def register(source: str | bytes, registry: ActionRegistry, source_name: str = "") -> Program:
    """Compile against the registry's actions, and add every named flow to it."""
    given, registry = _source(source, source_name), own_registry(registry)
    env = Environment(
        [partial(live_catalogue, registry)],
        standard=False,
        structs=ProjectFlows(source_name).structs(),
    )
    program = Program(given, analyse(given, env))
    program._document.was_checked_with(schemas_for(program._document, registry, None))
    return program.register_all(registry)


def register_one(
    source: str | bytes, registry: object, name: str | None, source_name: str
) -> FlowPlan:
    """Register the one flow of a source, as `registry.flow` does."""
    program = loads(source, source_name)
    if len(program) != 1 or program.entry:
        found = [*program.names, *["flow { ... }"] * program.has_entry]
        message = f"`registry.flow` takes exactly one named flow, and got {listed(found) or 'none'}"
        raise failure(StatusCode.INVALID_ARGUMENT, f"{message}; for several, use `flow.register`")
    program.registry = own_registry(registry)
    return program.main.register(program.registry, name)


def check_program(
    source: str | bytes, source_name: str = "", *, registry: ActionRegistry | None = None
) -> str:
    """Check what `run_program` would run, and give the entry flow's description and ports.

    Without a registry, an action that is not a standard one is left for the run to check.
    """
    given, structs = _source(source, source_name), ProjectFlows(source_name).structs()
    actions = [partial(live_catalogue, own_registry(registry))] if registry else []
    env = Environment(actions, provisional=not registry, closed=bool(registry), structs=structs)
    signature = entry_of(Program(given, analyse(given, env)))._handler.flow.signature
    lines = ["entry flow" + f": {signature.description}" * bool(signature.description)]
    lines += (f"  in  {port}" for port in signature.inputs.values())
    lines += (f"  out {port}" for port in signature.outputs.values())
    return "".join(f"{line}\n" for line in lines)


def entry_of(program: Program) -> FlowPlan:
    if program.entry is None:
        message = "the source has no entry flow; a program needs `flow { ... }` without a name"
        raise failure(StatusCode.NOT_FOUND, message)
    return program.entry


def report_of(error: FlowSyntaxError) -> FileReport:
    return error._report


def document_in(program: Program) -> Document:
    return program._document


def handler_of(plan: FlowPlan) -> FlowHandler:
    return plan._handler


def explain(error: FlowSyntaxError | StatusException, *, colour: bool = False) -> str:
    """An error as the command line shows it, with its line of Flow underlined."""
    if isinstance(error, FlowSyntaxError):
        return "".join(blocks(error._report, Style(colour))).removesuffix("\n")
    return failure_text(error, Style(colour))


def _with_its_source(error: FlowFailure) -> FlowFailure:
    """Add the line of Flow as a note, so that a traceback shows it."""
    if error.sites and not hasattr(error, "__notes__"):
        error.add_note(explain(error).partition("\n")[2].rstrip())
    return error.with_traceback(None)


def _source(source: str | bytes, name: str) -> Source:
    text = source.encode(errors="replace") if isinstance(source, str) else source
    try:
        return Source(name, readable_source(text, name or "<flow>"))
    except InputError as error:
        raise failure(StatusCode.INVALID_ARGUMENT, str(error)) from None
