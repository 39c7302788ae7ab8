import asyncio

from flow_lsp.testing import ToolCall
from tests.cli.commands import command, save
from tests.llm.turns import KEY

ASK = """
flow ask {
  in  question: string required
  out answer:   string
  model = run interact_with_llm(interactions: question)
  model.text_output | join -> answer
}

flow double {
  in  n:     integer required
  out twice: integer
  n + n -> twice
}
"""
HEADERS = ("llm-provider=openai", "llm-model=m", "allowed-llm-actions=double")


def run(folder, *flags):
    save(folder, {"ask.flow": ASK})
    flags += tuple(f"--header=x-a11-{header}" for header in HEADERS)
    return command("flow", "run", "ask.flow", "--input", "question=Twice 4?", *flags, cwd=folder)


async def test_a_model_is_offered_only_with_its_flag(tmp_path, mock, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    refused = await asyncio.to_thread(run, tmp_path)
    assert refused.returncode == 1 and "--allow-llm" in refused.stderr

    mock.will([ToolCall("double", {"n": 4}, "c")], ["It is ", "8."])
    allowed = await asyncio.to_thread(run, tmp_path, "--allow-llm")
    assert (allowed.stdout, allowed.stderr) == ("answer: It is 8.\n", "")
    assert mock.requests[1].body["messages"][-1]["content"] == '{"twice":8}'
