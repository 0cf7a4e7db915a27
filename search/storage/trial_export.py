"""Conversion of a search's trials to a pandas data frame or an Optuna study."""

import json
from collections.abc import Mapping, Sequence

import optuna
import pandas as pd
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import TrialState

from newstune.core.config import get_section
from newstune.core.errors import InputError
from newstune.search.racing.replicates import Candidate
from newstune.search.racing.subsampling import subsample_ranked
from newstune.search.storage.filenames import POINTS_FILE
from newstune.search.storage.reader import SearchReader
from newstune.search.storage.trials_csv import build_trial_row

_MAX_STUDY_POINTS = 5000  # a larger grid is subsampled for the study


def build_data_frame(reader: SearchReader) -> pd.DataFrame:
    """Return one row per replicate, or per point of a weight search."""
    if reader.is_race:
        race = reader.replay_race()
        metric = str(reader.metric)
        return pd.DataFrame(
            [build_trial_row(race, replicate, metric) for replicate in race.replicates]
        )
    if reader.kind == "all":
        frames = [
            build_data_frame(stage).assign(search=name)
            for name, stage in reader.open_stages().items()
        ]
        return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()
    path = reader.directory / POINTS_FILE
    return pd.read_csv(path) if path.is_file() else pd.DataFrame()


def build_optuna_study(reader: SearchReader) -> optuna.Study:
    """Return a study with one trial per candidate, or per point of a weight search.

    Raises:
        InputError: The search is a `search all`, which has several search spaces.
    """
    if not reader.is_race and reader.kind != "weights":
        raise InputError(
            f"{reader.directory} has several search spaces. Open one of its stages, such as "
            f"newstune.open_search({str(reader.directory / 'profiler')!r})."
        )
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(direction="maximize", study_name=reader.directory.resolve().name)
    study.add_trials(
        _build_candidate_trials(reader) if reader.is_race else _build_point_trials(reader)
    )
    return study


def _build_candidate_trials(reader: SearchReader) -> list[optuna.trial.FrozenTrial]:
    """Return a trial per candidate with a result. Its value is the mean of the shared seeds."""
    race = reader.replay_race()
    metric = str(reader.metric)
    candidates = [
        candidate for candidate in race.candidates if candidate.shared_replicates or candidate.error
    ]
    distributions = {}
    for key, distribution_config in get_section(reader.settings, "space").items():
        tried_values = [
            candidate.values[key] for candidate in candidates if key in candidate.values
        ]
        if tried_values and isinstance(distribution_config, Mapping):
            distributions[key] = _build_distribution(distribution_config, tried_values)

    trials = []
    for candidate in candidates:
        params = {key: _to_categorical_choice(value) for key, value in candidate.values.items()}
        epochs = candidate.shared_replicates[0].history if candidate.shared_replicates else []
        trial = optuna.trial.create_trial(
            state=_get_trial_state(candidate),
            value=None if candidate.error else candidate.mean,
            params=params,
            distributions={key: distributions[key] for key in params},
            intermediate_values={epoch: scores[metric] for epoch, scores in enumerate(epochs, 1)},
            user_attrs={"config": candidate.number, "seeds": len(candidate.shared_replicates)},
        )
        trials.append(trial)
    return trials


def _get_trial_state(candidate: Candidate) -> TrialState:
    if candidate.error:
        return TrialState.FAIL
    return TrialState.PRUNED if candidate.stopped else TrialState.COMPLETE


def _build_distribution(
    distribution_config: Mapping[str, object], tried_values: Sequence[object]
) -> BaseDistribution:
    """Return a distribution that covers `tried_values`, which may be outside the search space."""
    values = [*tried_values, distribution_config.get("low"), distribution_config.get("high")]
    numbers = [value for value in values if isinstance(value, int | float)]
    if len(numbers) < len(values):
        return CategoricalDistribution(
            list(dict.fromkeys(map(_to_categorical_choice, tried_values)))
        )
    low, high = min(numbers), max(numbers)
    is_log_scale = bool(distribution_config.get("log")) and low > 0
    if all(isinstance(number, int) for number in numbers):
        return IntDistribution(int(low), int(high), is_log_scale)
    return FloatDistribution(low, high, is_log_scale)


def _to_categorical_choice(value: object) -> str | float | None:
    if value is None or isinstance(value, str | int | float):
        return value
    return json.dumps(value, ensure_ascii=False)


def _build_point_trials(reader: SearchReader) -> list[optuna.trial.FrozenTrial]:
    frame = build_data_frame(reader)
    if frame.empty:
        return []
    objective = str(reader.settings["objective"])
    if len(frame) > _MAX_STUDY_POINTS:
        ranking = frame.sort_values(objective, ascending=False, kind="stable").index
        frame = frame.loc[subsample_ranked(ranking.tolist(), _MAX_STUDY_POINTS)]
    distributions: dict[str, BaseDistribution] = {}
    for axis in get_section(reader.settings, "axes"):
        name = axis if axis in frame else axis.lower()
        distributions[name] = FloatDistribution(frame[name].min(), frame[name].max())
    trials = []
    for row in frame.to_dict("records"):
        params = {name: row[name] for name in distributions}
        trials.append(
            optuna.trial.create_trial(
                params=params, distributions=distributions, value=row[objective]
            )
        )
    return trials
