"""Tests of individual pair features, looked up by name."""

from collections import defaultdict

import pytest
import torch

from newstune import load_corpus
from newstune.models.events.config import PairConfig
from newstune.models.events.features.table import FeatureTable, compute_dice, compute_equality
from newstune.models.events.mentions import Mentions
from newstune.models.events.pair_features import PAIR_FEATURES

KILLED, ATTACK, MURDERED = range(3)
NEGATION_FEATURES = ["both negated", "negated, of the first", "negated, of the second"]


@pytest.fixture
def compute_named_features(monkeypatch):
    """Return a function that computes a group's features for an example, keyed by feature name."""
    tables = []
    original_method = FeatureTable.to_tensor

    def record_table(table):
        tables.append(table)
        return original_method(table)

    def compute_features(group, example, **settings):
        PAIR_FEATURES[group].compute(example, PairConfig(**settings))
        return tables[-1].columns

    monkeypatch.setattr(FeatureTable, "to_tensor", record_table)
    return compute_features


@pytest.fixture(scope="module")
def hieve_examples(reference_data_directory):
    """Real articles without encodings, which the linguistic feature groups do not read."""
    return [Mentions(document, encoding=None) for document in load_corpus("hieve").documents[:8]]


@pytest.mark.parametrize("group", ["lexical", "syntactic", "arguments", "wordnet", "verbocean"])
def test_every_linguistic_feature_except_negation_varies_on_real_text(
    linguistic_resources, reference_data_directory, hieve_examples, compute_named_features, group
):
    # No mention of these articles is negated. The next test covers negation.
    expected_constants = NEGATION_FEATURES if group == "syntactic" else []
    verbocean_path = str(reference_data_directory / "verbocean/verbocean.txt.gz")
    values_by_name = defaultdict(set)
    for example in hieve_examples:
        features = compute_named_features(group, example, verbocean=verbocean_path)
        for name, matrix in features.items():
            # The diagonal compares a mention with itself, so it would make any similarity vary.
            off_diagonal = matrix[~torch.eye(len(matrix), dtype=torch.bool)]
            values_by_name[name].update(off_diagonal.tolist())
        constants = [name for name, values in values_by_name.items() if len(values) == 1]
        if not constants:
            break
    assert len(values_by_name) >= 10
    assert constants == expected_constants


def test_negation_features_mark_negated_mentions(
    linguistic_resources, compute_named_features, make_mentions
):
    lines = ["The rebels did not attack.", "The guards fled.", "The town did not surrender."]
    example = make_mentions(lines, ["attack", "fled", "surrender"])
    features = compute_named_features("syntactic", example)
    both, first, second = (features[name] for name in NEGATION_FEATURES)
    assert both.tolist() == [[1, 0, 1], [0, 0, 0], [1, 0, 1]]
    assert first[:, 0].tolist() == second[0].tolist() == [1, 0, 1]


def test_equality_and_dice_matrices_handle_empty_values():
    is_equal = compute_equality(["a", "", "a", ""])
    assert is_equal.nonzero().tolist() == [[0, 0], [0, 2], [2, 0], [2, 2]]
    assert compute_dice([{1, 2, 3}, {3}, set()]).tolist() == [[1, 0.5, 0], [0.5, 1, 0], [0, 0, 0]]


def test_lexical_features_compare_context_words_names_and_determiners(
    compute_named_features, story_mentions
):
    features = compute_named_features("lexical", story_mentions)
    assert features["same word after"][KILLED].tolist() == [1, 0, 1]
    assert features["conflicting names"][KILLED].tolist() == [0, 0, 1]  # Paris, and France
    assert features["definite, of the first"][:, KILLED].tolist() == [0, 1, 0]
    assert features["definite, of the second"][KILLED].tolist() == [0, 1, 0]


def test_discourse_features_encode_sentence_positions(compute_named_features, story_mentions):
    features = compute_named_features("discourse", story_mentions)
    assert features["adjacent sentences"][KILLED].tolist() == [0, 0, 1]
    assert features["in text order in one sentence"].nonzero().tolist() == [[KILLED, ATTACK]]
    assert features["in the first sentence, of the second"][KILLED].tolist() == [1, 1, 0]


def test_wordnet_features_rank_hyponym_above_unrelated_lemma(
    linguistic_resources, compute_named_features, story_mentions
):
    features = compute_named_features("wordnet", story_mentions)
    attack, kill, murder = range(3)  # this table has a row for each lemma, in alphabetical order
    for measure in ("path", "leacock_chodorow", "wu_palmer", "resnik", "lin", "jiang_conrath"):
        assert features[measure][kill, murder] > features[measure][kill, attack]
    assert features["hyponym"][murder, kill] == 1
    assert features["hyponym"][kill, murder] == 0


def test_parse_features_detect_dependencies_and_shared_arguments(
    linguistic_resources, compute_named_features, story_mentions
):
    during = compute_named_features("syntactic", story_mentions)[
        "object of a preposition of containment"
    ]
    assert during.nonzero().tolist() == [[ATTACK, KILLED]]
    arguments = compute_named_features("arguments", story_mentions)
    assert arguments["shared patients"][KILLED, MURDERED] == 1
    assert arguments["shared numbers"][KILLED, MURDERED] == 1
    within = arguments["location is within the other's"]  # Paris is in France
    assert within[KILLED, MURDERED] == 1
    assert within[MURDERED, KILLED] == 0
