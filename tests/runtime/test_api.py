"""The Python API: programs, invoking and streaming, handlers, and actions run by hand."""

import asyncio

import pytest
from pydantic import BaseModel

import flow_lsp
from flow_lsp import Action, ActionPortSchema, ActionRegistry, ActionSchema, flow, to_chunk
from flow_lsp.schema.live import signature_of
from tests.runtime.flows import MANY, ONE, fails

SOURCE = """
flow add {
  in  n:       integer required
  in  timeout: integer stream
  out total:   integer
  out each:    integer stream
  timeout | map it + n -> each
  timeout | sum -> total
}
flow any-one { in v: any stream
  out w: any
  v | where true -> w }
flow { }
"""


def test_a_program_is_a_collection_of_its_named_flows(tmp_path):
    (path := tmp_path / "é b.flow").write_bytes(b"\xef\xbb\xbf" + SOURCE.encode())
    program = flow.load(path)
    assert program.names == [plan.name for plan in program] == ["add", "any-one"]
    assert len(program) == 2 and "add" in program and "" not in program
    assert program.main is program["add"]
    inputs = program["add"].schema.inputs
    assert [(p.unary, p.required) for p in inputs.values()] == [(True, True), (False, False)]
    with pytest.raises(KeyError):
        program["absent"]


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16", "utf-16-le"])
def test_a_file_in_another_encoding_is_refused_by_name(tmp_path, encoding):
    (path := tmp_path / "old.flow").write_text('flow a {\n  describe "café"\n}', encoding)
    with pytest.raises(flow_lsp.StatusException, match=r"old\.flow: .* save it as UTF-8"):
        flow.load(path)


def test_a_source_past_the_limit_is_refused():
    with pytest.raises(flow_lsp.StatusException, match="limit of 16 MiB"):
        flow.loads("#" * (17 << 20))


def test_after_an_error_nothing_is_registered(host):
    before = host.registry.list_registered_actions()
    with pytest.raises(flow.FlowSyntaxError, match="`m`"):
        flow.register("flow good { }\nflow bad { run square(n: 1, m: 2) }", host.registry)
    assert host.registry.list_registered_actions() == before


async def test_a_flow_can_be_registered_under_another_name(host):
    plan = flow.loads(SOURCE)["add"].register(host.registry, "v2.add")
    assert [*plan.inputs, *plan.outputs] == ["n", "timeout", "total", "each"]
    assert await host.a("c = run v2.add(n: 1, timeout: xs)\nc.each -> a", [5]) == [6]


def test_headers_can_be_forwarded_by_hand():
    source, target = Action(ActionSchema("a")), Action(ActionSchema("b"))
    source.set_header("X-A11-One", 1).set_header("two", 2).set_header("three", 3)
    source.forward_headers_with_prefix(target)
    source.forward_header(target, "TWO")
    source.forward_header(target, "unsent")
    assert target.headers == {"x-a11-one": b"1", "two": b"2"}


async def test_invoke_takes_a_mapping_for_a_port_named_like_an_option():
    outputs = await flow.loads(SOURCE)["add"].invoke({"timeout": (1, 2)}, n=10, timeout=9)
    assert outputs == {"total": 3, "each": [11, 12]}


async def test_invoke_refuses_wrong_inputs_and_surplus_outputs():
    program = flow.loads(SOURCE)
    with fails("INVALID_ARGUMENT", "`n`"):
        await program["add"].invoke()
    with fails("INVALID_ARGUMENT", "`m`"):
        await program["add"].invoke(n=1, m=2)
    with fails("INVALID_ARGUMENT", "`w`", "more"):
        await program["any-one"].invoke(v=[1, 2])
    assert await program["any-one"].invoke(v=[[1, 2]]) == {"w": [1, 2]}
    assert await program["any-one"].invoke() == {"w": None}


async def test_inputs_are_held_to_their_types_unless_that_is_turned_off():
    plan, unchecked = flow.loads(SOURCE)["add"], flow.RunOptions(validate_inputs=False)
    assert (await plan.invoke({"n": "4", "timeout": 1}, run_options=unchecked))["each"] == [5]
    with fails("INVALID_ARGUMENT", "`n`"):
        await plan.invoke(n="4")


async def test_a_lone_value_comes_out_before_the_next_goes_in(host):
    answered = asyncio.Event()

    async def questions():
        for number in range(3):
            yield number
            await answered.wait()
            answered.clear()

    plan, seen = host.plan("e = run echo(values: xs | map it + 1)\ne.same -> a"), []
    async with plan.start(xs=questions(), timeout=20) as run:
        async for name, value in run:
            seen.append((name, value))
            answered.set()
    assert seen == [("a", 1), ("a", 2), ("a", 3)]


async def test_leaving_a_run_cancels_its_actions_and_closes_its_inputs(host):
    async def endless():
        try:
            while True:
                yield 1
        finally:
            host.happened.append("input closed")

    async with host.plan("l = run linger()\nl.early -> a\nxs -> _").start(xs=endless()) as run:
        assert await run["a"].next() == "started"
    assert sorted(host.happened) == ["input closed", "linger ended"]
    assert asyncio.all_tasks() == {asyncio.current_task()}


async def test_a_failing_input_fails_the_run_after_its_values(host):
    async def broken():
        yield 1
        raise OSError("unplugged")

    seen = []
    with fails("UNKNOWN", "unplugged"):
        async with host.plan("xs -> a").start(xs=broken()) as run:
            async for _, value in run:
                seen.append(value)
    assert seen == [1]


