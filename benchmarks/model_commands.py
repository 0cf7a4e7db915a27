"""Time and memory of the commands that train or run models, on 50 and on 500 documents.

    python benchmarks/model_commands.py

The documents are copies of the sample's, each with a unique sentence so that it misses the
encoding cache. The cache starts empty, and the first search fills it.
"""

import os
import tempfile
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

from timing import build_command, measure_command

from newstune import Sentence, load_corpus, write_documents
from newstune.models.encoder.config import SMALL_ENCODER

SEARCH_OPTIONS = f"--corpus corpus.jsonl --encoder {SMALL_ENCODER}"
COMMANDS = [
    f"search profiler {SEARCH_OPTIONS} --trials 2 --seeds 1 --out profiler",
    f"search pairs {SEARCH_OPTIONS} --trials 2 --seeds 1 --out pairs",
    f"search weights {SEARCH_OPTIONS} --profiler profiler --pairs pairs --out pipeline",
    f"search triggers {SEARCH_OPTIONS} --trials 2 --seeds 1 --out triggers",
    f"search weights {SEARCH_OPTIONS} --profiler profiler --mentions predicted --out predicted",
    "train profiler",
    "train pipeline",
    "evaluate profiler",
    "evaluate pipeline",
    "reproduce analysis --corpus corpus.jsonl --model profiler",
    "predict profiler articles",
    "predict pipeline articles",
    "predict pipeline articles --format html",
    "predict pipeline long.txt",
]


def make_unique_copy(index, document):
    text = f"{document.text}\nThis is story {index}."
    sentences = (*document.sentences, Sentence(len(document.text) + 1, len(text), "NA", False))
    return replace(document, id=f"d{index}", text=text, sentences=sentences)


if __name__ == "__main__":
    for document_count in (50, 500):
        originals = islice(cycle(load_corpus("sample").documents), document_count)
        documents = [make_unique_copy(index, document) for index, document in enumerate(originals)]
        with tempfile.TemporaryDirectory() as directory:
            os.environ["NEWSTUNE_CACHE"] = f"{directory}/cache"
            write_documents(documents, Path(directory, "corpus.jsonl"))
            Path(directory, "articles").mkdir()
            for document in documents:
                Path(directory, f"articles/{document.id}.txt").write_text(document.text)
            Path(directory, "long.txt").write_text(
                "\n\n".join(article.text for article in documents[: document_count // 25])
            )
            for command in COMMANDS:
                seconds, memory = measure_command(build_command(*command.split()), directory)
                name = command.replace(SEARCH_OPTIONS, "...")
                print(
                    f"{name}, {document_count} documents: {seconds:.1f} s, {memory:.2f} GB",
                    flush=True,
                )
