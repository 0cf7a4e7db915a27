"""Time and memory of commands on 500 and on 5,000 documents, which are copies of ECB+/CEO's.

python benchmarks/scaling.py
"""

import tempfile
from dataclasses import replace
from itertools import cycle
from pathlib import Path

from timing import build_command, measure_command

from newstune import load_corpus, write_documents
from newstune.ilp.problem import write_problems

COMMANDS = {
    "data stats (KBP directories)": ("data", "stats", "ldc"),
    "data stats (JSON Lines)": ("data", "stats", "a.jsonl"),
    "data convert": ("data", "convert", "a.jsonl", "b.tbf"),
    "score (TBF)": ("score", "a.tbf", "a.tbf"),
    "score (CoNLL)": ("score", "a.conll", "a.conll"),
    "resolve": ("resolve", "problems.jsonl"),
}

if __name__ == "__main__":
    import ldc
    from problems import make_news_problem

    originals = load_corpus("ecb-ceo").documents
    for document_count in (500, 5000):
        documents = [
            replace(original, id=f"d{index}")
            for index, original in zip(range(document_count), cycle(originals))
        ]
        with tempfile.TemporaryDirectory() as directory:
            ldc.write_packages(documents, Path(directory, "ldc"), "comprehensive")
            for suffix in ("jsonl", "tbf", "conll"):
                write_documents(documents, Path(directory, f"a.{suffix}"))
            write_problems(
                (make_news_problem(index, 18) for index in range(document_count)),
                Path(directory, "problems.jsonl"),
            )
            for name, arguments in COMMANDS.items():
                seconds, memory = measure_command(build_command(*arguments), directory)
                print(
                    f"{name}, {document_count} documents: {seconds:.1f} s, {memory:.2f} GB",
                    flush=True,
                )
