"""Real Whisper, and real PortAudio on an ALSA device that plays a file."""

import base64
import json
import os
import subprocess
import sys

import numpy
import pytest

from tests.actions.calling import Host, fails, outputs_of
from tests.models.speech import ASR, WHISPER, spoken

SAID = ["What is the capital of France?", "What time is it?"]

RECORDING = """flow record {
  in  device: object
  out inputs: any stream
  out first:  string
  out kinds:  string stream

  devices = run list_audio_inputs()
  devices.inputs -> inputs
  microphone = run capture_audio(options: device)
  heard = node()
  microphone.audio | first 1 -> heard
  heard | map b64encode(it.samples) -> first
  {"command": "stop"} -> microphone.control_events after heard
  microphone.events | map it.kind | where it != "buffers_dropped" -> kinds
}
"""


@pytest.fixture
def host(tmp_path):
    return Host(tmp_path, roots=[tmp_path, WHISPER], allow_audio=True)


def words(pieces):
    return [piece.lower().rstrip(".?!") for piece in pieces]


async def test_each_piece_comes_at_its_pause_before_the_sound_has_ended(host, tmp_path):
    options = {"device_name": spoken(tmp_path / "a.wav", *SAID), "channels": 2}
    buffers = (await host.run("capture_audio", options=options))["audio"]
    action = await host.start("transcribe_audio", asr_options=ASR, left_open=["audio"])
    for buffer in buffers:
        await action["audio"].put(buffer)
    assert words([await action["transcription_pieces"].next(timeout=60) for _ in SAID]) == words(
        SAID
    )
    await action["audio"].close()
    events = [{"kind": "inference_started"}, {"kind": "inference_stopped"}]
    assert await outputs_of(action) == {"events": events, "transcription_pieces": []}


async def test_the_last_words_need_no_pause_and_the_language_is_found(host, tmp_path):
    options = {"device_name": spoken(tmp_path / "a.wav", SAID[0])}
    asr = ASR | {"language": "auto", "min_silence_millis": 5000, "use_context": True}
    outputs = await host.run("capture_transcription", capture_options=options, asr_options=asr)
    assert words(outputs["transcription_pieces"]) == words(SAID[:1])
    kinds = ["capture_started", "inference_started", "capture_stopped", "inference_stopped"]
    assert [event["kind"] for event in outputs["events"]] == kinds


async def test_silence_and_noise_give_no_words(host):
    noise = numpy.random.default_rng(1).normal(0, 0.05, 48_000).astype("<f4").tobytes()
    audio = [
        {"samples": bytes(64_000), "sample_rate": 8000},
        {"samples": noise, "sample_rate": 16e3},
    ]
    outputs = await host.run("transcribe_audio", asr_options=ASR, audio=audio)
    assert outputs["transcription_pieces"] == []


async def test_an_unknown_language_and_a_bad_buffer(host):
    with fails("INVALID_ARGUMENT", "`english`", "a code such as `de`"):
        await host.run("transcribe_audio", asr_options=ASR | {"language": "english"})
    with fails("INVALID_ARGUMENT", "such as `capture_audio` gives"):
        await host.run("transcribe_audio", asr_options=ASR, audio=[b"RIFF"])


def record(folder, alsa, device):
    (folder / "alsa.conf").write_text(alsa)
    (folder / "record.flow").write_text(RECORDING)
    command = [sys.executable, "-m", "flow_lsp", "run", "record.flow", "--allow-audio"]
    command += ["--format", "json", "--input", f"device={json.dumps(device)}"]
    environment = os.environ | {"ALSA_CONFIG_PATH": str(folder / "alsa.conf")}
    return subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, timeout=120
    )


@pytest.fixture
def alsa(tmp_path):
    numpy.linspace(-1, 1, 16_000, dtype="<f4").tofile(tmp_path / "ramp")
    played = f'infile "{tmp_path / "ramp"}" file "/dev/null" format raw'
    return f"pcm.!default {{ type file slave.pcm {{ type null }} {played} }}"


def test_a_device_is_listed_recorded_and_stopped(tmp_path, alsa):
    done = record(tmp_path, alsa, {"device_name": "DEFAULT", "sample_rate": 16_000})
    assert done.returncode == 0, done.stderr
    outputs = json.loads(done.stdout)
    assert "default" in [device["name"] for device in outputs["inputs"]]
    assert outputs["kinds"] == ["started", "stopped"]
    first = numpy.frombuffer(base64.b64decode(outputs["first"]), "<f4")
    assert numpy.array_equal(first, numpy.fromfile(tmp_path / "ramp", "<f4")[:1600])


def test_a_device_that_is_not_there(tmp_path, alsa):
    assert (
        "no recording device `Yeti`, only" in record(tmp_path, alsa, {"device_name": "Yeti"}).stderr
    )
    assert (
        "no recording device; connect a microphone"
        in record(tmp_path, "pcm.absent { type hw card 31 }", {}).stderr
    )
