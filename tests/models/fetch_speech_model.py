"""Download the smallest Whisper, and write it in CTranslate2's format to the folder named.

CTranslate2's converter needs PyTorch only to read the weights, so this fills its classes directly.
"""

import json
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy
from ctranslate2.specs import WhisperSpec
from huggingface_hub import snapshot_download
from safetensors.numpy import load_file
from tokenizers import Tokenizer

REPOSITORY = "openai/whisper-tiny"
COPIED = ["tokenizer.json", "preprocessor_config.json"]
READ = ["config.json", "generation_config.json", "model.safetensors"]


class Weights:
    def __init__(self, path):
        self.tensors = load_file(path)

    def linear(self, spec, *names):
        """Several are stacked into one. A key's projection has no bias."""
        matrices = [self.tensors[f"{name}.weight"] for name in names]
        zeros = numpy.zeros(len(matrices[0]), numpy.float32)
        spec.weight = numpy.concatenate(matrices)
        spec.bias = numpy.concatenate([self.tensors.get(f"{name}.bias", zeros) for name in names])

    def norm(self, spec, name):
        spec.gamma, spec.beta = self.tensors[f"{name}.weight"], self.tensors[f"{name}.bias"]

    def attention(self, spec, name, groups):
        self.norm(spec.layer_norm, f"{name}_layer_norm")
        for linear, group in zip(spec.linear, [*groups, ["out"]], strict=True):
            self.linear(linear, *(f"{name}.{part}_proj" for part in group))

    def stack(self, spec, name):
        spec.position_encodings.encodings = self.tensors[f"{name}.embed_positions.weight"]
        self.norm(spec.layer_norm, f"{name}.layer_norm")
        for number, layer in enumerate(spec.layer):
            prefix = f"{name}.layers.{number}"
            self.attention(layer.self_attention, f"{prefix}.self_attn", ["qkv"])
            if hasattr(layer, "attention"):
                self.attention(layer.attention, f"{prefix}.encoder_attn", ["q", "kv"])
            self.norm(layer.ffn.layer_norm, f"{prefix}.final_layer_norm")
            self.linear(layer.ffn.linear_0, f"{prefix}.fc1")
            self.linear(layer.ffn.linear_1, f"{prefix}.fc2")


def spec_of(folder):
    config, generation = (json.loads((folder / name).read_bytes()) for name in READ[:2])
    sides, sizes = ("encoder", "decoder"), ("layers", "attention_heads")
    spec = WhisperSpec(*(config[f"{side}_{size}"] for side in sides for size in sizes))
    weights = Weights(folder / "model.safetensors")
    weights.linear(spec.encoder.conv1, "model.encoder.conv1")
    weights.linear(spec.encoder.conv2, "model.encoder.conv2")
    weights.stack(spec.encoder, "model.encoder")
    weights.stack(spec.decoder, "model.decoder")
    embeddings = weights.tensors["model.decoder.embed_tokens.weight"]
    spec.decoder.embeddings.weight = spec.decoder.projection.weight = embeddings

    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    spec.register_vocabulary(list(map(tokenizer.id_to_token, range(config["vocab_size"]))))
    spec.config.suppress_ids = generation["suppress_tokens"]
    spec.config.suppress_ids_begin = generation["begin_suppress_tokens"]
    spec.config.alignment_heads = generation["alignment_heads"]
    spec.config.lang_ids = sorted(generation["lang_to_id"].values())
    return spec


def main(target):
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=target.parent) as scratch:
        source, converted = Path(scratch, "source"), Path(scratch, "converted")
        snapshot_download(REPOSITORY, local_dir=source, allow_patterns=COPIED + READ)
        spec = spec_of(source)
        spec.validate()
        spec.optimize(quantization="int8")
        converted.mkdir()
        spec.save(str(converted))
        for name in COPIED:
            shutil.copy(source / name, converted)
        converted.rename(target)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
