"""Converts a SmolLM2 checkpoint to llama.cpp's format: to_gguf.py DIRECTORY OUTPUT"""

import json
import sys
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray
from safetensors import deserialize

ARCHITECTURE = gguf.MODEL_ARCH.LLAMA


def describe(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])


def add_vocabulary(writer: gguf.GGUFWriter, tokenizer: dict[str, Any]) -> None:
    ids = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    kinds = gguf.TokenType
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_add_bos_token(False)
    writer.add_token_list(tokens)
    writer.add_token_types([kinds.CONTROL if t in special else kinds.NORMAL for t in tokens])
    writer.add_token_merges(tokenizer["model"]["merges"])


def widened(tensor: dict[str, Any]) -> NDArray[np.float32]:
    """NumPy has no bfloat16, which is the upper half of a float32."""
    if tensor["dtype"] != "BF16":
        sys.exit(f"expected bfloat16 weights, found {tensor['dtype']}")
    halves = np.frombuffer(tensor["data"], dtype="<u2").astype(np.uint32)
    return (halves << 16).view(np.float32).reshape(tensor["shape"])


def add_weights(writer: gguf.GGUFWriter, config: dict[str, Any], checkpoint: bytes) -> None:
    names = gguf.get_tensor_name_map(ARCHITECTURE, config["num_hidden_layers"])
    head_size = config["hidden_size"] // config["num_attention_heads"]
    for name, tensor in deserialize(checkpoint):  # type: ignore[no-untyped-call]
        weights = widened(tensor)
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            # The checkpoint rotates row i of a head with row i + half, and llama.cpp with i + 1.
            rows = np.arange(len(weights)).reshape(-1, 2, head_size // 2)
            weights = weights[rows.transpose(0, 2, 1).ravel()]
        stem = name.removesuffix(".weight")
        precision = np.float32 if weights.ndim == 1 else np.float16
        writer.add_tensor(f"{names[stem]}.weight", weights.astype(precision))


def main(directory: Path, output: Path) -> None:
    config = json.loads((directory / "config.json").read_bytes())
    writer = gguf.GGUFWriter(output, gguf.MODEL_ARCH_NAMES[ARCHITECTURE])
    describe(writer, config)
    add_vocabulary(writer, json.loads((directory / "tokenizer.json").read_bytes()))
    add_weights(writer, config, (directory / "model.safetensors").read_bytes())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
