import numpy
import pytest

from flow_lsp.actions.options import RecognizerOptions
from flow_lsp.actions.speech.sound import sound_in
from flow_lsp.actions.speech.utterances import Segmenter
from tests.actions.calling import fails

CHANCES = {".": 0.0, "-": 0.4, "+": 0.6, "#": 1.0}
SETTINGS = {"min_speech_millis": 64, "min_silence_millis": 96, "speech_pad_millis": 32}


def cut(picture):
    """Each character is a window of 32ms."""
    cutter = Segmenter(RecognizerOptions(**SETTINGS, max_speech_seconds=1))
    windows = [(numpy.array([ord(mark)]), CHANCES[mark]) for mark in picture]
    found = [utterance for window in windows for utterance in cutter.add(*window)]
    return ["".join(map(chr, utterance)) for utterance in [*found, *cutter.finish()]]


@pytest.mark.parametrize(
    ("picture", "utterances"),
    [
        ("." * 100, []),
        ("....###.....##....", [".###.", ".##."]),
        ("..##..##...", [".##..##."]),
        ("..#.....###", [".###"]),
        ("----#-----#...", ["-#-----#."]),
        ("#" * 25 + "+" + "#" * 20, ["#" * 25, "+" + "#" * 20]),
    ],
)
def test_cuts(picture, utterances):
    assert cut(picture) == utterances


def test_endless_speech_is_cut_and_none_is_lost():
    utterances = cut("#" * 1000)
    assert max(map(len, utterances)) <= 32 and sum(map(len, utterances)) == 1000


@pytest.mark.parametrize(
    ("buffer", "words"),
    [
        ("hello", "such as `capture_audio` gives"),
        ({"samples": b"", "sample_rate": 0}, "`sample_rate`"),
        ({"samples": bytes(12), "sample_rate": 8000, "num_channels": 2}, "as many for each"),
        ({"samples": b"\xff" * 4, "sample_rate": 8000}, "not numbers"),
    ],
)
def test_a_bad_buffer(buffer, words):
    with fails("INVALID_ARGUMENT", words):
        sound_in(buffer)
