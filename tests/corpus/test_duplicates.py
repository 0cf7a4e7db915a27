"""Duplicate detection with `DuplicateIndex`."""

import unicodedata

import pytest
from corpus_summaries import (
    get_sentence_texts,
)

from newstune.corpus.articles.article import build_article_from_text
from newstune.corpus.document_builder import from_sentences
from newstune.corpus.duplicates import DuplicateIndex


def list_layouts(headline, sentences):
    """Return one article's text with each combination of headline and sentence separator."""
    first, *rest = sentences
    bodies = [separator.join(sentences) for separator in (" ", "\n", "\r\n\r\n")]
    bodies.append(f"{first}\n{' '.join(rest)}")
    prefixes = ["", f"{headline}\n", f"{headline} ", "Another headline\n\n"]
    return [prefix + body for prefix in prefixes for body in bodies]


@pytest.mark.parametrize("has_headline", [True, False])
def test_has_duplicate_matches_every_layout_of_indexed_article(sample, has_headline):
    index = DuplicateIndex(sample.documents)
    for document in sample.split("test"):
        sentences = get_sentence_texts(document)
        for text in list_layouts(document.text[slice(*document.headline)], sentences):
            assert index.has_duplicate(build_article_from_text("new", text, has_headline).document)


def test_has_duplicate_is_false_for_other_articles_on_same_topic(sample):
    for excluded_index, document in enumerate(sample.documents):
        others = [other for index, other in enumerate(sample.documents) if index != excluded_index]
        assert not DuplicateIndex(others).has_duplicate(document)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The café didn't open.\nIts owner, José Núñez, had left the city on Monday.", True),
        (
            "The ca\xadfé didn\u2019t open. Its owner, José Núñez, had left the city on Monday.",
            True,
        ),
        ("Storm ends\nIt rained.", True),
        ("It rained.", True),
        ("It rained. Then the river rose, and the bridge was closed for a week.", False),
        ("...", False),
    ],
)
def test_has_duplicate_handles_short_tokenized_and_decomposed_texts(text, expected):
    tokenized = "The café did n't open . Its owner , José Núñez , had left the city on Monday ."
    index = DuplicateIndex(
        [
            from_sentences("a", "", [(unicodedata.normalize("NFD", tokenized), None)]),
            from_sentences("b", "Storm ends", [("It rained.", None)]),
        ]
    )
    assert index.has_duplicate(build_article_from_text("new", text).document) == expected
