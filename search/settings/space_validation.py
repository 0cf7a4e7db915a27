"""Validation of a search space, before any of its configs is trained."""

from collections.abc import Iterator, Mapping, Sequence

from newstune.core.config import Config, flatten_dict, unflatten_dict
from newstune.core.errors import InputError, format_suggestion
from newstune.search.settings.space import ParameterDistribution

Space = Mapping[str, ParameterDistribution]


def find_space_errors(
    config_class: type[Config], fixed: Mapping[str, object], space: Space
) -> list[str]:
    """Return the errors from building a config with each choice and each bound of a range."""
    duplicate_keys = sorted(fixed.keys() & space.keys())
    if duplicate_keys:
        return [f"{duplicate_keys[0]} is both fixed and in the space"]

    errors = list(_find_key_errors(config_class, space))
    fixed_errors = _find_config_errors(config_class, fixed, "fixed")
    valid_fixed = {} if fixed_errors else fixed  # report a fixed value's error once
    errors += fixed_errors
    for key, distribution in space.items():
        conditions = distribution.when.items()
        is_ruled_out = any(
            condition_key in fixed and fixed[condition_key] not in allowed
            for condition_key, allowed in conditions
        )
        other_values = {} if is_ruled_out else valid_fixed
        for value in distribution.get_example_values():
            errors += _find_config_errors(config_class, {**other_values, key: value}, "space")
    return list(dict.fromkeys(errors))


def _find_key_errors(config_class: type[Config], space: Space) -> Iterator[str]:
    keys = list(space)
    for index, (key, distribution) in enumerate(space.items()):
        if key.partition(".")[0] == "encoder" and distribution.choices is None:
            yield f"space -> {key}: an encoder's keys take a plain list of choices"
        for condition_key in distribution.when:
            is_known = condition_key.partition(".")[0] in config_class.model_fields
            if condition_key in keys[index:] or not is_known:
                yield f"space -> {key} -> when: {condition_key} is not a key searched above it"


def _find_config_errors(
    config_class: type[Config], values: Mapping[str, object], location: str
) -> list[str]:
    try:
        config_class.parse(unflatten_dict(values), location)
    except InputError as error:
        return [str(error)]
    return []


def find_start_errors(
    config_class: type[Config], starts: Sequence[Mapping[str, object]]
) -> Iterator[str]:
    """Yield the validation errors of the configs under `start_from`."""
    for index, start in enumerate(starts):
        yield from _find_config_errors(config_class, start, f"start_from -> {index}")


def find_condition_errors(config_class: type[Config], space: Space) -> Iterator[str]:
    """Yield an error for each value under `when` that no config can have."""
    for key, distribution in space.items():
        for condition_key, allowed in distribution.when.items():
            for value in allowed:
                try:
                    _check_condition_value(
                        config_class,
                        condition_key,
                        value,
                        space.get(condition_key),
                        f"space -> {key} -> when",
                    )
                except InputError as error:
                    yield str(error)


def _check_condition_value(
    config_class: type[Config],
    key: str,
    value: object,
    distribution: ParameterDistribution | None,
    location: str,
) -> None:
    config = config_class.parse(unflatten_dict({key: value}), location)
    parsed = flatten_dict(config.dump()).get(key, value)
    if parsed != value:  # such as "2" for 2
        raise InputError(f"{location}: {key} is never {value!r}. Write {parsed!r}.")
    choices = distribution.choices if distribution else None
    if key == "encoder.name" and choices and value not in choices:  # any name is a valid one
        hint = format_suggestion(str(value), map(str, choices))
        raise InputError(f"{location}: {key} is never {value!r}: {hint}")
