"""Complete simulated races, followed by single scheduling decisions on given scores.

Until a candidate has two seeds, `seed_std` is the prior's 1 point, as is one seed's standard error.
"""

import pytest
from pydantic import TypeAdapter
from simulated_race import (
    compute_true_score,
    create_race,
    create_race_with_scores,
    make_replicate,
    simulate_race,
)

from newstune.search.racing.replicates import ReplicateResult
from newstune.search.racing.state import FinalistsChosen, RaceEvent, SeedFinished


def get_ids(candidates):
    return [candidate.number for candidate in candidates]


def get_seeds(replicates):
    return [replicate.seed for replicate in replicates]


def start_replicates(race, max_count=100, elapsed=0):
    """Start up to `max_count` replicates, and return the candidate id and seed of each."""
    started = []
    while len(started) < max_count:
        spec = race.start_next_replicate(elapsed, 1)
        if spec is None:
            break
        started.append((spec.number, spec.seed))
    return started


def replay_events(events, **settings):
    race = create_race(**settings)
    for event in events:
        race.apply_event(TypeAdapter(RaceEvent).validate_json(event.model_dump_json()))
    return race


@pytest.mark.parametrize("seed", range(3))
def test_race_finds_good_candidate_with_fraction_of_epochs(seed):
    race = create_race(trials=40, sampler_seed=seed)
    simulate_race(race)
    assert len(race.candidates) == 40
    assert compute_true_score(race.get_final_ranking()[0].values) > 58.5
    epochs = sum(len(replicate.history) for replicate in race.replicates)
    assert epochs < 0.4 * 40 * 5 * 10
    stopped = [candidate for candidate in race.candidates if candidate.stopped]
    assert stopped
    for candidate in stopped:
        assert (candidate.values, candidate.mean) in race.get_observations()


def test_race_with_fixed_seeds_shares_them_and_never_prunes():
    race = create_race(trials=9, seeds=3)
    simulate_race(race)
    for candidate in race.candidates:
        assert get_seeds(candidate.shared_replicates) == [0, 1, 2]
        assert not candidate.stopped
    by_mean = sorted(race.candidates, key=lambda candidate: -candidate.mean)
    assert race.finalists == by_mean[:3]
    for finalist in race.finalists:
        assert get_seeds(finalist.fresh_replicates) == [1000, 1001, 1002]


@pytest.mark.parametrize("budget", [100, 400])
def test_race_budget_includes_confirmation(budget):
    assert 0.8 * budget < simulate_race(create_race(budget=budget)) < 1.1 * budget


def test_race_ends_when_space_is_exhausted():
    race = create_race(budget=1e6, space={"dropout": [0.1, 0.3, 0.5]})
    simulate_race(race)
    assert sorted(candidate.values["dropout"] for candidate in race.candidates) == [0.1, 0.3, 0.5]


# The ranking


def test_seed_std_pools_repeated_candidates_and_prior():
    assert create_race_with_scores([50], [70]).estimate_seed_std() == 1
    # The squared deviations add up to 8 + 8, and the prior adds 2 in 2 degrees of freedom.
    assert create_race_with_scores(
        [50, 54], [60, 62, 64], [99]
    ).estimate_seed_std() == pytest.approx((18 / 5) ** 0.5)


@pytest.mark.parametrize(("single_score", "expected_ranking"), [(60.3, [1, 0]), (60.35, [0, 1])])
def test_ranking_penalizes_single_seed_by_standard_error(single_score, expected_ranking):
    # seed_std is 0.632, so the standard errors of one seed and of four differ by 0.316.
    assert (
        get_ids(create_race_with_scores([single_score], [60] * 4).rank_candidates())
        == expected_ranking
    )


def test_ranking_excludes_candidate_without_all_fixed_seeds():
    assert get_ids(create_race_with_scores([70], [50, 50], seeds=2).rank_candidates()) == [1]


def test_ranking_excludes_pruned_candidate():
    race = create_race_with_scores([50], [])
    race.apply_event(SeedFinished(replicate=make_replicate(1, 0, 70, stopped=True)))
    assert get_ids(race.rank_candidates()) == [0]


