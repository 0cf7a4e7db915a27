"""Nested cross-validation of pair models, for a corpus without splits.

Each outer fold is scored with the candidate that is best in cross-validation on the other folds.
A model trained without folds a and b is used twice: its score on b counts for the selection for a,
and its score on a for b. Five folds thus need ten training runs per candidate instead of twenty.
Candidates are compared as single models. The outer folds and the export use ensembles.
"""

import copy
import itertools
from collections.abc import Callable, Collection, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from newstune.cluster.resources import TaskResources
from newstune.cluster.tasks import run_missing_tasks
from newstune.core.array_types import Ints
from newstune.core.errors import InputError
from newstune.core.file_io import atomic_write
from newstune.core.relations import INVERSE_RELATIONS
from newstune.corpus.corpus import Corpus
from newstune.corpus.document_groups import assign_groups
from newstune.corpus.splits import make_folds
from newstune.metrics.intervals import compute_mean_and_std
from newstune.metrics.relations import compute_relation_scores
from newstune.models.events.config import PairConfig
from newstune.models.events.mentions import Mentions
from newstune.models.events.pairs import PairModel
from newstune.models.manifest import SerializedModel
from newstune.search.execution.distributed_encoding import encode_on_cluster, fetch_encodings
from newstune.search.execution.trainable import ReplicateOutput, ReplicateStack
from newstune.search.execution.worker import prepare_worker
from newstune.search.model_search.checkpoint_store import CheckpointStore
from newstune.search.model_search.final_evaluation import FinalEvaluation
from newstune.search.model_search.trainer import ReplicateTrainer
from newstune.search.model_search.training_setup import TrainingSetup
from newstune.search.racing.race import Race
from newstune.search.racing.replicates import (
    Candidate,
    ParameterValues,
    ReplicateResult,
    ReplicateSpec,
)
from newstune.search.settings.model_search import PairSearchConfig
from newstune.search.storage.filenames import MODEL_DIRECTORY, OUTER_FOLDS_FILE
from newstune.search.storage.legacy import lacks_model_axis
from newstune.search.storage.summaries import Scores, WinnerScores

_DEFAULT_ENSEMBLE_SIZE = 3
_RELATION_COUNT = len(INVERSE_RELATIONS)


class NestedSetup(TrainingSetup):
    """A training setup whose documents are divided into folds.

    Attributes:
        document_folds: The fold of each of `documents`.
        ensemble_seeds: The seeds of the ensembles that the final evaluation trains.

    Raises:
        InputError: The corpus has fewer than 3 document groups.
    """

    confirms_finalists = False

    def __init__(self, settings: PairSearchConfig, corpus: Corpus) -> None:
        super().__init__(settings, corpus)
        self.document_folds = make_folds(assign_groups(self.documents), settings.folds)
        self.folds = range(max(self.document_folds) + 1)
        self.ensemble_seeds = list(range(settings.fresh_seeds or _DEFAULT_ENSEMBLE_SIZE))
        self._has_subevents = any(document.subevents for document in self.documents)
        if len(self.folds) < 3:
            raise InputError(
                f"{corpus.name}: nested cross-validation needs at least 3 folds, "
                f"got {len(self.folds)}. Use a corpus with more documents."
            )

    @property
    def selection_split(self) -> str:
        return "inner_folds"

    def train_without_folds(
        self, held_out_folds: Collection[int], values: ParameterValues, seeds: Sequence[int]
    ) -> PairModel:
        """Train an ensemble with one member per seed on all other folds."""
        config = self.build_config(values)
        assert isinstance(config, PairConfig)
        examples = self._get_examples(config, set(self.folds) - set(held_out_folds))
        return PairModel.train_ensemble(config, examples, seeds)

    def compute_confusions(self, model: PairModel, fold: int) -> Ints:
        """Return [document of the fold, gold, predicted]."""
        return model.compute_confusion_matrices(self._get_examples(model.config, [fold]))

    def compute_scores(self, confusion: Ints) -> Scores:
        return compute_relation_scores(confusion, self._has_subevents)

    def _get_examples(self, config: PairConfig, folds: Collection[int]) -> list[Mentions]:
        examples = zip(self.datasets.get_examples(config, None), self.document_folds, strict=True)
        return [example for example, fold in examples if fold in folds]


class NestedTrainer(ReplicateTrainer):
    """Runs the inner cross-validation of each replicate. Its history has a single entry."""

    _setup: NestedSetup

    def train_replicates(self, stack: ReplicateStack) -> list[ReplicateOutput]:
        return [ReplicateOutput(self._cross_validate(spec)) for spec in stack]

    def _cross_validate(self, spec: ReplicateSpec) -> ReplicateResult:
        setup = self._setup
        # For each outer fold: the confusion matrix of the cross-validation on the other folds.
        confusions = np.zeros((len(setup.folds), _RELATION_COUNT, _RELATION_COUNT), np.int64)
        for first_fold, second_fold in itertools.combinations(setup.folds, 2):
            model = setup.train_without_folds([first_fold, second_fold], spec.values, [spec.seed])
            confusions[second_fold] += setup.compute_confusions(model, first_fold).sum(0)
            confusions[first_fold] += setup.compute_confusions(model, second_fold).sum(0)

        scores = setup.compute_scores(confusions.sum(0))
        for fold in setup.folds:
            scores[f"without_fold_{fold}"] = setup.compute_scores(confusions[fold])[setup.metric]
        return ReplicateResult.from_history(spec, [scores], setup.metric)


