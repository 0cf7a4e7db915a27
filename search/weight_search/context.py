"""The tuning documents of a weight search, and the inputs that all its stages share."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import compress
from pathlib import Path
from typing import Self

from newstune.cluster.resources import TaskResources
from newstune.core.array_types import Bools, Ints
from newstune.ilp.problem import Problem
from newstune.ilp.weights import Weights
from newstune.search.settings.weight_search import WeightSearchConfig
from newstune.search.weight_search.evaluator import TuningMetric
from newstune.search.weight_search.scheduler import Scheduler


@dataclass(frozen=True)
class TuningData:
    """Postprocessed problems, and the metric to maximize on them."""

    problems: list[Problem]
    tuning_metric: TuningMetric

    def select_documents(self, document_mask: Bools) -> Self:
        problems = list(compress(self.problems, document_mask))
        return type(self)(problems, self.tuning_metric.select_documents(document_mask))


@dataclass(frozen=True)
class CrossValidationData:
    """All tuning documents, and their cross-validation folds.

    Attributes:
        overall: The problems with the postprocessing that was fitted on all of them.
        refitted_problems: By fold, all problems with the postprocessing fitted without that fold.
            Only for folds where it differs from the postprocessing of `overall`.
    """

    overall: TuningData
    folds: Ints  # [document]
    refitted_problems: Mapping[int, list[Problem]] = field(default_factory=dict)

    def get_data_fitted_without(self, fold: int | None) -> TuningData:
        """Return all documents, with the postprocessing that was fitted without `fold`."""
        if fold is None or fold not in self.refitted_problems:
            return self.overall
        return TuningData(self.refitted_problems[fold], self.overall.tuning_metric)

    def exclude_fold(self, fold: int | None) -> TuningData:
        """Return the documents outside `fold`, with no parameter fitted on `fold`."""
        return self.get_data_fitted_without(fold).select_documents(self.folds != fold)


@dataclass(frozen=True)
class WeightSearchContext:
    """The settings and the means of execution of one run of a weight search.

    Attributes:
        checkpoint_directory: Stores partial results, for resuming.
        resources: The CPUs and GPUs of each task.
        initial_weights: The best weights of the search that this one extends. They were selected
            on all folds, so only the run on all documents starts from them.
    """

    settings: WeightSearchConfig
    checkpoint_directory: Path
    scheduler: Scheduler
    resources: TaskResources = field(default_factory=TaskResources)
    initial_weights: Weights | None = None
