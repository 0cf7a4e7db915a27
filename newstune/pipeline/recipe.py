"""The schemas of `best.yaml`, from which `train` reproduces the best model of a search."""

from typing import Annotated

from pydantic import SerializeAsAny

from newstune.core.config import OMIT_EMPTY, Config
from newstune.core.registry import PluginRequirements
from newstune.ilp.rescaling import Threshold
from newstune.ilp.weights import Weights
from newstune.models.config import ModelConfig
from newstune.pipeline.config import PipelineConfig
from newstune.pipeline.postprocessing import PostprocessingConfig
from newstune.pipeline.scoring_config import ScoringConfig
from newstune.pipeline.training_spec import TrainingSpec
from newstune.storage.paths import LocalPath

RequiredPlugins = Annotated[PluginRequirements, OMIT_EMPTY]


class ModelRecipe(TrainingSpec):
    """The recipe of a profiler, a pair model or a trigger detector."""

    plugins: RequiredPlugins = {}
    config: SerializeAsAny[ModelConfig]


class PipelineRecipe(TrainingSpec):
    """The recipe of a pipeline.

    Attributes:
        plugins: The plugins that it requires.
        weights: The ILP weights.
        decisions: The postprocessing config.
        scoring: The scoring config that the search used.
        config: The configs of the models.
    """

    plugins: RequiredPlugins = {}
    weights: Weights
    decisions: PostprocessingConfig = PostprocessingConfig()
    scoring: ScoringConfig = ScoringConfig()
    config: PipelineConfig


class WeightsRecipe(Config):
    """ILP weights that were tuned on a problems file, for `resolve`. It has no models."""

    problems: LocalPath
    plugins: RequiredPlugins = {}
    weights: Weights
    link_threshold: Threshold = 0.5


Recipe = ModelRecipe | PipelineRecipe | WeightsRecipe
