"""MUC, B3, CEAF-e and BLANC, as version 8.01 of the CoNLL reference scorer computes them.

As in that scorer, the key is the gold clustering and the response is the predicted one.
Each document gives a count vector. The vectors are additive, and `compute_f1_scores` converts any
sum of them to percentages, so each clustering is compared with its gold chains only once.
"""

from collections.abc import Hashable, Mapping, Sequence
from math import comb
from typing import Final, Literal, NamedTuple, get_args

import numpy as np

from newstune.core.array_types import Floats, Ints
from newstune.core.chains import renumber_chains
from newstune.metrics.assignment import compute_max_matching_weight
from newstune.metrics.classification import (
    F1,
    PRECISION,
    RECALL,
    compute_precision_recall_f1,
    divide_or_zero,
    stack_with_f1,
)
from newstune.metrics.matching import MatchRule

Metric = Literal["muc", "b3", "ceaf_e", "blanc", "avg"]
METRICS: Final[tuple[Metric, ...]] = get_args(Metric)


class CoreferenceCounts[Count](NamedTuple):
    """The entries of a count vector, in order. Each is a number or an array.

    Below, K is a chain of the key, R one of the response, and |K & R| the mentions in both.
    """

    # MUC counts the |chain| - 1 links of a spanning tree of each chain.
    muc_correct: Count
    muc_response: Count
    muc_key: Count
    # B3 sums |K & R|^2 / |R| for precision, and |K & R|^2 / |K| for recall.
    b3_precision_sum: Count
    b3_recall_sum: Count
    # CEAF-e sums 2 |K & R| / (|K| + |R|) over the best one-to-one alignment of chains.
    ceaf_similarity: Count
    response_chains: Count
    key_chains: Count
    # BLANC counts the pairs of mentions that corefer, and those that do not.
    coreferent_correct: Count
    coreferent_response: Count
    coreferent_key: Count
    separate_correct: Count
    separate_response: Count
    separate_key: Count
    matched_mentions: Count
    response_mentions: Count


COUNT_VECTOR_SIZE: Final = len(CoreferenceCounts._fields)


class GoldChains:
    """The gold chains of one document, prepared for comparison with many responses.

    Args:
        gold: The gold chain of each detected mention, or None for a spurious one.
        missed: The gold chain of each mention that was not detected.
    """

    def __init__(self, gold: Sequence[Hashable | None], missed: Sequence[Hashable] = ()) -> None:
        matched = [chain for chain in gold if chain is not None]
        all_chains = np.array(renumber_chains([*matched, *missed]), np.int64)
        self._is_matched = np.array([chain is not None for chain in gold], bool)
        self._matched_chains = all_chains[: len(matched)]
        self._chain_sizes = np.bincount(all_chains)
        self._mention_count = len(all_chains)
        self._coreferent_pairs = _count_pairs_within(self._chain_sizes)
        self._matched_coreferent_pairs = _count_pairs_within(np.bincount(self._matched_chains))

    def compute_counts(self, chains: Sequence[int] | Ints) -> Floats:
        """Compare a response with the gold chains.

        Args:
            chains: The predicted chain id of each detected mention, numbered from 0.

        Returns:
            The count vector, in the order of the fields of `CoreferenceCounts`.
        """
        response = np.asarray(chains, np.int64)
        response_sizes = np.bincount(response)  # 0 for an unused chain id
        response_chains = np.count_nonzero(response_sizes)
        matched_response = response[self._is_matched]
        matched_count = len(matched_response)
        # Only the pairs of chains that overlap are listed, so memory is linear in the mentions.
        shape = len(self._chain_sizes), len(response_sizes)
        mention_cells = self._matched_chains * len(response_sizes) + matched_response
        cells, overlap_sizes = np.unique(mention_cells, return_counts=True)
        key_indices, response_indices = np.divmod(cells, len(response_sizes))

        squared_overlaps = overlap_sizes**2
        squares_by_key = np.bincount(key_indices, squared_overlaps, len(self._chain_sizes))
        squares_by_response = np.bincount(response_indices, squared_overlaps, len(response_sizes))
        size_sums = self._chain_sizes[key_indices] + response_sizes[response_indices]
        similarity = 2 * overlap_sizes / size_sums

        coreferent_correct = _count_pairs_within(overlap_sizes)
        coreferent_response = _count_pairs_within(response_sizes)
        # The pairs of matched mentions that corefer on either side, by inclusion and exclusion.
        coreferent_in_key = self._matched_coreferent_pairs
        coreferent_in_response = _count_pairs_within(np.bincount(matched_response))
        coreferent_in_either = coreferent_in_key + coreferent_in_response - coreferent_correct

        counts = CoreferenceCounts(
            muc_correct=matched_count - len(overlap_sizes),
            muc_response=len(response) - response_chains,
            muc_key=self._mention_count - len(self._chain_sizes),
            b3_precision_sum=(squares_by_response / np.maximum(response_sizes, 1)).sum(),
            b3_recall_sum=(squares_by_key / self._chain_sizes).sum(),
            ceaf_similarity=compute_max_matching_weight(
                key_indices, response_indices, similarity, shape
            ),
            response_chains=response_chains,
            key_chains=len(self._chain_sizes),
            coreferent_correct=coreferent_correct,
            coreferent_response=coreferent_response,
            coreferent_key=self._coreferent_pairs,
            separate_correct=comb(matched_count, 2) - coreferent_in_either,
            separate_response=comb(len(response), 2) - coreferent_response,
            separate_key=comb(self._mention_count, 2) - self._coreferent_pairs,
            matched_mentions=matched_count,
            response_mentions=len(response),
        )
        return np.array(counts, float)


