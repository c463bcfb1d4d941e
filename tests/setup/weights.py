"""The files of a chat model that is too small to say anything."""

import json

import numpy as np

LAYERS, WIDTH = 11, 32


def tiny_model(family="llama"):
    shape = {"hidden_size": WIDTH, "intermediate_size": WIDTH, "num_attention_heads": 8, "num_key_value_heads": 8}
    rest = {"vocab_size": 4, "max_position_embeddings": 64, "rms_norm_eps": 1e-5, "rope_theta": 1e5}
    config = {"model_type": family, "num_hidden_layers": LAYERS} | shape | rest
    tokenizer = {
        "pre_tokenizer": {"pretokenizers": [{"type": "Digits", "individual_digits": True}, {"type": "ByteLevel"}]},
        "model": {"vocab": {"a": 0, "b": 1, "ab": 2}, "merges": ["a b"]},
        "added_tokens": [{"id": 3, "content": "<|im_end|>", "special": True}],
    }
    rows = np.arange(WIDTH, dtype=np.float32).repeat(WIDTH)  # each row holds its own number
    bfloat16 = (rows.view(np.uint32) >> 16).astype("<u2").tobytes()
    entry = {"dtype": "BF16", "shape": [WIDTH, WIDTH], "data_offsets": [0, len(bfloat16)]}
    names = sorted(f"model.layers.{layer}.self_attn.q_proj.weight" for layer in range(LAYERS))
    header = json.dumps(dict.fromkeys(names, entry)).encode()
    return {
        "config.json": json.dumps(config).encode(),
        "tokenizer.json": json.dumps(tokenizer).encode(),
        "model.safetensors": len(header).to_bytes(8, "little") + header + bfloat16,
    }
