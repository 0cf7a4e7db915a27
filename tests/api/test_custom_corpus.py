"""Tests of a CSV corpus with custom labels, from the search to portable exports."""

import csv
import json
import os
import shutil

import pytest
from mlflow_runs import get_runs_by_key
from model_files import read_weights

import newstune
from newstune.core.config import read_yaml

# Keyed by the content type's first letter. The labels resemble HTML, formulas and LaTeX.
LABELS = {"M": "<b>lead</b>", "C": "=1+1, NA", "D": "背景/$x$", "N": "H"}


@pytest.fixture(scope="module")
def custom_search(tmp_path_factory, ray_running, sample, encoder):
    directory = tmp_path_factory.mktemp("author")
    (directory / "data").mkdir()
    with (directory / "data/news.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["document", "sentence", "label"])
        for document in sample:
            for sentence in document.sentences:
                text = document.text[sentence.start : sentence.end]
                writer.writerow([document.id, text, LABELS[sentence.content_type[0]]])
    settings = {"labels": list(LABELS.values()), "encoder": encoder.name, "trials": 1, "seeds": 2}
    (directory / "settings.yaml").write_text(json.dumps(settings))
    result = newstune.search_profiler(
        directory / "settings.yaml", corpus=directory / "data/news.csv", out=directory / "runs/mine"
    )
    return directory, result


@pytest.fixture
def other_machine(custom_search, tmp_path, monkeypatch):
    """Simulate another machine: a working directory with copied exports and its own cache."""
    directory, result = custom_search
    shutil.copytree(result.folder / "model", tmp_path / "model")
    shutil.copy(result.best, tmp_path)
    shutil.copy(directory / "data/news.csv", tmp_path / "table")
    shutil.copytree(os.environ["NEWSTUNE_CACHE"] + "/encodings", tmp_path / "cache/encodings")
    monkeypatch.setenv("NEWSTUNE_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_macro_f1_averages_custom_labels(custom_search):
    _, result = custom_search
    scores = result.summary["scores"]["test"]
    f1_by_label = [scores[f"f1_{label}"] for label in LABELS.values()]
    assert scores["macro_f1"] == pytest.approx(sum(f1_by_label) / 4)
    assert max(f1_by_label) > 50
    assert newstune.evaluate(result) == pytest.approx(result.summary["by_seed"]["1000"]["test"])
    logged_metrics = get_runs_by_key(result.folder)["search"].data.metrics
    assert sum(name.startswith("test.f1_") for name in logged_metrics) == 4


def test_exports_reports_and_predictions_use_custom_labels(custom_search):
    _, result = custom_search
    assert read_yaml(result.best)["config"]["labels"] == list(LABELS.values())
    report = (result.folder / "report.html").read_text()
    assert "&lt;b&gt;lead&lt;/b&gt;" in report
    assert "<b>lead" not in report
    (sentence,) = newstune.load(result).predict("Dam bursts\nThe dam burst today.").sentences
    assert list(sentence.probabilities) == list(LABELS.values())
    assert sentence.content_type == max(sentence.probabilities, key=sentence.probabilities.get)


def test_unknown_label_error_names_labels_setting(custom_search, cli, tmp_path):
    corpus = custom_search[0] / "data/news.csv"
    status, _, stderr = cli("search", "profiler", "--corpus", corpus, "--out", tmp_path / "out")
    assert (status, "labels: [A, B]" in stderr, (tmp_path / "out").exists()) == (2, True, False)


def test_exports_contain_no_absolute_paths(custom_search):
    directory, result = custom_search
    assert read_yaml(result.best)["corpus"] == "data/news.csv"
    for file in [result.best, *result.model.iterdir(), *(result.folder / "ensemble").iterdir()]:
        assert directory.name.encode() not in file.read_bytes(), file


@pytest.mark.parametrize("corpus_path", ["data/news.csv", "news.csv", "corpora/news.csv"])
def test_copied_export_locates_its_corpus(custom_search, other_machine, corpus_path, monkeypatch):
    _, result = custom_search
    monkeypatch.setenv("NEWSTUNE_DATA", str(other_machine / "corpora"))
    (other_machine / corpus_path).parent.mkdir(exist_ok=True)
    (other_machine / "table").rename(corpus_path)
    assert read_weights(newstune.train("best.yaml", "retrained")) == read_weights(result.model)
    assert newstune.evaluate("model") == pytest.approx(result.summary["by_seed"]["1000"]["test"])


def test_evaluate_skips_edited_corpus_copy_earlier_in_search_path(
    custom_search, other_machine, monkeypatch
):
    corpus_bytes = (other_machine / "table").read_bytes()
    (other_machine / "news.csv").write_bytes(corpus_bytes)
    (other_machine / "model/data").mkdir()
    (other_machine / "model/data/news.csv").write_bytes(corpus_bytes.replace(b"the", b"a"))
    monkeypatch.chdir(other_machine / "cache")
    expected = custom_search[1].summary["by_seed"]["1000"]["test"]
    assert newstune.evaluate(other_machine / "model") == pytest.approx(expected)


def test_missing_or_changed_corpus_is_rejected_unless_passed_explicitly(
    custom_search, other_machine, cli
):
    assert (
        newstune.load("model").predict("The dam burst.").sentences[0].content_type
        in LABELS.values()
    )
    for command in (["train", "best.yaml", "--out", "retrained"], ["evaluate", "model"]):
        status, _, stderr = cli(*command)
        assert (status, "not found" in stderr, "--corpus" in stderr) == (2, True, True)

    corpus_bytes = (other_machine / "table").read_bytes()
    (other_machine / "news.csv").write_bytes(b"".join(corpus_bytes.splitlines(keepends=True)[:-1]))
    for command in (["train", "best.yaml", "--out", "retrained"], ["evaluate", "model"]):
        status, _, stderr = cli(*command)
        assert (status, "has changed" in stderr) == (2, True)

    (other_machine / "renamed.csv").write_bytes(corpus_bytes)
    status, _, stderr = cli("train", "best.yaml", "--out", "retrained", "--corpus", "renamed.csv")
    assert (status, "hashes differ" in stderr) == (0, False)
    assert read_weights(other_machine / "retrained") == read_weights(custom_search[1].model)


def test_search_resumes_after_moving_with_its_corpus(custom_search, tmp_path):
    directory, result = custom_search
    moved = shutil.copytree(directory, tmp_path / "moved")
    resumed = newstune.search_profiler(
        moved / "settings.yaml", corpus=moved / "data/news.csv", out=moved / "runs/mine"
    )
    assert resumed.summary == result.summary
