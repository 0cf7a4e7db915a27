"""A table of named pair features, and the comparisons that most feature groups use."""

from collections.abc import Collection, Hashable, Sequence

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor


class FeatureTable:
    """The named features of one document's mention pairs (i, j), in insertion order."""

    def __init__(self) -> None:
        self.columns: dict[str, Tensor] = {}

    def add_pair_feature(self, name: str, values: Tensor | ArrayLike) -> None:
        """Add one feature from `values`, [mention, mention]."""
        assert name not in self.columns
        self.columns[name] = _to_float_tensor(values)

    def add_directed_feature(self, name: str, values: Tensor | ArrayLike) -> None:
        """Add two features from an asymmetric [mention, mention] matrix: (i, j), then (j, i)."""
        self.add_pair_feature(name, values)
        self.add_pair_feature(f"{name}, reversed", self.columns[name].T)

    def add_mention_feature(self, name: str, values: Tensor | ArrayLike) -> None:
        """Add two features from `values`, [mention]: the value of i, then the value of j."""
        row = _to_float_tensor(values)
        second_values = row.expand(len(row), -1)
        self.add_pair_feature(f"{name}, of the first", second_values.T)
        self.add_pair_feature(f"{name}, of the second", second_values)

    def add_agreement_features(self, name: str, sets: Sequence[Collection[Hashable]]) -> None:
        """Add the Dice coefficient of two sets, and whether they are non-empty and disjoint."""
        overlap = compute_dice(sets)
        has_items = torch.tensor([bool(items) for items in sets])
        self.add_pair_feature(f"shared {name}", overlap)
        self.add_pair_feature(
            f"conflicting {name}", (overlap == 0) & has_items[:, None] & has_items
        )

    def to_tensor(self) -> Tensor:
        """Return the features as [mention, mention, feature]."""
        return torch.stack(list(self.columns.values()), 2)


def _to_float_tensor(values: Tensor | ArrayLike) -> Tensor:
    if isinstance(values, Tensor):
        return values.float()
    return torch.as_tensor(np.asarray(values, np.float32))


def compute_equality(values: Sequence[Hashable]) -> Tensor:
    """Return [value, value]: whether two values are equal and non-empty."""
    code_by_value = {value: index for index, value in enumerate(values)}
    codes = torch.tensor([code_by_value[value] for value in values])
    is_nonempty = torch.tensor([bool(value) for value in values])
    return (codes[:, None] == codes) & is_nonempty


def compute_dice(sets: Sequence[Collection[Hashable]]) -> Tensor:
    """Return the Dice coefficient of each pair of sets."""
    column_by_item: dict[Hashable, int] = {}
    rows = []
    columns = []
    for row, items in enumerate(sets):
        for item in items:
            rows.append(row)
            columns.append(column_by_item.setdefault(item, len(column_by_item)))
    contains = np.zeros((len(sets), len(column_by_item)), np.float32)  # [set, item]
    contains[rows, columns] = 1
    membership = torch.from_numpy(contains)
    intersection_sizes = membership @ membership.T
    sizes = membership.sum(1)
    return 2 * intersection_sizes / (sizes[:, None] + sizes).clamp(min=1)
