"""Opening a stored run, for `flow debug` and `flow replay`.

The journal has the schemas of its actions, so the user's Python is imported only for the classes
that a flow builds.
"""

import argparse
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from msgspec import Struct

from flow_lsp.base.errors import InputError
from flow_lsp.base.paths import from_working_folder
from flow_lsp.base.status import StatusCode, failure
from flow_lsp.base.wording import listed, quoted
from flow_lsp.cli import durable
from flow_lsp.cli.loading import print_findings
from flow_lsp.cli.process import as_input_error, complain
from flow_lsp.loader.programs import FlowPlan
from flow_lsp.loader.project_files import ProjectLoader
from flow_lsp.project.config import Overrides
from flow_lsp.project.projects import Projects
from flow_lsp.project.registry_import import import_registry
from flow_lsp.runtime.api.actions import (
    Action,
    ActionRegistry,
    host_types_of,
    schema_from,
    standard_schema,
)
from flow_lsp.runtime.api.playback import Recording, store_to_read
from flow_lsp.schema.signature import ENTRY_ACTION
from flow_lsp.schema.standard import standard_catalogue


class LoadedRun(Struct):
    recording: Recording
    plan: FlowPlan
    registry: ActionRegistry


@asynccontextmanager
async def opened(options: argparse.Namespace) -> AsyncIterator[LoadedRun]:
    """Without `options.file`, it takes the run's own. Raises `CheckFailed` or `InputError`."""
    projects, run_id, file = Projects(Overrides(strict=False)), options.run_id, options.file
    location = durable.existing_store(options.store, projects.project_of(file or "-").root)
    runs = store_to_read(location)
    try:
        with as_input_error():
            recording = await Recording.read(runs, run_id)
        if not recording.has_started:
            advice = "`flow runs show` gives its state"
            raise InputError(f"no step of the run {quoted(run_id)} has started; {advice}")
        yield _loaded(recording, projects, file or _own_file(recording), options.actions)
    finally:
        await runs.close()


def _own_file(recording: Recording) -> str:
    if not os.path.isfile(file := recording.file):
        problem = f"was of {file}, which is not there" if file else "was of a source in no file"
        advice = f"name the file that has {quoted(recording.flow)}"
        raise InputError(f"the run {quoted(recording.record.id)} {problem}; {advice}")
    return from_working_folder(file)


def _loaded(recording: Recording, projects: Projects, file: str, actions: list[str]) -> LoadedRun:
    registry, name = ActionRegistry(), recording.flow
    for signature in recording.catalogue.actions.values():
        registry.register(signature.name, schema_from(signature), _never_started)
    for reference in actions if recording.host_types else ():
        given = import_registry(reference, projects.project_of(file).root)
        for tag, model in host_types_of(given).items():
            registry.register_type(model, tag)
    report = partial(print_findings, quiet=True)
    files = ProjectLoader(projects, registry, report, imports_actions=bool(recording.host_types))
    program = files.load(file, None if name == ENTRY_ACTION else name)
    if (plan := program.entry if name == ENTRY_ACTION else program.get(name)) is None:
        run = quoted(recording.record.id)
        raise InputError(f"{file}: the run {run} is of {quoted(name)}, which is not in this file")
    files.supply(plan)
    for action in standard_catalogue().actions:
        if not registry.is_registered(action):
            registry.register(action, standard_schema(action), _never_started)
    if missing := [tag for tag in recording.host_types if tag not in host_types_of(registry)]:
        complain(f"the flow names {listed(missing)}; to build one, it needs `--actions`")
    advice = "the flow no longer matches the stored run, which did not use it"
    registry.withheld = dict.fromkeys(registry.withheld, advice)
    return LoadedRun(recording, plan, registry)


async def _never_started(action: Action) -> None:
    raise failure(StatusCode.INTERNAL, f"a playback has started {quoted(action.schema.name)}")
