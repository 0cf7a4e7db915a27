"""The config of a pipeline's models. This module does not import torch."""

from collections.abc import Mapping
from typing import Final, Literal, Self

from pydantic import Field, field_validator

from newstune.core.config import Config, flatten_dict
from newstune.core.content_types import CONTENT_TYPES
from newstune.core.registry import PluginRequirements, merge_plugin_requirements
from newstune.models.config import ModelConfig
from newstune.models.encoder.config import EncoderSpec
from newstune.models.events.config import PairConfig, SingletonConfig, TriggerConfig
from newstune.models.profiler.config import ProfilerConfig
from newstune.pipeline.postprocessing import PostprocessingConfig
from newstune.pipeline.training_spec import PretrainedModelRef, TrainingSpec
from newstune.storage.paths import CorpusName, normalize_corpus_reference

STAGE_CONFIGS: Final[Mapping[str, type[ModelConfig]]] = {
    "profiler": ProfilerConfig,
    "pairs": PairConfig,
    "singletons": SingletonConfig,
    "triggers": TriggerConfig,
}


class PipelineConfig(Config):
    """The config of the four models whose predictions are the input of the ILP.

    Attributes:
        profiler: The config of the content type classifier. Its labels must be content types.
        pairs: The config of the pair model.
        singletons: The config of the singleton classifier.
        triggers: The config of the trigger detector.
        profiler_from: Another corpus to train the profiler on, or a pretrained profiler. By
            default it is trained on the pipeline's corpus.
        pairs_from: The same for the pair model.
        content_types_from: A corpus to take gold content types from, as in the paper. The profiler
            and the singleton classifier are trained only on the documents that both corpora have.
        train_on: The mentions that the pair and singleton models are trained on. `predicted` uses
            those of a cross-fitted detector, and the pipeline's detector is then the ensemble of
            the folds' detectors.
        folds: The number of folds for cross-fitting the detector.
        candidate_threshold: The minimum detector probability of a predicted training mention.
        train_on_dev: Whether to add the dev split to the training split. A search then cross-fits
            both.
        pair_members: The number of networks in the pair model's ensemble.
    """

    profiler: ProfilerConfig = ProfilerConfig()
    pairs: PairConfig = PairConfig()
    singletons: SingletonConfig = SingletonConfig()
    triggers: TriggerConfig = TriggerConfig()
    profiler_from: TrainingSpec | PretrainedModelRef | None = None
    pairs_from: TrainingSpec | PretrainedModelRef | None = None
    content_types_from: CorpusName | None = None
    train_on: Literal["gold", "predicted"] = "gold"
    folds: int = Field(5, ge=2, le=20)
    candidate_threshold: float = Field(0.15, ge=0.01, lt=1)
    train_on_dev: bool = False
    pair_members: int = Field(1, ge=1, le=100)

    @field_validator("profiler")
    @classmethod
    def _check_profiler(cls, profiler: ProfilerConfig) -> ProfilerConfig:
        if profiler.task != "content":
            raise ValueError(f"the ILP needs a profiler with task='content', got {profiler.task!r}")
        for label in profiler.labels or ():
            if label not in CONTENT_TYPES:
                raise ValueError(
                    f"the ILP's terms need the content types {', '.join(CONTENT_TYPES)}, but "
                    f"this profiler has custom `labels`, such as {label!r}. Use one that was "
                    "trained on content types, as on newsdiscourse."
                )
        return profiler

    @property
    def uses_detector_for_linking(self) -> bool:
        """Whether the detector is needed even to link user-supplied mentions."""
        return "detection" in self.pairs.features or self.triggers.variant == "joint"

    def get_default_postprocessing(self) -> PostprocessingConfig:
        """Return the postprocessing config of a pipeline that no search has tuned."""
        if self.train_on == "gold":
            return PostprocessingConfig()
        threshold = self.triggers.threshold
        return PostprocessingConfig(
            candidate_threshold=self.candidate_threshold, threshold=threshold
        )

    def get_stages(self) -> dict[str, ModelConfig]:
        """Return the config of each stage, by stage name."""
        return {stage: getattr(self, stage) for stage in STAGE_CONFIGS}

    def get_encoders(self) -> list[EncoderSpec]:
        """Return the stages' encoders, without compact caches that a full cache can provide."""
        encoders = []
        for config in self.get_stages().values():
            encoders += config.get_encoders()
        fully_cached = {encoder.config for encoder in encoders if not encoder.compact}
        required = [
            encoder
            for encoder in encoders
            if not (encoder.compact and encoder.config in fully_cached)
        ]
        return list(dict.fromkeys(required))

    def get_required_plugins(self) -> PluginRequirements:
        """Return the plugins that the stages require."""
        return merge_plugin_requirements(
            *(config.get_required_plugins() for config in self.get_stages().values())
        )

    def check_installed(self) -> None:
        """Check that the optional dependencies of every stage are installed."""
        for config in self.get_stages().values():
            config.check_installed()

    def pin_revisions(self) -> Self:
        """Return a copy for training, with every encoder pinned to a revision.

        A pair model that is trained on predicted mentions also gets the feature group `detection`.
        """
        pinned = self.with_overrides(
            {stage: config.pin_revisions() for stage, config in self.get_stages().items()}
        )
        if self.train_on == "gold" or self.pairs_from or "detection" in self.pairs.features:
            return pinned
        return pinned.with_overrides({"pairs.features": [*self.pairs.features, "detection"]})

    def with_absolute_paths(self) -> Self:
        """Return a copy with absolute paths to the external corpora and models."""
        keys = ["content_types_from"]
        for stage in ("profiler", "pairs"):
            keys += [f"{stage}_from.corpus", f"{stage}_from.model"]
        values = flatten_dict(self.dump())
        return self.with_overrides(
            {key: normalize_corpus_reference(str(values[key])) for key in keys if values.get(key)}
        )
