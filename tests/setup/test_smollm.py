import json

import gguf
import numpy as np

from pannier.setup import smollm

LAYERS = 11


def save_tiny_model(folder):
    shape = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 2, "num_key_value_heads": 2}
    rest = {"vocab_size": 4, "max_position_embeddings": 64, "rms_norm_eps": 1e-5, "rope_theta": 1e5}
    config = {"architectures": ["LlamaForCausalLM"], "num_hidden_layers": LAYERS} | shape | rest
    tokenizer = {
        "pre_tokenizer": {"pretokenizers": [{"type": "Digits", "individual_digits": True}, {"type": "ByteLevel"}]},
        "model": {"vocab": {"a": 0, "b": 1, "ab": 2}, "merges": ["a b"]},
        "added_tokens": [{"id": 3, "content": "<|im_end|>", "special": True}],
    }
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    rows = np.arange(8, dtype=np.float32).repeat(8)  # each row holds its own number
    bfloat16 = (rows.view(np.uint32) >> 16).astype("<u2").tobytes()
    names = sorted(f"model.layers.{layer}.self_attn.q_proj.weight" for layer in range(LAYERS))
    header = json.dumps({name: {"dtype": "BF16", "shape": [8, 8], "data_offsets": [0, 128]} for name in names}).encode()
    (folder / "model.safetensors").write_bytes(len(header).to_bytes(8, "little") + header + bfloat16)


def test_layers_are_written_in_order_with_their_heads_interleaved(tmp_path):
    save_tiny_model(tmp_path)
    assert smollm.is_smollm(tmp_path)
    assert list(smollm.convert(tmp_path, tmp_path / "tiny.gguf"))[-1] == 1
    written = gguf.GGUFReader(tmp_path / "tiny.gguf")
    assert [tensor.name for tensor in written.tensors] == [f"blk.{layer}.attn_q.weight" for layer in range(LAYERS)]
    assert written.tensors[0].data[:, 0].tolist() == [0, 2, 1, 3, 4, 6, 5, 7]
    assert written.fields["tokenizer.ggml.pre"].contents() == "smollm"