def _count_pairs_within(sizes: Ints) -> int:
    """Count the mention pairs within sets of the given `sizes`."""
    return int(sizes.dot(sizes - 1)) // 2


def _compute_detailed_scores(counts: Floats) -> dict[str, Floats]:
    """Return [precision, recall, F1] for each metric and for mentions, from count vectors."""
    total: CoreferenceCounts[Floats] = CoreferenceCounts(*np.moveaxis(counts, -1, 0))
    key_mentions = total.muc_key + total.key_chains
    muc = compute_precision_recall_f1(total.muc_correct, total.muc_response, total.muc_key)
    b3 = stack_with_f1(
        precision=100 * divide_or_zero(total.b3_precision_sum, total.response_mentions),
        recall=100 * divide_or_zero(total.b3_recall_sum, key_mentions),
    )
    ceaf_e = compute_precision_recall_f1(
        total.ceaf_similarity, total.response_chains, total.key_chains
    )
    blanc = _compute_blanc(total)
    mention = compute_precision_recall_f1(
        total.matched_mentions, total.response_mentions, key_mentions
    )
    return {
        "muc": muc,
        "b3": b3,
        "ceaf_e": ceaf_e,
        "blanc": blanc,
        "avg": np.mean([muc, b3, ceaf_e, blanc], axis=0),
        "mention": mention,
    }


def _compute_blanc(total: CoreferenceCounts[Floats]) -> Floats:
    """Average over the pair types, coreferent and non-coreferent, that occur in the key."""
    coreferent = compute_precision_recall_f1(
        total.coreferent_correct, total.coreferent_response, total.coreferent_key
    )
    separate = compute_precision_recall_f1(
        total.separate_correct, total.separate_response, total.separate_key
    )
    pair_type_count = np.count_nonzero([total.coreferent_key, total.separate_key], axis=0)
    return divide_or_zero(coreferent + separate, pair_type_count)


def compute_f1_scores(counts: Floats) -> Floats:
    """Return the F1 of each of `METRICS` on the last axis, from counts on the last axis."""
    detailed = _compute_detailed_scores(counts)
    return np.stack([detailed[metric][F1] for metric in METRICS], axis=-1)


def build_score_report(counts: Floats) -> dict[str, float]:
    """Return each metric's F1 under its name, then keys such as `muc_recall` and `mention_f1`."""
    detailed = _compute_detailed_scores(counts)
    result: dict[str, float] = {metric: float(detailed[metric][F1]) for metric in METRICS}
    for metric, measures in detailed.items():
        if metric != "avg":
            result[f"{metric}_precision"] = float(measures[PRECISION])
            result[f"{metric}_recall"] = float(measures[RECALL])
    result["mention_f1"] = float(detailed["mention"][F1])
    return result


def build_f1_report(counts: Floats) -> dict[str, float]:
    """Return the F1 of each of `METRICS` and of mention detection, by name."""
    all_scores = build_score_report(counts)
    return {name: all_scores[name] for name in (*METRICS, "mention_f1")}


def build_match_report(counts: Mapping[MatchRule, Floats], match: MatchRule) -> dict[str, float]:
    """Return the score report for the matching rule `match`.

    If `counts` has both rules, the report also has the F1 scores of each, under keys such as
    `type_matched_avg`.
    """
    result = build_score_report(counts[match])
    if len(counts) > 1:
        for rule, rule_counts in counts.items():
            for name, score in build_f1_report(rule_counts).items():
                result[f"{rule}_matched_{name}"] = score
    return result
