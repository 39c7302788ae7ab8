"""Finds and loads a Whisper model, and turns utterances into text with it."""

import os
import threading
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

from faster_whisper import WhisperModel, available_models, download_model

from flow_lsp.actions.context import ActionContext
from flow_lsp.actions.errors import quoted_path
from flow_lsp.actions.options import RecognizerOptions
from flow_lsp.actions.paths import confined
from flow_lsp.actions.speech.sound import Samples, Sound
from flow_lsp.actions.speech.utterances import UtteranceDetector
from flow_lsp.actions.tasks import in_thread
from flow_lsp.base.status import StatusCode, failure, invalid
from flow_lsp.base.wording import listed, nearest, quoted
from flow_lsp.runtime.api.actions import SyncHandlerThread

DEFAULT_MODEL = "small"

_FILES = ("model.bin", "tokenizer.json")
_CONTEXT_CHARACTERS = 400
_WHAT_TO_GIVE = (
    "give `asr_options.model` a name such as `base`, `small` or `turbo`, "
    "or a folder that has a Whisper model in CTranslate2's format"
)
_loading = threading.Lock()


class Recognizer:
    """Writes `transcription_pieces`: one for each utterance that has words."""

    def __init__(self, call: ActionContext, options: RecognizerOptions, model: Any) -> None:
        self._call, self._options, self._model = call, options, model
        self._utterances = UtteranceDetector(options)
        self._said = ""
        self._language = None if options.language in ("", "auto") else options.language
        if self._language and self._language not in model.supported_languages:
            wanted = "`auto` or a code such as `de`" if model.model.is_multilingual else "`en`"
            wrong = f"the model does not know the language {quoted(self._language)}"
            raise invalid(f"{wrong}; `asr_options.language` must be {wanted}")

    async def feed(self, sound: Sound) -> None:
        await self._write(await in_thread(self._utterances.feed, sound))

    async def finish(self) -> None:
        await self._write(await in_thread(self._utterances.finish))

    async def _write(self, utterances: list[Samples]) -> None:
        for utterance in utterances:
            if piece := await in_thread(self._words, utterance):
                await self._call.put("transcription_pieces", [piece])

    def _words(self, utterance: Samples) -> str:
        options = self._options
        try:
            segments, _ = self._model.transcribe(
                utterance,
                language=self._language,
                task="translate" if options.translate else "transcribe",
                initial_prompt=f"{options.initial_prompt} {self._said}".strip() or None,
                without_timestamps=True,
            )
            piece = "".join(segment.text for segment in segments).strip()
        except RuntimeError as error:
            advice = "if it ran on a GPU, try `use_gpu: false`"
            message = f"the speech model failed: {error}; {advice}"
            raise failure(StatusCode.FAILED_PRECONDITION, message) from None
        if options.use_context:
            self._said = f"{self._said} {piece}"[-_CONTEXT_CHARACTERS:]
        return piece


async def open_recognizer(call: ActionContext, options: RecognizerOptions) -> Recognizer:
    name = options.model or DEFAULT_MODEL
    folder = await _fetched(call, name) if name in available_models() else _own_folder(call, name)

    def prepare() -> Recognizer:
        with _loading:
            model = _loaded(folder, options.use_gpu, options.inference_threads)
        return Recognizer(call, options, model)

    return await in_thread(prepare)


def _is_model(folder: str) -> bool:
    return all(os.path.isfile(os.path.join(folder, name)) for name in _FILES)


def _own_folder(call: ActionContext, name: str) -> str:
    folder = confined(call.permissions, name)
    if _is_model(folder):
        return folder
    if os.path.exists(folder):
        wrong = f"{quoted_path(name)} is not a folder with {listed(_FILES)}"
        raise failure(StatusCode.FAILED_PRECONDITION, f"{wrong}; {_WHAT_TO_GIVE}")
    meant = nearest(name, available_models())
    advice = f"did you mean {quoted(meant)}?" if meant else _WHAT_TO_GIVE
    raise failure(StatusCode.NOT_FOUND, f"there is no speech model {quoted_path(name)}; {advice}")


async def _fetched(call: ActionContext, name: str) -> str:
    with suppress(OSError):
        if _is_model(folder := download_model(name, local_files_only=True)):
            return str(folder)
    await call.warn(f"downloading the speech model {quoted(name)}, which happens only once")
    try:
        # Unlike `in_thread`, this does not make a cancelled step wait for the download.
        return str(await SyncHandlerThread().run(partial(download_model, name)))
    except Exception as error:  # The hub's errors have no common class.
        wrong = f"cannot download the speech model {quoted(name)} ({type(error).__name__})"
        advice = "check the connection to Hugging Face, or give `asr_options.model` a folder"
        raise failure(StatusCode.UNAVAILABLE, f"{wrong}; {advice} that has a model") from None


@lru_cache(maxsize=2)
def _loaded(folder: str, use_gpu: bool, threads: int) -> Any:
    device = "auto" if use_gpu else "cpu"
    try:
        return WhisperModel(folder, device=device, compute_type="auto", cpu_threads=threads)
    except Exception as error:  # The tokenizer's library raises a bare `Exception`.
        message = f"cannot load the speech model in {quoted_path(folder)}: {error}; {_WHAT_TO_GIVE}"
        raise failure(StatusCode.FAILED_PRECONDITION, message) from None
