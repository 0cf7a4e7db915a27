"""Joint training of the members of a stack, equivalent to training each one separately.

Initial weights, batch contents, dropout masks, learning rates and the final epoch are per member.
Members share only the order of short and long batches, to minimize padding. That order is the same
for every seed, so no member depends on the others.
"""

import math
import random
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from newstune.core.device_limits import get_max_stack_size
from newstune.models.config import ModelConfig
from newstune.models.nn.device import get_default_device, to_device
from newstune.models.nn.stack import NetworkStack, StackedAdamW
from newstune.models.nn.training import (
    DivergenceError,
    EpochTracker,
    Scores,
    TrainableNetwork,
    TrainingMonitor,
    compute_average_decay,
    compute_learning_rate_factor,
    make_batches,
)


class StackableNetwork[Example](TrainableNetwork[Example]):
    """A network that can be trained as a member of a stack."""

    def compute_member_losses(self, member_batches: Sequence[Sequence[Example]]) -> Tensor:
        """Return [member]: the loss of each member on its batch."""
        raise NotImplementedError


class TrainingRun(NamedTuple):
    """The config, seed and monitor of one training run."""

    config: ModelConfig
    seed: int
    monitor: TrainingMonitor


@dataclass
class StackMember[Stackable: StackableNetwork[Any]]:
    """An untrained network and its training run.

    Attributes:
        network: Receives the weights of the best epoch.
        run: The config, seed and monitor.
        compute_scores: Called after each epoch with the member's outputs on the validation data.
        error: Set if training diverged.
    """

    network: Stackable
    run: TrainingRun
    compute_scores: Callable[[Tensor], Scores]
    error: DivergenceError | None = None


def group_into_stacks(configs: Sequence[ModelConfig]) -> list[list[int]]:
    """Return the indices of `configs`, grouped into stacks that can be trained together."""
    max_stack_size = get_max_stack_size(on_gpu=get_default_device().type == "cuda")
    stacks: list[list[int]] = []
    open_stacks: dict[Hashable, list[int]] = {}
    for index, config in enumerate(configs):
        stack_key = config.get_stack_key()
        if (
            stack_key is None
            or stack_key not in open_stacks
            or len(open_stacks[stack_key]) == max_stack_size
        ):
            open_stacks[stack_key] = []
            stacks.append(open_stacks[stack_key])
        open_stacks[stack_key].append(index)
    return stacks


def fit_stack[Stackable: StackableNetwork[Any]](
    members: Sequence[StackMember[Stackable]],
    examples: Sequence[object],
    predict: Callable[[Stackable, int], Tensor],
) -> None:
    """Train networks with equal shapes and batch size. Each ends with its best epoch's weights.

    The training data statistics (persistent buffers) of the first network are used for all.

    Args:
        members: The networks and their training runs.
        examples: The training data.
        predict: Takes the stacked network and its member count, and returns the outputs on the
            validation data, [member, ...].
    """
    trainer = StackTrainer(members, examples)
    active = [(member, EpochTracker(member.run.config, member.run.monitor)) for member in members]
    while active:
        losses = trainer.run_epoch()
        with torch.no_grad():
            stacked_network = trainer.stack.bind_weights(trainer.averaged_weights).eval()
            outputs = predict(stacked_network, len(active)).cpu()
        continuing_indices = []
        for index, (member, tracker) in enumerate(active):
            validate = partial(member.compute_scores, outputs[index])
            try:
                is_best = tracker.record_epoch(losses[index], validate)
            except DivergenceError as error:
                member.error = error
                continue
            if is_best:
                trainer.stack.load_into_member(member.network, trainer.averaged_weights[index])
            if tracker.has_next_epoch():
                continuing_indices.append(index)
        if 0 < len(continuing_indices) < len(active):
            trainer.select_members(continuing_indices)
        active = [active[index] for index in continuing_indices]
    for member in members:
        member.network.to(get_default_device()).eval()


