"""The voice flow on a gateway in another process. Only the recording is made on the client."""

from flow_lsp import ActionRegistry, AsyncNode, llm, register_standard_actions, to_chunk
from flow_lsp.remote.protocol import frames
from flow_lsp.remote.protocol.codec import Codec
from tests.models.speech import ASR, WHISPER, spoken
from tests.models.test_voice import VOICE_FLOW
from tests.remote.hosts import connect, relay_to, server


async def take_turn(session, conversation, file, headers):
    history = AsyncNode.create()
    for interaction in conversation:
        await history.put(interaction)
    await history.close()
    inputs = {"asr": ASR, "device": {"device_name": file}, "history": history.get_id()}
    result = await session.run(VOICE_FLOW.read_bytes(), inputs, headers=headers, timeout=300)
    conversation += result["turn"]
    return result


def values_by_port(relay):
    """All that the gateway sent on any stream, by the port that the stream is for."""
    sent = relay.frames(relay.down)
    starts = [each for each in relay.frames(relay.up) + sent if isinstance(each, frames.Start)]
    ports = {n: port for start in starts for port, n in (start.inputs | start.outputs).items()}
    values = {}
    for data in (each for each in sent if isinstance(each, frames.Data)):
        values.setdefault(ports.get(data.stream), []).extend(Codec().decode(data.data))
    return values


async def test_two_turns_with_only_the_sentence_and_the_reply_coming_back(tmp_path, local_model):
    register_standard_actions(standard := ActionRegistry(), tmp_path, allow_audio=True)
    mine, name = ActionRegistry(), "capture_audio"
    mine.register(name, standard.get_schema(name), standard.get_handler(name))
    telling = spoken(tmp_path / "1.wav", "My favorite color is purple.", "This comes too late.")
    asking = spoken(tmp_path / "2.wav", "What is my favorite color?")
    brief = to_chunk("Answer in one short sentence.")
    conversation = [llm.Interaction(role=llm.Role.SYSTEM, content=[brief])]

    # The gateway cannot read the recordings, which are outside its root.
    flags = (
        "--port",
        0,
        "--allow-audio",
        "--allow-llm",
        "--root",
        WHISPER,
        "--silence-seconds",
        60,
    )
    async with (
        server("gateway", *flags) as host,
        relay_to(host.address) as relay,
        connect(relay.url, mine, silence_seconds=60) as session,
    ):
        await session.check(VOICE_FLOW.read_bytes())
        first = await take_turn(session, conversation, telling, local_model.headers)
        second = await take_turn(session, conversation, asking, local_model.headers)

    assert "purple" in first["sentence"] and "purple" in "".join(second["reply"]).lower()
    assert [type(each) for each in conversation] == [llm.Interaction] * 5
    crossed = values_by_port(relay)
    # A recording from a file may have ended before it is told to stop.
    assert crossed.keys() - {"control_events"} == {"plan", "options", "sentence", "reply", "turn"}
    assert crossed["sentence"] == [first["sentence"], second["sentence"]]
    assert crossed["reply"] == first["reply"] + second["reply"]
    others = {type(each) for each in relay.frames(relay.down)}
    assert not others & {frames.Publish, frames.Log}
    assert b"too late" not in b"".join(relay.down).lower()
