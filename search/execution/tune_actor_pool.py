"""Running a race on Ray Tune, which serves as a pool of reusable actors.

The race samples, prunes and resumes by itself, so Tune's loggers, snapshots and signal handler are
off. Tune places the actors on the cluster, and replaces those that die.
"""

import gc
import logging
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from ray import tune
from ray.tune.experiment import Trial as TuneTrial

from newstune.cluster.resources import TaskResources
from newstune.cluster.tasks import MAX_ATTEMPTS
from newstune.cluster.worker_context import WorkerContext
from newstune.core.environment import override_environment_variable
from newstune.core.progress import log_notice
from newstune.search.execution.budget import TimeBudget
from newstune.search.execution.stack_queue import DataPreparer, StackQueue
from newstune.search.execution.trainable import (
    OUTPUT_KEY,
    ReplicateOutput,
    ReplicateStack,
    StackOutput,
    StackTrainable,
    StackTrainer,
)
from newstune.search.execution.tune_adapters import NewestFirstScheduler, StackDispatcher
from newstune.search.racing.replicates import ReplicateResult
from newstune.search.racing.stacks import StackedRace

# Tune retains every trial and slows down, so a long search is several `tune.run` calls (rounds).
_TRIALS_PER_ROUND = 400
_TRIALS_PER_WORKER = 50  # used if it gives a larger round
_TUNE_ENVIRONMENT = {
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",  # MLflow and the journal hold the results
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000",  # the journal resumes a search, not Tune's snapshots
    "TUNE_MAX_PENDING_TRIALS_PG": "1000",  # the dispatcher sets the limit, as the cluster grows
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_PRINT_ALL_TRIAL_ERRORS": "0",
    "TUNE_FORCE_TRIAL_CLEANUP_S": "1",
    "RAY_CHDIR_TO_TRIAL_DIR": "0",
    "RAY_AIR_NEW_OUTPUT": "0",
}


def run_race(
    race: StackedRace,
    preparer: DataPreparer,
    trainer: StackTrainer,
    resources: TaskResources,
    budget: TimeBudget,
    on_result: Callable[[ReplicateOutput], None],
) -> None:
    """Train replicates until the race is finished.

    Args:
        race: Selects the replicates.
        preparer: Prepares their data, from the driver.
        trainer: Trains them on the workers.
        resources: The default resources of one Tune trial.
        budget: Paused while data is prepared.
        on_result: Called with each replicate's output. It must record the result in `race`.
    """
    worker_context = WorkerContext.from_driver(resources)
    trainable = tune.with_parameters(StackTrainable, trainer=trainer, worker_context=worker_context)
    queue = StackQueue(race, preparer, resources, lambda: budget.elapsed_seconds)
    while specs := queue.get_pending_specs():
        with budget.pause():
            for spec in specs:
                preparer.prepare_data(spec, resources)
        _run_round(trainable, queue, on_result)
        gc.collect()


def _run_round(
    trainable: type[tune.Trainable], queue: StackQueue, on_result: Callable[[ReplicateOutput], None]
) -> None:
    """Run Tune trials with equal resources, until the queue or the round size ends the round."""
    queue.start_round()
    dispatcher = StackDispatcher(queue, _get_round_size)
    with _configure_tune(), tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        tune.run(
            trainable,
            search_alg=dispatcher,
            scheduler=NewestFirstScheduler(),
            callbacks=[_ResultCallback(dispatcher, queue, on_result)],
            num_samples=-1,
            resources_per_trial={"cpu": queue.resources.cpus, "gpu": queue.resources.gpus},
            reuse_actors=True,
            storage_path=directory,
            trial_dirname_creator=lambda trial: trial.trial_id,
            raise_on_failed_trial=False,
            verbose=0,
        )


@contextmanager
def _configure_tune() -> Iterator[None]:
    """Set Tune's environment and log level in the block only, as the caller may use Tune too."""
    logger = logging.getLogger("ray.tune")
    with ExitStack() as exit_stack:
        for name, value in _TUNE_ENVIRONMENT.items():
            exit_stack.enter_context(override_environment_variable(name, value))
        exit_stack.callback(logger.setLevel, logger.level)
        logger.setLevel(logging.CRITICAL)
        yield


def _get_round_size(worker_count: int) -> int:
    return max(_TRIALS_PER_ROUND, _TRIALS_PER_WORKER * worker_count)


class _ResultCallback(tune.Callback):
    """Handles results, retries the replicates of dead workers, and checks for a timeout."""

    def __init__(
        self,
        dispatcher: StackDispatcher,
        queue: StackQueue,
        on_result: Callable[[ReplicateOutput], None],
    ) -> None:
        self._dispatcher = dispatcher
        self._queue = queue
        self._on_result = on_result
        self._running_trial_ids: set[str] = set()
        self._fatal_error: Exception | None = None

    def on_trial_start(
        self, iteration: int, trials: list[TuneTrial], trial: TuneTrial, **info: object
    ) -> None:
        self._running_trial_ids.add(trial.trial_id)

    def on_trial_result(
        self,
        iteration: int,
        trials: list[TuneTrial],
        trial: TuneTrial,
        result: dict[str, object],
        **info: object,
    ) -> None:
        stack = self._end_trial(trial)
        stack_output = result.pop(OUTPUT_KEY)  # popped, since Tune keeps a trial's last result
        assert isinstance(stack_output, StackOutput)
        if stack_output.has_crashed and len(stack) > 1:
            self._queue.split_and_retry(stack, stack_output.is_out_of_memory)
        elif stack_output.is_out_of_memory and self._queue.retry_with_max_resources(stack):
            log_notice(
                f"Config {stack[0].number} ran out of memory, and is retried with more resources"
            )
        else:
            for replicate_output in stack_output.outputs:
                self._deliver_output(replicate_output)

    def on_trial_error(
        self, iteration: int, trials: list[TuneTrial], trial: TuneTrial, **info: object
    ) -> None:
        """Handle a dead worker process or node. Training errors arrive as results instead."""
        for spec in self._end_trial(trial):
            death_count = self._queue.record_worker_death(spec)
            if death_count < MAX_ATTEMPTS:
                log_notice(
                    f"Config {spec.number}, seed {spec.seed} is retried, because its worker died"
                )
                is_last_attempt = death_count == MAX_ATTEMPTS - 1
                if not (is_last_attempt and self._queue.retry_with_max_resources((spec,))):
                    self._queue.retry_stack((spec,))
                continue
            reason = f"its worker died {MAX_ATTEMPTS} times, possibly out of memory"
            failed_replicate = ReplicateResult(
                spec.number, spec.seed, error=reason, ended=time.time()
            )
            self._deliver_output(
                ReplicateOutput(failed_replicate, traceback=str(trial.get_error() or reason))
            )

    def _end_trial(self, trial: TuneTrial) -> ReplicateStack:
        stack: ReplicateStack = trial.config["stack"]
        self._running_trial_ids.discard(trial.trial_id)
        self._dispatcher.on_trial_end()
        self._queue.on_stack_end(stack)
        return stack

    def _deliver_output(self, output: ReplicateOutput) -> None:
        try:
            self._on_result(output)
        except Exception as error:  # if raised here, Tune would fail the trial and continue
            self._fatal_error = error

    def on_step_end(self, iteration: int, trials: list[TuneTrial], **info: object) -> None:
        if self._fatal_error:
            raise self._fatal_error
        self._dispatcher.worker_counter.check_timeout(has_worker=bool(self._running_trial_ids))
