import pytest

from tests.actions.calling import Host, fails


@pytest.mark.parametrize(
    ("model", "code", "words"),
    [
        ("smal", "NOT_FOUND", "did you mean `small`?"),
        ("someone/model", "NOT_FOUND", "a name such as `base`"),
        ("ggml-base.bin", "FAILED_PRECONDITION", "CTranslate2's format"),
        ("broken", "FAILED_PRECONDITION", "cannot load the speech model"),
        ("../outside", "PERMISSION_DENIED", "`--root DIR`"),
    ],
)
async def test_a_model_that_cannot_be_used(root, model, code, words):
    (root / "broken").mkdir()
    for name in ("ggml-base.bin", "broken/model.bin", "broken/tokenizer.json"):
        (root / name).touch()
    with fails(code, words):
        await Host(root, allow_audio=True).run("transcribe_audio", asr_options={"model": model})


async def test_the_default_model_when_it_cannot_be_downloaded(root, monkeypatch, caplog):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(root))
    with fails("UNAVAILABLE", "cannot download the speech model `small`", "a folder"):
        await Host(root, allow_audio=True).run("transcribe_audio")
    assert "downloading the speech model `small`" in caplog.text
