"""Speech in, and a model's answer out. `VOICE_FLOW` names another flow with the same ports."""

import os
import subprocess
import sys
from pathlib import Path

from flow_lsp import ActionRegistry, AsyncNode, flow, llm, register_standard_actions, to_chunk
from tests.models.speech import ASR, WHISPER, spoken

EXAMPLE = Path(__file__).parents[2] / "examples/voice"
VOICE_FLOW = Path(os.environ.get("VOICE_FLOW", EXAMPLE / "voice.flow"))


async def take_turn(voice, conversation, file, headers):
    history = AsyncNode.create()
    for interaction in conversation:
        await history.put(interaction)
    await history.close()
    inputs = {"asr": ASR, "device": {"device_name": file}, "history": history.id}
    async with voice.start(inputs, headers=headers, timeout=300) as run:
        sentence = await run["sentence"].consume()
        reply = [piece async for piece in run["reply"]]
        conversation += [interaction async for interaction in run["turn"]]
    return sentence, reply


async def test_two_turns(tmp_path, local_model):
    registry = ActionRegistry()
    register_standard_actions(registry, [tmp_path, WHISPER], allow_audio=True)
    registry.register("interact_with_llm", llm.INTERACT_WITH_LLM_SCHEMA, llm.interact_with_llm)
    voice = flow.register(VOICE_FLOW.read_bytes(), registry, VOICE_FLOW.name).main
    brief = to_chunk("Answer in one short sentence.")
    conversation = [llm.Interaction(role=llm.Role.SYSTEM, content=[brief])]

    telling = spoken(tmp_path / "1.wav", "My favorite color is purple.", "This comes too late.")
    sentence, reply = await take_turn(voice, conversation, telling, local_model.headers)
    assert "purple" in sentence and "late" not in sentence
    assert len(reply) > 1

    asking = spoken(tmp_path / "2.wav", "What is my favorite color?")
    sentence, reply = await take_turn(voice, conversation, asking, local_model.headers)
    assert "color" in sentence and "purple" not in sentence
    assert "purple" in "".join(reply).lower()
    assert len(conversation) == 5


def test_the_example_program(tmp_path, local_model):
    (tmp_path / "whisper").mkdir()
    for file in WHISPER.iterdir():
        (tmp_path / "whisper" / file.name).write_bytes(file.read_bytes())
    question = spoken(tmp_path / "q.wav", "What is the capital of France?")
    command = [sys.executable, EXAMPLE / "talk.py", "vllm", "any", question]
    command += ["--whisper", "whisper", "--base-url", local_model.url]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    heard, _, answer = done.stdout.partition("\nmodel: ")
    assert "France" in heard and "Paris" in answer
