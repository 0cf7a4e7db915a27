"""The schema of `summary.json`: the shared fields and those of a model search. Scores are in %."""

from typing import Annotated, Final

from newstune.core.config import OMIT_EMPTY, Config, JsonObject
from newstune.metrics.intervals import Estimate
from newstune.storage.paths import CorpusName

Scores = dict[str, float]
"""By metric."""

SplitScores = dict[str, Scores]
"""By split, then by metric."""

CROSS_VALIDATED: Final = "cross_validated"
"""The key of an ensemble's cross-validated scores, next to the split names."""

OptionalSplitScores = Annotated[SplitScores, OMIT_EMPTY]


class Summary(Config):
    """The base of all summaries.

    Attributes:
        finished: False in the export of a search that was stopped and can be resumed.
    """

    finished: bool = True
    scores: SplitScores = {}


class SearchSummary(Summary):
    """The fields that the summaries of all searches share.

    Attributes:
        times_tested: How many times the search has scored a winner on its test data.
        importance: By setting, the fraction of the score's variation that it explains. For an ILP
            weight, the gain of its selected value over 0, in percentage points.
        corpus_warnings: Caveats on the scores, such as test texts that also occur in train.
    """

    times_tested: int = 1
    importance: Annotated[Scores, OMIT_EMPTY] = {}
    corpus_warnings: Annotated[list[str], OMIT_EMPTY] = []


class SearchDuration(Config):
    """The wall-clock time of a search, and the training time summed over its workers."""

    seconds: float
    training_seconds: Annotated[float | None, OMIT_EMPTY] = None


class SeedScores(Config):
    """The mean and standard deviation of one metric, and the number of seeds."""

    mean: float
    std: float | None
    seeds: int


class RankedConfig(Config):
    """One of the top candidates.

    Attributes:
        number: The candidate id.
        values: Its values of the searched keys.
        shared: Its score on the seeds that all candidates share.
        fresh: Its score on the fresh seeds, if it is a finalist.
    """

    number: int
    values: JsonObject
    shared: SeedScores
    fresh: Annotated[SeedScores | None, OMIT_EMPTY] = None


class FinalistLead(Config):
    """The winner's score minus another finalist's, with its 95% interval over seeds and documents.

    Attributes:
        over: The candidate id of the other finalist.
        clear: Whether the lead is statistically significant.
    """

    value: float
    low: float | None
    high: float | None
    over: int
    clear: bool


class FinalistComparison(Config):
    """The comparison of the finalists' fresh seeds on the validation split.

    Attributes:
        documents: The number of validation documents.
        groups: The number of document groups.
        leads: The lead over each other finalist, the runner-up first. The intervals are
            simultaneous, so they are valid whichever finalist wins.
    """

    documents: int
    groups: int
    leads: list[FinalistLead]


class EnsembleMemberSummary(Config):
    """An ensemble member: its candidate id, its seed, and how many times it was selected."""

    config: int
    seed: int
    weight: int


class EnsembleSummary(Config):
    """The result of ensemble selection.

    Attributes:
        candidates: The number of trained models that it selected from.
        gain: The gain over the winner's fresh seeds, with the selection cross-validated over
            documents.
    """

    candidates: int
    members: list[EnsembleMemberSummary]
    gain: Estimate | None


class PredictionTime(Config):
    """The latency for an article of the validation split's mean length, without model loading."""

    seconds: float
    encoders: list[str]
    device: str
    threads: int


class WinnerScores(SearchSummary):
    """The final evaluation of a model search's winner.

    Attributes:
        spread: The standard deviation over the winner's fresh seeds.
        by_seed: The scores of each fresh seed. The first is the exported `model/`.
        ensemble: The scores of the ensemble.
        prediction: The latency of the `winner` and of the `ensemble`.
        pairs: In nested cross-validation, the number of mention pairs that were scored.
        chosen_by_fold: In nested cross-validation, the candidate id selected for each outer fold.
    """

    spread: OptionalSplitScores = {}
    by_seed: Annotated[dict[str, SplitScores], OMIT_EMPTY] = {}
    finalists: Annotated[FinalistComparison | None, OMIT_EMPTY] = None
    ensemble: OptionalSplitScores = {}
    ensemble_choice: Annotated[EnsembleSummary | None, OMIT_EMPTY] = None
    prediction: Annotated[dict[str, PredictionTime], OMIT_EMPTY] = {}
    pairs: Annotated[int | None, OMIT_EMPTY] = None
    chosen_by_fold: Annotated[list[int] | None, OMIT_EMPTY] = None


class ModelSummary(WinnerScores):
    """The summary of a search over profilers, pair models or trigger detectors.

    Attributes:
        labels: The profiler's custom labels, if any.
        chosen_on: The split that selected the winner.
        winner: The candidate id of the best config.
        counts: The numbers of `configs`, `seeds` and `epochs`, and of configs by status.
        overlaps: For each text that occurs in several splits, its document ids.
        interval: The 95% interval of the winner's mean on `chosen_on`, over its fresh seeds.
        cross_validated: That mean, with the selection of the epoch cross-validated.
        lead: The first of `finalists.leads`.
    """

    corpus: CorpusName
    labels: Annotated[list[str] | None, OMIT_EMPTY] = None
    metric: str
    chosen_on: str
    winner: int
    configs: list[RankedConfig]
    counts: dict[str, int]
    time: SearchDuration
    overlaps: list[list[str]]
    interval: Annotated[Estimate | None, OMIT_EMPTY] = None
    cross_validated: Annotated[Scores, OMIT_EMPTY] = {}
    lead: Annotated[FinalistLead | None, OMIT_EMPTY] = None
