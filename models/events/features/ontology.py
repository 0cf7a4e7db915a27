"""The subevent ontology: counts of the relations between lemmas in the training documents."""

from collections.abc import Iterable
from itertools import compress, product
from typing import Final, NamedTuple

import numpy as np
import torch
from torch import Tensor

from newstune.core.array_types import Floats
from newstune.core.relations import INVERSE_RELATIONS, NONE
from newstune.models.events.mentions import Mentions
from newstune.models.events.pair_features import LearnedFeatures

Ontology = dict[str, list[int]]
"""Maps `lemma<tab>lemma`, or `lemma<tab>` for any second lemma, to document counts: co-occurrence,
then each relation except NONE. Pairs that are never related are omitted."""

_COUNTS_PER_KEY = len(INVERSE_RELATIONS)
_COOCCURRENCE = NONE  # the co-occurrence count uses the index of NONE
_RELATED = slice(NONE + 1, None)
_ANY_LEMMA = -1  # the last column, after the document's lemmas


class _LemmaOccurrences(NamedTuple):
    """One document's contribution to the ontology."""

    keys: list[str]  # of the cells of `occurs`, in row-major order
    lemma_indices: list[int]  # each mention's row in `occurs`
    occurs: Floats  # [lemma, lemma or any, count]: 1 or 0


def _find_occurrences(example: Mentions) -> _LemmaOccurrences:
    unique_lemmas, lemma_indices = np.unique(example.lemmas, return_inverse=True)
    lemmas = unique_lemmas.tolist()
    first, second = np.nonzero(~np.eye(len(example), dtype=bool))
    occurs = np.zeros((len(lemmas), len(lemmas) + 1, _COUNTS_PER_KEY))
    occurs[lemma_indices[first], lemma_indices[second], example.relations[first, second]] = 1
    occurs[:, :, _COOCCURRENCE] = occurs.max(2)
    occurs[:, _ANY_LEMMA] = occurs.max(1)
    keys = [
        f"{first_lemma}\t{second_lemma}"
        for first_lemma, second_lemma in product(lemmas, [*lemmas, ""])
    ]
    return _LemmaOccurrences(keys, lemma_indices.tolist(), occurs)


def build_ontology(examples: Iterable[Mentions]) -> Ontology:
    """Count the documents in which each pair of lemmas co-occurs and has each relation."""
    keys = []
    document_counts = []
    for example in examples:
        occurrences = _find_occurrences(example)
        keys.extend(occurrences.keys)
        document_counts.append(occurrences.occurs.reshape(-1, _COUNTS_PER_KEY))
    occurs = np.concatenate(document_counts)  # [key, count]
    is_related = (occurs[:, _RELATED].sum(1) > 0).tolist()
    related_keys = dict.fromkeys(compress(keys, is_related))
    row_by_key = {key: row for row, key in enumerate(related_keys)}
    discard_row = len(row_by_key)  # an extra row, for the pairs that are never related
    counts = np.zeros((discard_row + 1, _COUNTS_PER_KEY))
    np.add.at(counts, [row_by_key.get(key, discard_row) for key in keys], occurs)
    return dict(zip(row_by_key, counts[:discard_row].astype(int).tolist(), strict=True))


def compute_ontology_features(ontology: Ontology, example: Mentions, leave_out: bool) -> Tensor:
    """Return [mention, mention, feature]: relation frequencies of the lemma pair and each lemma.

    Args:
        ontology: The counts from the training documents.
        example: The document's mentions.
        leave_out: Whether to subtract the document's own counts. A training document requires this,
            or the features would leak its labels.
    """
    keys, lemma_indices, occurs = _find_occurrences(example)
    zero_counts = [0] * _COUNTS_PER_KEY
    counts = np.array([ontology.get(key, zero_counts) for key in keys], float).reshape(occurs.shape)
    if leave_out:
        counts = (counts - occurs).clip(min=0)
    cooccurrences = counts[:, :, _COOCCURRENCE, None]
    frequencies = torch.tensor(counts[:, :, _RELATED] / (cooccurrences + 1), dtype=torch.float32)
    pair_frequencies = frequencies[lemma_indices][:, lemma_indices]  # [mention, mention, relation]
    second_frequencies = frequencies[lemma_indices, _ANY_LEMMA].expand(len(example), -1, -1)
    first_frequencies = second_frequencies.transpose(0, 1)
    return torch.cat([pair_frequencies, second_frequencies, first_frequencies], 2)


ONTOLOGY: Final = LearnedFeatures(
    fit=build_ontology,
    compute=lambda metadata, example, in_training: compute_ontology_features(
        metadata.ontology, example, leave_out=in_training
    ),
)
