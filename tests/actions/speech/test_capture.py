import sys
import wave

import numpy
import pytest

from tests.actions.calling import Host, cancel, fails, outputs_of


@pytest.fixture
def host(root):
    return Host(root, allow_audio=True)


def write_wav(path, *channels, width=2, rate=8000):
    scaled = (numpy.stack(channels, axis=1) * 2**31).astype("<i4")
    with wave.open(str(path), "wb") as file:
        file.setparams((len(channels), width, rate, 0, "NONE", ""))
        file.writeframes(scaled.reshape(-1, 1).view(numpy.uint8)[:, -width:].tobytes())


def samples_of(buffers):
    parts = (numpy.frombuffer(b["samples"], "<f4").reshape(b["num_channels"], -1) for b in buffers)
    return numpy.concatenate(list(parts), axis=1)


@pytest.mark.parametrize("width", [2, 3, 4])
async def test_a_file_gives_all_its_samples(host, root, width):
    ramp = numpy.linspace(-0.5, 0.5, 2000)
    write_wav(root / "é 1.WAV", ramp, -ramp, width=width)
    outputs = await host.run("capture_audio", options={"device_name": "é 1.WAV", "channels": 2})
    assert [buffer["num_frames"] for buffer in outputs["audio"]] == [800, 800, 400]
    assert numpy.allclose(samples_of(outputs["audio"]), [ramp, -ramp], atol=1e-4)
    assert [event["kind"] for event in outputs["events"]] == ["started", "stopped"]


async def test_a_file_takes_the_rate_and_the_buffers_asked_for(host, root):
    write_wav(root / "a.wav", *[numpy.full(8000, 0.25)] * 2)
    options = {"device_name": "a.wav", "sample_rate": 16000.0, "buffer_frames": 4000}
    buffers = (await host.run("capture_audio", options=options))["audio"]
    shapes = [(b["sample_rate"], b["num_channels"], b["num_frames"]) for b in buffers]
    assert shapes == [(16000, 1, 4000)] * 4


async def test_a_stop_ends_it_with_success_and_it_can_be_cancelled(host, root):
    write_wav(root / "a.wav", numpy.zeros(400_000))
    given = {
        "options": {"device_name": "a.wav", "buffer_frames": 8},
        "left_open": ["control_events"],
    }
    action = await host.start("capture_audio", **given)
    await action["events"].next()
    await action["control_events"].put({"command": "stop"})
    outputs = await outputs_of(action)
    assert len(outputs["audio"]) < 50_000 and outputs["events"][-1]["kind"] == "stopped"
    action = await host.start("capture_audio", **given)
    await action["audio"].next()
    await cancel(action)


@pytest.mark.parametrize(
    ("name", "code", "words"),
    [
        ("absent.wav", "NOT_FOUND", "cannot read `absent.wav`"),
        ("../outside.wav", "PERMISSION_DENIED", "`--root DIR`"),
        ("folder.wav", "FAILED_PRECONDITION", "not a regular file"),
        ("text.wav", "INVALID_ARGUMENT", "cannot be read as WAV"),
        ("empty.wav", "INVALID_ARGUMENT", "cannot be read as WAV"),
    ],
)
async def test_a_file_that_cannot_be_played(host, root, name, code, words):
    (root / "folder.wav").mkdir()
    (root / "text.wav").write_text("not a sound\n" * 20)
    (root / "empty.wav").touch()
    with fails(code, words):
        await host.run("capture_audio", options={"device_name": name})


async def test_without_the_extra(host, monkeypatch):
    monkeypatch.setitem(sys.modules, "faster_whisper", None)
    with fails("FAILED_PRECONDITION", "pip install 'flow-lsp[speech]'"):
        await host.run("transcribe_audio")


async def test_without_portaudio(host, monkeypatch):
    monkeypatch.delitem(sys.modules, "sounddevice", raising=False)
    monkeypatch.setattr("ctypes.util.find_library", lambda name: None)
    monkeypatch.setattr("platform.system", lambda: "Linux")
    with fails("FAILED_PRECONDITION", "libportaudio2", "speech.wav"):
        await host.run("list_audio_inputs")
