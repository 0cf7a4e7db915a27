"""Pair features from WordNet, over each lemma's most frequent noun and verb senses."""

import math
import warnings
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import product
from typing import TYPE_CHECKING, Final, NamedTuple

import numpy as np
from torch import Tensor

from newstune.models.events.config import PairConfig
from newstune.models.events.features.table import FeatureTable, compute_dice, compute_equality
from newstune.models.events.language_resources import load_wordnet
from newstune.models.events.mentions import WORD_PATTERN, Mentions
from newstune.models.events.pair_features import PairFeatures

if TYPE_CHECKING:
    from nltk.corpus.reader.wordnet import Synset

_MAX_SENSES = 2  # per part of speech
_MIN_GLOSS_WORD_LENGTH = 4
_SYNSET_COUNT = 117_659  # in WordNet 3.0
_TAXONOMY_DEPTH = 20  # of WordNet 3.0
_GENERAL_NOUN_DEPTH = 4
_INFORMATION_PER_LEVEL = 0.05
_SUPERSENSES = {
    "noun.act": "4",
    "noun.event": "11",
    "verb.communication": "32",
    "verb.competition": "33",
    "verb.contact": "35",
    "verb.motion": "38",
    "verb.social": "41",
    "verb.change": "30",
    "verb.cognition": "31",
}
"""Maps each supersense to the number of its lexicographer file."""


@dataclass(frozen=True)
class _WordNetEntry:
    """The WordNet data of one lemma."""

    senses: frozenset[Synset]
    hypernyms: dict[Synset, int]  # and the senses themselves, each with its distance
    related: frozenset[Synset]  # within one link of any kind, derivation included
    gloss: frozenset[str]
    supersense: str


class _Similarities(NamedTuple):
    path: float = 0
    leacock_chodorow: float = 0
    wu_palmer: float = 0
    resnik: float = 0
    lin: float = 0
    jiang_conrath: float = 0


def compute_wordnet_features(example: Mentions, config: PairConfig) -> Tensor:
    """Return [mention, mention, feature] of the group `wordnet`."""
    unique_lemmas, lemma_indices = np.unique(example.lemmas, return_inverse=True)
    lemmas = unique_lemmas.tolist()
    entries = [_look_up_lemma(lemma) for lemma in lemmas]
    shape = (len(lemmas), len(lemmas))
    similarities = np.array(
        [_compute_similarities(*sorted(pair)) for pair in product(lemmas, repeat=2)]
    )
    is_hyponym = [_is_hyponym(first, second) for first, second in product(entries, repeat=2)]

    table = FeatureTable()  # over lemma pairs, which are fewer than mention pairs
    for measure, values in zip(_Similarities._fields, similarities.T, strict=True):
        table.add_pair_feature(measure, values.reshape(shape))
    table.add_directed_feature("hyponym", np.reshape(is_hyponym, shape))
    table.add_pair_feature(
        "same supersense", compute_equality([entry.supersense for entry in entries])
    )
    table.add_pair_feature("shared senses", compute_dice([entry.senses for entry in entries]))
    table.add_pair_feature(
        "shared related senses", compute_dice([entry.related for entry in entries])
    )
    table.add_pair_feature(
        "shared words of the gloss", compute_dice([entry.gloss for entry in entries])
    )
    for name, file_number in _SUPERSENSES.items():
        table.add_mention_feature(name, [entry.supersense == file_number for entry in entries])
    return table.to_tensor()[lemma_indices][:, lemma_indices]


def _is_hyponym(first: _WordNetEntry, second: _WordNetEntry) -> bool:
    return not second.senses.isdisjoint(first.hypernyms)


def _find_frequent_senses(lemma: str) -> list[Synset]:
    """Return the senses of the whole lemma, or else of its first word that WordNet has."""
    database = load_wordnet()
    for word in [lemma.replace(" ", "_"), *lemma.split()]:
        if database.synsets(word):
            verbs = database.synsets(word, "v")[:_MAX_SENSES]
            nouns = database.synsets(word, "n")[:_MAX_SENSES]
            return [*verbs, *nouns]
    return []


@cache
def _look_up_lemma(lemma: str) -> _WordNetEntry:
    senses = _find_frequent_senses(lemma)
    hypernyms: dict[Synset, int] = {}
    related = set(senses)
    gloss: set[str] = set()
    for sense in senses:
        for hypernym, distance in sense.hypernym_distances():
            hypernyms[hypernym] = min(distance, hypernyms.get(hypernym, distance))
        related.update(sense.hypernyms(), sense.entailments(), sense.causes(), sense.verb_groups())
        for synonym in sense.lemmas():
            related.update(form.synset() for form in synonym.derivationally_related_forms())
        words = WORD_PATTERN.findall(sense.definition())
        gloss.update(word for word in words if len(word) >= _MIN_GLOSS_WORD_LENGTH)
    supersense = senses[0].lexname() if senses else ""
    return _WordNetEntry(
        frozenset(senses), hypernyms, frozenset(related), frozenset(gloss), supersense
    )


@cache
def _compute_information_content(sense: Synset) -> float:
    """Return a sense's information content, from 0 to 1, based on its number of hyponyms."""
    if sense.pos() == "n" and sense.min_depth() < _GENERAL_NOUN_DEPTH:
        # A general noun has thousands of hyponyms, and counting them is slow.
        return _INFORMATION_PER_LEVEL * int(sense.min_depth())
    with warnings.catch_warnings(action="ignore"):  # NLTK warns if it visits a sense twice
        hyponym_count = sum(1 for _ in sense.closure(lambda synset: synset.hyponyms()))
    return 1 - math.log1p(hyponym_count) / math.log(_SYNSET_COUNT)


@lru_cache(maxsize=2**17)
def _compute_similarities(first_lemma: str, second_lemma: str) -> _Similarities:
    first = _look_up_lemma(first_lemma)
    second = _look_up_lemma(second_lemma)
    common_hypernyms = first.hypernyms.keys() & second.hypernyms.keys()
    if not common_hypernyms:
        return _Similarities()
    paths = []
    for hypernym in common_hypernyms:
        length = first.hypernyms[hypernym] + second.hypernyms[hypernym]
        paths.append((length, hypernym.max_depth() + 1))
    distance, depth = min(paths)
    common_information = max(map(_compute_information_content, common_hypernyms))
    first_information = max(map(_compute_information_content, first.senses))
    second_information = max(map(_compute_information_content, second.senses))
    total_information = first_information + second_information
    return _Similarities(
        path=1 / (distance + 1),
        leacock_chodorow=math.log(2 * _TAXONOMY_DEPTH / (distance + 1)),
        wu_palmer=2 * depth / (distance + 2 * depth),
        resnik=common_information,
        lin=2 * common_information / max(total_information, 1e-9),
        jiang_conrath=1 / (1 + max(total_information - 2 * common_information, 0)),
    )


WORDNET: Final = PairFeatures(
    compute_wordnet_features, load_resources=lambda config: load_wordnet()
)
