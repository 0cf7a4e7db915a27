"""Protocols for the settings that a race and its sampler read."""

from collections.abc import Mapping, Sequence
from typing import Literal, Protocol

from pydantic import JsonValue

from newstune.models.config import ModelConfig
from newstune.search.settings.space import ParameterDistribution


class SamplerSettings(Protocol):
    """The search space, and the options for sampling from it."""

    @property
    def MODEL_CONFIG_CLASS(self) -> type[ModelConfig]:
        """The config class. Its field types determine which ranges are integer ranges."""

    @property
    def space(self) -> Mapping[str, ParameterDistribution]:
        """The distribution of each searched parameter."""

    @property
    def start_from(self) -> Sequence[Mapping[str, JsonValue]]:
        """The points to try first, each with values for some keys of the space."""

    @property
    def sampler(self) -> Literal["tpe", "random"]: ...

    @property
    def sampler_seed(self) -> int: ...

    def build_config(self, values: Mapping[str, JsonValue], /) -> ModelConfig:
        """Return the complete config for a point of the space."""


class RaceSettings(SamplerSettings, Protocol):
    """The limits and seed counts of a race."""

    @property
    def trials(self) -> int | None:
        """The maximum number of candidates."""

    @property
    def budget(self) -> float | None:
        """The time for the whole race, in seconds."""

    @property
    def seeds(self) -> int | None:
        """If set, every candidate gets this many seeds, and none is pruned."""

    @property
    def max_seeds(self) -> int:
        """The maximum number of shared seeds per candidate, if `seeds` is not set."""

    @property
    def finalists(self) -> int:
        """The number of top candidates that are retrained on fresh seeds."""

    @property
    def fresh_seeds(self) -> int | None:
        """The number of fresh seeds per finalist."""
