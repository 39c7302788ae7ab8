"""The registries that a flow needs for a run, besides those of the setting `actions`."""

from collections.abc import Callable, Iterator

from flow_lsp.base.errors import InputError
from flow_lsp.base.span import Origin
from flow_lsp.embedded import FLOW, language_of
from flow_lsp.embedded.standalone import standalone_text
from flow_lsp.project.files import read_source
from flow_lsp.project.project import Project
from flow_lsp.project.registry_search import FoundRegistry, find_registry, is_configured
from flow_lsp.resolve.checked import Program
from flow_lsp.rules.checker import check
from flow_lsp.schema.signature import Provenance


def needed_registries(
    project_of: Callable[[str], Project], path: str, program: Program, flow: str
) -> list[FoundRegistry]:
    """The registries of every action that the flow reaches, also through other files."""
    found: dict[FoundRegistry | None, None] = {}
    pending, seen = [(path, program, flow)], set[tuple[str, str]]()
    while pending:
        path, program, flow = pending.pop()
        for name in _actions_of(program, flow):
            if (path, name) in seen:
                continue
            seen.add((path, name))
            if name in program.flows:
                pending.append((path, program, name))
                continue
            action = project_of(path).environment_for(path).action(name)
            if action is None or action.provenance is Provenance.STANDARD:
                continue
            if action.origin and (text := flow_source(action.origin, name)):
                home = action.origin.file
                env = project_of(home).environment_for(home)
                pending.append((home, check(text, env).program, name))
            else:
                found[registry_for(project_of, path, name)] = None
    return list(filter(None, found))


def registry_for(
    project_of: Callable[[str], Project], caller: str, name: str
) -> FoundRegistry | None:
    """The registry to name with `--actions` for an action.

    None if none is found, or the setting `actions` already covers the action.
    """
    project = project_of(caller)
    if (action := project.environment_for(caller).action(name)) is None:
        return None
    if is_configured(project, caller, name):
        return None
    found = find_registry(project, caller, name)
    if found is None and (origin := action.origin) and project_of(origin.file) is not project:
        return find_registry(project_of(origin.file), origin.file, name)
    return found


def flow_source(origin: Origin, name: str) -> bytes | None:
    """The document that runs an action, if that is a flow which needs no program around it."""
    if (language := language_of(origin.file)) is None:
        return None
    try:
        text = read_source(origin.file)
        return text if language == FLOW else standalone_text(origin.file, text, name, origin.line)
    except InputError:
        return None


def _actions_of(program: Program, name: str) -> Iterator[str]:
    if flow := program.flows.get(name):
        yield from (caller.action.text for caller in flow.local_callers)
