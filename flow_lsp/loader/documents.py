"""The steps that every way of loading takes: check a source, then make a `Document` of it."""

from collections.abc import Set
from functools import partial

from msgspec.structs import replace

from flow_lsp.base.diagnostic import Diagnostic, Severity
from flow_lsp.project.suppressions import unsuppressed
from flow_lsp.rules.checker import Analysis, check
from flow_lsp.runtime.api.programs import Checked, Document
from flow_lsp.runtime.failures import Source
from flow_lsp.schema.catalogue import Catalogue
from flow_lsp.schema.environment import Environment, ForeignStructs

_RUNNABLE_ERRORS = (
    "flow.type.",
    "flow.sequence.too-many-values",
    "flow.sequence.missing-input",
    "flow.barrier.deadlock",
    "flow.barrier.endless-recursion",
)
"""The errors that leave a flow runnable, so that a comment may suppress them for a run."""


def analyse(source: Source, env: Environment | None, peer: Catalogue | None = None) -> Analysis:
    """Without an environment, what rests on actions is left for the start of a run to check.

    `peer` has the actions that `call` reaches, if there is a peer.
    """
    if env is None:
        return check(source.text, Environment(standard=False, provisional=True))
    if peer is None:
        return check(source.text, env)
    flows = analyse(source, None).program.flows.values()
    called = {call.action.text for flow in flows for call in flow.calls if call.remote}
    return check(source.text, with_peer(env, peer, called))


def with_peer(env: Environment, peer: Catalogue, called: Set[str] = frozenset()) -> Environment:
    """The environment with a peer's actions. For a name in `called`, the peer's ports win.

    `run` still needs a handler in this process.
    """
    first = (
        replace(action, runnable=(own := env.action(name)) is not None and own.runnable)
        for name, action in peer.actions.items()
        if name in called
    )
    last = (replace(action, runnable=False) for action in peer.actions.values())
    return env.between(Catalogue(first), peer.with_actions(last))


def blocking_errors(analysis: Analysis, waived: Set[str] | None) -> list[Diagnostic]:
    """The errors that keep a source from running.

    `waived` are the codes that its project turns off. None is for a source that is not trusted,
    whose comments cannot turn an error off either.
    """
    errors = [found for found in analysis.findings if found.severity is Severity.ERROR]
    if waived is None or not any(error.code.startswith(_RUNNABLE_ERRORS) for error in errors):
        return errors
    left = {id(e) for e in unsuppressed(errors, analysis.document) if e.code not in waived}
    return [e for e in errors if id(e) in left or not e.code.startswith(_RUNNABLE_ERRORS)]


def document_of(source: Source, analysis: Analysis, waived: Set[str] | None) -> Document:
    """The runtime's document. A run whose actions have other schemas checks it again."""
    check_again = partial(_check_again, source, waived, (env := analysis.program.env).structs)
    flows = analysis.program.flows.values()
    foreign = {n for flow in flows for n, own in flow.used_structs.items() if own is None}
    source.structs = {name: found for name in foreign if (found := env.struct(name))}
    return Document(source, analysis.program, _warnings(analysis, waived), check_again)


def _warnings(analysis: Analysis, waived: Set[str] | None) -> list[Diagnostic]:
    found = [d for d in analysis.findings if d.severity is Severity.WARNING]
    # `unsuppressed` adds a finding for each unused comment, but the comment may be for an error.
    left = {id(d) for d in unsuppressed(found, analysis.document)} if found else set()
    return [d for d in found if id(d) in left and d.code not in (waived or ())]


def _check_again(
    source: Source, waived: Set[str] | None, structs: ForeignStructs, actions: Catalogue
) -> Checked:
    analysis = analyse(source, Environment([lambda: actions], standard=False, structs=structs))
    return analysis.program, blocking_errors(analysis, waived), _warnings(analysis, waived)
