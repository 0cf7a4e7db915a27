"""The commands `newstune status` and `newstune compare`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Literal

import newstune
from newstune.cli.parameters import JsonFlag


def status(folder: Path, /, *, as_json: JsonFlag = False) -> None:
    """Show the progress, best configs and failures of a running or finished search.

    Args:
        folder: The search directory.
    """
    search_status = newstune.status(folder)
    print(json.dumps(asdict(search_status), indent=2) if as_json else search_status)


def compare(
    *systems: str,
    corpus: str | None = None,
    split: str | None = None,
    mentions: Literal["gold", "predicted"] | None = None,
    as_json: JsonFlag = False,
) -> None:
    """Score searches or models on the same documents, each against the first.

    Args:
        systems: Two or more search directories, model directories or runs:/ID/model URIs.
        corpus: The corpus to score on. By default the systems' own, which must then be the same.
        split: The split to score on. By default the validation split.
        mentions: The mentions that pipelines resolve. By default, each as in its search.
    """
    comparison = newstune.compare(*systems, corpus=corpus, split=split, mentions=mentions)
    print(json.dumps(asdict(comparison), indent=2) if as_json else comparison)