# Allocation of repeats


@pytest.mark.parametrize(
    ("rival_score", "expected_repeats"), [(58, [(0, 1), (1, 1)]), (57.9, [(0, 1)])]
)
def test_repeat_requires_upper_bound_to_reach_leader_lower_bound(rival_score, expected_repeats):
    assert (
        start_replicates(create_race_with_scores([60], [rival_score], max_seeds=2))
        == expected_repeats
    )


def test_repeat_selects_highest_upper_bound_counting_running_seeds():
    # The bounds are 61 and 60.8. With a second seed running they are 60.71 and 60.51.
    assert start_replicates(create_race_with_scores([60], [59.8]), 4) == [
        (0, 1),
        (1, 1),
        (0, 2),
        (0, 3),
    ]


def test_repeats_start_after_eight_candidates_at_half_their_count():
    race = create_race_with_scores(*[[60]] * 7, trials=20)
    assert start_replicates(race, 6) == [(7, 0), (0, 1), (1, 1), (2, 1), (3, 1), (8, 0)]


def test_repeat_limit_grows_by_max_seeds_after_last_candidate():
    race = create_race_with_scores([60, 60], [60], [60], [60], max_seeds=3)
    assert len(start_replicates(race)) == 4 // 2 + 3 - 1


def test_pruning_thresholds_apply_to_first_seed_and_follow_leader():
    race = create_race_with_scores([50], [60], [40], [30], trials=5)
    first = race.start_next_replicate(0, 1)
    repeat = race.start_next_replicate(0, 1)
    assert (first.seed, first.thresholds[-1]) == (0, 60 - 1)
    assert (repeat.seed, repeat.thresholds) == (1, ())


# Finalists


def test_finalist_selection_waits_for_running_replicates():
    race = create_race_with_scores([50], [], max_seeds=1, finalists=1, fresh_seeds=1)
    assert start_replicates(race) == [(1, 0)]
    race.record_result(make_replicate(1, 0, 60))
    assert start_replicates(race) == [(1, 1000)]


def test_final_ranking_uses_only_fresh_seeds_once_finished():
    race = create_race_with_scores([70], [60], [55], seeds=1, finalists=2, fresh_seeds=2)
    assert start_replicates(race) == [(0, 1000), (1, 1000), (0, 1001), (1, 1001)]
    race.record_result(make_replicate(1, 1001, 51))
    race.record_result(make_replicate(1, 1000, 51))
    race.record_result(make_replicate(0, 1000, 50))
    assert get_ids(race.get_final_ranking()) == [0, 1, 2]
    race.record_result(make_replicate(0, 1001, 50))
    assert get_ids(race.get_final_ranking()) == [1, 0, 2]
    assert [candidate.mean for candidate in race.candidates] == [70, 60, 55]
    assert get_seeds(race.candidates[1].fresh_replicates) == [
        1000,
        1001,
    ]  # so that seeds can be paired


def test_race_without_confirmation_ends_with_exploration_ranking():
    race = create_race_with_scores([50], [60], seeds=1, confirm=False)
    assert start_replicates(race) == []
    assert race.is_finished
    assert get_ids(race.get_final_ranking()) == [1, 0]


# Failed seeds


def test_failed_replicate_fails_candidate_and_is_observed_as_worst():
    race = create_race_with_scores([70], [50], [60], max_seeds=2)
    race.apply_event(SeedFinished(replicate=ReplicateResult(0, 1, error="diverged")))
    assert race.candidates[0].status == "failed"
    assert get_ids(race.get_final_ranking()) == [2, 1]
    assert [score for _, score in race.get_observations()] == [50, 50, 60]
    assert race.candidates[0].mean == 70


def test_failed_candidate_gets_no_further_seeds():
    race = create_race(trials=2, seeds=3)
    simulate_race(race, worker_count=1, failing={(0, 0)})
    assert [replicate.number for replicate in race.replicates].count(0) == 1


