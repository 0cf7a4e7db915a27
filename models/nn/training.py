"""The training loop for one network, with selection of the best epoch."""

import math
import random
from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn
from torch.optim.lr_scheduler import LambdaLR
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from newstune.core.array_types import Floats
from newstune.models.config import ModelConfig
from newstune.models.nn.device import get_default_device, use_mixed_precision

Scores = dict[str, float]

UNLABELLED = -100
"""The label that torch's losses ignore."""

MASKED_LOGIT = -1e4
"""The logit of a class that must never be predicted."""

_WARM_UP_FRACTION = 0.08  # of all steps
_BATCHES_PER_BUCKET = 8  # documents are sorted by length within this many batches


class TrainableNetwork[Example](nn.Module):
    """The interface that the training loop requires. An example is one document."""

    is_compute_bound = False  # whether large matrix multiplications dominate its run time

    def compute_loss(self, batch: Sequence[Example]) -> Tensor:
        raise NotImplementedError

    def get_example_size(self, example: Example) -> int:
        """Return the length by which examples are batched; constant if nothing is padded."""
        return 0

    def get_learning_rates(self) -> dict[nn.Parameter, float]:
        """Return the learning rates of the parameters that do not use `config.learning_rate`."""
        return {}


@dataclass
class TrainingMonitor:
    """Records the loss and scores of each epoch, and can stop training early.

    Attributes:
        should_continue: Called after each epoch except the last, with the fraction of epochs done
            and the best score so far (None without validation data).
        history: The loss and validation scores of each epoch.
        stopped: Whether `should_continue` stopped the training.
        probabilities: [item, class] on the validation data, if the model provides them.
    """

    should_continue: Callable[[float, float | None], bool] = lambda progress, best: True
    history: list[Scores] = field(default_factory=list)
    stopped: bool = False
    probabilities: Floats | None = None


class DivergenceError(ArithmeticError):
    """The training loss is NaN or infinite."""


def unwrap_result[Trained](result: Trained | DivergenceError) -> Trained:
    """Return the trained model, or raise `result` if it is a `DivergenceError`."""
    if isinstance(result, DivergenceError):
        raise result
    return result


class EpochTracker:
    """Tracks the best epoch of a training run and decides whether to continue."""

    def __init__(self, config: ModelConfig, monitor: TrainingMonitor) -> None:
        self._config = config
        self._monitor = monitor
        self._epoch_count = 0
        self._best_score: float | None = None

    def record_epoch(self, loss: float, validate: Callable[[], Scores]) -> bool:
        """Record an epoch and return whether it is the best so far; False without scores.

        Raises:
            DivergenceError: `loss` is not finite.
        """
        self._epoch_count += 1
        if not math.isfinite(loss):
            raise DivergenceError(
                f"training diverged in epoch {self._epoch_count}: lower the learning rate"
            )
        scores = validate()
        self._monitor.history.append({"loss": loss, **scores})
        if not scores:
            return False
        score = scores[self._config.metric]
        if self._best_score is not None and score <= self._best_score:
            return False
        self._best_score = score
        return True

    def has_next_epoch(self) -> bool:
        """Return whether to continue: epochs remain, and the monitor does not stop the run."""
        if self._epoch_count == self._config.epochs:
            return False
        progress = self._epoch_count / self._config.epochs
        self._monitor.stopped = not self._monitor.should_continue(progress, self._best_score)
        return not self._monitor.stopped


def make_batches(sizes: Sequence[int], batch_size: int, rng: random.Random) -> list[list[int]]:
    """Group example indices into batches of similar size, to minimize padding.

    Within each bucket, batches are sorted by size, so the caller must shuffle them.
    """
    order = rng.sample(range(len(sizes)), len(sizes))
    bucket_size = batch_size * _BATCHES_PER_BUCKET
    batches = []
    for bucket_start in range(0, len(order), bucket_size):
        bucket = sorted(order[bucket_start : bucket_start + bucket_size], key=sizes.__getitem__)
        for start in range(0, len(bucket), batch_size):
            batches.append(bucket[start : start + batch_size])
    return batches


def inference_context(networks: Iterable[nn.Module]) -> torch.no_grad:
    """Put `networks` in evaluation mode and return a `no_grad` context."""
    for network in networks:
        network.eval()
    return torch.no_grad()


