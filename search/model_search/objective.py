"""The parts that distinguish one kind of model search from another."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from newstune.cluster.resources import TaskResources
from newstune.corpus.corpus import Corpus
from newstune.search.execution.trainable import StackTrainer
from newstune.search.model_search.checkpoint_store import CheckpointStore
from newstune.search.model_search.encoding_preparer import EncodingPreparer
from newstune.search.model_search.final_evaluation import FinalEvaluation, HoldoutEvaluator
from newstune.search.model_search.nested_cv import NestedSetup, NestedTrainer, evaluate_outer_folds
from newstune.search.model_search.profiler_evaluation import ProfilerEvaluator
from newstune.search.model_search.trainer import ProfilerTrainer, ReplicateTrainer
from newstune.search.model_search.training_setup import TrainingSetup
from newstune.search.racing.race import Race
from newstune.search.settings.model_search import (
    ModelSearchConfig,
    PairSearchConfig,
    ProfilerSearchConfig,
)


@dataclass(frozen=True)
class SearchObjective:
    """What a model search optimizes, as one part for each stage.

    Attributes:
        setup: The settings and the data, which all other parts share.
        preparer: Encodes the documents before a replicate trains. It stays on the driver.
        trainer: Trains the replicates. It is sent to the workers.
        evaluate_winner: Scores the winner of the finished race, and returns the files to export.
    """

    setup: TrainingSetup
    preparer: EncodingPreparer
    trainer: StackTrainer
    evaluate_winner: Callable[[Race, CheckpointStore, TaskResources], FinalEvaluation]


def build_holdout_objective(
    settings: ModelSearchConfig,
    corpus: Corpus,
    trainer_class: type[ReplicateTrainer] = ReplicateTrainer,
    evaluator_class: type[HoldoutEvaluator] = HoldoutEvaluator,
) -> SearchObjective:
    """Train on the training split, select on the validation split, and test on the rest."""
    setup = TrainingSetup(settings, corpus)

    def evaluate_winner(
        race: Race, checkpoints: CheckpointStore, resources: TaskResources
    ) -> FinalEvaluation:
        return evaluator_class(setup, race, checkpoints, resources).evaluate_winner()

    return SearchObjective(setup, EncodingPreparer(setup), trainer_class(setup), evaluate_winner)


def build_profiler_objective(settings: ProfilerSearchConfig, corpus: Corpus) -> SearchObjective:
    """Return a holdout objective that also selects an ensemble from all replicates."""
    return build_holdout_objective(settings, corpus, ProfilerTrainer, ProfilerEvaluator)


def build_nested_objective(settings: PairSearchConfig, corpus: Corpus) -> SearchObjective:
    """Select and test pair models by nested cross-validation."""
    setup = NestedSetup(settings, corpus)
    evaluate_winner = partial(evaluate_outer_folds, setup)
    return SearchObjective(setup, EncodingPreparer(setup), NestedTrainer(setup), evaluate_winner)
