"""The settings of a weight search."""

import math
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, PositiveInt, field_validator, model_validator

from newstune.core.config import RawContent, flatten_dict, get_section, unflatten_dict
from newstune.corpus.event_types import TypeSet
from newstune.ilp.solver_config import SolverConfig, SolverName
from newstune.ilp.terms import INTRA_TYPES
from newstune.ilp.weights import Weights
from newstune.metrics.coreference import Metric
from newstune.metrics.matching import MatchRule
from newstune.models.encoder.config import SMALL_ENCODER, EncoderConfig
from newstune.models.storage import STAGES
from newstune.pipeline.config import PipelineConfig
from newstune.pipeline.scoring_config import ScoringConfig
from newstune.search.settings.base import (
    CORPUS_OPTION,
    ENCODER_HELP,
    Duration,
    SearchConfig,
    build_default_directory,
)
from newstune.search.settings.defaults import SearchDefaults
from newstune.search.settings.options import SearchOption
from newstune.search.settings.weight_space import WeightAxis, WeightSpace

WeightSearchMethod = Literal["sweep", "grid", "optimize"]

DEFAULT_CORPUS = "ecb-ceo"
MAX_GRID_POINTS = 2_000_000
MAX_SWEEP_POINTS = 20_000
_DEFAULT_METHOD: WeightSearchMethod = "optimize"

_PAPER_AXES: RawContent = {name: {} for name in ("k_m", "k_c", "k_l", "k_s", "k_n")}
# A large K_N links all mentions and a large K_L none. Both score badly and are slow to solve.
_CONTINUOUS_AXES: RawContent = {
    "k_m": {"low": 0},
    "k_c": {"low": 0},
    **{f"k_l.{code}": {"low": 0, "high": 2} for code in INTRA_TYPES},
    "k_s": {"low": 0},
    "k_n": {"low": 0, "high": 2},
}


