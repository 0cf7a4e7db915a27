"""95% confidence intervals: Student's t over seeds, and a jackknife over document groups.

Each source of variance gives a margin, with its own degrees of freedom. An interval's margin is the
root of their sum of squares, which is valid whatever their true sizes (Banerjee, 1961).
`benchmarks/interval_coverage.py` measures the coverage.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean, stdev

import numpy as np
from scipy.special import stdtrit

from newstune.core.array_types import Floats, Ints
from newstune.core.chains import renumber_chains

_SIGNIFICANCE_LEVEL = 0.05
_MAX_UNVECTORIZED_GROUPS = 200  # further groups are merged, since each costs a Python call
_PSEUDO_DOCUMENTS = 2


@dataclass(frozen=True)
class Estimate:
    """A point estimate with its 95% confidence interval. One observation gives None as bounds."""

    value: float
    low: float | None
    high: float | None

    def __format__(self, spec: str) -> str:
        if self.low is None:
            return f"{self.value:{spec}}"
        return f"{self.value:{spec}} [{self.low:{spec}}, {self.high:{spec}}]"


def compute_mean_and_std(
    scores: Sequence[Mapping[str, float]],
) -> tuple[dict[str, float], dict[str, float]]:
    """Return each score's mean and sample standard deviation, which needs two or more runs."""
    means: dict[str, float] = {}
    stds: dict[str, float] = {}
    names = scores[0] if scores else ()
    for name in names:
        values = [run[name] for run in scores]
        means[name] = fmean(values)
        if len(values) > 1:
            stds[name] = stdev(values)
    return means, stds


def estimate_mean(values: Sequence[float]) -> Estimate:
    """Estimate the mean of independent values, such as the scores of seeds."""
    mean = float(np.mean(values))
    count = len(values)
    if count < 2:
        return Estimate(mean, None, None)
    quantile = _compute_t_quantile(count - 1, _SIGNIFICANCE_LEVEL)
    margin = float(quantile * np.std(values, ddof=1) / np.sqrt(count))
    return Estimate(mean, mean - margin, mean + margin)


def add_seed_variance(estimate: Estimate, by_seed: Sequence[float]) -> Estimate:
    """Widen an interval over documents by the margin of the mean of its values `by_seed`."""
    seed_estimate = estimate_mean(by_seed) if len(by_seed) > 1 else None
    if estimate.high is None or seed_estimate is None or seed_estimate.high is None:
        return estimate
    document_margin = estimate.high - estimate.value
    seed_margin = seed_estimate.high - seed_estimate.value
    margin = float(np.hypot(document_margin, seed_margin))
    return Estimate(estimate.value, estimate.value - margin, estimate.value + margin)


def estimate_difference(
    first: Floats, second: Floats, groups: Sequence[str], score: Callable[[Floats], Floats]
) -> Estimate:
    """Estimate score(first) - score(second) from two systems' counts, indexed [document, ...].

    Equal counts give an interval of nonzero width too: the systems may differ on other documents.

    Args:
        first: The counts of the first system.
        second: The counts of the second system, on the same documents.
        groups: Each document's group. Documents of one group are not independent.
        score: Maps sums of counts, [sample, ...], to [sample].
    """
    group_indices = np.array(renumber_chains(groups))
    first_scores, second_scores = (
        score(_sum_without_each_group(counts, group_indices))[:, None] for counts in (first, second)
    )
    design = _SamplingDesign(
        np.bincount(group_indices), _count_differing(first, second), _SIGNIFICANCE_LEVEL
    )
    return design.estimate_difference(first_scores, second_scores)


def estimate_differences(
    first: Floats,
    second: Floats,
    groups: Sequence[str],
    scores: Callable[[Floats], Mapping[str, float]],
    comparison_count: int = 1,
) -> dict[str, Estimate]:
    """Estimate the difference in each score between two systems, as the mean over their seeds.

    The interval of a system with one seed is about that trained model, and not about its config.

    Args:
        first: Counts as [document, seed, ...].
        second: Counts on the same documents. The number of seeds may differ.
        groups: Each document's group.
        scores: Maps one sum of counts to scores by name.
        comparison_count: The number of comparisons from which this one was selected. Their
            intervals then hold together with 95% (Bonferroni).
    """
    group_indices = np.array(renumber_chains(groups)) % _MAX_UNVECTORIZED_GROUPS

    def compute_scores(counts: Floats) -> Floats:
        """Return [sample, seed, name]."""
        samples = _sum_without_each_group(counts, group_indices)
        return np.array(
            [[list(scores(total).values()) for total in by_seed] for by_seed in samples]
        )

    first_scores, second_scores = compute_scores(first), compute_scores(second)
    differing_count = _count_differing(first.mean(1), second.mean(1))
    design = _SamplingDesign(
        np.bincount(group_indices), differing_count, _SIGNIFICANCE_LEVEL / comparison_count
    )
    return {
        name: design.estimate_difference(first_scores[..., index], second_scores[..., index])
        for index, name in enumerate(scores(first[:, 0].sum(0)))
    }


