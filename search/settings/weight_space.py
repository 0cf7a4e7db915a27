"""The space of a weight search. A point has one value per axis, and maps to ILP weights."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import PositiveFloat, model_validator

from newstune.core.array_types import Floats
from newstune.core.config import Config
from newstune.ilp.weights import TermLayout, Weight, Weights


class WeightAxis(Config):
    """The range of one weight.

    Attributes:
        low: The lower bound, inclusive.
        high: The upper bound, inclusive.
        step: The distance between the values of `sweep` and `grid`. `optimize` ignores it.
    """

    low: Weight = 0.5
    high: Weight = 5
    step: PositiveFloat = 0.5

    @model_validator(mode="after")
    def _validate_bounds(self) -> Self:
        if self.low > self.high:
            raise ValueError(f"low must be <= high, got low={self.low:g}, high={self.high:g}")
        return self

    @property
    def value_count(self) -> int:
        return int((self.high - self.low) / self.step + 1e-9) + 1

    def contains_range(self, other: Self) -> bool:
        return self.low <= other.low and other.high <= self.high

    def contains_values(self, other: Self) -> bool:
        """Return whether every value of `other` is also a value of this axis."""
        return bool(np.isin(other.get_values(), self.get_values()).all())

    def get_values(self) -> Floats:
        return (self.low + self.step * np.arange(self.value_count)).round(9)


@dataclass(frozen=True)
class WeightSpace:
    """A point's weight vector is `origin + point @ directions`."""

    axes: Mapping[str, WeightAxis]
    terms: TermLayout
    directions: Floats  # [axis, weight]
    origin: Floats  # [weight]: the fixed weights, with 0 for those on an axis

    @classmethod
    def from_axes(cls, axes: Mapping[str, WeightAxis], fixed: Weights) -> Self:
        terms = TermLayout.from_weight_names([*axes, *fixed.terms.plugin_terms])
        directions = np.array([terms.get_direction(name) for name in axes])
        origin = terms.to_vector(fixed) * (1 - directions.sum(0))
        return cls(axes, terms, directions, origin)

    @property
    def lower_bounds(self) -> Floats:
        return np.array([axis.low for axis in self.axes.values()], float)

    @property
    def upper_bounds(self) -> Floats:
        return np.array([axis.high for axis in self.axes.values()], float)

    def to_vector(self, point: Floats) -> Floats:
        return self.origin + point @ self.directions

    def to_weights(self, point: Floats) -> Weights:
        return self.terms.to_weights(self.to_vector(point))

    def reset_axis(self, point: Floats, axis: int) -> Floats:
        """Return a copy of `point` with `axis` at its lower bound."""
        return np.where(np.arange(len(point)) == axis, self.lower_bounds, point)

    def find_nearest_point(self, weights: Weights) -> Floats:
        """Return the point within the bounds that is closest to `weights`."""
        means = self.directions @ self.terms.to_vector(weights) / self.directions.sum(1)
        point: Floats = means.clip(self.lower_bounds, self.upper_bounds)
        return point

    def uses_weight(self, weight_name: str) -> bool:
        """Return whether the weight is searched, or fixed above 0."""
        used = self.origin + self.directions.sum(0)
        return bool(self.terms.get_direction(weight_name) @ used)
