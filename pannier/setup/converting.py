"""Writes safetensors weights as a GGUF file, for chat models of Llama's shape and multilingual BERT models.

Newer versions of Ollama no longer convert. Older ones give SmolLM and these BERT models the wrong tokenizer.
"""

import base64
import json
import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Stored
from numpy.typing import NDArray

from pannier.servers.base import Json

logging.getLogger("gguf").setLevel(logging.ERROR)  # it warns of special tokens that GGUF has no use for

_READ_AS = {"BF16": np.uint16, "F16": np.float16, "F32": np.float32}
_INTERLEAVED = ("llama", "granite", "smollm3")
_DECODERS, _ENCODERS = (*_INTERLEAVED, "qwen2", "qwen3"), ("bert", "xlm-roberta")
_WORDS = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|%s| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
# The stages that split a text before it is tokenized, by llama.cpp's names.
_PRE_TOKENIZERS = {
    ("Digits", "ByteLevel"): "smollm",
    ("ByteLevel",): "gpt-2",
    (_WORDS % r"\p{N}{1,3}", "ByteLevel"): "llama-bpe",
    (_WORDS % r"\p{N}", "ByteLevel"): "qwen2",
}


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.exists() else {}


def tokenizer_kind(folder: Path) -> str:
    """Returns "t5" or a pre-tokenizer's name if this module can convert the model, and otherwise nothing."""
    config, tokenizer = read_json(folder / "config.json"), read_json(folder / "tokenizer.json")
    if config.get("model_type") in _ENCODERS and tokenizer.get("model", {}).get("type") == "Unigram":
        modules = {module["type"].rpartition(".")[2] for module in read_json(folder / "modules.json")}
        return "t5" if modules - {"Normalize"} == {"Transformer", "Pooling"} else ""
    if config.get("model_type") not in _DECODERS or _rope(config).get("rope_type") not in ("default", "llama3"):
        return ""
    first = tokenizer.get("pre_tokenizer") or {}
    stages = [
        stage.get("pattern", {}).get("Regex") or stage.get("type") for stage in first.get("pretokenizers", [first])
    ]
    return _PRE_TOKENIZERS.get(tuple(stages), "")


def _rope(config: Json) -> Json:
    return dict(config.get("rope_scaling") or config.get("rope_parameters") or {"rope_type": "default"})


def convert(folder: Path, target: Path, quantize: bool) -> Iterator[float]:
    """Writes one tensor at each step, to keep memory low and let the caller stop. Yields the share that is done."""
    config = read_json(folder / "config.json")
    family = "bert" if config["model_type"] in _ENCODERS else config["model_type"]
    writer = gguf.GGUFWriter(target, family)
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0 if quantize else gguf.LlamaFileType.MOSTLY_F16)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"] - _unused_positions(config))
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    (_add_encoder if family == "bert" else _add_decoder)(writer, folder, config)
    tensors = _tensors(folder, family, config)
    for name, stored in tensors.items():
        kind = _written_as(name, stored, quantize)
        size = int(np.prod(gguf.quant_shape_to_byte_shape(stored.shape, kind)))
        writer.add_tensor_info(name, stored.shape, np.dtype(np.float32), size, raw_dtype=kind)
    try:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        for count, (name, stored) in enumerate(tensors.items(), 1):
            writer.write_tensor_data(gguf.quantize(_values(name, stored, config), _written_as(name, stored, quantize)))
            yield count / len(tensors)
    finally:
        writer.close()


def _unused_positions(config: Json) -> int:
    """RoBERTa counts positions from just after its padding token."""
    return int(config["pad_token_id"]) + 1 if config["model_type"] == "xlm-roberta" else 0


def _add_encoder(writer: gguf.GGUFWriter, folder: Path, config: Json) -> None:
    by_first_token = read_json(folder / "1_Pooling" / "config.json")["pooling_mode_cls_token"]
    writer.add_pooling_type(gguf.PoolingType.CLS if by_first_token else gguf.PoolingType.MEAN)
    writer.add_causal_attention(False)
    writer.add_layer_norm_eps(config["layer_norm_eps"])
    writer.add_token_type_count(config["type_vocab_size"])
    tokenizer = read_json(folder / "tokenizer.json")
    texts, scores = zip(*tokenizer["model"]["vocab"], strict=True)
    _add_tokens(writer, "t5", tokenizer, dict(enumerate(texts)), config["vocab_size"])
    writer.add_token_scores([*scores, *[0.0] * (config["vocab_size"] - len(scores))])
    normalizer = tokenizer["normalizer"].get("normalizers", [tokenizer["normalizer"]])[0]
    writer.add_precompiled_charsmap(base64.b64decode(normalizer["precompiled_charsmap"]))
    writer.add_add_space_prefix(True)
    writer.add_remove_extra_whitespaces(True)
    gguf.SpecialVocab(folder).add_to_gguf(writer, quiet=True)


