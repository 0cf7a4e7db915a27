import itertools
import json
import random
from statistics import fmean, harmonic_mean

import pytest

from newstune import score
from newstune.metrics.coreference import (
    METRICS,
    GoldChains,
    build_match_report,
    build_score_report,
    compute_f1_scores,
)


def test_score_matches_conll_reference_scorer_cases(reference_data_directory):
    expected = json.loads((reference_data_directory / "scorer/expected.json").read_text())
    assert len(expected) > 30
    for response, case in expected.items():
        result = score(
            reference_data_directory / "scorer/cases" / case.pop("key"),
            reference_data_directory / "scorer/cases" / response,
        )
        assert {name: result[name] for name in case} == pytest.approx(case, abs=0.02), response


# Each metric's recall by its definition, from lists of sets. Swapping the sides gives precision.


def compute_muc_recall(key, response):
    correct_link_count = 0
    for chain in key:
        overlapping = [other for other in response if chain & other]
        undetected = chain.difference(*response)
        correct_link_count += len(chain) - len(overlapping) - len(undetected)
    return correct_link_count / sum(len(chain) - 1 for chain in key)


def compute_b3_recall(key, response):
    pairs = itertools.product(key, response)
    return sum(len(gold & other) ** 2 / len(gold) for gold, other in pairs) / sum(map(len, key))


def compute_ceaf_e_recall(key, response):
    def compute_similarity(gold, other):
        return 2 * len(gold & other) / (len(gold) + len(other))

    padded = response + [set()] * (len(key) - len(response))
    alignments = itertools.permutations(padded, len(key))
    return max(
        sum(map(compute_similarity, key, alignment, strict=True)) for alignment in alignments
    ) / len(key)


def collect_pairs(chains, corefer):
    pairs = set()
    for pair in itertools.combinations(sorted(set().union(*chains)), 2):
        if any(chain.issuperset(pair) for chain in chains) == corefer:
            pairs.add(pair)
    return pairs


def compute_pair_recall(key, response, corefer):
    key_pairs = collect_pairs(key, corefer)
    return len(key_pairs & collect_pairs(response, corefer)) / len(key_pairs)


def compute_coreferent_recall(key, response):
    return compute_pair_recall(key, response, corefer=True)


def compute_separate_recall(key, response):
    return compute_pair_recall(key, response, corefer=False)


RECALL_FUNCTIONS = {
    "muc": [compute_muc_recall],
    "b3": [compute_b3_recall],
    "ceaf_e": [compute_ceaf_e_recall],
    "blanc": [compute_coreferent_recall, compute_separate_recall],
}


def generate_clustering(rng):
    """Return the chains of 8 of 10 mentions. Some corefer, and some do not."""
    chains = [0, 1, 0, *rng.choices(range(4), k=5)]
    return dict(zip(rng.sample(range(10), 8), chains, strict=True))


def to_mention_sets(clustering):
    sets = {}
    for mention, chain in clustering.items():
        sets.setdefault(chain, set()).add(mention)
    return list(sets.values())


@pytest.mark.parametrize("seed", range(30))
def test_scores_match_brute_force_definitions(seed):
    rng = random.Random(seed)
    key = generate_clustering(rng)
    response = generate_clustering(rng)
    gold = [key.get(mention) for mention in response]
    missed = [chain for mention, chain in key.items() if mention not in response]
    counts = GoldChains(gold, missed).compute_counts(list(response.values()))

    expected = {}
    for metric, recall_functions in RECALL_FUNCTIONS.items():
        recalls = [
            100 * recall(to_mention_sets(key), to_mention_sets(response))
            for recall in recall_functions
        ]
        precisions = [
            100 * recall(to_mention_sets(response), to_mention_sets(key))
            for recall in recall_functions
        ]
        expected[f"{metric}_recall"] = fmean(recalls)
        expected[f"{metric}_precision"] = fmean(precisions)
        expected[metric] = fmean(map(harmonic_mean, zip(precisions, recalls, strict=True)))
    expected["avg"] = fmean(expected[metric] for metric in RECALL_FUNCTIONS)
    reported = build_score_report(counts)
    assert {name: reported[name] for name in expected} == pytest.approx(expected)
    assert compute_f1_scores(counts).tolist() == pytest.approx(
        [expected[metric] for metric in METRICS]
    )


@pytest.mark.parametrize(
    ("gold", "response", "expected_blanc"),
    [([0, 1, 2], [0, 1, 2], 100), ([0, 1, 2], [0, 0, 1], 80), ([0, 0, 0], [0, 0, 1], 50)],
)
def test_blanc_averages_only_pair_types_present_in_key(gold, response, expected_blanc):
    assert build_score_report(GoldChains(gold).compute_counts(response))["blanc"] == pytest.approx(
        expected_blanc
    )


def test_match_report_uses_selected_rule_for_main_scores():
    counts = {
        "span": GoldChains([0, 0]).compute_counts([0, 0]),
        "type": GoldChains([0, None], [0]).compute_counts([0, 0]),
    }
    reported = build_match_report(counts, "type")
    assert (reported["muc"], reported["span_matched_muc"]) == (0, 100)


def test_counts_are_zero_without_mentions():
    assert not GoldChains([]).compute_counts([]).any()
