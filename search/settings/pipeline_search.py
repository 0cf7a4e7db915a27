"""The settings of `search all`, and the options that it passes to each of its searches."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import Field

from newstune.core.config import JsonObject, RawContent, flatten_dict, get_section
from newstune.models.encoder.config import EncoderConfig
from newstune.models.storage import STAGES
from newstune.search.settings.base import CORPUS_OPTION, ENCODER_HELP, build_default_directory
from newstune.search.settings.defaults import SearchDefaults
from newstune.search.settings.model_search import DEFAULT_BUDGET_SECONDS, SearchLimitsConfig
from newstune.search.settings.options import SearchOption

# Fractions of `budget`. The pair search gets the rest. The weight search is not limited by it.
_PROFILER_BUDGET_FRACTION = 0.6
_TRIGGER_BUDGET_FRACTION = 0.15


class PipelineSearchConfig(SearchLimitsConfig):
    """The settings of `search all`, which runs the profiler, pair, trigger and weight searches.

    The profiler is searched on NewsDiscourse if `corpus` has no content types.

    Attributes:
        profiler: Settings of the profiler search.
        pairs: Settings of the pair search.
        triggers: Settings of the trigger search.
        weights: Settings of the weight search.
    """

    KIND = "all"
    PRESET_NAMES = ("profiler", "pairs", "triggers", "weights", "weights-predicted")
    MODEL_KINDS = STAGES

    corpus: Annotated[str, CORPUS_OPTION] = "ecb-ceo"
    encoder: Annotated[str | None, SearchOption(str, ENCODER_HELP)] = None
    mentions: Annotated[
        str | None,
        Field(exclude=True),
        SearchOption(
            str, "Tune the weights on `gold` or `predicted` mentions.", key="weights.mentions"
        ),
    ] = None
    profiler: JsonObject = {}
    pairs: JsonObject = {}
    triggers: JsonObject = {}
    weights: JsonObject = {}

    @property
    def searches_triggers(self) -> bool:
        """Whether it runs a trigger search. False if its stored defaults and settings have none."""
        return "triggers" in self.defaults.searches or bool(self.triggers)

    def get_extensible_keys(self, previous: Self) -> set[str]:
        """Each of the four searches checks its own keys."""
        keys = super().get_extensible_keys(previous) | {
            "weights.trials",
            "weights.axes",
            "weights.budget",
        }
        for stage in ("profiler", "pairs", "triggers"):
            keys |= {f"{stage}.{key}" for key in ("trials", "budget", "space")}
        return keys

    def get_default_directory(self) -> Path:
        return build_default_directory(self.KIND, self.corpus)

    def build_profiler_options(
        self, has_content_types: bool, defaults: SearchDefaults
    ) -> RawContent:
        corpus = self.corpus if has_content_types else "newsdiscourse"
        options = self._build_race_options(_PROFILER_BUDGET_FRACTION)
        options["corpus"] = self.profiler.get("corpus", corpus)
        if self._would_search_encoders(defaults) and options["corpus"] != "sample":
            options["encoder"] = EncoderConfig().name
        return options

    def _would_search_encoders(self, defaults: SearchDefaults) -> bool:
        """Return whether the profiler search would use the default space's choice of encoders.

        It then uses the pipeline's encoder instead, so that a document is encoded only once.
        """
        user_values = flatten_dict(self.profiler)
        has_encoder_key = any("encoder" in key for key in user_values)
        is_chosen = self.encoder or "space" in self.profiler or has_encoder_key
        default_space = get_section(defaults.get_preset("profiler"), "space")
        return not is_chosen and "encoder.name" in default_space

    def build_pair_options(self, has_splits: bool) -> RawContent:
        budget_fraction = 1 - _PROFILER_BUDGET_FRACTION
        if self.searches_triggers:
            budget_fraction -= _TRIGGER_BUDGET_FRACTION
        options = self._build_race_options(budget_fraction)
        if not has_splits:  # nested folds would train on the weight search's test documents
            options["nested"] = False
        return options | {"corpus": self.pairs.get("corpus", self.corpus)}

    def build_trigger_options(self) -> RawContent:
        options = self._build_race_options(_TRIGGER_BUDGET_FRACTION)
        return options | {"corpus": self.triggers.get("corpus", self.corpus)}

    def build_weight_options(self, directory: Path) -> RawContent:
        """Return the options of the weight search, which uses the winners under `directory`."""
        options = self._build_shared_options()
        stages = ["profiler", "pairs"]
        if self.searches_triggers:
            stages.append("triggers")
        for stage in stages:
            options[stage] = str((directory / stage / "model").resolve())
        return options

    def _build_shared_options(self) -> RawContent:
        return {
            "corpus": self.corpus,
            "encoder": self.encoder,
            "cpus": self.cpus,
            "gpus": self.gpus,
        }

    def _build_race_options(self, budget_fraction: float) -> RawContent:
        """Return the options of a model search that gets `budget_fraction` of the budget."""
        budget = self.budget
        if budget is None and not self.trials and self.corpus != "sample":
            budget = DEFAULT_BUDGET_SECONDS
        stage_budget = None if budget is None else budget_fraction * budget
        limits = {"trials": self.trials, "seeds": self.seeds, "budget": stage_budget}
        return self._build_shared_options() | limits