def _add_decoder(writer: gguf.GGUFWriter, folder: Path, config: Json) -> None:
    head = _head_size(config)
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_key_length(head)
    writer.add_value_length(head)
    writer.add_rope_dimension_count(head)
    writer.add_rope_freq_base((config | _rope(config))["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    if config["model_type"] == "granite":
        writer.add_attention_scale(config["attention_multiplier"])
        writer.add_embedding_scale(config["embedding_multiplier"])
        writer.add_residual_scale(config["residual_multiplier"])
        writer.add_logit_scale(config["logits_scaling"])
    tokenizer = read_json(folder / "tokenizer.json")
    texts = {number: text for text, number in tokenizer["model"]["vocab"].items()}
    _add_tokens(writer, "gpt2", tokenizer, texts, config["vocab_size"])
    writer.add_tokenizer_pre(tokenizer_kind(folder))
    special = gguf.SpecialVocab(folder, load_merges=True)
    special.add_special_token.setdefault("bos", False)
    special.add_to_gguf(writer, quiet=True)


def _head_size(config: Json) -> int:
    return int(config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"])


def _rope_factors(config: Json) -> NDArray[Any]:
    """Llama 3.1 reaches a longer context by slowing its slow rotations. Returns how much, for each of them."""
    rope, head = config | _rope(config), _head_size(config)
    turns = rope["original_max_position_embeddings"] / (
        2 * np.pi * rope["rope_theta"] ** (np.arange(0, head, 2) / head)
    )
    speeds = np.interp(turns, [rope["low_freq_factor"], rope["high_freq_factor"]], [1 / rope["factor"], 1])
    return np.asarray(1 / speeds, np.float32)


def _add_tokens(writer: gguf.GGUFWriter, model: str, tokenizer: Json, vocabulary: dict[int, str], size: int) -> None:
    tokens = {number: (text, gguf.TokenType.NORMAL) for number, text in vocabulary.items()}
    for added in tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]] = added["content"], kind
    texts, kinds = zip(*(tokens.get(n, (f"[PAD{n}]", gguf.TokenType.UNUSED)) for n in range(size)), strict=True)
    writer.add_tokenizer_model(model)
    writer.add_token_list(texts)
    writer.add_token_types(kinds)


def _tensors(folder: Path, family: str, config: Json) -> dict[str, NDArray[Any]]:
    """Maps the safetensors files into memory, under GGUF's names. Their own library cannot hand BF16 to NumPy."""
    names, tensors = gguf.get_tensor_name_map(gguf.MODEL_ARCH[family.upper()], config["num_hidden_layers"]), {}
    for path in folder.glob("*.safetensors"):
        data = np.memmap(path, mode="r")
        start = 8 + int.from_bytes(data[:8].tobytes(), "little")
        for given, entry in json.loads(data[8:start].tobytes()).items():
            if not re.search(r"__metadata__|pooler\.|position_ids|inv_freq", given):
                first, last = (start + offset for offset in entry["data_offsets"])
                name = names.get_name(given, (".weight", ".bias")) or given
                stored = data[first:last].view(_READ_AS[entry["dtype"]]).reshape(entry["shape"])
                tensors[name] = stored[_unused_positions(config) :] if name == "position_embd.weight" else stored
    if _rope(config)["rope_type"] == "llama3":
        tensors["rope_freqs.weight"] = _rope_factors(config)
    # The quantiser gives some layers more bits, and tells them by their place in the file: 2 must come before 10.
    return dict(sorted(tensors.items(), key=lambda tensor: [int(digits) for digits in re.findall(r"\d+", tensor[0])]))


def _written_as(name: str, stored: NDArray[Any], quantize: bool) -> Stored:
    if stored.ndim == 1 or name.startswith(("position_embd", "token_types")):
        return Stored.F32
    return Stored.Q8_0 if quantize and stored.shape[-1] % gguf.GGML_QUANT_SIZES[Stored.Q8_0][0] == 0 else Stored.F16


def _values(name: str, stored: NDArray[Any], config: Json) -> NDArray[Any]:
    values = (stored.astype(np.uint32) << 16).view(np.float32) if stored.dtype == np.uint16 else np.asarray(stored)
    heads = {"attn_q": "num_attention_heads", "attn_k": "num_key_value_heads"}.get(name.split(".")[-2])
    if heads and config["model_type"] in _INTERLEAVED:
        # GGUF interleaves the two halves of each head, which its rotary embedding turns in pairs.
        values = values.reshape(config[heads], 2, -1, *stored.shape[1:]).swapaxes(1, 2).reshape(stored.shape)
    return values
