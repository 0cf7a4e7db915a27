"""Tests that every search and command holds out the same documents of a corpus without splits."""

from dataclasses import replace

import pytest
from mlflow import MlflowClient
from mlflow_runs import get_runs_by_key

import newstune
from newstune.core.config import read_yaml
from newstune.models.events.pairs import PairModel
from newstune.search import pipeline_search


@pytest.fixture(scope="module")
def unsplit_search(tmp_path_factory, ray_running, sample, encoder):
    """Return a corpus directory, and a `search all` on it whose parent run was deleted mid-run."""
    directory = tmp_path_factory.mktemp("unsplit")
    documents = [replace(document, split=None, group=None) for document in sample.documents[:14]]
    newstune.write_documents(documents, directory / "stories.jsonl")
    overrides = {f"{search}.fixed.epochs": 2 for search in ("profiler", "pairs", "triggers")}
    overrides |= {"weights.seeds": 1, "weights.folds": 2}
    overrides |= {"weights.method": "sweep", "weights.tune_on": "dev", "weights.axes.k_n.high": 1}
    options = {"trials": 1, "seeds": 1, "encoder": encoder.name, "changes": overrides}
    corpus = newstune.load_corpus(directory)

    def delete_parent_once(settings, output_directory, parent_run_id):
        patch.undo()
        MlflowClient().delete_run(parent_run_id)
        return pipeline_search.search_pairs(settings, output_directory, parent_run_id)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pipeline_search, "search_pairs", delete_parent_once)
        return directory, newstune.search_all(corpus=corpus, out=directory / "runs/all", **options)


def test_remaining_searches_move_to_new_parent_run_after_deletion(unsplit_search):
    directory = unsplit_search[1].folder
    parent = get_runs_by_key(directory)["search"].info.run_id
    assert read_yaml(directory / "best.yaml")["provenance"]["mlflow_run"] == parent
    for name in ("profiler", "pairs", "weights"):
        assert get_runs_by_key(directory / name)["search"].data.tags["mlflow.parentRunId"] == parent


def test_searches_hold_out_test_documents_with_output_inside_corpus_directory(
    unsplit_search, tmp_path
):
    directory, result = unsplit_search
    corpus = newstune.load_corpus(directory).with_splits()
    retrained = newstune.train(result.folder / "pairs", tmp_path / "retrained")
    for model in (result.folder / "pairs", result.model / "pairs", retrained):
        assert PairModel.load(model).find_training_overlap(corpus.documents) == [
            document.id for document in corpus.split("train")
        ]
    reported = result.summary["searches"]["pairs"]["scores"]["test"]
    assert newstune.evaluate(retrained) == pytest.approx(reported)


def test_pair_model_trained_on_all_documents_is_rejected_for_testing(unsplit_search, tmp_path, cli):
    directory, result = unsplit_search
    full_model = tmp_path / "whole"
    newstune.train(
        result.folder / "pairs", full_model, changes={"held_out": False}, corpus=directory
    )
    for options in ([], ["--split", "test"], ["--corpus", directory / "stories.jsonl"]):
        status, _, stderr = cli("evaluate", full_model, *options)
        assert (status, "so they are not held out" in stderr) == (2, True)
    options = "--corpus", directory, "--pairs", full_model, "--out", tmp_path / "out"
    status, _, stderr = cli("search", "weights", *options)
    assert (status, "chosen on 2 of this search's test documents" in stderr) == (2, True)


@pytest.mark.parametrize("search", ["profiler", "pairs", "weights"])
def test_train_rejects_changed_corpus_unless_passed_explicitly(
    unsplit_search, tmp_path, cli, search
):
    directory, result = unsplit_search
    corpus_path = directory / "stories.jsonl"
    original_text = corpus_path.read_text()
    corpus_path.write_text(original_text.partition("\n")[2])
    try:
        command = "train", result.folder / search / "best.yaml", "--out", tmp_path / "model"
        status, _, stderr = cli(*command)
        assert (status, "has changed since the search" in stderr) == (2, True)
        assert cli(*command, "--corpus", directory)[0] == 0
    finally:
        corpus_path.write_text(original_text)


def test_evaluate_excludes_training_and_validation_documents(unsplit_search, sample, capfd):
    directory, result = unsplit_search
    model = result.folder / "profiler"
    corpus = newstune.load_corpus(directory).with_splits()
    unseen_documents = [
        replace(document, split=None, group=None) for document in sample.documents[20:24]
    ]
    seen_documents = [
        replace(document, split=None) for document in corpus if document.split != "test"
    ]
    assert newstune.evaluate(model, [*seen_documents, *unseen_documents]) == newstune.evaluate(
        model, unseen_documents
    )
    assert "Left out 12 documents" in capfd.readouterr().err
    with pytest.raises(newstune.InputError, match="so they are not held out"):
        newstune.evaluate(
            model, [replace(document, split="test") for document in corpus.split("dev")]
        )
    with pytest.raises(newstune.InputError, match="non-empty list of documents"):
        newstune.evaluate(model, [])
