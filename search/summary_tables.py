"""The verdict and the tables of a search of any kind, built from its `summary.json`."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from newstune.core.config import get_section
from newstune.core.tables import Table
from newstune.search.model_search.tables import build_race_tables
from newstune.search.model_search.verdict import format_race_verdict
from newstune.search.storage.summaries import ModelSummary
from newstune.search.weight_search.report.tables import build_main_weight_table, build_weight_tables
from newstune.search.weight_search.report.verdict import format_weight_verdict
from newstune.search.weight_search.summary import WeightSummary


def build_summary_tables(content: Mapping[str, object], location: Path) -> list[Table]:
    """Return all tables of the summary `content`. Error messages name `location`."""
    if content["kind"] == "all":
        searches = get_section(content, "searches")
        tables = []
        for name in searches:
            tables += build_summary_tables(get_section(searches, name), location / name)
        return tables
    summary = _parse_summary(content, location)
    if isinstance(summary, WeightSummary):
        return build_weight_tables(summary)
    return build_race_tables(summary)


def build_main_table(content: Mapping[str, object], location: Path) -> Table:
    """Return the one table that a search prints when it ends.

    A model search gives its finalists, with the winner's score on each split in the note. A weight
    search, and `search all`, give the comparison with the baselines that decides the verdict.
    """
    summary = _parse_summary(content, location)
    if isinstance(summary, WeightSummary):
        return build_main_weight_table(summary)
    table = build_race_tables(summary)[0]
    scores = ", ".join(
        f"{split_scores[summary.metric]:.1f} on {split}"
        for split, split_scores in summary.scores.items()
    )
    notes = [table.note, f"The winner's {summary.metric}: {scores}.", *summary.corpus_warnings]
    return replace(table, note="\n".join(notes))


def format_summary_verdict(content: Mapping[str, object], location: Path) -> str:
    """Return the search's conclusion in one sentence. For `search all`, the weight search's."""
    summary = _parse_summary(content, location)
    if isinstance(summary, WeightSummary):
        return format_weight_verdict(summary)
    return format_race_verdict(summary)


def _parse_summary(content: Mapping[str, object], location: Path) -> ModelSummary | WeightSummary:
    """Parse `content`, or its weight search if it is the summary of `search all`."""
    if content["kind"] == "all":
        weight_content = get_section(get_section(content, "searches"), "weights")
        return WeightSummary.parse_known_fields(weight_content, location / "weights")
    if content["kind"] == "weights":
        return WeightSummary.parse_known_fields(content, location)
    return ModelSummary.parse_known_fields(content, location)
