"""The assignment of corpus splits to tuning and to held-out reporting."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from newstune.core.errors import InputError
from newstune.corpus.splits import normalize_split_name
from newstune.search.settings.weight_search import WeightSearchConfig

DEFAULT_SPLIT = "all"
"""The split name given to all problems of a file that has no splits."""


@dataclass(frozen=True)
class SplitAssignment:
    """The tuning splits and the reported splits of a weight search.

    Attributes:
        parts: The tuning metric is averaged over these. Each pools one or more splits.
        reported: The held-out splits, which are scored only after the selection.
    """

    parts: list[list[str]]
    reported: list[str]

    @property
    def tuning(self) -> list[str]:
        return [split for part in self.parts for split in part]

    @property
    def scored(self) -> list[str]:
        return self.tuning + self.reported

    @property
    def label(self) -> str:
        return ", ".join("+".join(part) for part in self.parts)

    @classmethod
    def from_settings(
        cls, settings: WeightSearchConfig, available_splits: Sequence[str], location: str
    ) -> Self:
        """Resolve `tune_on` and `report_on` against `available_splits`.

        By default train and dev are pooled for tuning, and all other splits are reported.

        Args:
            location: The name of the corpus or file, for error messages.

        Raises:
            InputError: If a split is missing, or is named twice in `tune_on`.
        """
        splits_by_normalized_name = {normalize_split_name(name): name for name in available_splits}

        def find_split(name: str) -> str:
            if normalize_split_name(name.strip()) not in splits_by_normalized_name:
                raise InputError(
                    f"{location} has no split {name!r}. Its splits: {', '.join(available_splits)}"
                )
            return splits_by_normalized_name[normalize_split_name(name.strip())]

        if settings.tune_on:
            parts = [list(map(find_split, part.split("+"))) for part in settings.tune_on]
        else:
            pooled = [
                splits_by_normalized_name[name]
                for name in ("train", "dev", DEFAULT_SPLIT)
                if name in splits_by_normalized_name
            ]
            if not pooled:
                raise InputError(f"{location} has no train or dev split. Name one with --tune-on.")
            parts = [pooled]
        tuning_splits = cls(parts, []).tuning
        if len(set(tuning_splits)) < len(tuning_splits):
            raise InputError(
                f"--tune-on must not name a split twice, got {', '.join(tuning_splits)}"
            )

        if settings.report_on is None:
            reported = [
                name
                for name in splits_by_normalized_name.values()
                if normalize_split_name(name) != "train"
            ]
        else:
            reported = list(dict.fromkeys(map(find_split, settings.report_on)))
        return cls(parts, [name for name in reported if name not in tuning_splits])
