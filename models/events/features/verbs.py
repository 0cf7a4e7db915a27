"""Pair features from published lists of related verbs: VerbOcean, and narrative schemas."""

import gzip
import re
import zlib
from collections import defaultdict
from functools import cache
from io import BufferedReader
from itertools import product
from pathlib import Path
from typing import IO, Final, cast

import numpy as np
from torch import Tensor

from newstune.core.errors import InputError
from newstune.core.file_io import decode_utf8
from newstune.corpus.size_limits import RatioLimitedStream, read_within_limits
from newstune.models.events.config import PairConfig
from newstune.models.events.features.table import FeatureTable
from newstune.models.events.mentions import Mentions
from newstune.models.events.pair_features import PairFeatures

_RELATIONS = ("similar", "stronger-than", "opposite-of", "can-result-in", "happens-before")
_VERBOCEAN_LINE_PATTERN = re.compile(r"^(.+?) \[([\w-]+)\] (.+?) :: (\d+\.?\d*)\s*$", re.MULTILINE)
_SCHEMA_PATTERN = re.compile(r"^\s*Events:(.+)\n\s*Scores:([\d. \t]+)", re.MULTILINE)
_GZIP_MAGIC = b"\x1f\x8b"


def _read_resource_text(filename: str) -> str:
    path = Path(filename).expanduser()
    try:
        with path.open("rb") as file:
            stream = file
            if file.peek().startswith(_GZIP_MAGIC):  # a symlink's target may lack the suffix
                decompressed = cast(IO[bytes], gzip.GzipFile(fileobj=file))
                stream = BufferedReader(
                    RatioLimitedStream(decompressed, path.stat().st_size, filename)
                )
            content = read_within_limits(stream, filename)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{filename}: cannot be read: {error}") from None
    return decode_utf8(content, filename)


@cache
def read_verbocean(filename: str) -> dict[tuple[str, str], list[float]]:
    """Read a VerbOcean file, and return the strength of each relation for each ordered verb pair.

    Raises:
        InputError: The file cannot be read, or contains no VerbOcean lines.
    """
    strengths: dict[tuple[str, str], list[float]] = defaultdict(lambda: [0] * len(_RELATIONS))
    text = _read_resource_text(filename)
    for first, relation, second, strength in _VERBOCEAN_LINE_PATTERN.findall(text):
        if relation in _RELATIONS:
            strengths[first, second][_RELATIONS.index(relation)] = float(strength)
    if not strengths:
        raise InputError(f"{filename}: expected VerbOcean lines, like `win [similar] beat :: 9.5`")
    return dict(strengths)


@cache
def read_schemas(filename: str) -> dict[str, dict[int, float]]:
    """Read a narrative schemas file, and return each verb's score in each of its schemas.

    Raises:
        InputError: The file cannot be read, or is malformed.
    """
    schemas_by_verb: dict[str, dict[int, float]] = defaultdict(dict)
    text = _read_resource_text(filename)
    for schema_number, (event_line, score_line) in enumerate(_SCHEMA_PATTERN.findall(text), 1):
        verbs = event_line.split()
        scores = score_line.split()
        if len(verbs) != len(scores):
            raise InputError(
                f"{filename}: schema {schema_number} must have one score per event, "
                f"got {len(scores)} scores for {len(verbs)} events"
            )
        for verb, score in zip(verbs, scores, strict=True):
            schemas_by_verb[verb.replace("_", " ")][schema_number] = float(score)
    if not schemas_by_verb:
        raise InputError(
            f"{filename}: expected narrative schemas, with `Events:` and `Scores:` lines"
        )
    return dict(schemas_by_verb)


def compute_verbocean_features(example: Mentions, config: PairConfig) -> Tensor:
    """Return [mention, mention, feature] of the group `verbocean`."""
    strengths_by_pair = read_verbocean(str(config.verbocean))
    unrelated = [0] * len(_RELATIONS)
    pair_strengths = [
        strengths_by_pair.get((first, second), unrelated)
        for first, second in product(example.lemmas, repeat=2)
    ]
    strengths = np.reshape(pair_strengths, (len(example), len(example), len(_RELATIONS)))
    table = FeatureTable()
    for column, relation in enumerate(_RELATIONS):
        table.add_pair_feature(relation, strengths[:, :, column])
    for column, relation in enumerate(_RELATIONS):
        table.add_pair_feature(f"{relation}, reversed", strengths[:, :, column].T)
    return table.to_tensor()


def compute_schema_features(example: Mentions, config: PairConfig) -> Tensor:
    """Return [mention, mention, feature] of the group `schemas`."""
    schemas_by_verb = read_schemas(str(config.schemas))
    mention_schemas = [schemas_by_verb.get(lemma, {}) for lemma in example.lemmas]
    best_scores = []
    shared_counts = []
    for first, second in product(mention_schemas, repeat=2):
        scores = [first[schema] + second[schema] for schema in first.keys() & second.keys()]
        best_scores.append(max(scores, default=0))
        shared_counts.append(len(scores))
    shape = (len(example), len(example))
    table = FeatureTable()
    table.add_pair_feature("best score in a shared schema", np.reshape(best_scores, shape))
    table.add_pair_feature("number of shared schemas", np.reshape(shared_counts, shape))
    table.add_mention_feature("in a schema", [bool(scores) for scores in mention_schemas])
    return table.to_tensor()


VERBOCEAN: Final = PairFeatures(
    compute_verbocean_features,
    config_keys=("verbocean",),
    load_resources=lambda config: read_verbocean(str(config.verbocean)),
)
SCHEMAS: Final = PairFeatures(
    compute_schema_features,
    config_keys=("schemas",),
    load_resources=lambda config: read_schemas(str(config.schemas)),
)
