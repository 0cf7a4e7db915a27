"""Tests of the pair model's training and prediction."""

from dataclasses import replace

import numpy as np
import pytest

from newstune import InputError
from newstune.core.relations import INVERSE_RELATIONS
from newstune.models.datasets import Datasets
from newstune.models.events.config import DEFAULT_FEATURE_GROUPS, PairConfig
from newstune.models.events.mentions import Mentions
from newstune.models.events.pairs import PairModel


@pytest.mark.parametrize("variant", ["neural", "araki"])
def test_pair_model_learns_and_ignores_gold_chains_at_prediction(
    variant, pair_datasets, encoder, tmp_path
):
    config = PairConfig(
        variant=variant, features=DEFAULT_FEATURE_GROUPS, encoder=encoder, bags=3, epochs=8
    )
    pair_datasets.train(config, 0).save(tmp_path / "m")
    model = PairModel.load(tmp_path / "m")
    test_examples = pair_datasets.get_examples(config, "test")
    scores = model.compute_scores(test_examples)
    assert min(scores["blanc_fc"], scores["blanc_sp"] + 10) > 65  # below 50 without any link
    predicted = model.predict_probabilities(test_examples[0])
    assert np.allclose(predicted, predicted.transpose(1, 0, 2)[:, :, INVERSE_RELATIONS], atol=1e-6)
    unlabelled_document = test_examples[0].document.with_chains(range(len(test_examples[0])))
    assert np.array_equal(
        predicted,
        model.predict_probabilities(Mentions(unlabelled_document, test_examples[0].encoding)),
    )


def test_pair_model_uses_event_types_and_rejects_missing_type(
    pair_datasets, encoder, story_mentions, tmp_path
):
    vector_options = {"upper_layers": True, "reach": 2, "mention_dropout": 0.1}
    config = PairConfig(
        features=["discourse", "types"], encoder=encoder, epochs=1, **vector_options
    )
    pair_datasets.train(config, 0).save(tmp_path / "m")
    model = PairModel.load(tmp_path / "m")
    example = pair_datasets.get_examples(config, "test")[0]

    def predict_with_types(transform):
        mentions = tuple(
            replace(mention, event_type=transform(mention.event_type))
            for mention in example.mentions
        )
        document = replace(example.document, mentions=mentions)
        return model.predict_probabilities(Mentions(document, example.encoding))

    assert np.array_equal(predict_with_types(str.upper), model.predict_probabilities(example))
    assert not np.allclose(
        predict_with_types(lambda name: "other"), model.predict_probabilities(example)
    )
    with pytest.raises(InputError, match="no event type"):
        model.predict_probabilities(story_mentions)


def test_pair_model_scores_only_coreference_without_subevents(sample, encoder):
    corpus = replace(
        sample, documents=tuple(replace(document, subevents=None) for document in sample.documents)
    )
    datasets = Datasets(PairModel, corpus)
    config = PairConfig(encoder=encoder, epochs=1)
    scores = datasets.train(config, 0).compute_scores(datasets.get_examples(config, "dev"))
    assert "blanc_sp" not in scores
    assert scores["blanc"] == scores["blanc_fc"]


@pytest.mark.parametrize("trained_layers", [0, 1])
def test_pair_model_round_trips_with_extra_encoder_attention_and_roles(
    trained_layers, pair_datasets, encoder, tiny_encoder, tmp_path
):
    config = PairConfig(
        encoder=tiny_encoder.with_overrides({"trained_layers": trained_layers}),
        extra_encoders=[encoder],
        features=[*DEFAULT_FEATURE_GROUPS, "attention"],
        singleton_weight=1,
        epochs=6,
    )
    model = pair_datasets.train(config, 0)
    model.save(tmp_path / "m")
    test_examples = pair_datasets.get_examples(config, "test")
    scores = PairModel.load(tmp_path / "m").compute_scores(test_examples)
    assert scores == model.compute_scores(test_examples)
    assert min(scores["blanc_fc"], scores["singleton_f1"]) > 65
    has_trained_weights = any(name.startswith("encoder.") for name in model.members[0].state_dict())
    assert has_trained_weights == bool(trained_layers)
