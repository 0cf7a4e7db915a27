"""The mentions' head words in spaCy's parse, and the words that depend on them."""

from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING

from newstune.models.events.language_resources import parse_segments
from newstune.models.events.mentions import Mentions

if TYPE_CHECKING:
    from spacy.tokens import Token


def find_head_words(example: Mentions) -> list[Token]:
    """Return the head word of each mention's first span."""
    parses = parse_segments(example.document)
    segments = example.document.segments
    heads = []
    for mention, segment in zip(example.mentions, example.segments.tolist(), strict=True):
        sentence = parses[segment]
        sentence_start, _ = segments[segment]
        mention_start, mention_end = mention.spans[0]
        start = mention_start - sentence_start
        end = min(mention_end - sentence_start, len(sentence.text))
        words = sentence.char_span(start, end, alignment_mode="expand")
        heads.append(words.root if words else sentence[0])
    return heads


def find_dependents(head: Token, relations: Collection[str]) -> list[Token]:
    """Return the words that depend on `head` by one of the dependency relations."""
    return [child for child in head.children if child.dep_ in relations]


def get_content_lemmas(words: Iterable[Token]) -> set[str]:
    """Return the lower-case lemmas of `words`, without stop words and punctuation."""
    return {word.lemma_.lower() for word in words if not word.is_stop and not word.is_punct}
