"""The `newstune data` commands."""

import json
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

import newstune
from newstune.cli.parameters import JsonFlag

app = App(name="data", help="Download, inspect and convert corpora.")

LabelsFlag = Annotated[
    list[str] | None,
    Parameter(
        consume_multiple=True,
        negative=(),
        help="Custom sentence labels, such as --labels A B, in place of the nine content types.",
    ),
]


@app.command
def fetch(*names: str) -> None:
    """Download corpora that are not yet available locally, and print their paths.

    Args:
        names: Any of newsdiscourse, ecb-ceo, hieve and casie. By default all four.
    """
    from newstune.corpus.download import REPOSITORY_PATHS
    from newstune.corpus.loader import locate_corpus

    for name in names or REPOSITORY_PATHS:
        print(locate_corpus(name))


@app.command
def stats(corpus: str, /, *, labels: LabelsFlag = None, as_json: JsonFlag = False) -> None:
    """Validate a corpus, and print its statistics.

    Args:
        corpus: A corpus name, or the path of a directory, zip archive or file.
    """
    statistics = newstune.load_corpus(corpus, labels).compute_statistics()
    if as_json:
        print(json.dumps(statistics.to_dict(), indent=2))
    else:
        print(statistics.to_table(corpus))


@app.command
def convert(corpus: str, out: Path, *, split: str | None = None, labels: LabelsFlag = None) -> None:
    """Write a corpus in another format.

    Args:
        corpus: A corpus name, or the path of a directory, zip archive or file.
        out: The output file. Its extension selects the format: .jsonl, .tbf or .conll.
        split: Write only this split. By default the whole corpus is written.
    """
    from newstune.api.convert import convert_corpus

    convert_corpus(corpus, out, split, labels)
