"""Grouping of replicates into stacks, in simulated races."""

import pytest
from simulated_race import create_race, simulate_training

SPACE = {"layers": [1, 2, 3], "dropout": {"low": 0, "high": 0.9}}


def simulate_stacked_race(race, worker_count=2, max_size=4):
    """Run a race to its end, and return its stacks and the simulated seconds."""
    stacks = []
    running = []
    now = 0
    while True:
        stack = (
            race.start_next_stack(now, worker_count, max_size)
            if len(running) < worker_count
            else []
        )
        if stack:
            stacks.append(stack)
            replicates = list(map(simulate_training, stack))
            running.append((now + sum(replicate.seconds for replicate in replicates), replicates))
        elif running:
            running.sort(key=lambda entry: entry[0])
            now, replicates = running.pop(0)
            for replicate in replicates:
                race.record_result(replicate)
        else:
            assert race.is_finished
            return stacks, now


@pytest.mark.parametrize("settings", [{"trials": 60}, {"trials": 5, "seeds": 7}, {"budget": 600}])
def test_stacks_have_one_shape_and_no_duplicate_replicates(settings):
    race = create_race(space=SPACE, sampler="random", **settings)
    stacks, _ = simulate_stacked_race(race)
    replicate_keys = [(spec.number, spec.seed) for stack in stacks for spec in stack]
    assert len(set(replicate_keys)) == len(replicate_keys) == len(race.replicates)
    assert all(len({spec.values["layers"] for spec in stack}) == 1 for stack in stacks)
    assert max(map(len, stacks)) == 4
    assert len(replicate_keys) > 1.5 * len(stacks)
    assert all(len(stack) == 1 for stack in stacks if stack[0].seed == 1000)
    assert len(race.candidates) == settings.get("trials", len(race.candidates))


def test_first_candidates_are_not_stacked():
    stacks, _ = simulate_stacked_race(create_race(space=SPACE, sampler="random", trials=100))
    assert [len(stack) for stack in stacks[:7]] == [1] * 7


def test_stack_size_is_limited_to_use_every_worker():
    race = create_race(space=SPACE, trials=1, seeds=6)
    assert [len(race.start_next_stack(0, 3, 16)) for _ in range(3)] == [2, 2, 1]


def test_unstackable_candidate_runs_unstacked():
    stacks, _ = simulate_stacked_race(
        create_race(space={"variant": ["alone"], "dropout": [0.1]}, trials=1, seeds=4),
        worker_count=1,
    )
    assert list(map(len, stacks)) == [1] * 8


@pytest.mark.parametrize("budget", [100, 150, 300, 1000])
def test_stacked_finalists_get_equal_seed_counts_within_budget(budget):
    race = create_race(space=SPACE, sampler="random", budget=budget)
    _, seconds = simulate_stacked_race(race)
    assert len({len(finalist.fresh_replicates) for finalist in race.finalists}) == 1
    assert seconds <= 1.05 * budget + 40  # a started stack runs to completion
