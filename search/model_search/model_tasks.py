"""The Ray tasks of a final evaluation: retraining models, and calling a function on each model."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from newstune.cluster.resources import TaskResources
from newstune.cluster.tasks import run_missing_tasks, run_tasks
from newstune.models.config import ModelConfig
from newstune.models.manifest import SerializedModel
from newstune.pipeline.stage_loader import AnyModel
from newstune.search.execution.distributed_encoding import encode_on_cluster, fetch_encodings
from newstune.search.execution.worker import prepare_worker
from newstune.search.model_search.checkpoint_store import CheckpointStore
from newstune.search.model_search.training_setup import TrainingSetup
from newstune.search.racing.replicates import ReplicateResult

type ModelFunction[Result] = Callable[[TrainingSetup, AnyModel], Result]


class TrainedReplicate(NamedTuple):
    """A replicate of the race, and the config that it was trained with."""

    replicate: ReplicateResult
    config: ModelConfig


def load_or_retrain_models(
    setup: TrainingSetup,
    replicates: Sequence[TrainedReplicate],
    checkpoints: CheckpointStore,
    resources: TaskResources,
) -> list[AnyModel]:
    """Load the model of each of `replicates`, retraining those that were not saved."""

    def has_model(task: TrainedReplicate) -> bool:
        return checkpoints.has_model(task.replicate)

    def save_model(task: TrainedReplicate, model: SerializedModel) -> None:
        model.save(checkpoints.get_model_directory(task.replicate))

    def encode_documents(task: TrainedReplicate) -> None:
        encode_on_cluster(setup.documents, task.config.get_encoders(), resources)

    trains_encoder = any(
        task.config.encoder.trained_layers for task in replicates if not has_model(task)
    )
    run_missing_tasks(
        _retrain_model,
        setup,
        replicates,
        resources.get_maximum() if trains_encoder and resources.gpus else resources,
        label="Retraining the models that were not saved",
        has_result=has_model,
        save_result=save_model,
        prepare_item=encode_documents,
    )
    directories = [checkpoints.get_model_directory(task.replicate) for task in replicates]
    return [setup.datasets.model_class.load(directory) for directory in directories]


def _retrain_model(setup: TrainingSetup, task: TrainedReplicate) -> SerializedModel:
    prepare_worker()
    fetch_encodings(setup.documents, task.config.get_encoders())
    return setup.datasets.train(task.config, task.replicate.seed).serialize()


def map_models[Result](
    function: ModelFunction[Result],
    setup: TrainingSetup,
    models: Sequence[AnyModel],
    splits: Sequence[str],
    resources: TaskResources,
) -> list[Result]:
    """Call `function(setup, model)` for each model: on workers if they have GPUs, else here.

    Args:
        function: A module-level function.
        setup: The search's settings and data.
        models: The models, in the order of the results.
        splits: The splits that `function` reads. Their encodings must be in the driver's cache.
        resources: The default resources of a task.
    """
    if not resources.gpus:
        return [function(setup, model) for model in models]

    tasks = list(enumerate(model.serialize() for model in models))
    shared = (function, setup, splits)
    results = {}
    for (index, _), result in run_tasks(_call_with_model, shared, tasks, resources.get_maximum()):
        results[index] = result
    return [results[index] for index in range(len(models))]


def _call_with_model[Result](
    shared: tuple[ModelFunction[Result], TrainingSetup, Sequence[str]],
    task: tuple[int, SerializedModel],
) -> Result:
    function, setup, splits = shared
    _, serialized_model = task
    prepare_worker()
    model = setup.datasets.model_class.deserialize(serialized_model)
    fetch_encodings(setup.get_documents(splits), model.config.get_encoders())
    return function(setup, model)
