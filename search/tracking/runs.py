"""Storable records of MLflow runs, their tags, and links that list a search's runs."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Final
from urllib.parse import quote, urlencode

from newstune.core.config import flatten_numbers
from newstune.search.tracking.name_sanitization import sanitize_names

SEARCH_TAG: Final = "newstune.search"
NAME_TAG: Final = "newstune.search_name"
KIND_TAG: Final = "newstune.kind"
RANK_TAG: Final = "newstune.rank"
DESCRIPTION_TAG: Final = "mlflow.note.content"

MetricPoint = tuple[str, bool | int | float, int]
"""A metric's name, value and step. The value keeps its type, which affects a run's digest."""


@dataclass(frozen=True)
class RunRecord:
    """The desired content of an MLflow run. Logging the same `key` again updates the run.

    Attributes:
        key: A path such as `search/3/0`. The run's parent has the key `search/3`.
        started: The start time, in Unix time.
        ended: The end time, in Unix time.
        artifacts: Files and directories, relative to the search directory.
    """

    key: str
    name: str
    started: float
    ended: float
    status: str = "FINISHED"
    params: dict[str, Any] = field(default_factory=dict)  # JsonValue would warn about tuples
    metrics: list[MetricPoint] = field(default_factory=list)
    tags: dict[str, str] = field(default_factory=dict)
    artifacts: list[str] = field(default_factory=list)

    @property
    def parent_key(self) -> str:
        """The parent run's key, which is empty for a search's root run."""
        parent_key, _, _ = self.key.rpartition("/")
        return parent_key

    @property
    def digest(self) -> str:
        """A hash of the fields, in order. It is stored in MLflow, so they must not change."""
        content = json.dumps(asdict(self))
        return hashlib.sha256(content.encode()).hexdigest()[:16]


def to_metric_points(nested_metrics: Mapping[str, object]) -> list[MetricPoint]:
    """Flatten nested numbers into MLflow metrics at step 0."""
    return [(name, value, 0) for name, value in flatten_numbers(nested_metrics).items()]


def format_sortable_number(number: int) -> str:
    """Zero-pad `number`, because MLflow sorts names and tags as text."""
    return f"{number:05}"


def format_run_links(search_id: str, experiment_id: str, metrics: Mapping[str, str]) -> str:
    """Return Markdown with a link and a filter for each kind of run.

    The links sort by a metric, because MLflow nests the runs when they are sorted by time.

    Args:
        search_id: The search whose runs are listed.
        experiment_id: Its MLflow experiment.
        metrics: The metric to display, by kind of run.
    """
    paragraphs = []
    for kind, metric in metrics.items():
        query = f"tags.\"{SEARCH_TAG}\" = '{search_id}' and tags.\"{KIND_TAG}\" = '{kind}'"
        column = f"metrics.`{sanitize_names([metric])[metric]}`"
        view = {
            "searchFilter": query,
            "orderByKey": column,
            "orderByAsc": "false",
            "selectedColumns": f"{column},tags.`{RANK_TAG}`",
        }
        link = f"#/experiments/{experiment_id}/runs?{urlencode(view, quote_via=quote)}"
        paragraphs.append(f"[Only its {kind}s]({link}), by the filter `{query}`")
    return "\n\n".join(paragraphs)
