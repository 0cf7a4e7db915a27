"""Tests of a profiler search's ensemble: selection, retraining and distillation."""

import json
import shutil

import numpy as np
import pytest
from mlflow_runs import get_runs_by_key

import newstune
from newstune.corpus.document_groups import compute_fingerprint
from newstune.models.profiler.model import Profiler
from newstune.pipeline.stage_loader import get_model_source
from newstune.pipeline.training_spec import PretrainedModelRef


@pytest.fixture(scope="module")
def search_directory(search_all_result):
    return search_all_result.folder / "profiler"


@pytest.fixture(scope="module")
def summary(search_directory):
    return json.loads((search_directory / "summary.json").read_text())


def predict_probabilities(model, documents):
    rows = []
    for document in newstune.load(model).predict(documents):
        rows += [list(sentence.probabilities.values()) for sentence in document.sentences]
    return np.array(rows)


def test_ensemble_averages_selected_seeds_and_matches_reported_scores(
    search_directory, summary, sample
):
    selection = summary["ensemble_choice"]
    assert selection["candidates"] == len(list((search_directory / "probabilities").iterdir())) == 8
    total = 0
    for member in selection["members"]:
        member_probabilities = np.load(
            search_directory / f"probabilities/{member['config']}-{member['seed']}.npy"
        )
        total += member["weight"] * member_probabilities[0].astype(float)
    expected = total / total.sum(1, keepdims=True)
    actual = predict_probabilities(search_directory / "ensemble", sample.split("dev"))
    assert actual[:, :9] == pytest.approx(expected, abs=0.02)
    assert newstune.evaluate(search_directory / "ensemble") == pytest.approx(
        summary["ensemble"]["test"]
    )
    assert summary["ensemble"]["cross_validated"]["macro_f1"] > 50


def test_report_and_mlflow_record_latency_and_device(search_directory, summary):
    assert all(0 < timing["seconds"] < 5 for timing in summary["prediction"].values())
    assert "against the time to predict" in (search_directory / "tables.md").read_text()
    runs = get_runs_by_key(search_directory)
    assert runs["search/0/0"].data.tags["device"]
    assert runs["search/0/0"].data.metrics["peak_memory_mb"] > 1
    assert "ensemble.cross_validated.macro_f1" in runs["search"].data.metrics


def test_train_reproduces_ensemble_and_applies_overrides_to_each_member(
    search_directory, sample, tmp_path
):
    test_documents = sample.split("test")
    retrained = newstune.train(search_directory / "ensemble", tmp_path / "retrained")
    expected = predict_probabilities(search_directory / "ensemble", test_documents)
    assert predict_probabilities(retrained, test_documents) == pytest.approx(expected, abs=0.005)
    one_epoch_model = newstune.train(
        search_directory / "ensemble", tmp_path / "one-epoch", changes={"epochs": 1}
    )
    member_configs = Profiler.load(one_epoch_model).config.get_member_configs()
    assert {config.epochs for config in member_configs} == {1}


def test_distill_imitates_teacher_and_skips_held_out_articles(
    search_directory, sample, tmp_path, cli
):
    article_directory = tmp_path / "articles"
    article_directory.mkdir()
    (article_directory / "new.txt").write_text(
        "Mill closes\nThe mill closed on Friday. It opened in 1890."
    )
    newstune.write_documents(sample.split("test"), article_directory / "test.jsonl")
    first, second = (
        [document.text[sentence.start : sentence.end] for sentence in document.sentences]
        for document in sample.split("dev")[:2]
    )
    # Near copies of validation documents, whose fingerprints differ from the originals'.
    (article_directory / "dev-0.txt").write_text(" ".join(["Update.", *first]))
    (article_directory / "dev-1.txt").write_text("\n".join([second[0].rstrip("."), *second[1:]]))
    output_directory = tmp_path / "student"
    options = "--out", output_directory, "--set", "epochs=10"
    status, stdout, stderr = cli("distill", search_directory, article_directory, *options)
    assert (status, stdout.strip()) == (0, str(output_directory))
    assert "Left out 10 articles" in stderr

    student = Profiler.load(output_directory)
    assert len(student.training_fingerprints) == len(sample.split("train")) + 1
    assert student.training_fingerprints.isdisjoint(map(compute_fingerprint, sample.split("test")))
    training = sample.split("train")
    teacher_probabilities = predict_probabilities(search_directory / "ensemble", training)[:, :9]
    student_probabilities = predict_probabilities(output_directory, training)[:, :9]
    assert np.mean(student_probabilities.argmax(1) == teacher_probabilities.argmax(1)) > 0.9
    assert newstune.evaluate(output_directory)["macro_f1"] > 50
    assert isinstance(get_model_source(student, output_directory), PretrainedModelRef)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.txt"], "missing.txt"),
        (["--set", "variant=crf_fine"], "without a CRF"),
        (["--set", "task=speech"], "the teacher's `task`"),
    ],
)
def test_distill_rejects_invalid_student_or_article(
    search_directory, tmp_path, cli, arguments, message
):
    status, _, stderr = cli("distill", search_directory, *arguments, "--out", tmp_path / "student")
    assert (status, message in stderr, (tmp_path / "student").exists()) == (2, True, False)


def test_distill_rejects_teacher_as_output_directory(search_directory, tmp_path, cli):
    teacher = shutil.copytree(search_directory / "ensemble", tmp_path / "teacher")
    status, _, stderr = cli("distill", teacher, "--out", teacher)
    assert (status, "is the teacher" in stderr) == (2, True)
