"""The final evaluation of a race on a corpus with splits. Only this stage reads the test splits."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from newstune.cluster.resources import TaskResources
from newstune.inspection.document_counts import DocumentCounts
from newstune.inspection.error_report import ErrorAnalysis
from newstune.inspection.evaluators import ModelEvaluator
from newstune.inspection.seed_counts import SEED_COUNTS_FILENAME, write_seed_counts
from newstune.metrics.intervals import compute_mean_and_std
from newstune.models.config import ModelConfig
from newstune.pipeline.stage_loader import AnyModel
from newstune.search.execution.distributed_encoding import encode_on_cluster
from newstune.search.model_search.checkpoint_store import CheckpointStore
from newstune.search.model_search.finalist_comparison import compare_finalists
from newstune.search.model_search.model_tasks import (
    ModelFunction,
    TrainedReplicate,
    load_or_retrain_models,
    map_models,
)
from newstune.search.model_search.training_setup import TrainingSetup
from newstune.search.racing.race import Race
from newstune.search.racing.replicates import ReplicateResult
from newstune.search.storage.filenames import ENSEMBLE_DIRECTORY, MODEL_DIRECTORY
from newstune.search.storage.summaries import FinalistComparison, SplitScores, WinnerScores


@dataclass(frozen=True)
class FinalEvaluation:
    """The winner of a search, its scores and the files to export.

    Attributes:
        winner_id: The winner's candidate id.
        seeds: The seeds of the exported model.
        ensemble: The config and the seeds of `ensemble/`, if there is one.
        errors: The exported model's errors on the validation split, if there is one.
        writers: By the name of each file or directory to export, a function that writes it to
            the given path.
    """

    winner_id: int
    seeds: list[int]
    scores: WinnerScores
    ensemble: tuple[ModelConfig, list[int]] | None = None
    errors: ErrorAnalysis | None = None
    writers: Mapping[str, Callable[[Path], None]] = field(default_factory=dict)


class HoldoutEvaluator:
    """Scores the winner of a finished race on the validation and test splits.

    Args:
        setup: The search's settings and data.
        race: The finished race.
        checkpoints: The models that the race saved.
        resources: The default resources of a task.
    """

    def __init__(
        self,
        setup: TrainingSetup,
        race: Race,
        checkpoints: CheckpointStore,
        resources: TaskResources,
    ) -> None:
        self._setup = setup
        self._race = race
        self._checkpoints = checkpoints
        self._resources = resources

    def evaluate_winner(self) -> FinalEvaluation:
        """Score the winner's fresh seeds. The first seed's model is the one to export."""
        winner = self._race.get_final_ranking()[0]
        seeds = [replicate.seed for replicate in winner.fresh_replicates]
        models = self._load_models(winner.fresh_replicates)

        seed_scores = self._score_models(models)
        means: SplitScores = {}
        stds: SplitScores = {}
        for split in self._setup.scored_splits:
            split_scores = [scores[split] for scores in seed_scores]
            means[split], stds[split] = compute_mean_and_std(split_scores)
        counts_by_split = list(zip(*self._map_models(_count_scored_splits, models), strict=True))
        scores = WinnerScores(
            scores=means,
            spread=stds,
            by_seed=dict(zip(map(str, seeds), seed_scores, strict=True)),
            finalists=self._compare_finalists(winner_counts=counts_by_split[0]),
        )

        (errors,) = self._map_models(_analyse_errors, models[:1])
        writers: dict[str, Callable[[Path], None]] = {
            MODEL_DIRECTORY: models[0].save,
            SEED_COUNTS_FILENAME: partial(
                write_seed_counts, seeds=seeds, counts_by_split=counts_by_split
            ),
        }
        evaluation = FinalEvaluation(
            winner.number, seeds[:1], scores, errors=errors, writers=writers
        )
        return self._add_ensemble(evaluation, models)

    def _compare_finalists(self, winner_counts: Sequence[DocumentCounts]) -> FinalistComparison:
        """Compare on the validation split. Only the winner is scored on the test splits."""
        winner, *others = self._race.get_final_ranking()
        counts_by_candidate = {winner.number: winner_counts}
        finalist_ids = {finalist.number for finalist in self._race.finalists or ()}
        for other in others:
            if other.number in finalist_ids and other.fresh_replicates:
                models = self._load_models(other.fresh_replicates)
                self._encode_splits(models, ["dev"])
                counts_by_candidate[other.number] = map_models(
                    _count_split, self._setup, models, ["dev"], self._resources
                )
        return compare_finalists(counts_by_candidate, self._setup.metric)

    def _add_ensemble(
        self, evaluation: FinalEvaluation, winner_models: Sequence[AnyModel]
    ) -> FinalEvaluation:
        """Combine `winner_models`, one per fresh seed of the winner, into an ensemble."""
        if len(winner_models) == 1:
            return evaluation
        ensemble = self._setup.datasets.model_class.build_ensemble(winner_models)
        (ensemble_scores,) = self._score_models([ensemble])
        return replace(
            evaluation,
            scores=evaluation.scores.model_copy(update={"ensemble": ensemble_scores}),
            ensemble=(ensemble.config, list(ensemble.metadata.seeds)),
            writers={**evaluation.writers, ENSEMBLE_DIRECTORY: ensemble.save},
        )

    def _build_config(self, replicate: ReplicateResult) -> ModelConfig:
        return self._setup.build_config(self._race.candidates[replicate.number].values)

    def _load_models(self, replicates: Sequence[ReplicateResult]) -> list[AnyModel]:
        tasks = [
            TrainedReplicate(replicate, self._build_config(replicate)) for replicate in replicates
        ]
        return load_or_retrain_models(self._setup, tasks, self._checkpoints, self._resources)

    def _encode_splits(self, models: Sequence[AnyModel], splits: Sequence[str]) -> None:
        documents = self._setup.get_documents(splits)
        for encoders in {tuple(model.config.get_encoders()) for model in models}:
            encode_on_cluster(documents, encoders, self._resources)

    def _score_models(self, models: Sequence[AnyModel]) -> list[SplitScores]:
        """Score models on the validation and test splits, encoding those first if necessary."""
        self._encode_splits(models, self._setup.scored_splits)
        return self._map_models(_score_model, models)

    def _map_models[Result](
        self, function: ModelFunction[Result], models: Sequence[AnyModel]
    ) -> list[Result]:
        setup = self._setup
        return map_models(function, setup, models, setup.scored_splits, self._resources)


def _score_model(setup: TrainingSetup, model: AnyModel) -> SplitScores:
    return {
        split: model.compute_scores(setup.datasets.get_examples(model.config, split))
        for split in setup.scored_splits
    }


def _count_split(setup: TrainingSetup, model: AnyModel, split: str = "dev") -> DocumentCounts:
    examples = setup.datasets.get_examples(model.config, split)
    return ModelEvaluator(model, examples, split).compute_document_counts()


def _count_scored_splits(setup: TrainingSetup, model: AnyModel) -> list[DocumentCounts]:
    return [_count_split(setup, model, split) for split in setup.scored_splits]


def _analyse_errors(setup: TrainingSetup, model: AnyModel) -> ErrorAnalysis:
    examples = setup.datasets.get_examples(model.config, "dev")
    title = f"{setup.selection_split}, by the winner's first seed"
    return ModelEvaluator(model, examples, title).analyse_errors()
