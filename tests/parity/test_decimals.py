"""A decimal keeps its digits through each way in and out that carries JSON or frames."""

import json
import subprocess
from decimal import Decimal

import pytest

from flow_lsp import ActionRegistry, RunOptions, flow
from flow_lsp.llm import register_flow_tools
from tests.cli.commands import SCRIPTS
from tests.http.servers import ended, serving
from tests.parity.ways import as_models_call
from tests.remote.hosts import session_with
from tests.ui.test_server import served

SOURCE = """
struct Visit { price: decimal required }
flow bill {
  in  visits: Visit stream
  in  weight: any
  out total:  decimal
  out grams:  string
  visits | sum it.price -> total
  text(weight) -> grams
}"""
VISITS = ['{"price": 12345678901234567.10}', '{"price": "0.20"}']
INPUTS = f'{{"visits": [{", ".join(VISITS)}], "weight": 1.50}}'
TOTAL = "12345678901234567.30"
ANSWER = {"total": TOTAL, "grams": "1.5"}
TOOLS = {"bill": INPUTS, "flow_run": f'{{"source": {json.dumps(SOURCE)}, "inputs": {INPUTS}}}'}


def answer_in(text):
    answer = json.loads(text, parse_float=str)
    return answer.get("result", answer)


@pytest.mark.parametrize("tool", TOOLS)
async def test_as_a_models_tool(tool):
    register_flow_tools(registry := ActionRegistry())
    flow.register(SOURCE, registry)
    assert answer_in(await as_models_call(registry, tool, TOOLS[tool])) == ANSWER


def test_over_mcp(tmp_path):
    (tmp_path / "bill.flow").write_text(SOURCE)
    client = {"name": "test", "version": "1"}
    greeting = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    with subprocess.Popen([SCRIPTS / "flow", "mcp", "."], cwd=tmp_path, text=True, **pipes) as mcp:

        def ask(method, params):
            request = f'{{"jsonrpc": "2.0", "id": 1, "method": "{method}", "params": {params}}}'
            print(request, file=mcp.stdin, flush=True)
            return json.loads(mcp.stdout.readline())["result"]

        ask("initialize", json.dumps(greeting))
        for tool, arguments in TOOLS.items():
            result = ask("tools/call", f'{{"name": "{tool}", "arguments": {arguments}}}')
            assert answer_in(result["content"][0]["text"]) == ANSWER
            assert TOTAL in json.dumps(result["structuredContent"])


async def test_through_a_gateway():
    async with session_with(ActionRegistry()) as session:
        total = (await session.run(SOURCE, json.loads(INPUTS, parse_float=Decimal)))["total"]
    assert repr(total) == repr(Decimal(TOTAL))


async def test_over_http(tmp_path):
    async with serving(flow.loads(SOURCE), tmp_path) as client:
        run_id = (await client.post("/flows/bill/runs", content=INPUTS)).json()["id"]
        await ended(client, run_id)
        answer = await client.get(f"/runs/{run_id}")
    assert answer_in(answer.text)["outputs"] == ANSWER


async def test_in_a_trace(tmp_path):
    options = RunOptions(trace=(trace := tmp_path / "run.jsonl"))
    await flow.loads(SOURCE)["bill"].invoke(visits=[{"price": TOTAL}], run_options=options)
    assert f'"previews":["{TOTAL}"]' in trace.read_text()


async def test_on_the_page():
    async with served(plans=list(flow.loads(SOURCE))) as page:
        run = await page.ask("start", flow="bill", inputs={"visits": "\n".join(VISITS)})
        outputs = (await page.until(run))["outputs"]
    assert {each["to"]: each["previews"] for each in outputs}["total"] == [TOTAL]
