"""The splits of a `Corpus`, and the creation of missing ones."""

from dataclasses import replace

import pytest
from corpus_summaries import (
    get_split_sizes,
)

from newstune import InputError
from newstune.corpus.corpus import FORUM_DOMAIN, KBP_SOURCE, Corpus
from newstune.corpus.document_builder import from_sentences


def make_documents(prefix, document_count, **fields):
    names = [f"{prefix}{index}" for index in range(document_count)]
    return [from_sentences(name, "", [(f"It rained in {name}.", None)], **fields) for name in names]


def make_corpus(*documents):
    return Corpus("news", documents)


def test_with_splits_creates_and_logs_missing_splits(capfd):
    corpus = make_corpus(*make_documents("a", 20))
    assert get_split_sizes(corpus.with_splits()) == {"train": 14, "dev": 3, "test": 3}
    assert "train 14, dev 3, test 3" in capfd.readouterr().err


def test_with_splits_draws_only_from_training_documents():
    dev = make_documents("d", 5, split="validation")
    corpus = make_corpus(*make_documents("a", 20, split="train"), *dev).with_splits()
    assert get_split_sizes(corpus) == {"train": 17, "validation": 5, "test": 3}
    assert corpus.split("dev") == dev


def test_with_splits_treats_other_names_as_test_and_unsplit_as_train():
    held_out = [*make_documents("t", 2, split="2017"), *make_documents("d", 1, split="dev")]
    corpus = make_corpus(*held_out, *make_documents("a", 9)).with_splits()
    assert list(get_split_sizes(corpus).items()) == [("train", 9), ("dev", 1), ("2017", 2)]
    assert corpus.test_splits == ["2017"]


def test_with_splits_keeps_each_group_in_one_split():
    documents = []
    for topic in "abcdefg":
        documents += make_documents(topic, 4, group=topic)
    corpus = make_corpus(*documents).with_splits()
    assert len({(document.group, document.split) for document in corpus}) == 7
    assert get_split_sizes(corpus) == {"train": 20, "dev": 4, "test": 4}


def test_with_splits_keeps_duplicates_in_one_split():
    originals = make_documents("a", 30)
    duplicates = [replace(document, id=f"copy of {document.id}") for document in originals]
    corpus = make_corpus(*originals, *duplicates).with_splits()
    assert corpus.find_split_overlaps() == []
    assert len(corpus.split("test")) == 8


def test_find_split_overlaps_reports_text_in_two_splits():
    first, second = make_documents("a", 2, split="train")
    corpus = make_corpus(first, second, replace(first, id="copy", split="test"))
    assert corpus.find_split_overlaps() == [["a0", "copy"]]


def test_with_splits_keeps_forum_posts_in_train():
    posts = make_documents("f", 20, source=KBP_SOURCE, domain=FORUM_DOMAIN)
    corpus = make_corpus(*make_documents("a", 3, source=KBP_SOURCE), *posts).with_splits()
    assert get_split_sizes(corpus) == {"train": 21, "dev": 1, "test": 1}
    assert {document.split for document in corpus if document.domain == FORUM_DOMAIN} == {"train"}


def test_with_splits_rejects_too_few_training_documents():
    with pytest.raises(InputError, match="too few training documents to make dev and test"):
        make_corpus(*make_documents("a", 2)).with_splits()


def test_get_or_create_split_returns_existing_split_unchanged():
    corpus = make_corpus(*make_documents("a", 20, split="train"))
    assert len(corpus.get_or_create_split("train")) == 20
    assert len(corpus.get_or_create_split("test")) == 3
