import numpy as np
import pytest
from scipy import stats
from simulated_scores import (
    generate_classifier_population,
    generate_coreference_population,
    measure_coverage,
)

from newstune.metrics.intervals import (
    Estimate,
    add_seed_variance,
    compute_mean_and_std,
    estimate_difference,
    estimate_differences,
    estimate_mean,
)


def estimate_mean_difference(first, second, groups):
    """Compare the means of two systems' values, which each give the counts (value, 1)."""
    ones = np.ones(len(first))
    counts = [np.column_stack([values, ones]) for values in (first, second)]
    return estimate_difference(*counts, groups, lambda sums: sums[:, 0] / sums[:, 1])


def get_interval_width(estimate):
    return estimate.high - estimate.low


def test_estimate_mean_equals_t_interval():
    values = [58.0, 59.5, 60.1, 58.8]
    estimate = estimate_mean(values)
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert (estimate.low, estimate.high) == pytest.approx(expected)
    assert estimate_mean([58.0]) == Estimate(58.0, None, None)


def test_compute_mean_and_std_returns_sample_std():
    assert compute_mean_and_std([{"f1": 1}, {"f1": 3}, {"f1": 5}]) == ({"f1": 3}, {"f1": 2})
    assert compute_mean_and_std([{"f1": 1}]) == ({"f1": 1}, {})


def test_jackknife_of_a_mean_difference_equals_the_paired_t_interval():
    rng = np.random.default_rng(0)
    baseline = rng.normal(50, 20, 300)
    gains = rng.normal(1, 1, 300)
    estimate = estimate_mean_difference(baseline + gains, baseline, range(300))
    expected = stats.ttest_1samp(gains, 0).confidence_interval()
    assert estimate.value == pytest.approx(gains.mean())
    assert (estimate.low, estimate.high) == pytest.approx(expected, abs=0.001)


def test_jackknife_leaves_out_whole_groups():
    topics = np.repeat(np.arange(10), 25)
    gains = np.random.default_rng(0).normal(1, 1, 10)[topics]
    by_topic = estimate_mean_difference(gains, np.zeros(250), topics)
    by_document = estimate_mean_difference(gains, np.zeros(250), range(250))
    assert get_interval_width(by_topic) / get_interval_width(by_document) == pytest.approx(
        6, rel=0.02
    )


def test_one_group_gives_no_interval():
    assert estimate_mean_difference([3, 5], [1, 1], ["a", "a"]) == Estimate(3, None, None)


@pytest.fixture(scope="module")
def populations():
    return {
        "coreference": generate_coreference_population(documents_per_topic=25),
        "classifier": generate_classifier_population(documents_per_topic=100),
    }


@pytest.mark.parametrize("task", ["coreference", "classifier"])
@pytest.mark.parametrize("sizes", ["equal", "unequal"])
@pytest.mark.parametrize("differing_fraction", [1, 0.03])
def test_intervals_cover_the_true_difference(populations, task, sizes, differing_fraction):
    population = populations[task].with_differing_fraction(differing_fraction)
    coverages = [measure_coverage(population, count, sizes, 100)[0] for count in (2, 4, 6, 20)]
    assert min(coverages) >= 0.88  # each has a standard error of 0.02
    assert np.mean(coverages) >= 0.93


def test_interval_includes_zero_for_equal_differences_in_two_groups():
    estimate = estimate_mean_difference([41, 61], [40, 60], ["a", "b"])
    assert estimate.low < 0 < estimate.value


def compute_mean(totals):
    return {"mean": totals[0] / totals[1]}


def stack_seeds(*values_by_seed):
    return np.stack(
        [np.column_stack([values, np.ones(len(values))]) for values in values_by_seed], 1
    )


def test_seed_variance_gives_the_t_interval_of_the_seeds():
    offsets = [0.5, 2.0, 1.0, 3.5]
    baseline = np.full(50, 60.0)
    first = stack_seeds(*(baseline + offset for offset in offsets))
    arguments = first, stack_seeds(baseline), range(50), compute_mean
    for comparison_count, confidence in [(1, 0.95), (5, 0.99)]:
        estimate = estimate_differences(*arguments, comparison_count)["mean"]
        expected = stats.ttest_1samp(offsets, 0).confidence_interval(confidence)
        assert (estimate.low, estimate.high) == pytest.approx(expected)


def test_thousands_of_groups_take_a_bounded_number_of_score_calls():
    gains = np.random.default_rng(0).normal(1, 1, 5000)
    calls = []

    def record_call(totals):
        calls.append(totals)
        return compute_mean(totals)

    systems = stack_seeds(gains), stack_seeds(np.zeros(5000))
    estimate = estimate_differences(*systems, range(5000), record_call)["mean"]
    expected = estimate_mean_difference(gains, np.zeros(5000), range(5000))
    assert get_interval_width(estimate) == pytest.approx(get_interval_width(expected), rel=0.15)
    assert len(calls) < 500


def test_add_seed_variance_adds_the_margins_in_quadrature():
    over_documents = Estimate(2.0, -1.0, 5.0)
    widened = add_seed_variance(over_documents, [1.0, 2.0, 3.0])
    assert get_interval_width(widened) == pytest.approx(
        np.hypot(6, get_interval_width(estimate_mean([1.0, 2.0, 3.0])))
    )
    assert add_seed_variance(over_documents, [2.0]) == over_documents
