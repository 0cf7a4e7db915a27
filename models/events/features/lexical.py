"""Pair features from the words of the mentions, their context windows and their sentences."""

import re
from collections import Counter
from typing import Final, NamedTuple

import numpy as np
from rapidfuzz.distance import JaroWinkler, LCSseq, Levenshtein, Prefix
from rapidfuzz.process import cdist
from torch import Tensor

from newstune.models.events.config import PairConfig
from newstune.models.events.features.table import FeatureTable, compute_dice, compute_equality
from newstune.models.events.mentions import WORD_PATTERN, Mentions, lemmatize_word
from newstune.models.events.pair_features import PairFeatures

_CONTEXT_CHARACTERS = 40
_PREFIX_LENGTH = 4
_MIN_CONTENT_WORD_LENGTH = 4
_STRING_SIMILARITIES = {
    "Levenshtein": Levenshtein,
    "Jaro-Winkler": JaroWinkler,
    "common subsequence": LCSseq,
    "common prefix": Prefix,
}
_NUMBER_PATTERN = re.compile(
    r"\b(\d+|one|two|three|four|five|six|seven|eight|nine|ten)\b", re.IGNORECASE
)
_TIME_PATTERN = re.compile(
    r"\b(\w+day|(?:19|20)\d\d|January|February|March|April|May|June|July|August|September"
    r"|October|November|December)\b"
)
_NAME_PATTERN = re.compile(r"(?<=\s)[A-Z]\w+")


def _compile_determiner_pattern(alternatives: str) -> re.Pattern[str]:
    """Compile a pattern for one of `alternatives`, followed by at most two words at the end."""
    return re.compile(rf"\b({alternatives})\s+([\w-]+\s+){{0,2}}$", re.IGNORECASE)


_DETERMINER_PATTERNS = {
    "definite": _compile_determiner_pattern("the|this|that|these|those|its|his|her|their"),
    "indefinite": _compile_determiner_pattern("an?"),
    "contrasted": _compile_determiner_pattern(
        "another|other|similar|second|previous|earlier|last|separate"
    ),
}


class _MentionContext(NamedTuple):
    """A mention's sentence, and the text immediately before and after the mention."""

    sentence: str
    before: str
    after: str


def compute_lexical_features(example: Mentions, config: PairConfig) -> Tensor:
    """Return [mention, mention, feature] of the group `lexical`."""
    contexts = _extract_contexts(example)
    table = FeatureTable()
    _add_trigger_features(table, example)
    _add_context_features(table, contexts)
    lemma_counts = Counter(example.lemmas)
    table.add_mention_feature(
        "log count of the lemma", np.log([lemma_counts[lemma] for lemma in example.lemmas])
    )
    for name, pattern in _DETERMINER_PATTERNS.items():
        table.add_mention_feature(
            name, [bool(pattern.search(context.before)) for context in contexts]
        )
    return table.to_tensor()


def _add_trigger_features(table: FeatureTable, example: Mentions) -> None:
    lemmas = example.lemmas
    table.add_pair_feature("same trigger", compute_equality(example.triggers))
    table.add_pair_feature("same lemma", compute_equality(lemmas))
    table.add_pair_feature(
        "same prefix", compute_equality([lemma[:_PREFIX_LENGTH] for lemma in lemmas])
    )
    for measure, scorer in _STRING_SIMILARITIES.items():
        table.add_pair_feature(measure, cdist(lemmas, lemmas, scorer=scorer.normalized_similarity))
    table.add_pair_feature("shared words", compute_dice([lemma.split() for lemma in lemmas]))
    table.add_pair_feature(
        "shared character bigrams",
        compute_dice([_extract_character_bigrams(lemma) for lemma in lemmas]),
    )


def _add_context_features(table: FeatureTable, contexts: list[_MentionContext]) -> None:
    sentences = [context.sentence for context in contexts]
    windows = [f"{context.before} {context.after}" for context in contexts]
    words_before = [WORD_PATTERN.findall(context.before.lower()) for context in contexts]
    words_after = [WORD_PATTERN.findall(context.after.lower()) for context in contexts]
    table.add_pair_feature(
        "shared words of the sentence",
        compute_dice([_extract_content_words(text) for text in sentences]),
    )
    table.add_pair_feature(
        "shared words nearby", compute_dice([_extract_content_words(text) for text in windows])
    )
    table.add_pair_feature("same word before", compute_dice([words[-1:] for words in words_before]))
    table.add_pair_feature("same word after", compute_dice([words[:1] for words in words_after]))
    table.add_agreement_features(
        "numbers", [set(_NUMBER_PATTERN.findall(text.lower())) for text in windows]
    )
    table.add_agreement_features("times", [set(_TIME_PATTERN.findall(text)) for text in sentences])
    table.add_agreement_features("names", [set(_NAME_PATTERN.findall(text)) for text in sentences])


def _extract_contexts(example: Mentions) -> list[_MentionContext]:
    text = example.document.text
    segments = example.document.segments
    contexts = []
    for mention, segment in zip(example.mentions, example.segments.tolist(), strict=True):
        start, end = segments[segment]
        left = max(start, mention.start - _CONTEXT_CHARACTERS)
        right = min(end, mention.end + _CONTEXT_CHARACTERS)
        before = text[left : mention.start]
        after = text[mention.end : right]
        contexts.append(_MentionContext(text[start:end], before, after))
    return contexts


def _extract_character_bigrams(word: str) -> set[str]:
    return {word[start : start + 2] for start in range(len(word))}


def _extract_content_words(text: str) -> set[str]:
    return {
        lemmatize_word(word)
        for word in WORD_PATTERN.findall(text)
        if len(word) >= _MIN_CONTENT_WORD_LENGTH
    }


LEXICAL: Final = PairFeatures(compute_lexical_features)
