"""Tests that stacked training is equivalent to separate training."""

import random
from collections import Counter

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from newstune.corpus.document_builder import from_sentences
from newstune.models.datasets import encode_examples
from newstune.models.nn.device import use_reference_kernels
from newstune.models.nn.layers import MemberDropout
from newstune.models.nn.layout import SequenceLayout
from newstune.models.nn.recurrent import BiLSTM
from newstune.models.nn.stack import NetworkStack, StackedAdamW
from newstune.models.nn.stack_training import (
    StackMember,
    StackTrainer,
    TrainingRun,
    group_into_stacks,
)
from newstune.models.nn.training import DivergenceError, TrainingMonitor
from newstune.models.profiler.config import ProfilerConfig
from newstune.models.profiler.model import Profiler
from newstune.models.profiler.network import ProfilerNetwork

CPU = torch.device("cpu")


def predict_probabilities(model, examples):
    return torch.cat([output.probabilities for output in model.predict(examples)])


@pytest.mark.parametrize("variant", ["pooled", "attentive", "direct"])
def test_stacked_training_matches_separate_training(profiler_datasets, encoder, variant):
    config = ProfilerConfig(encoder=encoder, variant=variant, width=16, heads=2, batch_size=3)
    member_overrides = [
        {"epochs": 4},
        {"epochs": 2, "learning_rate": 0.01, "dropout": 0.4, "balance": 1, "f1_weight": 2},
        {"epochs": 3, "learning_rate": 1e30},
        {"epochs": 5, "averaging": 1, "schedule": "constant", "weight_decay": 1, "smoothing": 0},
        {"epochs": 4},
    ]

    def make_runs():
        monitors = [TrainingMonitor() for _ in member_overrides]
        monitors[-1] = TrainingMonitor(should_continue=lambda progress, best: False)
        configs = [config.with_overrides(overrides) for overrides in member_overrides]
        return list(map(TrainingRun, configs, range(len(configs)), monitors, strict=True))

    stack = make_runs()
    results = profiler_datasets.train_stack(stack)
    assert isinstance(results[2], DivergenceError)
    assert [len(run.monitor.history) for run in stack] == [4, 2, 0, 5, 1]
    test_examples = profiler_datasets.get_examples(config, "test")
    for separate_run, result in zip(make_runs(), results, strict=True):
        if not isinstance(result, DivergenceError):
            expected = predict_probabilities(profiler_datasets.train(*separate_run), test_examples)
            torch.testing.assert_close(
                predict_probabilities(result, test_examples), expected, atol=1e-3, rtol=0
            )


def test_stack_members_with_different_seeds_predict_differently(profiler_datasets, encoder):
    config = ProfilerConfig(encoder=encoder, epochs=1)
    first, second = profiler_datasets.train_stack(
        [TrainingRun(config, seed, TrainingMonitor()) for seed in (0, 1)]
    )
    test_examples = profiler_datasets.get_examples(config, "test")
    assert (
        predict_probabilities(first, test_examples) - predict_probabilities(second, test_examples)
    ).abs().max() > 0.01


def test_training_with_half_kernels_matches_reference(profiler_datasets, encoder, tiny_encoder):
    config = ProfilerConfig(encoder=encoder, epochs=3, heads=2, learning_rate=0.01)
    config = config.with_overrides({"extra_encoders": [tiny_encoder]})
    test_examples = profiler_datasets.get_examples(config, "test")

    def train_and_predict():
        stack = [TrainingRun(config, seed, TrainingMonitor()) for seed in range(3)]
        return predict_probabilities(profiler_datasets.train_stack(stack)[1], test_examples)

    actual = train_and_predict()
    with use_reference_kernels():
        torch.testing.assert_close(actual, train_and_predict(), atol=1e-3, rtol=0)