class StackTrainer[Stackable: StackableNetwork[Any]]:
    """Runs the epochs of a stack. `averaged_weights` is the moving average, [member, weight]."""

    def __init__(
        self, members: Sequence[StackMember[Stackable]], examples: Sequence[object]
    ) -> None:
        self._device = get_default_device()
        self._examples = examples
        self._configs = [member.run.config for member in members]
        self._rngs = [random.Random(member.run.seed) for member in members]
        self._example_sizes = [members[0].network.get_example_size(example) for example in examples]
        self._batch_size = self._configs[0].get_batch_size(len(examples))
        self._steps_per_epoch = math.ceil(len(examples) / self._batch_size)
        self._epoch = 0

        self.stack = NetworkStack([member.network for member in members], self._device)
        self._optimizer = StackedAdamW(self.stack.weights)
        self._is_averaging = any(config.averaging for config in self._configs)
        self.averaged_weights = (
            self.stack.weights.clone() if self._is_averaging else self.stack.weights
        )

    def run_epoch(self) -> list[float]:
        """Train for one epoch and return each member's mean loss per step."""
        batches_by_member = [
            make_batches(self._example_sizes, self._batch_size, rng) for rng in self._rngs
        ]
        batches_by_step = list(zip(*batches_by_member, strict=True))
        random.Random(self._epoch).shuffle(batches_by_step)
        self.stack.bind_weights(self.stack.weights).train()

        total_losses = torch.zeros(len(self._configs), device=self._device)
        for member_batches, hyperparameters in zip(
            batches_by_step, self._compute_schedule(), strict=True
        ):
            step_batches = []
            for batch in member_batches:
                step_batches.append([self._examples[index] for index in batch])
            total_losses += self._run_step(step_batches, *hyperparameters)
        self._epoch += 1
        mean_losses: list[float] = (total_losses / self._steps_per_epoch).tolist()
        return mean_losses

    def _compute_schedule(self) -> Tensor:
        """Return this epoch's arguments of `_run_step`, as [step, argument, member, 1]."""
        steps = range(
            self._epoch * self._steps_per_epoch, (self._epoch + 1) * self._steps_per_epoch
        )
        by_member = []
        for config in self._configs:
            factors = [
                compute_learning_rate_factor(config, step, self._steps_per_epoch) for step in steps
            ]
            rates = config.learning_rate * np.array(factors)
            decay_factors = 1 - rates * config.weight_decay
            average_weights = np.full(
                len(steps), 1.0 - compute_average_decay(config, self._steps_per_epoch)
            )
            if self._epoch == 0:
                average_weights[0] = 1  # initialize the average with the weights after step 1
            by_member.append(np.stack([rates, decay_factors, average_weights], 1))
        schedule = torch.from_numpy(np.stack(by_member, 2)).float()
        return to_device(schedule[..., None], self._device)

    def _run_step(
        self,
        member_batches: list[list[object]],
        learning_rates: Tensor,
        decay_factors: Tensor,
        average_weights: Tensor,
    ) -> Tensor:
        weights = self.stack.weights.detach().requires_grad_()
        losses = self.stack.bind_weights(weights).compute_member_losses(member_batches)
        (gradient,) = torch.autograd.grad(losses.sum(), weights)
        self._optimizer.step(self.stack.weights, gradient, learning_rates, decay_factors)
        if self._is_averaging:
            self.averaged_weights.lerp_(self.stack.weights, average_weights)
        return losses.detach()

    def select_members(self, indices: list[int]) -> None:
        """Remove all members except those at `indices`."""
        self._configs = [self._configs[index] for index in indices]
        self._rngs = [self._rngs[index] for index in indices]
        rows = torch.tensor(indices, device=self._device)
        self.stack.select_members(rows)
        self._optimizer.select_members(rows)
        self.averaged_weights = (
            self.averaged_weights[rows] if self._is_averaging else self.stack.weights
        )
