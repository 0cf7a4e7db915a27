"""End-to-end times on generated documents that the solver was not tuned on.

    python benchmarks/hard_problems.py

The logits are normal, with one mean and standard deviation within chains and another between them.
"""

import json
import tempfile
from pathlib import Path

from timing import build_command, measure_command

# isort: split
from problems import make_news_problem

from newstune import resolve
from newstune.ilp.problem import write_problems
from newstune.ilp.weights import PAPER_WEIGHTS

SCORE_DISTRIBUTIONS = {
    "as on real news": {},
    "noisy": {"between": (-4, 2)},
    "all near 0.5": {"between": (0, 0.2), "within": (0, 0.2)},
}
RESOLVE_CASES = [
    ("as on real news", 250),
    ("as on real news", 1000),
    ("noisy", 250),
    ("all near 0.5", 250),
]
SEARCH_CASES = [("optimize", 20, 100), ("optimize", 200, 100), ("grid", 10, 60)]


def time_resolve(directory, distribution, mention_count):
    problem = make_news_problem(100, mention_count, **SCORE_DISTRIBUTIONS[distribution])
    write_problems([problem], directory / "p.jsonl")
    (directory / "weights.yaml").write_text(json.dumps({"weights": PAPER_WEIGHTS.dump()}))
    output = directory / "resolved.json"
    command = build_command("resolve", "p.jsonl", "--weights", "weights.yaml")
    seconds, _ = measure_command(command, directory, output=output)
    is_optimal = json.loads(output.read_text())["optimal"]
    print(
        f"resolve, {mention_count} mentions, {distribution}: {seconds:.1f} s, proven: {is_optimal}",
        flush=True,
    )


def time_search(directory, method, document_count, mention_count):
    write_problems(
        [make_news_problem(200 + index, mention_count) for index in range(document_count)],
        directory / "p.jsonl",
    )
    output_directory = directory / f"{method}-{document_count}"
    options = "--problems", "p.jsonl", "--method", method, "--out", output_directory
    seconds, memory = measure_command(build_command("search", "weights", *options), directory)
    proof = json.loads((output_directory / "summary.json").read_text())["proof"]
    name = f"{method}, {document_count} documents of {mention_count} mentions"
    print(f"{name}: {seconds:.0f} s, {memory:.1f} GB, {proof}", flush=True)


if __name__ == "__main__":
    list(resolve([make_news_problem(0, 5)]))  # Numba compiles on the first use after installing
    with tempfile.TemporaryDirectory() as temp_directory:
        for case in RESOLVE_CASES:
            time_resolve(Path(temp_directory), *case)
        for case in SEARCH_CASES:
            time_search(Path(temp_directory), *case)
