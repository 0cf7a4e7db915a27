"""The search space of a model search: the distribution of each config key."""

import math
import operator
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from newstune.core.config import Config

if TYPE_CHECKING:
    from optuna.trial import BaseTrial

_SIGNIFICANT_DIGITS = 3  # of a sampled number, so that configs are easy to read

ParameterValue = Any
"""The value of a key. pydantic must not coerce it, since the model's config validates it."""


class ParameterDistribution(Config):
    """The values to search for one key: a list of `choices`, or a range from `low` to `high`.

    Attributes:
        choices: The values of a categorical key.
        low: The lower bound of a range, inclusive.
        high: The upper bound of a range, inclusive.
        log: Sample the range on a logarithmic scale.
        when: Search this key only if each of these other keys has one of the listed values.
        needs_gpu: Search this key only if the trials have GPUs.
        evenly: Sample the choices equally often, regardless of their scores, as an ensemble needs.
    """

    choices: list[ParameterValue] | None = Field(None, min_length=1)
    low: int | float | None = None
    high: int | float | None = None
    log: bool = False
    when: dict[str, list[ParameterValue]] = {}
    needs_gpu: bool = Field(False, exclude_if=operator.not_)
    evenly: bool = Field(False, exclude_if=operator.not_)

    @model_validator(mode="after")
    def _validate_choices_or_range(self) -> Self:
        if self.choices is not None and self.low is None and self.high is None:
            return self
        if self.choices is not None or self.low is None or self.high is None:
            raise ValueError("expected either a list of choices, or both low and high")
        if self.evenly:
            raise ValueError("`evenly` requires a list of choices, got a range")
        if self.low > self.high or (self.log and self.low <= 0):
            raise ValueError(
                "low must be <= high, and above 0 if log=true, "
                f"got low={self.low}, high={self.high}, log={str(self.log).lower()}"
            )
        return self

    @property
    def has_integer_bounds(self) -> bool:
        """Whether both bounds are integers, as in 1 to 4, but not in 1.0 to 4."""
        return isinstance(self.low, int) and isinstance(self.high, int)

    def get_example_values(self) -> list[ParameterValue]:
        """Return all choices, or both bounds of the range."""
        if self.choices is not None:
            return self.choices
        return [self.low, self.high]

    def is_superset_of(self, other: Self) -> bool:
        """Return whether it contains all values of `other`, under the same conditions."""
        has_values = all(
            self.encode_value(value) is not None for value in other.get_example_values()
        )
        has_interior_values = self.choices is None or other.choices is not None
        return has_values and has_interior_values and self.when == other.when

    def is_active(self, values: Mapping[str, object]) -> bool:
        """Return whether `values` meet the conditions under `when`."""
        return all(values.get(key) in allowed for key, allowed in self.when.items())

    def suggest_value(self, trial: BaseTrial, key: str, is_integer: bool) -> ParameterValue:
        """Sample a value with Optuna. A choice is stored by its index, since it may be a list."""
        if self.low is None or self.high is None:
            choices = self.get_example_values()
            index = trial.suggest_categorical(key, range(len(choices)))
            return choices[index]
        if is_integer:
            return trial.suggest_int(key, math.ceil(self.low), int(self.high), log=self.log)
        value = trial.suggest_float(key, self.low, self.high, log=self.log)
        rounded = float(f"{value:.{_SIGNIFICANT_DIGITS}g}")
        return min(max(rounded, self.low), self.high)

    def encode_value(self, value: object) -> float | None:
        """Return Optuna's representation of `value`, or None if it is not in the distribution."""
        if self.low is None or self.high is None:
            choices = self.get_example_values()
            return choices.index(value) if value in choices else None
        if isinstance(value, int | float) and self.low <= value <= self.high:
            return value
        return None


def enumerate_example_points(
    space: Mapping[str, ParameterDistribution], other_values: Mapping[str, ParameterValue]
) -> list[dict[str, ParameterValue]]:
    """Return each combination of the keys' example values that their conditions allow.

    Args:
        other_values: The config's values for the keys that a point does not set. A condition on a
            key that is missing here is treated as both true and false.
    """
    points: list[dict[str, ParameterValue]] = [{}]
    for key, distribution in space.items():
        is_undetermined = not distribution.when.keys() <= other_values.keys()
        extended = []
        for point in points:
            is_active = distribution.is_active({**other_values, **point})
            if is_active or is_undetermined:
                extended += [point | {key: value} for value in distribution.get_example_values()]
            if not is_active or is_undetermined:
                extended.append(point)
        points = extended
    return points


def _wrap_list_as_choices(raw_value: object) -> object:
    return {"choices": raw_value} if isinstance(raw_value, list) else raw_value


DistributionOrChoices = Annotated[
    ParameterDistribution,
    BeforeValidator(
        _wrap_list_as_choices, json_schema_input_type=ParameterDistribution | list[ParameterValue]
    ),
]
"""A bare list means choices."""