@pytest.mark.parametrize("seed", range(5))
def test_stacked_bilstm_output_and_gradients_match_unstacked(seed):
    rng = random.Random(seed)
    torch.manual_seed(seed)
    members = [BiLSTM(3, 4) for _ in range(rng.randint(1, 4))]
    sequence_count = rng.randint(1, 5)
    lengths = [[rng.randint(1, 9) for _ in range(sequence_count)] for _ in members]
    layout = SequenceLayout(lengths, CPU)
    rows = torch.randn(len(members), layout.row_count, 3, requires_grad=True)
    d_states = (
        torch.randn(len(members), layout.row_count, 8) * torch.tensor(layout.is_valid)[..., None]
    )
    stack = NetworkStack(members, CPU)
    weights = stack.weights.clone().requires_grad_()

    states = stack.bind_weights(weights).forward_stacked(rows, layout)
    d_rows, d_weights = torch.autograd.grad(states, [rows, weights], d_states)
    for index, member in enumerate(members):
        row_count = sum(lengths[index])
        expected = member(rows[index, :row_count], torch.tensor(lengths[index]))
        torch.testing.assert_close(states[index, :row_count], expected)
        inputs = [rows, *member.parameters()]
        expected_d_rows, *expected_d_weights = torch.autograd.grad(
            expected, inputs, d_states[index, :row_count]
        )
        torch.testing.assert_close(d_rows[index], expected_d_rows[index])
        stack.load_into_member(member, d_weights[index])
        torch.testing.assert_close(list(member.parameters()), expected_d_weights)


def test_stacked_adamw_matches_torch_for_each_member():
    torch.manual_seed(0)
    weights = torch.randn(2, 5)
    rates = torch.tensor([[0.1], [0.003]])
    decays = torch.tensor([[0.0], [2.0]])
    parameters = [torch.nn.Parameter(row.clone()) for row in weights]
    groups = []
    for parameter, rate, decay in zip(parameters, rates, decays, strict=True):
        groups.append({"params": parameter, "lr": rate.item(), "weight_decay": decay.item()})
    reference = torch.optim.AdamW(groups)
    optimizer = StackedAdamW(weights)
    for gradient in torch.randn(6, 2, 5):
        optimizer.step(weights, gradient, rates, 1 - rates * decays)
        for parameter, row in zip(parameters, gradient, strict=True):
            parameter.grad = row
        reference.step()
    torch.testing.assert_close(weights, torch.stack(parameters))


def test_member_dropout_preserves_mean_and_changes_mask_per_call():
    torch.manual_seed(0)
    dropout = MemberDropout(0.3)
    ones = torch.ones(1, 40_000, 20)  # the row count exceeds the mask length
    first = dropout(ones)
    second = dropout(ones)
    assert first.mean() == pytest.approx(1, abs=0.02)
    assert ((first == 0) & (second == 0)).float().mean() == pytest.approx(0.3**2, abs=0.01)
    assert torch.equal(dropout.eval()(ones), ones)


class DispatchCounter(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.operations = Counter()

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        self.operations[func.overloadpacket.__name__] += 1
        return func(*args, **(kwargs or {}))


@pytest.mark.parametrize("variant", ["attentive", "direct"])
def test_step_operation_count_is_independent_of_batch_and_stack_size(encoder, variant):
    """The reference kernels are the code path that runs on a GPU."""
    lines = [("The dam burst.", "M1", False), ("It was old.", "D1", False)]
    document = from_sentences("a", "Dam bursts", lines)

    def count_operations(batch_size, seed_count):
        config = ProfilerConfig(encoder=encoder, variant=variant, batch_size=batch_size)
        config = config.with_overrides({"least_steps": 1})
        (example,) = encode_examples(Profiler, config, [document])
        members = []
        for seed in range(seed_count):
            network = ProfilerNetwork(config, [example.means.shape[1:]])
            run = TrainingRun(config, seed, TrainingMonitor())
            members.append(StackMember(network, run, compute_scores=None))
        with use_reference_kernels():
            trainer = StackTrainer(members, [example] * batch_size)
            trainer.run_epoch()
            with DispatchCounter() as counter:
                trainer.run_epoch()
        return counter.operations

    baseline = count_operations(batch_size=2, seed_count=2)
    assert count_operations(batch_size=32, seed_count=2) == baseline
    assert count_operations(batch_size=2, seed_count=16) == baseline
    # These two operations synchronize with the GPU.
    assert baseline["_local_scalar_dense"] == baseline["nonzero"] == 0


def test_group_into_stacks_requires_equal_stack_keys():
    small = ProfilerConfig(width=8)
    configs = [small, ProfilerConfig(), small.with_overrides({"learning_rate": 1}), *[small] * 3]
    configs += [ProfilerConfig(variant="crf_fine")] * 2
    with use_reference_kernels():
        assert group_into_stacks(configs) == [[0, 2, 3, 4], [1], [5], [6], [7]]
