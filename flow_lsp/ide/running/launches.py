"""The command line and the launch configuration that start a flow with a user's answers."""

import os
import shlex
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from msgspec import Struct

from flow_lsp.base.errors import InputError
from flow_lsp.ide.running.questions import (
    Runnable,
    as_json,
    holds_secret,
    is_empty,
    problem_with,
    questions,
    runnables,
)
from flow_lsp.project.needed_registries import needed_registries
from flow_lsp.project.project import Project
from flow_lsp.runtime.api.traces import Redactor

_HIDDEN = "***"


class Answers(Struct, forbid_unknown_fields=True):
    inputs: dict[str, str] = {}
    headers: dict[str, str] = {}
    args: list[str] = []
    """More flags of `flow run`."""


class Launch(Struct):
    arguments: list[str]
    """Those of `flow`, which starts in the configuration's `cwd`."""
    command: str
    """To show. Its secrets are hidden."""
    configuration: dict[str, Any]
    secrets: Answers
    """The inputs and headers that must not be stored, each with stars for its value."""


def program_of(runnable: Runnable, folder: str) -> str:
    """Its file, with its line if an earlier string there has a flow of the same name."""
    file = runnable.document.file
    short = file.path.removeprefix(os.path.join(folder, ""))
    path = file.path if short.startswith("-") else short
    first = next(each for each in runnables(file) if each.flow.name == runnable.flow.name)
    return path if first.flow is runnable.flow else f"{path}:{runnable.line + 1}"


def actions_for(runnable: Runnable, project_of: Callable[[str], Project]) -> list[str]:
    """The references for `--actions`, as seen from the project's folder."""
    document, path = runnable.document, runnable.document.file.path
    found = needed_registries(project_of, path, document.analysis.program, runnable.flow.name)
    return [each.reference(str(project_of(path).root)) for each in found]


def launch_of(runnable: Runnable, answers: Answers, folder: str, actions: list[str]) -> Launch:
    """Raises `InputError` for an answer that a run would refuse."""
    for name, text in answers.inputs.items():
        if problem := problem_with(runnable, name, text):
            raise InputError(problem)
    ports, name = runnable.inputs, runnable.flow.name
    inputs = {n: text for n, text in answers.inputs.items() if not is_empty(text, ports[n])}
    headers, args = _without_headers(answers.args)
    headers |= {n: text for n, text in answers.headers.items() if text}
    marked = {(each.kind, each.name) for each in questions(runnable) if each.secret}

    def secrets(kind: str, given: Mapping[str, str]) -> dict[str, str]:
        return {n: _HIDDEN for n in given if (kind, n) in marked or holds_secret(n, given[n])}

    program = program_of(runnable, folder)

    def words(inputs: Mapping[str, str], headers: Mapping[str, str]) -> list[str]:
        return [
            *("run", program),
            *([f"--flow={name}"] if name else []),
            *(f"--actions={each}" for each in actions),
            *(f"--input={n}={text}" for n, text in inputs.items()),
            *(f"--header={n}={text}" for n, text in headers.items()),
        ]

    hidden = Answers(secrets("input", inputs), secrets("header", headers))
    shown = words(inputs | hidden.inputs, headers | hidden.headers)
    configuration = {
        "type": "flow",
        "request": "launch",
        "name": name or os.path.basename(program),
        "program": program,
        "flow": name,
        "cwd": folder,
        "actions": actions,
        "inputs": {n: as_json(text, ports[n]) for n, text in inputs.items()},
        "headers": headers,
        "args": args,
    }
    return Launch(
        [*words(inputs, headers), *args],
        shlex.join(["flow", *shown, *map(Redactor({}).text, args)]),
        {key: value for key, value in configuration.items() if value},
        hidden,
    )


def _without_headers(args: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    """Takes the headers out of a list of flags, since they may be secrets too."""
    headers, rest, words = {}, [], iter(args)
    for word in words:
        flag, sign, value = word.partition("=")
        if word == "--":
            rest += [word, *words]
        elif flag == "--header":
            name, _, text = (value if sign else next(words, "")).partition("=")
            headers[name] = text
        else:
            rest.append(word)
    return headers, rest
