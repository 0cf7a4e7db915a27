"""Tests of the CPU kernels for frozen weights."""

import pytest
import torch

from newstune.models.encoder.kernels import FrozenKernels


@pytest.mark.parametrize(
    ("family", "options"),
    [
        ("roberta", {}),
        ("modernbert", {"local_attention": 4, "pad_token_id": 0}),  # sliding-window attention
        ("t5", {}),  # position bias and unscaled scores
        ("llama", {"num_key_value_heads": 1}),  # causal attention
    ],
)
@torch.inference_mode()
def test_frozen_kernels_preserve_output_of_each_architecture(family, options):
    from transformers import AutoConfig, AutoModel

    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "vocab_size": 99}
    model = AutoModel.from_config(
        AutoConfig.for_model(family, initializer_range=0.3, **sizes, **options)
    ).eval()
    if family == "t5":
        model = model.encoder
    ids = torch.randint(3, 99, (1, 19))
    with FrozenKernels():
        states = model(input_ids=ids)[0]
    torch.testing.assert_close(states, model(input_ids=ids)[0], atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("replacement", [None, lambda input, *rest: input[:, :1].expand(3, 32)])
@torch.inference_mode()
def test_frozen_kernels_fall_back_when_private_operator_changes(monkeypatch, replacement):
    monkeypatch.setattr(torch.ops.mkldnn, "_linear_pointwise", replacement)
    torch.manual_seed(0)
    layer = torch.nn.Linear(16, 32)
    rows = torch.randn(3, 16)
    with FrozenKernels():
        actual = layer(rows)
    torch.testing.assert_close(actual, layer(rows))
