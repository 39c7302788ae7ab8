"""Talk to a model: python talk.py PROVIDER MODEL [QUESTION.wav...]

With no file it listens to the microphone, turn after turn, until Ctrl-C.
"""

import argparse
import asyncio
from contextlib import suppress
from itertools import repeat
from pathlib import Path

from flow_lsp import (
    ActionRegistry,
    AsyncNode,
    StatusException,
    flow,
    llm,
    register_standard_actions,
)


async def talk(options):
    registry = ActionRegistry()
    register_standard_actions(registry, allow_audio=True)
    registry.register("interact_with_llm", llm.INTERACT_WITH_LLM_SCHEMA, llm.interact_with_llm)
    voice = flow.load(Path(__file__).with_name("voice.flow")).register_all(registry).main
    chosen = {"provider": options.provider, "model": options.model, "base-url": options.base_url}
    headers = {f"x-a11-llm-{name}": value for name, value in chosen.items() if value}

    conversation = []
    for device in options.files or repeat(""):
        history = AsyncNode.create()
        for interaction in conversation:
            await history.put(interaction)
        await history.close()

        inputs = {"device": {"device_name": device}, "asr": {"model": options.whisper}}
        print("you: ", end="", flush=True)
        async with voice.start(inputs, history=history.id, headers=headers) as run:
            print(await run["sentence"].next() or "", end="\nmodel: ", flush=True)
            async for piece in run["reply"]:
                print(piece, end="", flush=True)
            conversation += [interaction async for interaction in run["turn"]]
        print()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Talk to a model.")
    parser.add_argument("provider", help="such as claude, gemini, openai or ollama")
    parser.add_argument("model")
    parser.add_argument("files", nargs="*", help="WAV files to hear in place of the microphone")
    parser.add_argument("--base-url", help="another address for the provider")
    parser.add_argument("--whisper", default="", help="the speech model, by name or folder")
    try:
        with suppress(KeyboardInterrupt):
            asyncio.run(talk(parser.parse_args()))
    except StatusException as error:
        raise SystemExit("\n" + flow.explain(error)) from None
