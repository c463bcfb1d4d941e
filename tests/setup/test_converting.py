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
