"""Tests of training, saving and ensembling profilers."""

import pytest
import torch

import newstune
from newstune import InputError
from newstune.models.profiler.config import EnsembleMember, ProfilerConfig
from newstune.models.profiler.model import Profiler
from newstune.models.profiler.network import ProfilerNetwork
from newstune.models.profiler.variants import PROFILER_VARIANTS


@pytest.mark.parametrize(
    ("variant", "task"),
    [
        *((variant, "content") for variant in PROFILER_VARIANTS.built_in),
        ("svm", "speech"),
        ("crf_coarse", "speech"),
    ],
)
def test_variant_beats_baseline_and_round_trips_through_save(
    variant, task, profiler_datasets, encoder, tmp_path
):
    if variant == "svm":
        pytest.importorskip("gensim")
    overrides = {"width": 24, "epochs": 4, "batch_size": 2, "learning_rate": 0.01, "dropout": 0.1}
    config = ProfilerConfig(variant=variant, task=task, encoder=encoder, **overrides)
    model = profiler_datasets.train(config, 0)
    test_examples = profiler_datasets.get_examples(config, "test")
    # The majority-class baseline scores 4 (content) and 0 (speech).
    assert model.compute_scores(test_examples)[config.metric] > 25
    model.save(tmp_path / "model")
    assert {file.name for file in (tmp_path / "model").iterdir()} == {
        "model.json",
        "weights.safetensors",
    }
    loaded = Profiler.load(tmp_path / "model")
    for example, expected in zip(test_examples, model.predict(test_examples), strict=True):
        assert torch.allclose(
            loaded.predict([example])[0].probabilities, expected.probabilities, atol=1e-4
        )


def test_document_encoding_variant_has_published_sizes():
    config = ProfilerConfig(variant="document_encoding")
    network = ProfilerNetwork(config, [(13, 768)])
    layers = [*network.classify, *network.attention.score, *network.sentence.attention.score]
    sizes = [
        (layer.in_features, layer.out_features) for layer in layers if hasattr(layer, "weight")
    ]
    assert sizes == [(3072, 1024), (1024, 9), *[(1024, 512), (512, 1)] * 2]
    assert (config.learning_rate, config.dropout, config.epochs) == (5e-5, 0.5, 15)


def test_load_rejects_truncated_weights(profiler_datasets, encoder, tmp_path):
    profiler_datasets.train(ProfilerConfig(encoder=encoder, epochs=1), 0).save(tmp_path / "m")
    weights_path = tmp_path / "m/weights.safetensors"
    weights_path.write_bytes(weights_path.read_bytes()[:-5])
    with pytest.raises(InputError, match="damaged"):
        Profiler.load(tmp_path / "m")


def test_seed_ensemble_averages_member_probabilities(profiler_datasets, encoder):
    config = ProfilerConfig(encoder=encoder, epochs=1)
    examples = profiler_datasets.get_examples(config, "dev")[:1]
    models = [profiler_datasets.train(config, seed) for seed in (3, 4)]
    ensemble = Profiler.deserialize(Profiler.build_ensemble(models).serialize())
    first, second = (model.predict(examples)[0] for model in models)
    (ensemble_output,) = ensemble.predict(examples)
    torch.testing.assert_close(
        ensemble_output.probabilities, (first.probabilities + second.probabilities) / 2
    )
    torch.testing.assert_close(ensemble_output.speech, (first.speech + second.speech) / 2)
    assert ensemble.metadata.seeds == (3, 4)


def test_config_ensemble_is_weighted_mean_of_members(
    profiler_datasets, encoder, tiny_encoder, tmp_path
):
    overrides = {"epochs": 1, "width": 8}
    configs = [
        ProfilerConfig(encoder=tiny_encoder, variant="direct", **overrides),
        ProfilerConfig(encoder=encoder, extra_encoders=[encoder, tiny_encoder], **overrides),
        ProfilerConfig(encoder=encoder, variant="crf_fine", **overrides),
    ]
    assert configs[1].extra_encoders == (tiny_encoder,)
    members = []
    expected = 0
    for seed, config in enumerate(configs):
        members.append(EnsembleMember(weight=seed + 1, seed=seed, config=config))
        model = profiler_datasets.train(config, 10 + seed)
        (output,) = model.predict(profiler_datasets.get_examples(config, "test")[:1])
        expected += (seed + 1) / 6 * output.probabilities

    config = ProfilerConfig.from_ensemble_members(members)
    profiler_datasets.train(config, 10).save(tmp_path / "ensemble")
    loaded = Profiler.load(tmp_path / "ensemble")
    (cached,) = loaded.predict(profiler_datasets.get_examples(config, "test")[:1])
    torch.testing.assert_close(cached.probabilities, expected, atol=1e-4, rtol=0)
    document = newstune.load(tmp_path / "ensemble").predict(
        profiler_datasets.corpus.split("test")[0]
    )
    predicted = [sentence.probabilities["M1"] for sentence in document.sentences]
    assert predicted == pytest.approx(expected[1:, 0].tolist(), abs=0.01)


def test_batch_size_is_reduced_only_for_small_corpus():
    config = ProfilerConfig(variant="direct")
    assert [config.get_batch_size(count) for count in (3, 100, 200, 500)] == [4, 4, 8, 16]
    assert ProfilerConfig().get_batch_size(16) == 8
