"""Canonical split names, and seeded splits and folds that keep document groups together."""

import random
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from newstune.core.characters import normalize_phrase

_CANONICAL_SPLIT_NAMES = {
    "train": "train",
    "training": "train",
    "dev": "dev",
    "development": "dev",
    "val": "dev",
    "valid": "dev",
    "validation": "dev",
    "test": "test",
}
_SPLIT_FIELD_ALIASES = ("dataset", "fold", "part", "partition", "set", "subset")
_COPY_NUMBER = re.compile(r"[ (]+\d+\)?$")  # as in `train 2` or `train (2)`
_HELD_OUT_FRACTION = 0.15


def normalize_split_name(split: str) -> str:
    """Return the canonical name of a split, such as `dev` for `Validation`."""
    name = normalize_phrase(split).lower()
    return _CANONICAL_SPLIT_NAMES.get(name, name)


def is_split_field(name: str, values: Iterable[object]) -> bool:
    """Return whether a field is an alias of `split`, such as a `subset` of train and test."""
    if name.strip().lower() not in _SPLIT_FIELD_ALIASES:
        return False
    return all(str(value).lower() in _CANONICAL_SPLIT_NAMES for value in values)


def match_split_name(name: str) -> str | None:
    """Return the lowercase split name in `name`, such as `train` for `Train 2`, or None."""
    base_name = _COPY_NUMBER.sub("", name.lower())
    return base_name if base_name in _CANONICAL_SPLIT_NAMES else None


def find_directory_split(directories: Sequence[str]) -> str | None:
    """Return the split of the innermost directory with an exact split name, such as `train 2`."""
    for directory in reversed(directories):
        split = match_split_name(directory)
        if split:
            return split
    return None


def make_splits(groups: Sequence[str], split_names: Sequence[str]) -> list[str]:
    """Assign a seeded 15% of the groups to each of `split_names`, and the rest to `train`.

    Args:
        groups: The group of each document.
        split_names: The held-out splits to create. Each gets at least one group.

    Returns:
        The split of each document.
    """
    shuffled_groups = sorted(set(groups))
    random.Random(0).shuffle(shuffled_groups)
    groups_per_split = max(1, round(_HELD_OUT_FRACTION * len(shuffled_groups)))
    split_by_group = {}
    for index, name in enumerate(split_names):
        for group in shuffled_groups[index * groups_per_split : (index + 1) * groups_per_split]:
            split_by_group[group] = name
    return [split_by_group.get(group, "train") for group in groups]


def make_folds(groups: Sequence[str], fold_count: int) -> list[int]:
    """Assign groups to at most `fold_count` folds: largest first, each to the smallest fold.

    Groups of equal size are assigned round-robin in sorted order, so single-document groups get
    fold = index mod `fold_count`.

    Args:
        groups: The group of each document.
        fold_count: The maximum number of folds.

    Returns:
        The fold index of each document.
    """
    group_sizes = Counter(groups)
    sorted_groups = sorted(group_sizes, key=lambda group: (-group_sizes[group], group))
    fold_sizes = [0] * fold_count
    fold_by_group = {}
    for group in sorted_groups:
        smallest_fold = fold_sizes.index(min(fold_sizes))
        fold_by_group[group] = smallest_fold
        fold_sizes[smallest_fold] += group_sizes[group]
    return [fold_by_group[group] for group in groups]
