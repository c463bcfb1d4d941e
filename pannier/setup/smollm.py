"""Writes a SmolLM model as a GGUF file.

Ollama's own conversion misses this family's pre-tokenizer, so code and JSON are split into the wrong tokens and each
turn reads the last reply again. Its result cannot be mended afterwards, as a server's files may be out of our reach.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

from pannier.servers.base import Json

_STORED_AS = {"BF16": np.uint16, "F16": np.float16, "F32": np.float32}


def _read(path: Path) -> Json:
    return dict(json.loads(path.read_bytes())) if path.exists() else {}


def is_smollm(folder: Path) -> bool:
    config, tokenizer = _read(folder / "config.json"), _read(folder / "tokenizer.json")
    stages = (tokenizer.get("pre_tokenizer") or {}).get("pretokenizers", [])
    return (
        config.get("architectures") == ["LlamaForCausalLM"]
        and not config.get("rope_scaling")
        and [stage["type"] for stage in stages] == ["Digits", "ByteLevel"]
        and bool(stages[0].get("individual_digits"))
    )


def convert(folder: Path, target: Path) -> Iterator[float]:
    """Writes one tensor at each step, to keep memory low and let the caller stop. Yields the share that is done."""
    config = _read(folder / "config.json")
    writer = gguf.GGUFWriter(target, "llama")
    _add_shape(writer, config)
    _add_tokenizer(writer, folder, config["vocab_size"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    # The quantiser gives some layers more bits, and tells them by their place in the file: 2 must come before 10.
    in_order = sorted(_tensors(folder), key=lambda tensor: [int(digits) for digits in re.findall(r"\d+", tensor[0])])
    tensors = {names.get_name(name, (".weight", ".bias")) or name: stored for name, stored in in_order}
    for name, stored in tensors.items():
        kind = _written_as(stored)
        writer.add_tensor_info(name, stored.shape, kind, stored.size * kind.itemsize)
    try:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        for count, (name, stored) in enumerate(tensors.items(), 1):
            writer.write_tensor_data(_values(name, stored, config))
            yield count / len(tensors)
    finally:
        writer.close()


def _add_shape(writer: gguf.GGUFWriter, config: Json) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_F16)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_rope_freq_base(config.get("rope_parameters", config)["rope_theta"])


def _add_tokenizer(writer: gguf.GGUFWriter, folder: Path, size: int) -> None:
    tokenizer = _read(folder / "tokenizer.json")
    tokens = {number: (text, gguf.TokenType.NORMAL) for text, number in tokenizer["model"]["vocab"].items()}
    for added in tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]] = added["content"], kind
    texts, kinds = zip(*(tokens.get(n, (f"[PAD{n}]", gguf.TokenType.UNUSED)) for n in range(size)), strict=True)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(texts)
    writer.add_token_types(kinds)
    special = gguf.SpecialVocab(folder, load_merges=True)
    special.add_special_token.setdefault("bos", False)
    special.add_to_gguf(writer, quiet=True)


def _tensors(folder: Path) -> Iterator[tuple[str, NDArray[Any]]]:
    """Maps the safetensors files into memory. Their own library cannot hand BF16 to NumPy."""
    for path in sorted(folder.glob("*.safetensors")):
        data = np.memmap(path, mode="r")
        start = 8 + int.from_bytes(data[:8].tobytes(), "little")
        for name, entry in json.loads(data[8:start].tobytes()).items():
            if name != "__metadata__":
                first, last = (start + offset for offset in entry["data_offsets"])
                yield name, data[first:last].view(_STORED_AS[entry["dtype"]]).reshape(entry["shape"])


def _written_as(stored: NDArray[Any]) -> np.dtype[Any]:
    return np.dtype(np.float32 if stored.ndim == 1 else np.float16)


def _values(name: str, stored: NDArray[Any], config: Json) -> NDArray[Any]:
    values = (stored.astype(np.uint32) << 16).view(np.float32) if stored.dtype == np.uint16 else stored
    heads = {"attn_q": "num_attention_heads", "attn_k": "num_key_value_heads"}.get(name.split(".")[-2])
    if heads:
        # GGUF interleaves the two halves of each head, which its rotary embedding turns in pairs.
        values = values.reshape(config[heads], 2, -1, *stored.shape[1:]).swapaxes(1, 2).reshape(stored.shape)
    return values.astype(_written_as(stored))
