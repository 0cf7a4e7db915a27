"""Tests of the documents that a weight search uses for training, tuning and reporting."""

from dataclasses import replace

import pytest

from newstune import InputError
from newstune.pipeline.corpus_preparation import prepare_corpus
from newstune.search.settings.weight_search import WeightSearchConfig
from newstune.search.weight_search.crossfit import FINAL_JOB_NAME, plan_jobs
from newstune.search.weight_search.plan import plan_training
from newstune.search.weight_search.splits import SplitAssignment

AVAILABLE_SPLITS = ["train", "validation", "2016", "2017"]


def load_settings(**options):
    return WeightSearchConfig.load(None, {"corpus": "sample", **options})


@pytest.mark.parametrize(
    ("options", "parts", "reported"),
    [
        ({}, [["train", "validation"]], ["2016", "2017"]),
        ({"tune_on": "dev"}, [["validation"]], ["2016", "2017"]),
        ({"tune_on": "2016, dev+train"}, [["2016"], ["validation", "train"]], ["2017"]),
        ({"tune_on": "2016", "report_on": "2016,2017,2017"}, [["2016"]], ["2017"]),
        ({"report_on": "none"}, [["train", "validation"]], []),
    ],
)
def test_tuning_split_is_not_reported_as_held_out(options, parts, reported):
    assert SplitAssignment.from_settings(
        load_settings(**options), AVAILABLE_SPLITS, "corpus"
    ) == SplitAssignment(parts, reported)


@pytest.mark.parametrize(
    ("tune_on", "expected_message"), [("dev,val", "twice"), ("test", "no split 'test'")]
)
def test_tune_on_rejects_duplicate_or_unknown_split(tune_on, expected_message):
    with pytest.raises(InputError, match=expected_message):
        SplitAssignment.from_settings(load_settings(tune_on=tune_on), AVAILABLE_SPLITS, "corpus")


@pytest.mark.parametrize("tune_on", [None, "dev"])
def test_jobs_score_each_document_once_without_training_on_its_group(tune_on, sample):
    jobs = plan_jobs(plan_training(load_settings(tune_on=tune_on), sample))
    by_id = {document.id: document for document in sample}
    for job in jobs:
        assert {by_id[document_id].split for document_id in job.training_ids} == {"train"}
        trained_groups = {
            by_id[document_id].group or document_id for document_id in job.training_ids
        }
        assert trained_groups.isdisjoint(
            by_id[document_id].group or document_id for document_id in job.scored_ids
        )

    expected = [document.id for document in sample if tune_on is None or document.split != "train"]
    assert sorted(document_id for job in jobs for document_id in job.scored_ids) == sorted(expected)
    assert (jobs[0].name, jobs[0].training_ids) == (
        FINAL_JOB_NAME,
        [document.id for document in sample.split("train")],
    )


def test_plan_requires_profiler_for_corpus_with_custom_labels(sample):
    def relabel_document(document):
        sentences = [replace(sentence, content_type="Lead") for sentence in document.sentences]
        return replace(document, sentences=tuple(sentences))

    corpus = replace(sample, documents=tuple(map(relabel_document, sample)))
    with pytest.raises(InputError, match=r"'Lead' is not a content type.*give --profiler"):
        plan_training(load_settings(), corpus)


def test_jobs_score_held_out_splits_with_every_seed_and_assign_folds_round_robin(sample):
    jobs = plan_jobs(plan_training(load_settings(seeds=3, seed=7), sample))
    held_out_ids = [document.id for document in sample.split("dev") + sample.split("test")]
    assert [job.seed for job in jobs if job.scored_ids == held_out_ids] == [7, 8, 9]
    assert [job.seed for job in jobs if job.fold is not None][:4] == [7, 8, 9, 7]


def test_predicted_mentions_select_their_own_preset():
    gold, predicted = (
        WeightSearchConfig.load(None, {"mentions": mentions}) for mentions in ("gold", "predicted")
    )
    assert (gold.seeds, gold.calibrate, gold.models.train_on) == (3, True, "gold")
    assert (predicted.seeds, predicted.models.train_on) == (3, "predicted")
    assert WeightSearchConfig.load("kbp", {}).models == predicted.models
    paper = WeightSearchConfig.load("kbp-paper", {})
    assert (paper.seeds, paper.thresholds, paper.models.train_on) == (1, [], "gold")


def test_train_on_dev_merges_dev_into_training_split(sample):
    corpus = prepare_corpus(sample, load_settings(**{"models.train_on_dev": True}).models)
    assert corpus.splits == ["train", "test"]
    assert corpus.split("test") == sample.split("test")
