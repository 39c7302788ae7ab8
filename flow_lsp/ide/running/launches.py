"""The command line and the launch configuration that start a flow with a user's answers."""

import json
import os
import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from msgspec import Struct

from flow_lsp.base.errors import InputError
from flow_lsp.base.paths import as_argument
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
from flow_lsp.runtime.api.traces import HIDDEN, Redactor

_UNPASSABLE = re.compile(r"\$\{|\0")
"""VS Code expands `${...}` in arguments and variables, and no process can be given a NUL."""


class Answers(Struct, forbid_unknown_fields=True):
    inputs: dict[str, str] = {}
    headers: dict[str, str] = {}
    args: list[str] = []
    """More flags of `flow run`."""


class Launch(Struct):
    arguments: list[str]
    """The arguments of `flow`, which starts in the configuration's `cwd`."""
    environment: dict[str, str]
    """The variables to add. They carry the secrets, since anyone can read a process's arguments."""
    command: str
    """The command line to show. It names the variables, and has no secrets."""
    configuration: dict[str, Any]
    secrets: Answers
    """The inputs and headers that must not be stored, each with stars for its value."""


def _program_of(runnable: Runnable, folder: str) -> str:
    """The flow's file, with its line if an earlier string there has a flow of the same name."""
    file = runnable.document.file
    path = as_argument(file.path, folder)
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
        return {n: HIDDEN for n in given if (kind, n) in marked or holds_secret(n, given[n])}

    program = _program_of(runnable, folder)
    hidden = Answers(secrets("input", inputs), secrets("header", headers))
    start = ["run", program, *([f"--flow={name}"] if name else [])]
    start += (f"--actions={each}" for each in actions)
    words, shown, environment = [*start], [*start], dict[str, str]()
    for flag, given, typed, secret in (
        ("--input", inputs, answers.inputs, hidden.inputs),
        ("--header", headers, answers.headers, hidden.headers),
    ):
        for key, text in given.items():
            word = plain = f"{flag}={key}={text}"
            needs_escapes = typed.get(key) == text and _UNPASSABLE.search(text)
            if key in secret or needs_escapes:
                variable = f"FLOW_{'SECRET' if key in secret else 'VALUE'}_{len(environment) + 1}"
                environment[variable] = _escaped(text) if needs_escapes else text
                word = f"{flag}-env={key}={'json:' if needs_escapes else ''}{variable}"
            words.append(word)
            shown.append(word if key in secret else plain)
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
        [*words, *args],
        environment,
        shlex.join(["flow", *shown, *map(Redactor({}).text, args)]),
        {key: value for key, value in configuration.items() if value},
        hidden,
    )


def _escaped(text: str) -> str:
    return json.dumps(text).replace("$", "\\u0024")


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
