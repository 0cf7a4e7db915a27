"""Tests of the trigger detector."""

import random
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
import torch

from newstune import InputError, Mention
from newstune.corpus.document_builder import from_sentences
from newstune.models.datasets import Datasets, encode_examples
from newstune.models.events.config import TriggerConfig
from newstune.models.events.detector_base import WordScores
from newstune.models.events.triggers import TriggerModel

PEOPLE = ["The mayor", "A farmer", "Two sailors", "The clerk", "Some pupils", "An engineer"]
EVENTS = {"opened fire on": ["Attack"], "murdered": ["Attack", "Die"], "met": ["Meet"], "saw": []}


def generate_documents(document_count, seed):
    """Yield synthetic documents in which one trigger has three words, and another has two types."""
    rng = random.Random(seed)
    for index in range(document_count):
        verbs = rng.choices(list(EVENTS), k=4)
        lines = [f"{rng.choice(PEOPLE)} {verb} {rng.choice(PEOPLE).lower()}." for verb in verbs]
        document = from_sentences(f"{seed}-{index}", "", [(line, None) for line in lines])
        mentions = []
        for sentence, verb in zip(document.sentences, verbs, strict=True):
            start = document.text.index(f" {verb} ", sentence.start) + 1
            for event_type in EVENTS[verb]:
                mentions.append(Mention(((start, start + len(verb)),), len(mentions), event_type))
        yield replace(document, mentions=tuple(mentions))


@pytest.fixture(scope="module")
def detector(encoder):
    config = TriggerConfig(encoder=encoder)
    return TriggerModel.train(
        config, encode_examples(TriggerModel, config, [*generate_documents(25, 0)]), [], 0
    )


@pytest.mark.parametrize(
    "overrides",
    [
        {"epochs": 2},
        {"variant": "tags", "epochs": 20},
        {"variant": "joint", "epochs": 1, "encoder.trained_layers": 1},
    ],
    ids=str,
)
def test_trigger_model_predicts_type_realis_and_probability(overrides, sample, encoder, tmp_path):
    datasets = Datasets(TriggerModel, sample)
    config = TriggerConfig(encoder=encoder).with_overrides(overrides)
    datasets.train(config, 0).save(tmp_path / "m")
    model = TriggerModel.load(tmp_path / "m")
    words = datasets.get_examples(config, "train")[0]
    assert model.compute_scores(datasets.get_examples(config, "test"))["mention_f1"] > 40
    gold = {mention.spans: mention for mention in words.document.mentions}
    matched = [
        mention for mention in model.detect_mentions(words).mentions if mention.spans in gold
    ]
    assert (
        np.mean([mention.event_type == gold[mention.spans].event_type for mention in matched]) > 0.5
    )
    assert "Actual" in {mention.realis for mention in matched}
    assert all(config.threshold <= mention.probability <= 1 for mention in matched)

    coreference = model.predict_coreference(words, words.document)
    assert (coreference is not None) == (config.variant == "joint")
    if coreference is not None:
        chains = np.array([mention.chain for mention in words.document.mentions])
        pairs = np.triu_indices(len(chains), 1)
        is_coreferent = (chains[:, None] == chains)[pairs]
        assert (
            coreference[pairs][is_coreferent].mean() > 2 * coreference[pairs][~is_coreferent].mean()
        )


def test_trigger_model_detects_multiword_and_double_typed_triggers(detector):
    test_examples = encode_examples(TriggerModel, detector.config, [*generate_documents(8, 1)])
    assert detector.compute_scores(test_examples)["typed_f1"] > 95


def test_decoded_mentions_are_disjoint_and_monotonic_in_threshold(detector):
    (words,) = encode_examples(TriggerModel, detector.config, [*generate_documents(1, 2)])
    (network,) = detector.members
    torch.manual_seed(0)
    for _ in range(20):
        predicted = detector.predict_probabilities(words)
        scores = WordScores(
            torch.rand_like(predicted.mentions) * (predicted.mentions > 0), predicted.attributes
        )
        low_threshold_mentions = network.decode_mentions(words, scores, 0.2)
        assert network.decode_mentions(words, scores, 0.7) == [
            mention for mention in low_threshold_mentions if mention.probability >= 0.7
        ]
        for first, second in combinations(
            sorted({mention.spans[0] for mention in low_threshold_mentions}), 2
        ):
            assert first[1] <= second[0]
        assert not any(
            "\n" in words.document.text[mention.start : mention.end]
            for mention in low_threshold_mentions
        )


def test_fill_missing_attributes_preserves_existing_types(detector):
    document = next(
        candidate
        for candidate in generate_documents(9, 3)
        if "met" in candidate.text and len(candidate.mentions) > 1
    )
    user_mentions = [
        replace(mention, event_type=None if mention.event_type == "Meet" else "Mine")
        for mention in document.mentions
    ]
    (words,) = encode_examples(
        TriggerModel, detector.config, [replace(document, mentions=tuple(user_mentions))]
    )
    expected = [mention.event_type or "Meet" for mention in user_mentions]
    completed = detector.fill_missing_attributes(words)
    assert [mention.event_type for mention in completed.mentions] == expected


def test_trigger_model_rejects_training_data_without_mentions(encoder):
    config = TriggerConfig(encoder=encoder)
    empty_documents = [replace(document, mentions=()) for document in generate_documents(2, 4)]
    with pytest.raises(InputError, match="no event mention"):
        TriggerModel.train(config, encode_examples(TriggerModel, config, empty_documents), [], 0)


def test_joint_variant_fine_tunes_encoder_by_default():
    def get_trained_layers(encoder):
        config = TriggerConfig.parse({"variant": "joint", "encoder": encoder}, "")
        return config.encoder.trained_layers

    assert (get_trained_layers({"name": "a"}), get_trained_layers({"trained_layers": 0})) == (4, 0)