async def test_a_reader_that_lags_slows_the_run_instead_of_filling_memory(host):
    written = 0

    async def flood(action):
        nonlocal written
        while True:
            await action["values"].put("x" * 1000)
            written += 1

    host.add("flood", flood, outputs={"values": MANY})
    async with host.plan("f = run flood()\nf.values -> a").start() as run:
        await run["a"].next()
        await asyncio.sleep(0.2)
        assert written < 2000


@pytest.mark.parametrize("handler_of", [lambda plan: plan.handler, lambda plan: wrapped(plan)])
async def test_a_flow_is_an_action_like_any_other(host, handler_of):
    plan = host.plan('header "x-who" as who\nxs then who -> a')
    action = Action(plan.schema).bind_handler(handler_of(plan)).bind_registry(host.registry)
    action = action.set_header("X-Who", "me").run()
    await action["xs"].finalize(1)
    assert [value async for value in action["a"]] == [1, "me"]
    assert (await action.wait()).get_status().is_ok()


def wrapped(plan):
    async def handler(action):
        await plan.handler(action)

    return handler


async def test_an_action_run_by_hand_raises_its_failure(host):
    action = host.registry.make_action("crash").run()
    await action["why"].finalize("no")
    with fails("UNKNOWN", "no"):
        await action.wait()
    with fails("UNKNOWN", "no"):
        await action["never"].consume()


async def test_what_a_handler_can_do_with_its_ports(host):
    async def probe(action):
        with fails("NOT_FOUND"):
            action.get_input("out")
        with fails("FAILED_PRECONDITION", "no value"):
            await action["empty"].consume()
        with fails("INVALID_ARGUMENT", "str"):
            await action["number"].consume(str)
        assert await action["absent"].consume(allow_none=True) is None
        await (await action["out"].put(changing := [1]))
        changing.append(2)
        await action["out"].put(None)
        await action["out"].finalize()
        await action["out"].finalize()
        with fails("FAILED_PRECONDITION", "closed"):
            await action["out"].put(3)

    host.add("probe", probe, dict.fromkeys(["empty", "number", "absent"], ONE), {"out": MANY})
    assert await host.a("p = run probe(number: 1)\np.out -> a") == [[1], None]


async def test_a_chunk_that_is_written_gives_its_value_and_its_media_type(host):
    node = flow_lsp.AsyncNode.create("chunks")
    await node.put_chunk(to_chunk({"k": 1}, "application/x-msgpack"), final=True)
    assert await host.a('n = node("chunks")\nn | mime "*msgpack*" -> a') == [{"k": 1}]


def test_schemas_and_registries_refuse_what_is_inconsistent():
    port = ActionPortSchema("n", "application/json")
    with fails("INVALID_ARGUMENT"):
        ActionSchema("a", inputs={"m": port})
    with fails("INVALID_ARGUMENT"):
        ActionSchema("a", inputs={"n": port}, outputs={"n": port})
    with fails("INVALID_ARGUMENT"):
        ActionRegistry().register("b", ActionSchema("a"))
    for side in ("inputs", "outputs"):
        short = vars(ActionSchema.model_validate({"name": "a", side: {"n": {"type": int}}}))[side]
        assert (short["n"].name, short["n"].typeinfo, short["n"].unary) == ("n", int, False)


def test_a_schema_has_the_methods_of_a_pydantic_model_and_can_be_a_field_of_one():
    class Offer(BaseModel):
        action: ActionSchema

    given = {"name": "a", "inputs": {"n": {"type": "text/plain"}}, "headers": {"h": {}}}
    schema = ActionSchema.model_validate(given)
    assert Offer(action=given).action == schema
    assert Offer(action=schema).model_dump() == {"action": schema.model_dump()}
    assert ActionSchema.model_validate_json(schema.model_dump_json()) == schema
    assert "limiter" not in schema.model_dump()
    assert ActionSchema.model_json_schema()["required"] == ["name"]
    assert signature_of(schema).name == "a"
    assert signature_of(schema.model_copy(update={"name": "b"})).name == "b"
    with fails("INVALID_ARGUMENT", "`inputs.n.type`"):
        ActionSchema("a", inputs={"n": {}})
    with fails("INVALID_ARGUMENT", "`name`"):
        ActionSchema("")
    with fails("INVALID_ARGUMENT", "`input`"):
        ActionSchema("a", input={})


def test_the_schema_of_a_flow_is_one_that_validation_would_make():
    source = "flow f { in n: integer default 3\n out words: string stream\n n | text -> words }"
    schema = flow.loads(source).main.schema
    dumped = schema.model_dump(warnings="error")
    assert ActionSchema.model_validate(dumped).model_dump() == dumped
    assert (schema.inputs["n"].unary, schema.outputs["words"].unary) == (True, False)


def test_run_program_gives_the_exit_code(capfd):
    source = """flow {
      out exit_code: any stream
      p = run write_stdout(content: argv | drop 1)
      log warning "done" after p
      log "unseen" after p
      1 then argc then "no" -> exit_code
    }"""
    result = flow.run_program(source, "p.flow", arguments=["p.flow", "a", "b"])
    assert result["exit_code"] == 3
    assert capfd.readouterr() == ("ab", "p.flow:4:7: warning: done\n")
    with fails("NOT_FOUND"):
        flow.run_program("flow named { }")


async def test_run_program_works_where_a_loop_is_running():
    source = "flow {\nout exit_code: integer\nargc + 7 -> exit_code\n}"
    assert flow.run_program(source)["exit_code"] == 7
