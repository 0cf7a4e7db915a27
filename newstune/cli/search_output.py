"""The output of a search command: its verdict, its main table and the command to run next."""

import shlex
from pathlib import Path

from newstune.core.config import get_section
from newstune.core.progress import log_notice
from newstune.search.reports.overview import format_command
from newstune.search.settings.base import build_default_directory
from newstune.search.settings.weight_search import DEFAULT_CORPUS
from newstune.search.storage.filenames import BEST_CONFIG_FILE
from newstune.search.storage.reader import SearchReader
from newstune.search.storage.result import SearchResult
from newstune.search.summary_tables import build_main_table, format_summary_verdict
from newstune.search.tracking.store import format_ui_command
from newstune.storage.migrations.runner import read_and_migrate

_EXAMPLE_ARTICLE = "A dam burst on Monday. The burst flooded two villages."


def print_search_result(result: SearchResult) -> None:
    """Print the verdict and the main table to stdout, and the next steps to stderr."""
    verdict = format_summary_verdict(result.summary, result.folder)
    table = build_main_table(result.summary, result.folder)
    print(f"{verdict}\n\n{table}", flush=True)

    purpose, command = suggest_next_command(result.folder)
    log_notice(
        f"\nBest config: {result.best}\n"
        f"Report, with all tables and plots: {result.folder / 'report.html'}\n"
        f"MLflow runs: {format_ui_command()}\n"
        f"\nNext, {purpose}:\n  {command}"
    )


def suggest_next_command(search_directory: Path) -> tuple[str, str]:
    """Return the purpose and the shell command of the usual step after a search.

    The command runs as it is, in the current working directory.
    """
    search = SearchReader(search_directory)
    problems_path = search.settings.get("problems")
    if problems_path:
        command = format_command("resolve", problems_path, "--weights", search_directory)
        return "solve the problems with these weights", command
    if search.kind == "pairs" or _is_content_type_profiler(search):
        return "search the ILP's weights with this model", _format_weight_search_command(search)
    predict_command = format_command("predict", search_directory)
    return "annotate an article", f"echo {shlex.quote(_EXAMPLE_ARTICLE)} | {predict_command}"


def _is_content_type_profiler(search: SearchReader) -> bool:
    """Return whether `search` exported a profiler of content types, which the ILP's terms need."""
    if search.kind != "profiler":
        return False
    config = get_section(read_and_migrate(search.directory / BEST_CONFIG_FILE), "config")
    return config.get("task", "content") == "content" and not config.get("labels")


def _format_weight_search_command(search: SearchReader) -> str:
    """Return a weight search that uses the model of `search`, and resumes no unrelated search."""
    arguments: list[object] = ["search", "weights", f"--{search.kind}", search.directory]
    corpus = DEFAULT_CORPUS
    # Nested cross-validation exports a model that was trained on the test documents too.
    if search.settings["corpus"] == "sample" and not search.summary.get("chosen_by_fold"):
        corpus = "sample"
        arguments += ["--corpus", corpus]
    default_directory = build_default_directory("weights", corpus)
    if default_directory.exists():
        arguments += ["--out", f"{default_directory}-{search.directory.resolve().name}"]
    return format_command(*arguments)
