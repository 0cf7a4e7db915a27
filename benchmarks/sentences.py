"""Accuracy of sentence segmentation on NewsDiscourse, in several text layouts.

python benchmarks/sentences.py [SPLIT]
"""

import re
import sys
import textwrap
from itertools import accumulate

from newstune import load_corpus
from newstune.core.tables import Table
from newstune.corpus.segmentation.sentences import split_sentences

PUNCTUATED = re.compile(r"[.?!…]\W*$")


def wrap_sentences(sentences):
    lines = (
        textwrap.fill(sentence, 72, break_long_words=False, break_on_hyphens=False)
        for sentence in sentences
    )
    return "\n".join(lines)


LAYOUTS = {"joined by spaces": " ".join, "a line each": "\n".join, "wrapped at 72": wrap_sentences}


def count_visible_characters(text):
    return len("".join(text.split()))


def score_boundaries(articles, join_sentences, only_punctuated):
    """Return precision, recall and F1. A boundary's offset counts non-whitespace characters."""
    correct_count = predicted_count = gold_count = 0
    for sentences in articles:
        text = join_sentences(sentences)
        sentence_by_end = dict(
            zip(accumulate(map(count_visible_characters, sentences[:-1])), sentences, strict=False)
        )
        spans = split_sentences(text)[:-1]
        predicted_ends = set(
            accumulate(count_visible_characters(text[start:end]) for start, end in spans)
        )
        unpunctuated_ends = {
            end for end, sentence in sentence_by_end.items() if not PUNCTUATED.search(sentence)
        }
        gold_ends = set(sentence_by_end)
        if only_punctuated:
            predicted_ends -= unpunctuated_ends
            gold_ends -= unpunctuated_ends
        correct_count += len(predicted_ends & gold_ends)
        predicted_count += len(predicted_ends)
        gold_count += len(gold_ends)
    return (
        100 * correct_count / predicted_count,
        100 * correct_count / gold_count,
        200 * correct_count / (predicted_count + gold_count),
    )


def load_article_sentences(split):
    documents = load_corpus("newsdiscourse").split(split)
    return [
        [document.text[sentence.start : sentence.end] for sentence in document.sentences]
        for document in documents
    ]


if __name__ == "__main__":
    split = sys.argv[1] if sys.argv[1:] else "validation"
    articles = load_article_sentences(split)
    rows = [
        [name, boundaries, *score_boundaries(articles, join_sentences, boundaries == "punctuated")]
        for name, join_sentences in LAYOUTS.items()
        for boundaries in ("punctuated", "all")
    ]
    print(Table(split, ["layout", "boundaries", "precision", "recall", "F1"], rows))
