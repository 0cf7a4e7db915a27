"""A corpus that cannot train or rank a model is rejected, and lesser defects give warnings."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

import newstune
from newstune.corpus.corpus import Corpus
from newstune.models.events.config import PairConfig, TriggerConfig
from newstune.models.profiler.config import ProfilerConfig
from newstune.pipeline.corpus_checks import (
    check_model_corpus,
    check_pipeline_corpus,
    describe_split_leakage,
)

STORED_PIPELINE = Path(__file__).parents[1] / "stored/2/pipeline"
ALL_SPLITS = ("train", "dev", "test")


def change_splits(corpus, splits, change_document):
    documents = [
        change_document(document) if document.split in splits else document for document in corpus
    ]
    return Corpus("changed", tuple(documents))


def remove_links(document, subevents=None):
    mentions = [replace(mention, chain=index) for index, mention in enumerate(document.mentions)]
    return replace(document, mentions=tuple(mentions), subevents=subevents)


def remove_mentions(document):
    return replace(document, mentions=(), subevents=None)


def change_sentences(corpus, splits, **fields):
    def change_document(document):
        sentences = [replace(sentence, **fields) for sentence in document.sentences]
        return replace(document, sentences=tuple(sentences))

    return change_splits(corpus, splits, change_document)


def add_copy(corpus, source_split, target_split):
    copy = replace(corpus.split(source_split)[0], id="copied", split=target_split)
    return Corpus("leaking", (*corpus.documents, copy))


@pytest.mark.parametrize(
    ("source", "target"), [("train", "test"), ("dev", "test"), ("train", "dev")]
)
def test_leakage_names_the_split_and_the_document(sample, source, target):
    assert describe_split_leakage(sample) == []
    (warning,) = describe_split_leakage(add_copy(sample, source, target))
    assert f"1 document of {target} (copied)" in warning


def test_copies_within_test_splits_are_no_leakage(sample):
    assert describe_split_leakage(add_copy(sample, "test", "second test")) == []


@pytest.mark.parametrize("source", ["train", "dev"])
@pytest.mark.parametrize("stage", ["profiler", ""])
def test_evaluate_prints_leakage_with_its_scores(sample, source, stage, cli, tmp_path):
    corpus_path = tmp_path / "leaking.jsonl"
    newstune.write_documents(add_copy(sample, source, "test"), corpus_path)
    command = "evaluate", STORED_PIPELINE / stage, "--corpus", corpus_path
    status, table, _ = cli(*command)
    assert (status, "1 document of those scored (copied)" in table) == (0, True)
    assert "(copied)" in json.loads(cli(*command, "--json")[1])["warnings"][0]


@pytest.mark.parametrize("splits", [ALL_SPLITS, ["train"], ["dev"]])
def test_split_without_coreference_is_rejected(sample, splits):
    corpus = change_splits(sample, splits, remove_links)
    with pytest.raises(newstune.InputError, match="no two mentions corefer"):
        check_model_corpus(PairConfig(), corpus)
    with pytest.raises(newstune.InputError, match="no two mentions corefer"):
        check_pipeline_corpus(corpus, [["dev"]])


def test_pooled_tuning_splits_need_coreference_in_one_of_them(sample):
    corpus = change_splits(sample, ["dev", "test"], remove_links)
    dev_warning, test_warning = check_pipeline_corpus(corpus, [["train", "dev"]])
    assert "corefer in dev" in dev_warning
    assert "corefer in test" in test_warning


def test_subevents_alone_train_a_pair_model_but_no_pipeline(sample):
    corpus = change_splits(sample, ALL_SPLITS, lambda document: remove_links(document, ((0, 1),)))
    (warning,) = check_model_corpus(PairConfig(), corpus)
    assert "only subevents" in warning
    with pytest.raises(newstune.InputError, match="no two mentions corefer"):
        check_pipeline_corpus(corpus)


@pytest.mark.parametrize("splits", [ALL_SPLITS, ["train"], ["dev"]])
@pytest.mark.parametrize("config", [PairConfig(), TriggerConfig()])
def test_split_without_mentions_is_rejected(sample, splits, config):
    with pytest.raises(newstune.InputError, match="no document has event mentions"):
        check_model_corpus(config, change_splits(sample, splits, remove_mentions))


def test_single_label_is_rejected(sample):
    with pytest.raises(newstune.InputError, match="has the label 'M1'"):
        check_model_corpus(ProfilerConfig(), change_sentences(sample, ["train"], content_type="M1"))
    without_speech = change_sentences(sample, ["dev"], speech=False)
    with pytest.raises(newstune.InputError, match="dev: every labelled sentence has speech=false"):
        check_model_corpus(ProfilerConfig(task="speech"), without_speech)


def test_label_missing_from_dev_gives_the_highest_possible_score(sample):
    def label_document(document):
        labels = ["a", "b", "c"] if document.split == "dev" else ["a", "b", "c", "rare"]
        sentences = [
            replace(sentence, content_type=labels[index % len(labels)])
            for index, sentence in enumerate(document.sentences)
        ]
        return replace(document, sentences=tuple(sentences))

    corpus = change_splits(sample, ALL_SPLITS, label_document)
    (warning,) = check_model_corpus(ProfilerConfig(labels=("a", "b", "c", "rare")), corpus)
    assert "No sentence of dev has the label rare" in warning
    assert "at most 75.0" in warning


def test_train_rejects_a_corpus_without_coreference(sample, cli, tmp_path):
    corpus_path = tmp_path / "unlinked.jsonl"
    newstune.write_documents(change_splits(sample, ALL_SPLITS, remove_links), corpus_path)
    status, _, stderr = cli(
        "train", "best-hieve", "--corpus", corpus_path, "--out", tmp_path / "out"
    )
    assert (status, "no two mentions corefer" in stderr) == (2, True)
    assert not (tmp_path / "out").exists()