def test_failed_finalist_is_eliminated_and_others_finish():
    race = create_race_with_scores([70], [60], seeds=1, fresh_seeds=3)
    simulate_race(race, worker_count=1, failing={(0, 1001)})
    assert get_ids(race.get_final_ranking()) == [1]
    assert get_seeds(race.candidates[0].fresh_replicates) == [1000]
    assert get_seeds(race.candidates[1].fresh_replicates) == [1000, 1001, 1002]


# The budget. Each given replicate took 10 seconds.


@pytest.mark.parametrize(
    ("budget", "workers", "confirm", "reserved_seconds"),
    [
        (1000, 1, True, 2 * 5 * 10 + 10),
        (1000, 4, True, 2 * 5 * 10 / 4 + 10),
        (1000, 1, False, 2 * 10 + 10),
        (100, 1, True, 40),
    ],
)
def test_exploration_ends_when_only_confirmation_reserve_remains(
    budget, workers, confirm, reserved_seconds
):
    def is_exploring_at(elapsed):
        race = create_race_with_scores([60], [50], trials=None, budget=budget, confirm=confirm)
        race.start_next_replicate(elapsed, workers)
        return race.finalists is None

    assert is_exploring_at(budget - reserved_seconds - 0.1)
    assert not is_exploring_at(budget - reserved_seconds)


def test_race_tries_one_candidate_with_expired_budget():
    assert start_replicates(create_race(budget=1), elapsed=5) == [(0, 0)]


@pytest.mark.parametrize(
    ("elapsed", "fresh_seeds", "expected_rounds"), [(75, None, 5), (76, None, 2), (999, 4, 4)]
)
def test_budget_reduces_only_default_fresh_seed_count_to_minimum_of_two(
    elapsed, fresh_seeds, expected_rounds
):
    # A round takes 20 seconds, 10 are added for running replicates, and 105 may be used.
    race = create_race_with_scores([60], [50], budget=100, fresh_seeds=fresh_seeds)
    assert len(start_replicates(race, elapsed=elapsed)) == 2 * expected_rounds
    assert len(race.fresh_seeds) == expected_rounds


def test_started_round_of_fresh_seeds_completes_after_budget():
    race = create_race_with_scores([60], [50], budget=100)
    assert start_replicates(race, 5, elapsed=70)[-1] == (0, 1002)
    assert start_replicates(race, elapsed=999) == [(1, 1002)]


# Replay


@pytest.mark.parametrize("max_replicates", [1, 9, 22, 30])
@pytest.mark.parametrize("seeds", [None, 2])
def test_replayed_race_resumes_without_duplicate_replicates(max_replicates, seeds):
    events = []
    simulate_race(create_race(events.append, trials=12, seeds=seeds), max_replicates=max_replicates)
    race = replay_events(events, trials=12, seeds=seeds)
    simulate_race(race)
    finished_keys = [(replicate.number, replicate.seed) for replicate in race.replicates]
    assert len(set(finished_keys)) == len(finished_keys)
    assert len(race.candidates) == 12
    assert all(len(candidate.shared_replicates) >= (seeds or 1) for candidate in race.candidates)


@pytest.mark.parametrize("max_replicates", [6, 14, 25])
def test_replayed_race_matches_uninterrupted_race(max_replicates):
    events = []
    race = create_race(events.append, trials=12)
    simulate_race(race, worker_count=1, max_replicates=max_replicates)
    resumed = replay_events(events, trials=12)
    simulate_race(race, worker_count=1)
    simulate_race(resumed, worker_count=1)
    assert resumed.replicates == race.replicates


def test_replay_restores_reduced_fresh_seed_count():
    race = create_race_with_scores([60])
    race.apply_event(FinalistsChosen(finalists=[0], seeds=2))
    assert start_replicates(race) == [(0, 1000), (0, 1001)]


def test_event_is_not_applied_if_write_fails():
    def write_to_full_disk(event):
        raise OSError("No space left on device")

    race = create_race(write_to_full_disk, trials=1)
    with pytest.raises(OSError, match="No space"):
        race.start_next_replicate(0, 1)
    assert race.candidates == []
