"""Each way into a flow, as a context manager that gives a function from a case to its answer.

A way gets the file that holds the flows. A `StatusException` counts as the answer of its code.
"""

import inspect
import io
import json
import os
import re
from contextlib import (
    ExitStack,
    asynccontextmanager,
    contextmanager,
    redirect_stderr,
)
from functools import partial

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from pydantic import BaseModel

from flow_lsp import ActionRegistry, StatusCode, StatusException, flow, testing
from flow_lsp.chat import graph
from flow_lsp.cli.main import main
from flow_lsp.llm import register_flow_tools
from tests.cli.commands import SCRIPTS
from tests.http.servers import ended, serving
from tests.parity.cases import CASES, REFUSED, SOURCE, Values
from tests.remote.hosts import session_with
from tests.ui.test_server import Refused, served

ALLOWED = {"x-a11-allowed-llm-actions": ".*"}
ASK = """flow ask {
  out answer: string
  model = run interact_with_llm(interactions: "Go.")
  model.text_output | join -> answer
}"""
PORT_CASES = [name for name in CASES if name != "unknown input"]
"""An `Action` has only the ports of its schema, so it cannot be given an unknown input."""


@contextmanager
def opened(way, folder):
    """An asynchronous way runs on a loop in another thread, which outlasts each test."""
    path = folder / "flows.flow"
    path.write_text(SOURCE)
    with ExitStack() as stack:
        if inspect.isasyncgenfunction(way):
            portal = stack.enter_context(start_blocking_portal())
            manager = portal.wrap_async_context_manager(asynccontextmanager(way)(path))
            ask = partial(portal.call, stack.enter_context(manager))
        else:
            ask = stack.enter_context(contextmanager(way)(path))

        def answer(case):
            try:
                return ask(case)
            except StatusException as error:
                return error.status.code.name

        yield answer


def registry_of(path):
    registry = ActionRegistry()
    flow.register(path.read_text(), registry)
    return registry


def values_of(given):
    return list(given) if isinstance(given, Values) else [given]


def typed(value):
    return value if isinstance(value, str) else json.dumps(value)


def answer_in(text):
    """The status that a text names, or else the result in its JSON."""
    named = re.search("|".join(code.name for code in StatusCode if code.value), text)
    return named[0] if named else json.loads(text)["result"]


async def through_ports(action, start, inputs):
    for name in action.schema.inputs:
        for value in values_of(inputs.get(name, Values())):
            await action[name].put(value)
        await action[name].close()
    await start().wait(20)
    return await action["result"].consume()


async def in_session(session, case):
    action = session.action(case.flow)
    return await through_ports(action, action.call, case.inputs)


async def as_models_call(registry, tool, arguments):
    model = testing.ScriptedModel(testing.ToolCall(tool, arguments), "Done.")
    model.register(registry := registry.copy())
    await flow.register(ASK, registry)["ask"].invoke(headers=ALLOWED)
    return model.requests[-1].messages[-1].results[0].text


async def invoke(path):
    program = flow.loads(path.read_text())

    async def ask(case):
        inputs = {name: values_of(given) for name, given in case.inputs.items()}
        return (await program[case.flow].invoke(inputs))["result"]

    yield ask


async def action_run(path):
    registry = registry_of(path)

    async def ask(case):
        action = registry.make_action(case.flow)
        return await through_ports(action, action.run, case.inputs)

    yield ask


@contextmanager
def stdout_in(path):
    """`flow run` writes to the descriptor itself."""
    saved = os.dup(1)
    with path.open("wb") as file:
        os.dup2(file.fileno(), 1)
    try:
        yield
    finally:
        os.dup2(saved, 1)
        os.close(saved)


def command(path):
    output = path.with_name("stdout")

    def ask(case):
        words = ["run", str(path), "--flow", case.flow, "--format", "json", "--quiet"]
        for name, given in case.inputs.items():
            words += [f"--input={name}={typed(value)}" for value in values_of(given)]
        with stdout_in(output), redirect_stderr(io.StringIO()) as errors:
            code = main(words)
        text = errors.getvalue() if code else output.read_text(encoding="utf-8")
        # Exit status 2 is a mistake in the command, which its message must name.
        return REFUSED if code == 2 and re.search("`(given|mroe)", text) else answer_in(text)

    yield ask


async def gateway(path):
    async with session_with(registry_of(path)) as session:
        yield partial(in_session, session)


async def source_sent_to_gateway(path):
    async with session_with(ActionRegistry()) as session:

        async def ask(case):
            inputs = {name: values_of(given) for name, given in case.inputs.items()}
            return (await session.run(path.read_text(), inputs, flow=case.flow))["result"]

        yield ask


async def mcp_server(path):
    server = StdioServerParameters(command=str(SCRIPTS / "flow"), args=["mcp", str(path)])
    async with Client(server) as client:

        async def ask(case):
            return answer_in((await client.call_tool(case.flow, case.inputs)).content[0].text)

        yield ask


async def models_tool_call(path):
    registry = registry_of(path)

    async def ask(case):
        return answer_in(await as_models_call(registry, case.flow, case.inputs))

    yield ask


async def flow_run(path):
    register_flow_tools(registry := ActionRegistry())

    async def ask(case):
        arguments = {"source": path.read_text(), "flow": case.flow, "inputs": case.inputs}
        answer = answer_in(await as_models_call(registry, "flow_run", arguments))
        return answer if isinstance(answer, str) else answer["result"]

    yield ask


def filled_in(fields, values):
    """What a user types into a form: a group has a field for each key, a stream a line a value."""
    groups = {field["name"]: field["fields"] for field in fields if field["control"] == "group"}
    return {
        name: filled_in(groups[name], given)
        if name in groups and isinstance(given, dict)
        else "\n".join(map(typed, values_of(given)))
        for name, given in values.items()
    }


async def page_form(path):
    async with served(plans=list(flow.loads(path.read_text()))) as page:
        forms = {each["key"]: each["inputs"] for each in (await page.ask("overview"))["flows"]}

        async def ask(case):
            inputs = filled_in(forms[case.flow], case.inputs)
            try:
                run = await page.ask("start", flow=case.flow, inputs=inputs)
            except Refused as refusal:  # The form shows a message that names the field.
                return REFUSED if re.search("`(given|mroe)", str(refusal)) else str(refusal)
            ended = await page.until(run)
            if ended["status"]["code"] != "OK":
                return ended["status"]["code"]
            return json.loads(ended["outputs"][0]["previews"][0])

        yield ask


async def http_server(path):
    async with serving(flow.loads(path.read_text()), path.parent) as client:

        async def ask(case):
            answer = await client.post(f"/flows/{case.flow}/runs", json=case.inputs)
            if answer.is_error:
                return answer.json()["code"]
            run = await ended(client, answer.json()["id"])
            return run["outputs"]["result"] if run["status"]["ok"] else run["status"]["code"]

        yield ask


class State(BaseModel):
    result: dict = {}


async def graph_builder(path):
    runner = graph.FlowRunner(registry_of(path))

    async def ask(case):
        built = graph.Flow("g", State).node("call", graph.Call(case.flow, case.inputs, "result"))
        return (await runner.run(built.end("call"))).state.result

    yield ask


WAYS = {
    invoke: CASES,
    action_run: PORT_CASES,
    command: CASES,
    gateway: PORT_CASES,
    source_sent_to_gateway: CASES,
    mcp_server: CASES,
    models_tool_call: CASES,
    flow_run: CASES,
    page_form: CASES,
    http_server: CASES,
    graph_builder: CASES,
}
"""Each way, with the cases that it can express. Workers join in `tests/remote/nats`."""
