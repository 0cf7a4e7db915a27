"""Pair features from spaCy's parse: tags, dependencies, modifiers and determiners."""

from collections import defaultdict
from collections.abc import Collection
from typing import TYPE_CHECKING, Final

import numpy as np
from torch import Tensor

from newstune.core.array_types import Bools
from newstune.models.events.config import PairConfig
from newstune.models.events.features.heads import (
    find_dependents,
    find_head_words,
    get_content_lemmas,
)
from newstune.models.events.features.table import FeatureTable, compute_dice, compute_equality
from newstune.models.events.language_resources import load_spacy
from newstune.models.events.mentions import Mentions
from newstune.models.events.pair_features import PairFeatures

if TYPE_CHECKING:
    from spacy.tokens import Token

_TAGS = ("NN", "NNS", "VB", "VBD", "VBG", "VBN", "VBZ", "JJ")
_ROLES = ("ROOT", "nsubj", "dobj", "pobj", "ccomp", "relcl", "advcl", "conj")
_DEPENDENCIES = {
    "conjunct or apposition": ("conj", "appos"),
    "adverbial clause": ("advcl",),
    "open complement": ("xcomp",),
    "clausal complement": ("ccomp",),
    "relative clause": ("acl", "relcl"),
    "subject": ("nsubj", "nsubjpass"),
    "object": ("dobj",),
}
_PREPOSITIONS = {
    "containment": ("in", "during", "at", "amid"),
    "sequence": ("after", "before", "since", "following"),
    "purpose or belonging": ("of", "for", "to"),
}
_MODIFIERS = ("amod", "advmod", "compound", "nummod")
_INDEFINITE = {"a", "an", "another"}


def compute_syntactic_features(example: Mentions, config: PairConfig) -> Tensor:
    """Return [mention, mention, feature] of the group `syntactic`."""
    heads = find_head_words(example)
    segments = example.segments.tolist()
    governors = [(segment, head.head.i) for segment, head in zip(segments, heads, strict=True)]
    modifiers = [get_content_lemmas(find_dependents(head, _MODIFIERS)) for head in heads]
    phrases = [words | {head.lemma_.lower()} for words, head in zip(modifiers, heads, strict=True)]
    negated = [bool(find_dependents(head, ["neg"])) for head in heads]
    determiners = [_find_determiners(head) for head in heads]

    table = FeatureTable()
    table.add_pair_feature("same tag", compute_equality([head.tag_ for head in heads]))
    table.add_pair_feature("same part of speech", compute_equality([head.pos_ for head in heads]))
    table.add_pair_feature("same tense", compute_equality([_get_tense(head) for head in heads]))
    table.add_pair_feature("same governor", compute_equality(governors))
    _add_dependency_features(table, heads, segments)
    table.add_agreement_features("modifiers", modifiers)
    table.add_pair_feature("shared words of the phrase", compute_dice(phrases))
    table.add_pair_feature("both negated", compute_equality(negated))

    for tag in _TAGS:
        table.add_mention_feature(f"tagged {tag}", [head.tag_ == tag for head in heads])
    for role in _ROLES:
        table.add_mention_feature(f"attached as {role}", [head.dep_ == role for head in heads])
    table.add_mention_feature("modified", [bool(words) for words in modifiers])
    table.add_mention_feature("negated", negated)
    table.add_mention_feature("has a determiner", [bool(words) for words in determiners])
    table.add_mention_feature("indefinite", [bool(words & _INDEFINITE) for words in determiners])
    table.add_mention_feature(
        "has an auxiliary", [bool(find_dependents(head, ["aux"])) for head in heads]
    )
    return table.to_tensor()


def _add_dependency_features(table: FeatureTable, heads: list[Token], segments: list[int]) -> None:
    """Add a directed feature for each type of dependency between two mentions' head words."""
    mentions_by_token = defaultdict(list)
    for mention, head in enumerate(heads):
        mentions_by_token[segments[mention], head.i].append(mention)

    def build_dependency_matrix(governors: list[list[Token]]) -> Bools:
        """Return [dependent, governor], given the governing words of each mention."""
        matrix = np.zeros((len(heads), len(heads)), bool)
        for mention, words in enumerate(governors):
            for word in words:
                for governor in mentions_by_token[segments[mention], word.i]:
                    matrix[mention, governor] = True
        return matrix

    for name, relations in _DEPENDENCIES.items():
        governors = [_find_governor(head, relations) for head in heads]
        table.add_directed_feature(name, build_dependency_matrix(governors))
    for name, prepositions in _PREPOSITIONS.items():
        governors = [_find_prepositional_governor(head, prepositions) for head in heads]
        table.add_directed_feature(
            f"object of a preposition of {name}", build_dependency_matrix(governors)
        )
    table.add_directed_feature(
        "descendant", build_dependency_matrix([list(head.ancestors) for head in heads])
    )


def _find_governor(word: Token, relations: Collection[str]) -> list[Token]:
    return [word.head] if word.dep_ in relations else []


def _find_prepositional_governor(word: Token, prepositions: Collection[str]) -> list[Token]:
    """Return the governor through a preposition: `killed` in "killed during the attack"."""
    preposition = word.head
    if word.dep_ in ("pobj", "pcomp") and preposition.lower_ in prepositions:
        return [preposition.head]
    return []


def _get_tense(word: Token) -> str:
    tenses = word.morph.get("Tense", [])
    return str(tenses[0]) if tenses else ""


def _find_determiners(head: Token) -> set[str]:
    return {word.lower_ for word in find_dependents(head, ["det", "poss"])}


SYNTACTIC: Final = PairFeatures(
    compute_syntactic_features, load_resources=lambda config: load_spacy()
)
