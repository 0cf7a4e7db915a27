"""Sampling of candidate configs with Optuna."""

import warnings
from collections.abc import Mapping, Sequence

import optuna
from optuna.trial import BaseTrial, FixedTrial, FrozenTrial
from pydantic import JsonValue

from newstune.core.config import flatten_dict
from newstune.search.racing.replicates import ParameterValues
from newstune.search.racing.settings import SamplerSettings
from newstune.search.racing.subsampling import subsample_ranked

Observation = tuple[ParameterValues, float]
"""A point of the space, and its score."""

_ENCODER_KEYS = ("encoder", "extra_encoders")
_STARTUP_TRIAL_COUNT = 8  # TPE samples at random until it has this many observations
_MAX_OBSERVATIONS = 300  # the time per proposal grows with the observation count
_OBSERVATIONS_PER_REUSE = 20  # a study is reused for one proposal per this many observations
_MAX_ATTEMPTS = 100  # to sample an untried point
_SEED_SPACING = 100_003  # exceeds the candidate count, so two searches share no study seed

optuna.logging.set_verbosity(optuna.logging.WARNING)


class CandidateSampler:
    """Proposes the starting points, and then points from TPE or random sampling.

    Further seeds revise a candidate's score, which Optuna does not support. The study is therefore
    rebuilt periodically, and a resumed search needs only its results.

    Args:
        settings: The search space and the sampler's options.
        has_gpus: Whether to sample the parameters that require a GPU.
    """

    def __init__(self, settings: SamplerSettings, has_gpus: bool = False) -> None:
        self._settings = settings
        self._space = {
            key: distribution
            for key, distribution in settings.space.items()
            if has_gpus or not distribution.needs_gpu
        }
        self._defaults = flatten_dict(settings.build_config({}).dump())
        self._seed = settings.sampler_seed * _SEED_SPACING % 2**31
        self._study: optuna.Study | None = None
        self._remaining_proposals = 0

    def propose_values(
        self, tried_values: Sequence[ParameterValues], observations: Sequence[Observation]
    ) -> ParameterValues | None:
        """Return the parameter values of the next candidate.

        Args:
            tried_values: The values of all earlier candidates.
            observations: The values and scores of the candidates that have results.

        Returns:
            None if `_MAX_ATTEMPTS` samples found no untried point.
        """
        seed = self._seed + len(tried_values)
        study = self._get_study(observations, seed)
        start = self._find_untried_start(tried_values)
        balanced_values = self._get_least_tried_choices(tried_values)
        if start is not None:
            return self._suggest_values(study.ask(), balanced_values | start)
        values = self._suggest_values(study.ask(), balanced_values)
        if values not in tried_values:
            return values
        # TPE tends to propose duplicates in a small space.
        random_study = _create_random_study(seed)
        for _ in range(1, _MAX_ATTEMPTS):
            values = self._suggest_values(random_study.ask(), {})
            if values not in tried_values:
                return values
        return None

    def propose_same_shape(
        self,
        reference_values: ParameterValues,
        tried_values: Sequence[ParameterValues],
        observations: Sequence[Observation],
    ) -> ParameterValues | None:
        """Return untried values with the same stack shape as `reference_values`.

        Returns:
            None if a starting point is still untried, or if the sample is a duplicate.
        """
        if self._find_untried_start(tried_values) is not None:
            return None
        shape_keys = self._settings.MODEL_CONFIG_CLASS.STACK_KEY_FIELDS
        shape_values = {
            key: value
            for key, value in reference_values.items()
            if key.partition(".")[0] in shape_keys
        }
        study = self._get_study(observations, self._seed + len(tried_values))
        values = self._suggest_values(study.ask(), shape_values)
        return None if values in tried_values else values

    def compute_importances(self, observations: Sequence[Observation]) -> dict[str, float]:
        """Return each parameter's importance, or {} if there are too few distinct scores."""
        study = optuna.create_study(direction="maximize")
        study.add_trials(self._build_optuna_trials(observations))
        distinct_scores = {trial.value for trial in study.trials}
        if len(distinct_scores) < _STARTUP_TRIAL_COUNT:
            return {}
        with warnings.catch_warnings(action="ignore"):
            return optuna.importance.get_param_importances(study)

    def _get_study(self, observations: Sequence[Observation], seed: int) -> optuna.Study:
        if self._study is None or self._remaining_proposals <= 0:
            self._study = self._create_study(observations, seed)
            self._remaining_proposals = len(observations) // _OBSERVATIONS_PER_REUSE
        self._remaining_proposals -= 1
        return self._study

    def _create_study(self, observations: Sequence[Observation], seed: int) -> optuna.Study:
        if self._settings.sampler == "random":
            return _create_random_study(seed)
        with warnings.catch_warnings(action="ignore"):  # `group` is marked experimental
            sampler = optuna.samplers.TPESampler(
                seed=seed, n_startup_trials=_STARTUP_TRIAL_COUNT, multivariate=True, group=True
            )
        study = optuna.create_study(direction="maximize", sampler=sampler)
        study.add_trials(self._build_optuna_trials(observations))
        return study

    def _find_untried_start(
        self, tried_values: Sequence[ParameterValues]
    ) -> ParameterValues | None:
        for start in self._settings.start_from:
            start_values = {
                key: value
                for key, value in start.items()
                if self._is_allowed_start_value(key, value)
            }
            if not any(_matches_start(values, start_values) for values in tried_values):
                return start_values
        return None

    def _get_least_tried_choices(self, tried_values: Sequence[ParameterValues]) -> ParameterValues:
        """Return the least tried choice of each parameter that has `evenly` set."""
        choices = {}
        for key, distribution in self._space.items():
            if distribution.evenly:
                used_choices = [values[key] for values in tried_values if key in values]
                choices[key] = min(distribution.get_example_values(), key=used_choices.count)
        return choices

    def _is_allowed_start_value(self, key: str, value: JsonValue) -> bool:
        """A starting point may be outside the space, except for its encoder parameters."""
        if key.partition(".")[0] not in _ENCODER_KEYS:
            return True
        return key in self._space and self._space[key].encode_value(value) is not None

    def _suggest_values(
        self, trial: BaseTrial, fixed_values: Mapping[str, JsonValue]
    ) -> ParameterValues:
        """Return a value for each active parameter, from `fixed_values` or else from `trial`."""
        values: ParameterValues = {}
        for key, distribution in self._space.items():
            if not distribution.is_active(self._defaults | values):
                continue
            if key in fixed_values:
                values[key] = fixed_values[key]
            else:
                values[key] = distribution.suggest_value(
                    trial, key, self._is_integer_parameter(key)
                )
        return values

    def _is_integer_parameter(self, key: str) -> bool:
        field = self._settings.MODEL_CONFIG_CLASS.model_fields.get(key)
        if field is None:  # such as `options.gate`, whose type only a plugin knows
            return self._settings.space[key].has_integer_bounds
        return field.annotation is int

    def _build_optuna_trials(self, observations: Sequence[Observation]) -> list[FrozenTrial]:
        trials = []
        ranked = sorted(observations, key=_get_score, reverse=True)
        for values, score in subsample_ranked(ranked, _MAX_OBSERVATIONS):
            # GPU-only parameters are missing if the search started without GPUs.
            complete_values = self._defaults | values
            params = {}
            for key, distribution in self._space.items():
                if distribution.is_active(complete_values):
                    params[key] = distribution.encode_value(complete_values.get(key))
            if None in params.values():  # a starting point may be outside the space
                continue
            fixed_trial = FixedTrial(params)
            self._suggest_values(fixed_trial, {})  # records each parameter's distribution
            trial = optuna.trial.create_trial(
                params=fixed_trial.params, distributions=fixed_trial.distributions, value=score
            )
            trials.append(trial)
        return trials


def _create_random_study(seed: int) -> optuna.Study:
    return optuna.create_study(sampler=optuna.samplers.RandomSampler(seed))


def _matches_start(values: ParameterValues, start: ParameterValues) -> bool:
    """Return whether `values` equals `start` on every key that both have."""
    return all(start[key] == value for key, value in values.items() if key in start)


def _get_score(observation: Observation) -> float:
    _, score = observation
    return score
