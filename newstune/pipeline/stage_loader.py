"""Training a model from its `TrainingSpec`, and loading the external stages of a pipeline."""

import hashlib
from pathlib import Path
from typing import Any, Final

from newstune.core.errors import InputError
from newstune.core.labels import ANY_LABELS, ExpectedLabels
from newstune.core.progress import log_notice
from newstune.corpus.corpus import Corpus
from newstune.corpus.hash_lookup import load_corpus_by_hash
from newstune.models.base import SearchableModel
from newstune.models.config import ModelConfig
from newstune.models.datasets import Datasets
from newstune.models.events.pairs import PairModel
from newstune.models.events.triggers import TriggerModel
from newstune.models.nn.device import use_thread_count
from newstune.models.nn.stack_training import TrainingRun, group_into_stacks
from newstune.models.nn.training import TrainingMonitor, unwrap_result
from newstune.models.profiler.config import ProfilerConfig
from newstune.models.profiler.model import Profiler
from newstune.models.storage import WEIGHTS_FILENAME
from newstune.pipeline.corpus_checks import check_model_corpus
from newstune.pipeline.training_spec import PretrainedModelRef, TrainingSpec
from newstune.storage.paths import iter_candidate_paths

AnyModel = SearchableModel[Any, Any, Any]

SEARCHABLE_MODEL_CLASSES: Final[dict[str, type[AnyModel]]] = {
    "profiler": Profiler,
    "pairs": PairModel,
    "triggers": TriggerModel,
}
"""The model classes that have a search command, by kind."""


def get_expected_labels(config: ModelConfig) -> ExpectedLabels:
    """Return the sentence labels that a model's corpus may have. Only a profiler uses them."""
    return config.labels if isinstance(config, ProfilerConfig) else ANY_LABELS


def load_training_corpus(
    model_class: type[AnyModel],
    config: ModelConfig,
    spec: TrainingSpec,
    *,
    base_directory: Path | None = None,
    option: str = "--corpus",
) -> Corpus:
    """Load the corpus of a training spec, with its splits.

    Args:
        model_class: The class of the model to train.
        config: The model's config.
        spec: Has the corpus reference and its expected hash.
        base_directory: The directory of the export, from which a relative path is resolved.
        option: The command-line option that an error message suggests for a changed corpus.

    Raises:
        InputError: The corpus is missing, or its hash differs from `spec.corpus_hash`.
    """
    prepare = Corpus.with_splits if spec.held_out else model_class.prepare_corpus
    return load_corpus_by_hash(
        spec.corpus,
        spec.corpus_hash,
        labels=get_expected_labels(config),
        prepare=prepare,
        option=option,
        base_directory=base_directory,
    )


def train_model[Trained: AnyModel](
    model_class: type[Trained], config: ModelConfig, spec: TrainingSpec, corpus: Corpus
) -> Trained:
    """Train one model for each seed of `spec`, and return their ensemble.

    Training is the same as in a search, so it reproduces the search's model on the same machine.
    """
    datasets = Datasets(model_class, corpus)
    for warning in check_model_corpus(config, corpus):
        log_notice(warning)
    config = config.pin_revisions()
    for split in ("train", "dev") if corpus.splits else (None,):
        datasets.get_examples(config, split)  # encode on all cores, before the thread limit
    with use_thread_count(spec.threads):
        models: list[Trained] = []
        for seed_indices in group_into_stacks([config] * len(spec.seeds)):
            stack = [
                TrainingRun(config, spec.seeds[index], TrainingMonitor()) for index in seed_indices
            ]
            models += map(unwrap_result, datasets.train_stack(stack))
        return model_class.build_ensemble(models)


def get_model_source(model: AnyModel, model_directory: Path) -> TrainingSpec | PretrainedModelRef:
    """Return how to reproduce the trained model in `model_directory`.

    Returns:
        A `TrainingSpec`, or a `PretrainedModelRef` if the model cannot be retrained alone: a stage
        of a pipeline records no corpus, and a distilled model would need its teacher.
    """
    is_distilled = isinstance(model, Profiler) and model.metadata.distilled
    if model.metadata.corpus is None or is_distilled:
        return PretrainedModelRef(
            model=str(model_directory.resolve()),
            weights_hash=_compute_weights_hash(model_directory),
        )
    return TrainingSpec.parse_known_fields(dict(model.metadata), model_directory)


def load_model_corpus(model: AnyModel, model_directory: Path) -> Corpus:
    """Load the corpus that the model in `model_directory` was trained on.

    Raises:
        InputError: The model records no corpus, or the corpus is missing or has changed.
    """
    if model.metadata.corpus is None:
        raise create_missing_corpus_error(model_directory)
    spec = TrainingSpec.parse_known_fields(dict(model.metadata), model_directory)
    return load_training_corpus(type(model), model.config, spec, base_directory=model_directory)


def create_missing_corpus_error(model_directory: Path) -> InputError:
    return InputError(
        f"The model in {model_directory} records no training corpus. Specify --corpus."
    )


def load_external_stage_corpus(
    model_class: type[AnyModel], config: ModelConfig, spec: TrainingSpec
) -> Corpus:
    """Load the training corpus of a stage that is not trained on the pipeline's corpus."""
    return load_training_corpus(
        model_class, config, spec, option=f"--set {model_class.KIND}_from.corpus=PATH"
    )


def load_or_train_stage[Trained: AnyModel](
    model_class: type[Trained], config: ModelConfig, source: TrainingSpec | PretrainedModelRef
) -> Trained:
    """Return an external stage: train it from a `TrainingSpec`, or load a pretrained model.

    Raises:
        InputError: No candidate directory contains weights with the expected hash.
    """
    if isinstance(source, TrainingSpec):
        corpus = load_external_stage_corpus(model_class, config, source)
        return train_model(model_class, config, source, corpus)
    candidate_directories = (
        iter_candidate_paths(source.model, None) if source.weights_hash else [Path(source.model)]
    )
    for model_directory in candidate_directories:
        has_weights = (model_directory / WEIGHTS_FILENAME).is_file()
        if has_weights and source.weights_hash in (None, _compute_weights_hash(model_directory)):
            return model_class.load(model_directory)
    kind = model_class.KIND
    raise InputError(
        f"{source.model} no longer contains the {kind} model that the search used. The search "
        f"has a copy in model/{kind}: pass it with --set {kind}_from.model=DIRECTORY."
    )


def _compute_weights_hash(model_directory: Path) -> str:
    return hashlib.sha256((model_directory / WEIGHTS_FILENAME).read_bytes()).hexdigest()
