# The real models that `make test-all` runs, each fetched once. The Makefile includes this file.

MODELS := $(TOOLS)/models
LLAMA_SERVER := $(MODELS)/llama/bin/llama-server
CHAT_MODEL := $(MODELS)/smollm2-360m.gguf
SPEECH_MODEL := $(MODELS)/whisper-tiny

.PHONY: test-models

# Needs espeak-ng and PortAudio.
test-models: $(INSTALLED) $(LLAMA_SERVER) $(CHAT_MODEL) $(SPEECH_MODEL)
	$(BIN)/pytest -q tests/models

$(LLAMA_SERVER):
	micromamba create -q -y -c conda-forge -p $(MODELS)/llama 'llama.cpp=9222=cpu*'

$(CHAT_MODEL):
	$(PYTHON) -m venv $(MODELS)/converter
	$(MODELS)/converter/bin/pip install -q gguf==0.19.0 huggingface_hub safetensors
	$(MODELS)/converter/bin/python tests/models/fetch_chat_model.py $@
	rm -r $(MODELS)/converter

$(SPEECH_MODEL): | $(INSTALLED)
	$(BIN)/python tests/models/fetch_speech_model.py $@
