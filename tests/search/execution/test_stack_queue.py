"""Assignment of stacks to rounds, with a fake preparer and a fake cluster."""

from types import SimpleNamespace

from simulated_race import create_race, simulate_training

from newstune.cluster.resources import TaskResources
from newstune.search.execution.stack_queue import StackQueue

WORKER_COUNT_BY_GPU_FRACTION = {0.25: 4, 1: 1}  # on one GPU


def simulate_rounds(race, is_large, encoded, monkeypatch):
    """Simulate `run_race`, and return each round's GPU fraction and replicate specs."""
    monkeypatch.setattr(
        TaskResources, "count_worker_slots", lambda self: WORKER_COUNT_BY_GPU_FRACTION[self.gpus]
    )
    preparer = SimpleNamespace(
        requires_full_gpu=is_large, is_data_ready=lambda spec: spec.values["layers"] in encoded
    )
    queue = StackQueue(race, preparer, TaskResources(1, 0.25), get_elapsed_seconds=lambda: 0)
    rounds = []
    while specs := queue.get_pending_specs():
        encoded |= {spec.values["layers"] for spec in specs}
        queue.start_round()
        rounds.append((queue.resources.gpus, []))
        while stack := queue.pop_stack(queue.resources.count_worker_slots()):
            assert stack[0].values["layers"] in encoded
            for spec in stack:
                race.record_result(simulate_training(spec))
                rounds[-1][1].append(spec)
            queue.on_stack_end(stack)
    assert race.is_finished
    return rounds


def test_queue_assigns_full_gpu_to_large_stacks_and_fraction_to_small(monkeypatch):
    space = {"layers": [1, 2, 3], "dropout": {"low": 0, "high": 0.9}}
    race = create_race(space=space, trials=30, sampler="random")
    rounds = simulate_rounds(race, lambda spec: spec.values["layers"] == 3, {1, 2, 3}, monkeypatch)
    fractions = {
        (spec.values["layers"] == 3, fraction) for fraction, specs in rounds for spec in specs
    }
    assert fractions == {(True, 1), (False, 0.25)}
    assert all(specs for _, specs in rounds[1:])


def test_queue_defers_encoding_until_candidate_needs_it(monkeypatch):
    space = {"layers": {"choices": [1, 2, 3], "evenly": True}, "dropout": [0.1]}
    encoded = set()
    rounds = simulate_rounds(
        create_race(space=space, trials=2), lambda spec: False, encoded, monkeypatch
    )
    assert (encoded, len(rounds)) == ({1, 2}, 2)
