"""Pair features from the events' arguments: agents, patients, numbers, locations and times."""

import warnings
from collections.abc import Collection
from functools import cache
from typing import TYPE_CHECKING, Final, NamedTuple

from torch import Tensor

from newstune.models.events.config import PairConfig
from newstune.models.events.features.heads import (
    find_dependents,
    find_head_words,
    get_content_lemmas,
)
from newstune.models.events.features.table import FeatureTable, compute_dice
from newstune.models.events.language_resources import load_spacy, load_wordnet
from newstune.models.events.mentions import Mentions
from newstune.models.events.pair_features import PairFeatures

if TYPE_CHECKING:
    from spacy.tokens import Token

_AGENT_RELATIONS = ("nsubj", "agent", "poss")
_PATIENT_RELATIONS = ("dobj", "nsubjpass", "dative")
_ARGUMENT_SHARING_RELATIONS = ("conj", "xcomp", "advcl")  # with the governor, as in "came and went"
_LOCATION_LABELS = ("GPE", "LOC", "FAC")
_TIME_LABELS = ("DATE", "TIME")


class _EventArguments(NamedTuple):
    agents: set[str]
    patients: set[str]
    numbers: set[str]
    locations: set[str]
    times: set[str]


def compute_argument_features(example: Mentions, config: PairConfig) -> Tensor:
    """Return [mention, mention, feature] of the group `arguments`."""
    events = [_extract_arguments(head) for head in find_head_words(example)]
    fillers_by_role = dict(zip(_EventArguments._fields, zip(*events, strict=True), strict=True))
    is_within = []
    for event in events:
        regions = _collect_containing_regions(event.locations)
        is_within.append([bool(regions & other.locations) for other in events])

    table = FeatureTable()
    for role, fillers in fillers_by_role.items():
        table.add_agreement_features(role, fillers)
    table.add_pair_feature(
        "shared participants", compute_dice([event.agents | event.patients for event in events])
    )
    table.add_directed_feature("location is within the other's", is_within)
    for role, fillers in fillers_by_role.items():
        table.add_mention_feature(f"has {role}", [bool(words) for words in fillers])
    return table.to_tensor()


def _extract_arguments(head: Token) -> _EventArguments:
    agent = _find_argument_words(head, _AGENT_RELATIONS)
    patient = _find_argument_words(head, _PATIENT_RELATIONS)
    return _EventArguments(
        agents=get_content_lemmas(agent),
        patients=get_content_lemmas(patient),
        numbers={word.lower_ for word in agent + patient if word.like_num},
        locations=_find_entities(head, _LOCATION_LABELS),
        times=_find_entities(head, _TIME_LABELS),
    )


def _find_argument_words(head: Token, relations: Collection[str]) -> list[Token]:
    fillers = find_dependents(head, relations)
    if not fillers and head.dep_ in _ARGUMENT_SHARING_RELATIONS:
        fillers = find_dependents(head.head, relations)
    words: list[Token] = []
    for filler in fillers:
        words.extend(filler.subtree)
    return words


def _find_entities(head: Token, labels: Collection[str]) -> set[str]:
    """Return the named entities in the head word's phrase, or else those in its sentence."""
    phrase = range(head.left_edge.i, head.right_edge.i + 1)
    in_sentence = [entity for entity in head.doc.ents if entity.label_ in labels]
    in_phrase = [entity for entity in in_sentence if entity.start in phrase]
    return {entity.text.lower() for entity in in_phrase or in_sentence}


def _collect_containing_regions(locations: set[str]) -> set[str]:
    regions: set[str] = set()
    for location in locations:
        regions |= _find_containing_regions(location)
    return regions


@cache
def _find_containing_regions(location: str) -> frozenset[str]:
    """Return the transitive WordNet part holonyms of the most frequent sense of `location`."""
    senses = load_wordnet().synsets(location.replace(" ", "_"), "n")
    if not senses:
        return frozenset()
    names = []
    with warnings.catch_warnings(action="ignore"):  # NLTK warns if it visits a region twice
        for region in senses[0].closure(lambda sense: sense.part_holonyms()):
            names.extend(region.lemma_names())
    return frozenset(name.replace("_", " ").lower() for name in names)


def _load_resources(config: PairConfig) -> None:
    load_spacy()
    load_wordnet()


ARGUMENTS: Final = PairFeatures(compute_argument_features, load_resources=_load_resources)
