"""The final evaluation of a profiler search, which selects an ensemble from all replicates."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, cast

import torch

from newstune.core.array_types import Floats
from newstune.models.nn.gpu import get_device_name
from newstune.models.profiler.config import EnsembleMember, ProfilerConfig
from newstune.models.profiler.examples import Example
from newstune.models.profiler.latency import measure_seconds_per_article
from newstune.models.profiler.model import Profiler
from newstune.models.profiler.validation import ValidationLabels
from newstune.pipeline.stage_loader import AnyModel
from newstune.search.model_search.checkpoint_store import CheckpointStore
from newstune.search.model_search.ensemble_selection import EnsembleSelector
from newstune.search.model_search.final_evaluation import FinalEvaluation, HoldoutEvaluator
from newstune.search.model_search.training_setup import TrainingSetup
from newstune.search.racing.race import Race
from newstune.search.racing.replicates import ReplicateResult
from newstune.search.storage.filenames import ENSEMBLE_DIRECTORY
from newstune.search.storage.summaries import (
    CROSS_VALIDATED,
    EnsembleMemberSummary,
    EnsembleSummary,
    PredictionTime,
)


class _EnsembleCandidate(NamedTuple):
    """A replicate that ensemble selection can choose, and its validation probabilities."""

    replicate: ReplicateResult
    probabilities: Floats


class ProfilerEvaluator(HoldoutEvaluator):
    """A holdout evaluation that ends with greedy ensemble selection."""

    def _add_ensemble(
        self, evaluation: FinalEvaluation, winner_models: Sequence[AnyModel]
    ) -> FinalEvaluation:
        winner = cast(Profiler, winner_models[0])
        examples: list[Example] = self._setup.datasets.get_examples(winner.config, "dev")
        gold = ValidationLabels(winner.config, examples)
        candidates = _list_ensemble_candidates(self._race, self._checkpoints)
        winner_replicates = self._race.candidates[evaluation.winner_id].fresh_replicates
        winner_probabilities = []
        for replicate, model in zip(winner_replicates, winner_models, strict=True):
            probabilities = self._checkpoints.load_probabilities(replicate)
            if probabilities is None:  # the file was deleted, or an earlier release saved none
                probabilities = _predict_probabilities(cast(Profiler, model), examples, gold)
                candidates.append(_EnsembleCandidate(replicate, probabilities))
            winner_probabilities.append(probabilities)

        selector = EnsembleSelector(
            [candidate.probabilities for candidate in candidates], gold, winner.config
        )
        selected_members = [
            (candidates[index].replicate, count)
            for index, count in selector.select_members().most_common()
        ]
        ensemble = self._build_ensemble(selected_members)

        (ensemble_scores,) = self._score_models([ensemble])
        estimate = selector.cross_validate(winner_probabilities)
        if estimate:
            ensemble_scores[CROSS_VALIDATED] = estimate.scores
        prediction_times = self._map_models(_measure_prediction_time, [winner, ensemble])
        members = []
        for replicate, count in selected_members:
            members.append(
                EnsembleMemberSummary(config=replicate.number, seed=replicate.seed, weight=count)
            )
        update = {
            "ensemble": ensemble_scores,
            "ensemble_choice": EnsembleSummary(
                candidates=len(candidates),
                members=members,
                gain=estimate.gain if estimate else None,
            ),
            "prediction": dict(zip(["winner", "ensemble"], prediction_times, strict=True)),
        }
        scores = evaluation.scores.model_copy(update=update)
        writers = {**evaluation.writers, ENSEMBLE_DIRECTORY: ensemble.save}
        return replace(evaluation, scores=scores, ensemble=(ensemble.config, [0]), writers=writers)

    def _build_ensemble(self, selected_members: Sequence[tuple[ReplicateResult, int]]) -> Profiler:
        """Combine the selected replicates, each with its weight."""
        members = []
        for replicate, weight in selected_members:
            config = cast(ProfilerConfig, self._build_config(replicate))
            members.append(EnsembleMember(weight=weight, seed=replicate.seed, config=config))
        models = self._load_models([replicate for replicate, _ in selected_members])
        ensemble_config = ProfilerConfig.from_ensemble_members(members)
        return Profiler.combine_members(ensemble_config, cast(list[Profiler], models))


def _measure_prediction_time(setup: TrainingSetup, model: AnyModel) -> PredictionTime:
    examples = setup.datasets.get_examples(model.config, "dev")
    return PredictionTime(
        seconds=measure_seconds_per_article(cast(Profiler, model), examples),
        encoders=[encoder.config.name for encoder in model.config.get_encoders()],
        device=get_device_name(),
        threads=torch.get_num_threads(),
    )


def _list_ensemble_candidates(race: Race, checkpoints: CheckpointStore) -> list[_EnsembleCandidate]:
    """Return the replicates with saved probabilities, in an order independent of completion time.

    An extension omits the replicates whose models were deleted after an earlier ensemble selection.
    """
    earlier_replicates = (
        race.replicates[: race.replicate_count_at_extension] if race.earlier_test_count else []
    )
    deleted_keys = {
        (replicate.number, replicate.seed)
        for replicate in earlier_replicates
        if not checkpoints.has_model(replicate)
    }
    ensemble_candidates = []
    for candidate in race.candidates:
        for replicate in candidate.shared_replicates + candidate.fresh_replicates:
            probabilities = checkpoints.load_probabilities(replicate)
            is_deleted = (replicate.number, replicate.seed) in deleted_keys
            if probabilities is not None and not candidate.error and not is_deleted:
                ensemble_candidates.append(_EnsembleCandidate(replicate, probabilities))
    return ensemble_candidates


def _predict_probabilities(
    model: Profiler, examples: Sequence[Example], gold: ValidationLabels
) -> Floats:
    segment_probabilities = torch.cat(
        [profile.probabilities for profile in model.predict(examples)]
    )
    probabilities: Floats = segment_probabilities.numpy()[None, gold.is_labelled]
    return probabilities
