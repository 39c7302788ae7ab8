"""The cases of the runtime, with each toy action behind a peer."""

import asyncio
import json

import flow_lsp
from flow_lsp import Action, ActionRegistry, StatusException, flow
from tests.conformance.test_run import FIRST_FLOW, comparable
from tests.conformance.toy_actions import build_registry


def forwarders(session):
    """Written as a user would, with the public API alone."""

    async def copy(source, sink):
        async for value in source:
            await sink.put(value)
        await sink.close()

    async def feed(source, sink):
        try:
            await copy(source, sink)
        except StatusException as error:
            await sink.abort_with_status(error.status)

    async def forward(action):
        remote = Action(action.schema).bind_session(session)
        for name, value in action.headers.items():
            remote.set_header(name, value)
        await remote.call()
        feeds = [asyncio.create_task(feed(action[n], remote[n])) for n in action.schema.inputs]
        try:
            await asyncio.gather(*(copy(remote[n], action[n]) for n in action.schema.outputs))
            await remote.wait()
        finally:
            for task in feeds:
                task.cancel()

    return replaced_by(forward)


def replaced_by(handler):
    toys, registry = build_registry(flow_lsp), ActionRegistry()
    for name in toys.list_registered_actions():
        registry.register(name, toys.get_schema(name), handler)
    return registry


async def check_case(case, run):
    """`run` takes the flow's name, its inputs and its headers."""
    inputs, headers = (json.loads(case.get(key, "{}")) for key in ("inputs", "headers"))
    unordered = case.get("unordered", ())
    try:
        found = comparable(
            await run(FIRST_FLOW.search(case["source"])[1], inputs, headers), unordered
        )
    except StatusException as error:
        assert error.status.code.name == case.get("status"), error
    else:
        assert "status" not in case and found == comparable(json.loads(case["outputs"]), unordered)


async def check_with(case, registry):
    program = flow.register(case["source"], registry)
    await check_case(
        case,
        lambda name, inputs, headers: program[name].invoke(inputs, headers=headers, timeout=20),
    )
