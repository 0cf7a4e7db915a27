"""The keyword options of the search functions, as types for static checking.

The settings classes declare the options, and `expand_options` adds them to the signatures at run
time, where a type checker does not see them. A test checks that the two agree.
"""

import os
from collections.abc import Mapping, Sequence
from typing import Literal, TypedDict

from newstune.corpus.event_types import TypeSet
from newstune.corpus.loader import CorpusLike
from newstune.ilp.solver_config import SolverName
from newstune.metrics.coreference import Metric
from newstune.metrics.matching import MatchRule
from newstune.search.settings.weight_search import WeightSearchMethod

type _PathLike = str | os.PathLike[str]
type _StartConfig = _PathLike | Mapping[str, object]


class _CommonOptions(TypedDict, total=False):
    """The options of every search. None selects an option's default."""

    corpus: CorpusLike | None
    encoder: _PathLike | None
    trials: int | None
    budget: str | float | None
    seeds: int | None
    cpus: int | None
    gpus: float | None


class ModelSearchOptions(_CommonOptions, total=False):
    """The options of `search_pairs` and `search_triggers`."""

    start_from: _StartConfig | Sequence[_StartConfig] | None


class ProfilerSearchOptions(ModelSearchOptions, total=False):
    """The options of `search_profiler`."""

    task: Literal["content", "speech"] | None
    labels: Sequence[str] | None


class WeightSearchOptions(_CommonOptions, total=False):
    """The options of `search_weights`."""

    problems: _PathLike | None
    method: WeightSearchMethod | None
    objective: Metric | None
    match: MatchRule | None
    types: TypeSet | None
    tune_on: str | None
    report_on: str | None
    solver: SolverName | None
    mentions: _PathLike | None
    profiler: _PathLike | None
    pairs: _PathLike | None
    triggers: _PathLike | None


class PipelineSearchOptions(_CommonOptions, total=False):
    """The options of `search_all`."""

    mentions: _PathLike | None
