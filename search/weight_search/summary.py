"""The schema of `summary.json` for a weight search and for `search all`."""

from typing import Annotated, Final

from pydantic import Field

from newstune.core.config import OMIT_EMPTY, Config, JsonObject
from newstune.corpus.event_types import TypeSet
from newstune.ilp.weights import Weights
from newstune.metrics.coreference import METRICS, Metric
from newstune.metrics.intervals import Estimate
from newstune.metrics.matching import MatchRule
from newstune.pipeline.postprocessing import PostprocessingConfig
from newstune.search.storage.summaries import (
    OptionalSplitScores,
    Scores,
    SearchDuration,
    SearchSummary,
    SplitScores,
)
from newstune.storage.paths import CorpusName

FOUND_WEIGHTS_ROW: Final = "found weights"
GREEDY_ROW: Final = "greedy"
NO_STRUCTURE_ROW: Final = "no structure terms"


class SystemScores(Config):
    """The scores of one linking system.

    Attributes:
        lead: The score of the selected weights minus this system's.
        link_threshold: This system's threshold, tuned on the tuning documents. None in
            cross-validation, which has one per fold.
    """

    muc: float
    b3: float
    ceaf_e: float
    blanc: float
    avg: float
    lead: Annotated[Estimate | None, OMIT_EMPTY] = None
    link_threshold: Annotated[float | None, OMIT_EMPTY] = None

    def get_scores(self) -> Scores:
        return {metric: getattr(self, metric) for metric in METRICS}


class SystemComparison(Config):
    """The selected weights, the baselines and the ablations, scored on one set of documents.

    Attributes:
        documents: The number of documents.
        groups: The number of document groups.
        systems: The scores by row name, averaged over the model seeds.
        details: The precision and recall of the selected weights, and the mention scores.
        interval: The 95% interval of their tuning metric, over document groups.
        by_seed: Their scores for each model seed.
    """

    documents: int
    groups: int
    systems: dict[str, SystemScores]
    details: Scores
    interval: Annotated[Estimate | None, OMIT_EMPTY] = None
    by_seed: Annotated[dict[str, Scores], OMIT_EMPTY] = {}


class MatchedSummary(SearchSummary):
    """A summary whose `scores` use `match`. Typed mentions are also scored by span and by type."""

    match: MatchRule = "span"
    span_matched: OptionalSplitScores = {}
    type_matched: OptionalSplitScores = {}


class ProofSummary(Config):
    """Counts of the points whose solution is proven optimal for every tuning document.

    Attributes:
        winner: Whether the selected point is proven.
    """

    winner: bool
    top_points: int
    top_points_proven: int
    unproven_points: int


class WeightSummary(MatchedSummary):
    """The summary of a weight search.

    Attributes:
        chosen_on: The tuning splits, as a label such as `train+dev`.
        tuning: The names of the tuning splits.
        spread: The standard deviation over the model seeds.
        link_threshold: The link threshold of `weights`. None if the summary is from a release that
            did not tune one for every system.
        decisions: The fitted postprocessing. None for a problems file.
        thresholds: The tuning metric by detector threshold.
        cross_validated: The comparison on the tuning documents, where each fold is scored with the
            parameters fitted without it.
        comparisons: The comparison on each split.
        points: The number of evaluated points.
        solves: The solver statistics.
        overlaps: By stage, the ids of the scored documents that its model was trained on.
    """

    corpus: CorpusName
    method: str
    objective: Metric
    types: TypeSet = "all"
    mentions: str
    chosen_on: str
    tuning: list[str]
    spread: OptionalSplitScores = {}
    by_seed: Annotated[dict[str, SplitScores], OMIT_EMPTY] = {}
    weights: Weights
    link_threshold: Annotated[float | None, OMIT_EMPTY] = None
    decisions: Annotated[PostprocessingConfig | None, OMIT_EMPTY] = None
    thresholds: Annotated[Scores, OMIT_EMPTY] = {}
    greedy_threshold: float
    cross_validated: SystemComparison | None
    comparisons: dict[str, SystemComparison]
    points: int
    proof: ProofSummary | None = None
    solves: dict[str, int | float]
    overlaps: dict[str, list[str]]
    time: SearchDuration


class PipelineSummary(MatchedSummary):
    """The summary of `search all`: the weight search's scores, and each search's full summary."""

    searches: dict[str, JsonObject] = Field(default_factory=dict)