def fit_network[Example](
    network: TrainableNetwork[Example],
    examples: Sequence[Example],
    config: ModelConfig,
    monitor: TrainingMonitor | None = None,
    validate: Callable[[], Scores] | None = None,
) -> None:
    """Train `network` in place, starting from torch's current seed.

    Args:
        network: Ends with the weights of the best epoch, or of the last without `validate`.
        examples: The training data.
        config: The training hyperparameters.
        monitor: Receives the scores of each epoch and may stop training early.
        validate: Returns the validation scores of the network's current weights.

    Raises:
        DivergenceError: The loss is not finite.
    """
    tracker = EpochTracker(config, monitor or TrainingMonitor())
    trainer = _Trainer(network, examples, config)
    best_weights = None
    while True:
        if tracker.record_epoch(trainer.run_epoch(), validate or dict):
            best_weights = deepcopy(network.state_dict())
        if not tracker.has_next_epoch():
            break
    if best_weights is not None:
        network.load_state_dict(best_weights)
    network.eval()


class _Trainer[Example]:
    """Runs epochs. With averaging, the network holds the averaged weights between epochs."""

    def __init__(
        self, network: TrainableNetwork[Example], examples: Sequence[Example], config: ModelConfig
    ) -> None:
        self._device = get_default_device()
        self._network = network.to(self._device)
        self._examples = examples
        self._example_sizes = [network.get_example_size(example) for example in examples]
        self._rng = random.Random(torch.initial_seed())
        self._batch_size = config.get_batch_size(len(examples))
        self._steps_per_epoch = math.ceil(len(examples) / self._batch_size)
        self._optimizer = torch.optim.AdamW(
            _build_parameter_groups(network, config), weight_decay=config.weight_decay, fused=True
        )
        self._scheduler = LambdaLR(
            self._optimizer,
            lambda step: compute_learning_rate_factor(config, step, self._steps_per_epoch),
        )
        self._averaged_model = _build_moving_average(
            network, compute_average_decay(config, self._steps_per_epoch)
        )
        self._unaveraged_state: dict[str, Tensor] | None = None

    def run_epoch(self) -> float:
        """Train for one epoch and return the mean loss per step."""
        network = self._network
        if self._unaveraged_state is not None:
            network.load_state_dict(self._unaveraged_state)
        network.train()
        total_loss = torch.zeros((), device=self._device)
        epoch_batches = make_batches(self._example_sizes, self._batch_size, self._rng)
        self._rng.shuffle(epoch_batches)
        for batch in epoch_batches:
            total_loss += self._run_step([self._examples[index] for index in batch])
        if self._averaged_model is not None:
            self._unaveraged_state = deepcopy(network.state_dict())
            network.load_state_dict(self._averaged_model.module.state_dict())
        return float(total_loss) / self._steps_per_epoch

    def _run_step(self, batch: list[Example]) -> Tensor:
        with use_mixed_precision(self._device, self._network.is_compute_bound):
            loss = self._network.compute_loss(batch)
        self._optimizer.zero_grad()
        loss.backward()
        self._optimizer.step()
        self._scheduler.step()
        if self._averaged_model is not None:
            self._averaged_model.update_parameters(self._network)
        return loss.detach()


def _build_parameter_groups[Example](
    network: TrainableNetwork[Example], config: ModelConfig
) -> list[dict[str, object]]:
    rate_overrides = network.get_learning_rates()
    parameters_by_rate: dict[float, list[nn.Parameter]] = {}
    for parameter in network.parameters():
        rate = rate_overrides.get(parameter, config.learning_rate)
        parameters_by_rate.setdefault(rate, []).append(parameter)
    return [{"params": parameters, "lr": rate} for rate, parameters in parameters_by_rate.items()]


def _build_moving_average(network: nn.Module, decay: float) -> AveragedModel | None:
    return AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(decay)) if decay else None


def compute_average_decay(config: ModelConfig, steps_per_epoch: int) -> float:
    """Return the per-step decay of the weights' moving average; 0 if averaging is disabled."""
    steps = config.averaging * steps_per_epoch
    return math.exp(-1 / steps) if steps else 0


def compute_learning_rate_factor(config: ModelConfig, step: int, steps_per_epoch: int) -> float:
    """Return the multiplier of the learning rate at the 0-based `step`."""
    if config.schedule == "constant":
        return 1
    progress = (step + 1) / (steps_per_epoch * config.epochs + 1)
    warm_up = progress / _WARM_UP_FRACTION
    cosine = (1 + math.cos(math.pi * progress)) / 2
    return min(warm_up, cosine)
