"""Tests of fine-tuning the top layers of an encoder."""

import pytest
import torch

from newstune import InputError
from newstune.corpus.document_builder import from_sentences
from newstune.models.encoder import trainable_layers
from newstune.models.encoder.config import CompactCacheSpec
from newstune.models.encoder.frozen import Encoder
from newstune.models.encoder.trainable_layers import TrainableLayers
from newstune.models.events.config import SingletonConfig
from newstune.models.nn.device import use_reference_kernels
from newstune.models.nn.training import TrainingMonitor
from newstune.models.profiler.config import ProfilerConfig
from newstune.models.profiler.model import Profiler

DOCUMENTS = [
    from_sentences("a", "Dam bursts", [("The dam burst on Monday. " * 9, None), ("It did.", None)]),
    from_sentences("b", "", [("Rain.", None)]),
]
FAMILIES = {
    "bert": {"intermediate_size": 16},
    "t5": {"d_ff": 16},
    "bart": {"encoder_ffn_dim": 16, "decoder_layers": 1, "encoder_layerdrop": 0.5},
    "modernbert": {"intermediate_size": 16, "pad_token_id": 0, "local_attention": 8},
}


@pytest.fixture(autouse=True)
def reference_kernels():
    with use_reference_kernels():
        yield


@pytest.mark.parametrize("family", FAMILIES)
def test_frozen_plus_trainable_layers_match_full_encoder(tmp_path, make_random_encoder, family):
    frozen_config = make_random_encoder(tmp_path, family, layers=4, **FAMILIES[family])
    frozen_config = frozen_config.with_overrides(
        {"window": 32, "headline": True, "layers": [1, 3, 4]}
    )
    expected = Encoder(frozen_config).encode_all(DOCUMENTS)
    for trained_layers in (1, 3, "all"):
        config = frozen_config.with_overrides({"trained_layers": trained_layers})
        completed = TrainableLayers(config).eval()(Encoder(config).encode_all(DOCUMENTS))
        for actual, reference in zip(completed, expected, strict=True):
            for name in ("means", "tokens"):
                vectors = getattr(reference, name).float()
                assert (getattr(actual, name) - vectors).norm() < 0.02 * vectors.norm()

    spec = CompactCacheSpec(token_layer=2, has_means=False)
    for actual, reference in zip(
        Encoder(frozen_config, spec).encode_all(DOCUMENTS), expected, strict=True
    ):
        assert torch.equal(actual.tokens[0], reference.tokens[1])


def test_gradient_checkpointing_preserves_gradients(tmp_path, make_random_encoder, monkeypatch):
    config = make_random_encoder(tmp_path, "bert", layers=3, intermediate_size=16)
    config = config.with_overrides({"trained_layers": 2, "window": 32})
    partial_encodings = Encoder(config).encode_all(DOCUMENTS)
    layers = TrainableLayers(config).eval()
    weights = [weight for weight in layers.parameters() if weight.requires_grad]

    def compute_gradients():
        loss = sum(encoding.tokens.pow(3).sum() for encoding in layers(partial_encodings))
        return torch.autograd.grad(loss, weights)

    expected = compute_gradients()
    monkeypatch.setattr(trainable_layers, "_CPU_ACTIVATION_LIMIT_BYTES", 0)
    torch.testing.assert_close(compute_gradients(), expected)


def test_learning_rate_decays_per_layer(tiny_encoder):
    layers = TrainableLayers(tiny_encoder.with_overrides({"trained_layers": "all"}))
    rates = layers.get_learning_rates(top_rate=1, decay=0.5)
    modules = [layers.model.embeddings, *layers.model.encoder.layer]
    module_rates = [{rates[weight] for weight in module.parameters()} for module in modules]
    assert module_rates == [{0.25}, {0.5}, {1}]


def test_profiler_trains_and_saves_only_top_encoder_layer(
    profiler_datasets, tmp_path, tiny_encoder
):
    encoder = tiny_encoder.with_overrides({"trained_layers": 1})
    config = ProfilerConfig(
        encoder=encoder, variant="direct", epochs=2, averaging=1, encoder_learning_rate=0.01
    )
    monitor = TrainingMonitor()
    model = profiler_datasets.train(config, 0, monitor)
    stored = model.members[0].encoder.state_dict()
    assert {name.split(".")[3] for name in stored} == {"1"}  # model.encoder.layer.1
    pretrained = TrainableLayers(encoder).state_dict()
    assert not any(
        torch.equal(stored[name], pretrained[name]) for name in stored if "dense" in name
    )

    model.save(tmp_path / "model")
    scores = Profiler.load(tmp_path / "model").compute_scores(
        profiler_datasets.get_examples(config, "dev")
    )
    assert scores["macro_f1"] == max(epoch["macro_f1"] for epoch in monitor.history)


def test_encoder_with_shared_layers_rejects_partial_fine_tuning(tmp_path, make_random_encoder):
    config = make_random_encoder(tmp_path, "albert", intermediate_size=16, embedding_size=8)
    with pytest.raises(InputError, match="trained_layers to 0 or to all"):
        Encoder(config.with_overrides({"trained_layers": 1}))
    layers = TrainableLayers(config.with_overrides({"trained_layers": "all"}))
    assert set(layers.get_learning_rates(top_rate=1, decay=0.5).values()) == {1}
    spec = CompactCacheSpec(token_layer=2, has_means=False)
    assert Encoder(config, spec).encode(DOCUMENTS[1]).tokens.shape == (1, 2, 32)


def test_singleton_config_rejects_trained_layers():
    with pytest.raises(InputError, match="singleton model cannot train its encoder"):
        SingletonConfig.parse({"encoder": {"trained_layers": 2}}, "config")
