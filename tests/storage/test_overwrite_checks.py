"""Outputs never overwrite a user's files."""

import sqlite3
from pathlib import Path

import pytest
from file_tree import read_file_tree, write_file_tree

import newstune
from newstune.models.datasets import Datasets
from newstune.models.storage import check_model_output, publish_model, write_manifest

RECIPE_PATH = Path(__file__).parents[1] / "stored/1/best-profiler.yaml"


def write_model(directory, kind, manifest, weights):
    with publish_model(directory) as staging_directory:
        write_manifest(staging_directory, kind, manifest)
        (staging_directory / "weights.safetensors").write_bytes(weights)


def write_pipeline(directory):
    with publish_model(directory) as staging_directory:
        write_manifest(staging_directory, "pipeline", {})
        write_model(staging_directory / "pairs", "pairs", {}, b"stage")
        (staging_directory / "MLmodel").touch()


def test_writing_model_replaces_only_files_of_previous_model(tmp_path):
    write_pipeline(tmp_path)
    write_model(tmp_path / "v2", "profiler", {}, b"second")
    write_file_tree(tmp_path, {"notes.txt": "mine", "pairs/notes.txt": "mine too"})
    write_model(tmp_path, "profiler", {}, b"third")
    actual_files = {
        name: content for name, content in read_file_tree(tmp_path).items() if "json" not in name
    }
    assert actual_files == {
        "weights.safetensors": b"third",
        "v2/weights.safetensors": b"second",
        "notes.txt": b"mine",
        "pairs/notes.txt": b"mine too",
    }


def test_writing_pipeline_rejects_unmanaged_model_in_stage_directory(tmp_path):
    write_model(tmp_path, "profiler", {}, b"first")
    write_model(tmp_path / "pairs", "pairs", {}, b"mine")
    before = read_file_tree(tmp_path)
    with pytest.raises(newstune.InputError, match=r"pairs/model.json is not part of a model"):
        check_model_output(tmp_path, "pipeline")
    with pytest.raises(newstune.InputError):
        write_pipeline(tmp_path)
    assert read_file_tree(tmp_path) == before


class TrainingStarted(BaseException):
    """Training has started. It is not an `Exception`, so that no command handles it."""


@pytest.fixture
def training_guard(monkeypatch):
    """Raise `TrainingStarted` in place of training."""

    def raise_training_started(*arguments):
        raise TrainingStarted

    monkeypatch.setattr(Datasets, "train_stack", raise_training_started)


def test_training_guard_fires_if_output_directory_is_accepted(tmp_path, cli, training_guard):
    with pytest.raises(TrainingStarted):
        cli("train", RECIPE_PATH, "--out", tmp_path / "m")


@pytest.mark.parametrize(
    ("files", "output_path"),
    [
        ({"m/model.json": '{"format": "layers-model"}'}, "m"),
        ({"m/weights.safetensors": "theirs"}, "m"),
        ({"model.json": "[]"}, "."),
        ({"m": "a file"}, "m"),
        ({"m": "a file"}, "m/inside"),
    ],
)
def test_train_rejects_unmanaged_output_before_training(
    tmp_path, monkeypatch, cli, training_guard, files, output_path
):
    monkeypatch.chdir(write_file_tree(tmp_path, files))
    before = read_file_tree(tmp_path)
    status, _, stderr = cli("train", RECIPE_PATH, "--out", output_path)
    assert status == 2
    assert "not part of a model" in stderr or "cannot be written" in stderr
    assert read_file_tree(tmp_path) == before


def test_train_rejects_symlink_loop_before_training(tmp_path, cli, training_guard):
    (tmp_path / "loop").symlink_to("loop")
    status, _, stderr = cli("train", RECIPE_PATH, "--out", tmp_path / "loop")
    assert status == 2
    assert "cannot be written" in stderr


def test_train_accepts_symlink_and_working_directory_as_output(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(write_file_tree(tmp_path, {"notes.txt": "mine"}))
    Path("link").symlink_to("disk/model")
    for output_path in (".", "link", "link"):
        assert cli("train", RECIPE_PATH, "--out", output_path, "--set", "epochs=1")[0] == 0
    assert Path("link").is_symlink()
    assert read_file_tree(Path()).keys() >= {"notes.txt", "model.json", "disk/model/model.json"}


@pytest.mark.parametrize(
    ("corpus", "output_path"),
    [("c/a.jsonl", "c/a.jsonl"), ("c", "c/a.jsonl"), ("c/a.jsonl", "link.jsonl")],
)
def test_convert_rejects_output_that_is_an_input(
    tmp_path, monkeypatch, cli, sample, corpus, output_path
):
    monkeypatch.chdir(tmp_path)
    newstune.write_documents(sample, "c/a.jsonl")
    Path("link.jsonl").symlink_to("c/a.jsonl")
    status, _, stderr = cli("data", "convert", corpus, output_path, "--split", "test")
    assert (status, "is also the input" in stderr) == (2, True)
    assert newstune.load_corpus("c").documents == sample.documents


def test_fetch_rejects_overwriting_runs_of_another_cluster(tmp_path):
    from newstune.cluster.fetch_results import check_no_runs_lost

    for name, runs in (("earlier", "ab"), ("same", "abc"), ("other", "bx")):
        with sqlite3.connect(tmp_path / name) as store:
            store.execute("CREATE TABLE runs (run_uuid)")
            store.executemany("INSERT INTO runs VALUES (?)", runs)
    check_no_runs_lost(tmp_path / "earlier", tmp_path / "same")
    with pytest.raises(newstune.InputError, match="1 runs that this cluster lacks"):
        check_no_runs_lost(tmp_path / "earlier", tmp_path / "other")


@pytest.mark.parametrize("extension", ["jsonl", "tbf", "conll"])
def test_convert_overwrites_only_its_unmodified_output(tmp_path, cli, extension):
    output_path = tmp_path / f"a.{extension}"
    assert cli("data", "convert", "sample", output_path)[0] == 0
    full_size = output_path.stat().st_size
    assert cli("data", "convert", "sample", output_path, "--split", "test")[0] == 0
    assert output_path.stat().st_size < full_size
    edited_text = output_path.read_text() + '{"id": "mine", "text": "It rained."}\n'
    output_path.write_text(edited_text)
    assert cli("data", "convert", "sample", output_path)[0] == 2
    assert output_path.read_text() == edited_text


def test_writing_model_preserves_search_exports_and_symlinked_stages(tmp_path):
    write_pipeline(tmp_path / "search/model")
    (tmp_path / "search/runs.jsonl").touch()
    for directory in ("search/model", "search/model/pairs"):
        with pytest.raises(newstune.InputError, match="part of a search or a pipeline"):
            check_model_output(tmp_path / directory, "pairs")
    write_manifest(tmp_path / "mine", "pipeline", {})
    (tmp_path / "mine/pairs").symlink_to(tmp_path / "search/model/pairs")
    before = read_file_tree(tmp_path / "search")
    write_model(tmp_path / "mine", "profiler", {}, b"new")
    assert read_file_tree(tmp_path / "search") == before