class _OuterTask(NamedTuple):
    """A task that trains a candidate without `fold` and scores it, or for None on all folds."""

    fold: int | None
    candidate_id: int
    values: ParameterValues


def evaluate_outer_folds(
    setup: NestedSetup, race: Race, checkpoints: CheckpointStore, resources: TaskResources
) -> FinalEvaluation:
    """Score each outer fold, and train the candidate that is best over all inner folds."""
    ranking = race.rank_candidates()
    winner = ranking[0]
    fold_winners = [_select_best_without_fold(fold, ranking) for fold in setup.folds]
    tasks = [_OuterTask(None, winner.number, winner.values)]
    for fold, fold_winner in enumerate(fold_winners):
        tasks.append(_OuterTask(fold, fold_winner.number, fold_winner.values))
    _run_outer_tasks(setup, tasks, checkpoints, resources)
    model = PairModel.read_serialized(checkpoints.get_outer_fold_path(None, winner.number))

    model_count = 1 + len(setup.ensemble_seeds)
    shape = (len(setup.documents), model_count, _RELATION_COUNT, _RELATION_COUNT)
    confusions = np.zeros(shape, np.int64)
    for fold, fold_winner in enumerate(fold_winners):
        path = checkpoints.get_outer_fold_path(fold, fold_winner.number)
        confusions[np.equal(setup.document_folds, fold)] = np.load(path)
    ensemble_confusion = confusions[:, 0].sum(0)

    scores = WinnerScores(
        scores={
            setup.selection_split: _compute_inner_scores(winner),
            "test": setup.compute_scores(ensemble_confusion),
        },
        pairs=int(ensemble_confusion.sum()),
        chosen_by_fold=[candidate.number for candidate in fold_winners],
    )
    writers: dict[str, Callable[[Path], None]] = {
        MODEL_DIRECTORY: model.save,
        OUTER_FOLDS_FILE: partial(_write_outer_folds, setup, confusions),
    }
    return FinalEvaluation(winner.number, setup.ensemble_seeds, scores, writers=writers)


def _write_outer_folds(setup: NestedSetup, confusions: Ints, path: Path) -> None:
    np.savez_compressed(
        path,
        confusions=confusions[:, 0],
        groups=assign_groups(setup.documents),
        seeds=setup.ensemble_seeds,
        by_seed=confusions[:, 1:],
    )


def _run_outer_tasks(
    setup: NestedSetup,
    tasks: Sequence[_OuterTask],
    checkpoints: CheckpointStore,
    resources: TaskResources,
) -> None:
    """Run the tasks that have no saved result, and save theirs for later extensions."""

    def has_result(task: _OuterTask) -> bool:
        path = checkpoints.get_outer_fold_path(task.fold, task.candidate_id)
        return path.exists() and (task.fold is None or not lacks_model_axis(np.load(path)))

    def save_result(task: _OuterTask, result: SerializedModel | Ints) -> None:
        path = checkpoints.get_outer_fold_path(task.fold, task.candidate_id)
        if isinstance(result, SerializedModel):
            result.save(path)
        else:
            with atomic_write(path) as temp_path:
                np.save(temp_path, result)

    def encode_documents(task: _OuterTask) -> None:  # a resumed search may have lost its cache
        encoders = setup.build_config(task.values).get_encoders()
        encode_on_cluster(setup.documents, encoders, resources)

    run_missing_tasks(
        _run_outer_task,
        setup,
        tasks,
        resources,
        label="Scoring the outer folds",
        has_result=has_result,
        save_result=save_result,
        prepare_item=encode_documents,
    )


def _run_outer_task(setup: NestedSetup, task: _OuterTask) -> SerializedModel | Ints:
    """Return the model to export, or an outer fold's confusion matrices.

    The matrices are [document, model, gold, predicted]: the ensemble's, then each member's.
    """
    config = setup.build_config(task.values)
    prepare_worker()
    fetch_encodings(setup.documents, config.get_encoders())
    if task.fold is None:
        members = [setup.datasets.train(config, seed) for seed in setup.ensemble_seeds]
        return setup.datasets.model_class.build_ensemble(members).serialize()
    ensemble = setup.train_without_folds([task.fold], task.values, setup.ensemble_seeds)
    models = [ensemble, *_split_ensemble(ensemble)]
    return np.stack([setup.compute_confusions(model, task.fold) for model in models], axis=1)


def _split_ensemble(ensemble: PairModel) -> list[PairModel]:
    models = [copy.copy(ensemble) for _ in ensemble.members]
    for model, member in zip(models, ensemble.members, strict=True):
        model.members = (member,)
    return models


def _compute_inner_scores(candidate: Candidate) -> Scores:
    means, _ = compute_mean_and_std(
        [replicate.history[0] for replicate in candidate.shared_replicates]
    )
    return means


def _select_best_without_fold(fold: int, ranking: Sequence[Candidate]) -> Candidate:
    return max(
        ranking, key=lambda candidate: _compute_inner_scores(candidate)[f"without_fold_{fold}"]
    )
