import json

import gguf
import pytest

from pannier.setup import converting
from tests.setup.weights import LAYERS, tiny_model


@pytest.mark.parametrize(("quantize", "kind"), [(False, "F16"), (True, "Q8_0")])
@pytest.mark.parametrize(("family", "rows"), [("llama", [0, 2, 1, 3, 4, 6]), ("qwen3", [0, 1, 2, 3, 4, 5])])
def test_layers_are_written_in_order_with_heads_as_the_family_turns_them(tmp_path, family, rows, quantize, kind):
    for name, data in tiny_model(family).items():
        (tmp_path / name).write_bytes(data)
    assert list(converting.convert(tmp_path, tmp_path / "tiny.gguf", quantize))[-1] == 1
    written = gguf.GGUFReader(tmp_path / "tiny.gguf")
    assert [tensor.name for tensor in written.tensors] == [f"blk.{layer}.attn_q.weight" for layer in range(LAYERS)]
    first = written.tensors[0]
    assert first.tensor_type.name == kind
    assert gguf.dequantize(first.data, first.tensor_type)[:6, 0].tolist() == pytest.approx(rows, abs=0.01)
    assert written.fields["tokenizer.ggml.pre"].contents() == "smollm"


def test_llama_3s_rope_scaling_slows_only_the_slow_rotations(tmp_path):
    files = tiny_model()
    scaling = {"factor": 8, "low_freq_factor": 1, "high_freq_factor": 4, "original_max_position_embeddings": 8192}
    more = {"head_dim": 8, "rope_theta": 5e5, "rope_scaling": scaling | {"rope_type": "llama3"}}
    files["config.json"] = json.dumps(json.loads(files["config.json"]) | more).encode()
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    assert converting.tokenizer_kind(tmp_path)
    list(converting.convert(tmp_path, tmp_path / "tiny.gguf", quantize=True))
    factors = gguf.GGUFReader(tmp_path / "tiny.gguf").tensors[0]
    assert (factors.name, factors.data.tolist()) == ("rope_freqs.weight", pytest.approx([1, 1, 2.6945, 8], abs=0.001))
