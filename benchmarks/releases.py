"""Wall time, memory and scores of whole commands, side by side with another release.

    python benchmarks/releases.py OTHER PROBLEMS.jsonl [ROUNDS]

OTHER is a directory from which that release's `newstune` can be imported, such as a checkout. The
releases alternate, and a time is the minimum over the rounds. An untimed first round fills the
encoding cache and compiles the solver. The last column says whether the outputs are equal, apart
from times, paths and run ids.
"""

import json
import sys
import tempfile
from pathlib import Path

from timing import build_command, measure_command

import newstune
from newstune.core.tables import Table

CURRENT_RELEASE = Path(__file__).parents[1]
ARTICLE_COPY_COUNT = 20
COMPARED_SUMMARY_KEYS = ("scores", "weights", "cross_validated", "comparisons")


def list_commands(problems_file, articles_file):
    """Return the arguments of each command, by name. A command may read an earlier one's output."""
    search_options = ["--corpus", "sample", "--out"]
    problem_options = ["--problems", problems_file, "--out"]
    return {
        "--help": ["--help"],
        "data stats": ["data", "stats", "ecb-ceo"],
        "resolve": ["resolve", problems_file],
        "profiler": [
            "search",
            "profiler",
            "--trials",
            4,
            "--seeds",
            2,
            *search_options,
            "profiler",
        ],
        "weights": ["search", "weights", "--profiler", "profiler", *search_options, "weights"],
        "optimize": ["search", "weights", *problem_options, "optimize"],
        "grid": ["search", "weights", "--method", "grid", *problem_options, "grid"],
        "predict": ["predict", "weights", articles_file],
        "status": ["status", "profiler"],
    }


def run_commands(commands, release):
    """Return the seconds, peak GB and comparable output of each command, by name."""
    measurements = {}
    with tempfile.TemporaryDirectory() as directory:
        stdout_file = Path(directory, "stdout")
        for name, arguments in commands.items():
            seconds, memory = measure_command(
                build_command(*arguments), directory, output=stdout_file, release=release
            )
            output = None
            if arguments[0] == "search":
                summary = json.loads(Path(directory, name, "summary.json").read_text())
                output = [summary.get(key) for key in COMPARED_SUMMARY_KEYS]
            elif name in ("resolve", "predict"):
                output = stdout_file.read_text()
            measurements[name] = seconds, memory, output
    return measurements


def write_articles(path):
    documents = newstune.load_corpus("sample").documents * ARTICLE_COPY_COUNT
    records = [{"id": str(index), "text": article.text} for index, article in enumerate(documents)]
    path.write_text("".join(f"{json.dumps(record)}\n" for record in records))


def build_row(name, other_rounds, current_rounds):
    other_seconds, other_memory, other_output = min(
        (measurements[name] for measurements in other_rounds), key=lambda entry: entry[0]
    )
    seconds, memory, output = min(
        (measurements[name] for measurements in current_rounds), key=lambda entry: entry[0]
    )
    is_equal = "not compared" if output is None else str(output == other_output)
    return [name, other_seconds, seconds, other_seconds / seconds, other_memory, memory, is_equal]


if __name__ == "__main__":
    other_release, problems_file = (Path(argument).resolve() for argument in sys.argv[1:3])
    round_count = int(sys.argv[3]) if sys.argv[3:] else 2
    with tempfile.TemporaryDirectory() as temp_directory:
        articles_file = Path(temp_directory, "articles.jsonl")
        write_articles(articles_file)
        commands = list_commands(problems_file, articles_file)
        warmup_commands = {name: commands[name] for name in ("resolve", "profiler", "weights")}
        rounds = {other_release: [], CURRENT_RELEASE: []}
        for release in rounds:
            run_commands(warmup_commands, release)
        for _ in range(round_count):
            for release, measurements in rounds.items():
                measurements.append(run_commands(commands, release))
    columns = ["command", "other, s", "this, s", "speedup", "other, GB", "this, GB", "equal output"]
    print(
        Table("Whole commands", columns, [build_row(name, *rounds.values()) for name in commands])
    )
