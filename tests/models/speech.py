"""The real Whisper that `make test-models` fetches, and synthesised speech for it to hear."""

import subprocess
import wave
from pathlib import Path

from tests.models.llama import MODELS

WHISPER = MODELS / "whisper-tiny"
ASR = {"model": str(WHISPER), "language": "en", "inference_threads": 1}


def spoken(path: Path, *utterances):
    """Write a WAV file with a second of silence after each utterance, and give its name."""
    assert WHISPER.exists(), "`make test-models` fetches the model"
    parts = []
    for words in utterances:
        subprocess.run(["espeak-ng", "-v", "en-us", "-s", "145", "-w", path, words], check=True)
        with wave.open(str(path)) as part:
            shape = part.getparams()
            parts += [part.readframes(shape.nframes), bytes(shape.framerate * shape.sampwidth)]
    with wave.open(str(path), "wb") as whole:
        whole.setparams(shape)
        whole.writeframes(b"".join(parts))
    return str(path)
