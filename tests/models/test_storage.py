"""Tests of atomic model replacement and of the weights checksum."""

import json
import os
import shutil
from functools import partial
from itertools import count
from pathlib import Path

import pytest
from file_faults import list_leftover_files, read_visible_files, run_with_fault
from file_tree import write_file_tree

import newstune
from newstune.api import train as train_module
from newstune.models.profiler.config import ProfilerConfig
from newstune.models.profiler.model import Profiler
from newstune.models.storage import check_model_output

CONFIG_PATH = Path(__file__).parents[1] / "stored/1/best-profiler.yaml"


@pytest.fixture(scope="module")
def models(profiler_datasets, encoder):
    """Two models whose weights have the same shapes."""
    config = ProfilerConfig(encoder=encoder, epochs=1, width=4)
    return [profiler_datasets.train(config, seed) for seed in (0, 1)]


@pytest.mark.parametrize("member_count", [1, 2])
def test_weights_of_another_model_are_rejected(models, tmp_path, member_count):
    Profiler.build_ensemble(models[:member_count]).save(tmp_path / "a")
    Profiler.build_ensemble(models[::-1][:member_count]).save(tmp_path / "b")
    shutil.copy(tmp_path / "b/weights.safetensors", tmp_path / "a")
    with pytest.raises(newstune.InputError, match=r"has the checksum \w+, but model.json expects"):
        newstune.load(tmp_path / "a")


def test_model_without_a_checksum_loads(models, tmp_path):
    models[0].save(tmp_path)
    manifest = json.loads((tmp_path / "model.json").read_text())
    del manifest["weights_crc32"]
    (tmp_path / "model.json").write_text(json.dumps(manifest))
    assert Profiler.load(tmp_path).serialize().weights == models[0].serialize().weights


@pytest.mark.parametrize(
    ("fault", "has_old_model"), [("kill", True), ("full_disk", True), ("kill", False)]
)
def test_train_leaves_one_model_after_a_fault_at_every_operation(
    models, sample, tmp_path, monkeypatch, fault, has_old_model
):
    old_model, new_model = (model.serialize() for model in models)
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    monkeypatch.setattr(train_module, "load_training_corpus", lambda *arguments, **keywords: sample)
    monkeypatch.setattr(train_module, "train_model", lambda *arguments: new_model)
    expected = read_visible_files(newstune.train(CONFIG_PATH, tmp_path / "expected"))
    for index in count():
        directory = write_file_tree(tmp_path / str(index), {".hidden": ""})
        if has_old_model:
            old_model.save(directory)
        old_files = read_visible_files(directory)
        if not run_with_fault(partial(newstune.train, CONFIG_PATH, directory), fault, index):
            break
        files = read_visible_files(directory)
        assert files in (old_files, expected)
        check_model_output(directory, "profiler")  # as the next command does
        assert (read_visible_files(directory), list_leftover_files(directory)) == (files, [])
    assert index > 10