def compute_standard_error(
    first: Floats, second: Floats, groups: Sequence[str], score: Callable[[Floats], Floats]
) -> float:
    """Return the plain jackknife standard error of a difference, or 0 for a single group."""
    group_indices = np.array(renumber_chains(groups))
    first_scores, second_scores = (
        score(_sum_without_each_group(counts, group_indices)) for counts in (first, second)
    )
    if len(first_scores) == 1:
        return 0.0
    return float(np.sqrt(_compute_jackknife_variance(first_scores - second_scores)))


def _sum_without_each_group(counts: Floats, group_indices: Ints) -> Floats:
    """Return [sample, ...]: the sum of all groups then, given several, the sum without each."""
    by_group = np.zeros((group_indices.max() + 1, *counts.shape[1:]))
    np.add.at(by_group, group_indices, counts)
    total = by_group.sum(axis=0, keepdims=True)
    return np.concatenate([total, total - by_group]) if len(by_group) > 1 else total


def _count_differing(first: Floats, second: Floats) -> int:
    """Count the documents whose counts differ."""
    return int(np.count_nonzero(~np.isclose(first, second).reshape(len(first), -1).all(1)))


def _compute_jackknife_variance(by_sample: Floats) -> float:
    without_group = by_sample[1:]
    return float((len(without_group) - 1) * without_group.var())


def _compute_t_quantile(degrees_of_freedom: float, significance_level: float) -> float:
    return float(stdtrit(degrees_of_freedom, 1 - significance_level / 2))


@dataclass(frozen=True)
class _SamplingDesign:
    """The sampling design: the inputs of a confidence interval other than the scores.

    Attributes:
        group_sizes: The number of documents in each group.
        differing_count: The number of documents on which the two systems differ.
        significance_level: The probability that the interval misses the true value.
    """

    group_sizes: Ints
    differing_count: int
    significance_level: float

    def estimate_difference(self, first: Floats, second: Floats) -> Estimate:
        """Estimate the difference from two systems' scores, as [sample, seed]."""
        value = float(first[0].mean() - second[0].mean())
        if len(self.group_sizes) == 1:
            return Estimate(value, None, None)
        squared_margin = (
            self._compute_group_term(first.mean(1) - second.mean(1))
            + self._compute_sparsity_term(first.mean(1), second.mean(1))
            + self._compute_seed_term(first[0])
            + self._compute_seed_term(second[0])
        )
        margin = float(np.sqrt(squared_margin))
        return Estimate(value, value - margin, value + margin)

    @cached_property
    def _size_adjustment(self) -> tuple[float, float]:
        """The t quantile and the variance's scale for groups of unequal size.

        Both match the first two moments of the jackknife variance of a mean over independent
        documents (Satterthwaite). Equal groups give `group_count - 1` degrees of freedom, and 1.
        """
        fractions = self.group_sizes / self.group_sizes.sum()
        odds = fractions / (1 - fractions)
        half_variance = (odds**4 * (1 - 2 * fractions) / fractions**2).sum() + (odds @ odds) ** 2
        quantile = _compute_t_quantile(
            float(odds.sum() ** 2 / half_variance), self.significance_level
        )
        group_count = len(fractions)
        return quantile, float(group_count / (group_count - 1) / odds.sum())

    def _compute_group_term(self, differences: Floats) -> float:
        """Return the squared jackknife margin. The size adjustment can only increase it."""
        plain_quantile = _compute_t_quantile(len(self.group_sizes) - 1, self.significance_level)
        quantile, scale = self._size_adjustment
        factor = max(plain_quantile**2, scale * quantile**2)
        return factor * _compute_jackknife_variance(differences)

    def _compute_sparsity_term(self, first: Floats, second: Floats) -> float:
        """Return the squared margin for unobserved differences, when few documents differ.

        This adds `_PSEUDO_DOCUMENTS`, on which the systems differ by as much as documents differ
        from each other. Their weight falls with each document on which the systems do differ.
        """
        score_variance = fmean(map(_compute_jackknife_variance, (first, second)))
        document_variance = score_variance / int(self.group_sizes.sum())
        quantile, _ = self._size_adjustment
        return quantile**2 * document_variance * _PSEUDO_DOCUMENTS / (1 + self.differing_count)

    def _compute_seed_term(self, by_seed: Floats) -> float:
        seed_count = len(by_seed)
        if seed_count == 1:
            return 0.0
        quantile = _compute_t_quantile(seed_count - 1, self.significance_level)
        return quantile**2 * float(by_seed.var(ddof=1)) / seed_count