class WeightSearchConfig(SearchConfig):
    """The settings of a search for the ILP's weights, on a corpus or on a problems file.

    Attributes:
        axes: By weight, the range to search, in the order of a sweep.
        fixed: The values of the weights that are not searched.
        choose: `plateau` selects the maximum of the smoothed scores, and `optimize` then keeps only
            the weights that the tuning documents support. `top` selects the highest-scoring point,
            which is often noise.
        folds: The number of folds for cross-fitting the training documents, and for
            cross-validating the selection.
        seed: The first seed of the models, and the seed of Optuna's sampler.
        calibrate: Fit a calibration of the pair probabilities on the tuning documents.
        thresholds: With predicted mentions, the candidate values of the detector threshold. If
            empty, the detector keeps its own threshold.
        models: The configs of the models that the search trains.
    """

    KIND = "weights"
    PRESET_NAMES = ("weights", "weights-predicted")
    MODEL_KINDS = STAGES

    corpus: Annotated[str | None, CORPUS_OPTION] = None
    problems: Annotated[
        str | None, SearchOption(str, "A file of your own pair scores, instead of a corpus.")
    ] = None
    method: Annotated[
        WeightSearchMethod,
        SearchOption(
            WeightSearchMethod,
            "The paper's sweep, its whole grid, or continuous weights (the default).",
        ),
    ] = _DEFAULT_METHOD
    budget: Annotated[
        Duration | None,
        Field(exclude=True),  # not stored, so that a search resumes with any budget
        SearchOption(
            str,
            "Total time for choosing the weights over all runs of this search, such as 90s or 2h. "
            "Training is not counted. Exports the best so far; a larger budget continues.",
        ),
    ] = None
    objective: Annotated[Metric, SearchOption(Metric, "The metric to maximize (default: avg).")] = (
        "avg"
    )
    match: Annotated[
        MatchRule,
        SearchOption(
            MatchRule, "The objective matches mentions by span (the default), or by span and type."
        ),
    ] = "span"
    types: Annotated[
        TypeSet | None,
        SearchOption(
            TypeSet, "The event types to score. By default kbp-2016 on the LDC's packages."
        ),
    ] = None
    tune_on: Annotated[
        list[str] | None,
        Field(min_length=1),
        SearchOption(
            str, "Tuning splits: `a,b` averages scores, `a+b` pools (default: train+dev)."
        ),
    ] = None
    report_on: Annotated[
        list[str] | None,
        SearchOption(str, "Splits to score after tuning, or `none`. By default all other splits."),
    ] = None
    axes: dict[str, WeightAxis] = Field({}, min_length=1)
    fixed: Weights = Weights()
    choose: Literal["plateau", "top"] = "plateau"
    trials: Annotated[
        PositiveInt,
        SearchOption(
            int, "Number of points that `optimize` tries before its line searches (default: 60)."
        ),
    ] = 60
    folds: int = Field(5, ge=2, le=20)
    seed: int = Field(0, ge=0, lt=2**31)
    seeds: Annotated[
        PositiveInt,
        Field(le=100),
        SearchOption(int, "The number of model seeds to tune the weights on (default: 3)."),
    ] = 1
    calibrate: bool = False
    thresholds: list[Annotated[float, Field(gt=0, lt=1)]] = Field([], max_length=100)
    solver: Annotated[
        SolverConfig,
        SearchOption(
            SolverName,
            "`auto` (the default) uses Gurobi, with CBC as the fallback for each solve.",
            key="solver.name",
        ),
    ] = SolverConfig()
    mentions: Annotated[
        str, SearchOption(str, "`gold` (the default), `predicted`, or a TBF file.")
    ] = "gold"
    profiler: Annotated[
        str | None, SearchOption(str, "A trained profiler. Without it, a default one is trained.")
    ] = None
    pairs: Annotated[
        str | None, SearchOption(str, "A trained pair model. Without it, a default one is trained.")
    ] = None
    triggers: Annotated[
        str | None,
        SearchOption(str, "A trigger search directory or model, whose config is retrained."),
    ] = None
    encoder: Annotated[EncoderConfig, SearchOption(str, ENCODER_HELP, key="encoder.name")] = (
        EncoderConfig()
    )
    models: PipelineConfig = PipelineConfig()

    @classmethod
    def _merge_with_defaults(
        cls, content: RawContent, options: RawContent, defaults: SearchDefaults
    ) -> RawContent:
        if "corpus" in options or "problems" in options:  # either replaces both of the file's
            content = {key: content[key] for key in content if key not in ("corpus", "problems")}
        if "axes" not in content:
            method = options.get("method", content.get("method", _DEFAULT_METHOD))
            content = content | {"axes": _CONTINUOUS_AXES if method == "optimize" else _PAPER_AXES}
        merged = unflatten_dict(options, base=content)
        if not merged.get("problems"):
            merged.setdefault("corpus", DEFAULT_CORPUS)
            merged = _apply_presets(merged, defaults)

        encoder = merged.setdefault("encoder", {})
        if isinstance(encoder, dict) and str(merged.get("corpus")).lower() == "sample":
            encoder.setdefault("name", SMALL_ENCODER)
        if isinstance(merged.get("models", {}), dict):
            merged["models"] = _build_model_configs(merged, defaults)
        return merged

    @field_validator("tune_on", "report_on", mode="before", json_schema_input_type=object)
    @classmethod
    def _parse_split_names(cls, raw_value: object) -> object:
        if isinstance(raw_value, str | int):
            raw_value = [] if str(raw_value).lower() == "none" else str(raw_value).split(",")
        return (
            [str(name).strip() for name in raw_value] if isinstance(raw_value, list) else raw_value
        )

    @model_validator(mode="after")
    def _validate_source_and_axes(self) -> Self:
        if bool(self.corpus) == bool(self.problems):
            raise ValueError(
                "set either corpus or problems, "
                f"got corpus={self.corpus!r}, problems={self.problems!r}"
            )
        has_models = self.profiler or self.pairs or self.triggers or self.seeds > 1
        if self.problems and (has_models or self.types or self.mentions != "gold"):
            raise ValueError(
                "a problems file has its own scores: remove profiler, pairs, triggers, seeds, "
                "types and mentions"
            )
        if (self.space.directions.sum(0) > 1).any():
            raise ValueError(
                f"axes: two axes must not set the same weight, got {', '.join(self.axes)}"
            )

        counts = [axis.value_count for axis in self.axes.values()]
        grid_is_too_large = self.method == "grid" and math.prod(counts) > MAX_GRID_POINTS
        sweep_is_too_long = self.method == "sweep" and sum(counts) > MAX_SWEEP_POINTS
        if grid_is_too_large or sweep_is_too_long:
            raise ValueError(
                f"axes: too many points (the limit is {MAX_GRID_POINTS:,} for a grid, and "
                f"{MAX_SWEEP_POINTS:,} for a sweep). Use larger steps, or --method optimize."
            )
        return self

    def get_extensible_keys(self, previous: Self) -> set[str]:
        keys = {"trials"} if self.trials >= previous.trials else set()
        axes = self.axes
        contains = (
            WeightAxis.contains_range if self.method == "optimize" else WeightAxis.contains_values
        )
        if all(
            name in axes and contains(axes[name], old_axis)
            for name, old_axis in previous.axes.items()
        ):
            keys.add("axes")
        return keys

    @property
    def requires_support(self) -> bool:
        """Whether a weight leaves its lower bound only if the tuning documents show a gain."""
        return self.method == "optimize" and self.choose == "plateau"

    @property
    def space(self) -> WeightSpace:
        return WeightSpace.from_axes(self.axes, self.fixed)

    @property
    def scoring(self) -> ScoringConfig:
        mentions: Literal["gold", "predicted"] = "gold"
        if self.mentions == "predicted":
            mentions = "predicted"
        return ScoringConfig(mentions=mentions, match=self.match, types=self.types)

    def get_default_directory(self) -> Path:
        return build_default_directory(self.KIND, self.problems or str(self.corpus))


def _apply_presets(settings: RawContent, defaults: SearchDefaults) -> RawContent:
    """Add the defaults of a search on a corpus, which depend on `mentions`."""
    preset = flatten_dict(defaults.get_preset("weights"))
    if settings.get("mentions") == "predicted":
        preset |= flatten_dict(defaults.get_preset("weights-predicted"))
    if str(settings["corpus"]).lower() == "sample":
        preset["seeds"] = 1
    user_keys = flatten_dict(settings)
    # Skip a preset key if the user set it, or set its enclosing section to a non-mapping value.
    missing_keys = [
        key
        for key in preset
        if not any(f"{key}.".startswith(f"{user_key}.") for user_key in user_keys)
    ]
    return unflatten_dict({key: preset[key] for key in missing_keys}, base=settings)


def _build_model_configs(settings: RawContent, defaults: SearchDefaults) -> RawContent:
    """Fill in each model's defaults, and the search's encoder unless the model sets its own."""
    models = unflatten_dict(flatten_dict(get_section(settings, "models")))
    encoder = flatten_dict(get_section(settings, "encoder"), "encoder.")
    for stage in STAGES:
        if isinstance(models.get(stage, {}), dict):
            models[stage] = defaults.fill_model_config(
                stage, encoder | flatten_dict(get_section(models, stage))
            )
    return models
