"""Proposals of the candidate sampler."""

from statistics import median

import pytest
from simulated_race import ToySettings

from newstune.search.racing.sampler import CandidateSampler


def propose_sequence(count, **settings):
    sampler = CandidateSampler(ToySettings(**settings))
    tried_values = []
    for _ in range(count):
        tried_values.append(sampler.propose_values(tried_values, []))
    return tried_values


def make_observations(count, best_dropout):
    dropouts = [0.9 * step / count for step in range(count)]
    return [({"dropout": dropout}, -abs(dropout - best_dropout)) for dropout in dropouts]


def compute_median_dropout(sampler, observed):
    tried_values = [values for values, _ in observed]
    for _ in range(9):
        tried_values.append(sampler.propose_values(tried_values, observed))
    return median(values["dropout"] for values in tried_values[len(observed) :])


def test_sampler_proposes_start_points_first_and_once_even_outside_space():
    starts = [{"dropout": 0.95}, {"dropout": 0.25, "layers": 7}]
    first, second, third = propose_sequence(3, start_from=starts)
    assert [first, second] == [{"dropout": 0.95}, {"dropout": 0.25}]
    assert third not in (first, second)


def test_sampler_ignores_start_point_encoder_outside_space():
    space = {"encoder.name": ["small"], "layers": [1]}
    start = {"encoder.name": "large", "layers": 7}
    assert propose_sequence(1, space=space, start_from=[start]) == [
        {"encoder.name": "small", "layers": 7}
    ]


def test_sampler_samples_conditional_parameter_only_if_active():
    space = {"variant": ["deep", "flat"], "layers": {"choices": [3], "when": {"variant": ["deep"]}}}
    tried_values = propose_sequence(3, space=space)
    assert {"variant": "deep", "layers": 3} in tried_values
    assert {"variant": "flat"} in tried_values
    assert tried_values[-1] is None


def test_condition_on_unsearched_parameter_uses_its_default():
    space = {"layers": {"choices": [3], "when": {"variant": ["deep"]}}}
    assert propose_sequence(1, space=space) == [{"layers": 3}]


@pytest.mark.parametrize(
    ("key", "low", "high", "expected_type"),
    [
        ("layers", 1.0, 9.0, int),
        ("dropout", 0, 1, float),
        ("options.gate", 1, 9, int),
        ("options.gate", 0.0, 9, float),
        ("options.gate", 0, 9.0, float),
    ],
)
def test_range_type_follows_field_type_else_bounds(key, low, high, expected_type):
    tried_values = propose_sequence(3, space={key: {"low": low, "high": high}})
    assert [type(values[key]) for values in tried_values] == [expected_type] * 3


def test_rounded_value_stays_within_range():
    (values,) = propose_sequence(1, space={"dropout": {"low": 0.12341, "high": 0.12349}})
    assert values == {"dropout": 0.12341}


def test_sampler_seed_determines_proposals():
    assert propose_sequence(2, sampler_seed=1) == propose_sequence(2, sampler_seed=1)
    assert propose_sequence(2, sampler_seed=1) != propose_sequence(2, sampler_seed=2)


def test_proposals_follow_revised_scores():
    sampler = CandidateSampler(ToySettings())
    assert compute_median_dropout(
        sampler, make_observations(30, best_dropout=0.1)
    ) == pytest.approx(0.1, abs=0.1)
    assert compute_median_dropout(
        sampler, make_observations(30, best_dropout=0.8)
    ) == pytest.approx(0.8, abs=0.1)


def test_subsampling_retains_best_observations():
    observed = make_observations(900, best_dropout=0)
    trials = CandidateSampler(ToySettings())._build_optuna_trials(observed[::-1])
    scores = [trial.value for trial in trials]
    assert scores[:150] == [score for _, score in observed[:150]]
    assert len(scores) <= 300


def test_random_sampler_ignores_scores():
    def propose_once(best):
        return CandidateSampler(ToySettings(sampler="random")).propose_values(
            [], make_observations(30, best)
        )

    assert propose_once(best=0.1) == propose_once(best=0.8)


def test_observation_outside_space_does_not_affect_proposal():
    observed = make_observations(10, best_dropout=0.1)
    outside_observation = ({"dropout": 0.95}, 100.0)
    expected = CandidateSampler(ToySettings()).propose_values([], observed)
    assert (
        CandidateSampler(ToySettings()).propose_values([], [*observed, outside_observation])
        == expected
    )
