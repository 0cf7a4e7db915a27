"""Lookup by hash of the corpus that a stored config refers to."""

import pytest
from file_tree import write_file_tree

from newstune import InputError, load_corpus
from newstune.corpus.corpus import Corpus
from newstune.corpus.hash_lookup import load_corpus_by_hash


def make_table(label="lead"):
    rows = "".join(f"{index},It rained for {index} days.,{label}\n" for index in range(8))
    return f"document,sentence,label\n{rows}"


def load_by_hash(name, digest):
    labels = ["lead", "body"]
    return load_corpus_by_hash(
        name, digest, labels=labels, prepare=Corpus.with_splits, option="--corpus"
    )


@pytest.fixture
def digest(tmp_path, monkeypatch):
    """Write news.csv to the working directory, and return the hash of that corpus."""
    monkeypatch.chdir(write_file_tree(tmp_path, {"news.csv": make_table()}))
    return load_corpus("news.csv", ["lead", "body"]).with_splits().digest


@pytest.mark.parametrize("content_at_path", [None, make_table("body"), "no table"])
def test_load_corpus_by_hash_finds_moved_corpus(tmp_path, digest, content_at_path):
    if content_at_path:
        write_file_tree(tmp_path, {"data/news.csv": content_at_path})
    corpus = load_by_hash("data/news.csv", digest)
    assert (corpus.name, corpus.digest) == (str(tmp_path / "news.csv"), digest)


def test_load_corpus_by_hash_without_digest_tries_only_recorded_path(digest):
    assert load_by_hash("news.csv", None).digest == digest
    with pytest.raises(InputError, match=r"data/news.csv was not found.*--corpus"):
        load_by_hash("data/news.csv", None)


@pytest.mark.parametrize(
    ("name", "content", "expected_message"),
    [
        ("news.csv", make_table("body"), "has changed"),
        ("data/news.csv", make_table("body"), "has changed"),
        ("news.csv", make_table("typo"), "line 2: .*'typo'.*\n.*cannot be read"),
        ("other.csv", make_table(), "was not found"),
    ],
)
def test_load_corpus_by_hash_error_states_cause(tmp_path, digest, name, content, expected_message):
    write_file_tree(tmp_path, {"news.csv": content})
    with pytest.raises(InputError, match=f"{expected_message}.*--corpus"):
        load_by_hash(name, digest)


def test_load_corpus_by_hash_does_not_resolve_public_name_to_local_path(tmp_path, digest, sample):
    write_file_tree(tmp_path, {"sample/news.csv": make_table("M1")})
    local_digest = load_corpus("./sample").digest
    assert load_corpus_by_hash("sample", sample.digest, option="--corpus") == sample
    with pytest.raises(InputError, match="sample has changed"):
        load_corpus_by_hash("sample", local_digest, option="--corpus")
