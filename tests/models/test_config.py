"""Tests of model configs: imports, and portable paths to encoders and resource files."""

import shutil
import subprocess
import sys

import huggingface_hub
import numpy as np
import pytest

from newstune import InputError
from newstune.models.datasets import Datasets, encode_examples
from newstune.models.encoder.config import EncoderConfig
from newstune.models.encoder.frozen import Encoder
from newstune.models.events.config import PairConfig
from newstune.models.events.pairs import PairModel

IMPORT_CHECK_SCRIPT = """
import sys
from newstune.models.events.config import PAIR_FEATURES, PairConfig
from newstune.models.profiler.config import PROFILER_VARIANTS, ProfilerConfig

for variant in PROFILER_VARIANTS.built_in:
    ProfilerConfig(variant=variant).get_required_plugins()
PairConfig(features=list(PAIR_FEATURES.built_in), verbocean="a", schemas="b").get_required_plugins()
sys.exit("torch" in sys.modules)
"""


def test_built_in_configs_do_not_import_torch():
    assert subprocess.run([sys.executable, "-c", IMPORT_CHECK_SCRIPT]).returncode == 0


def test_model_loads_after_project_directory_is_moved(
    make_random_encoder, sample, tmp_path, monkeypatch
):
    project = tmp_path / "author/project"
    make_random_encoder(project / "encoders/tiny", "bert", intermediate_size=8)
    (project / "verbs.txt").write_text("attack [happens-before] kill :: 9.5\n")
    monkeypatch.chdir(project)
    config = PairConfig(
        encoder={"name": "encoders/tiny"}, features=["verbocean"], verbocean="verbs.txt", epochs=1
    )
    datasets = Datasets(PairModel, sample)
    model = datasets.train(config, 0)
    assert model.config.verbocean == str(project.resolve() / "verbs.txt")
    example = datasets.get_examples(config, "test")[0]
    expected = model.predict_probabilities(example)
    model.save(project / "runs/model")
    assert '"/' not in (project / "runs/model/model.json").read_text()

    moved_project = shutil.move(project, tmp_path / "reader").resolve()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NEWSTUNE_CACHE", str(tmp_path / "another cache"))
    loaded = PairModel.load(moved_project / "runs/model")
    assert loaded.config.encoder.name == str(moved_project / "encoders/tiny")
    assert loaded.config.verbocean == str(moved_project / "verbs.txt")
    (example,) = encode_examples(PairModel, loaded.config, [example.document])
    assert np.array_equal(loaded.predict_probabilities(example), expected)


def make_encoder_directory(directory, content):
    directory.mkdir(parents=True)
    (directory / "config.json").write_text(content)
    return EncoderConfig(name=str(directory)).pin_revision()


def test_encoder_directory_is_resolved_by_file_hash(tmp_path):
    expected = make_encoder_directory(tmp_path / "tiny", "expected")
    make_encoder_directory(tmp_path / "runs/tiny", "closer, but with a different hash")
    export_directory = tmp_path / "runs/search"
    stored = expected.dump(base_directory=export_directory)
    assert stored["name"] == "tiny"
    assert EncoderConfig.parse(stored, "file", base_directory=export_directory) == expected
    with_old_path = {**stored, "name": "/no/longer/here/tiny"}
    assert EncoderConfig.parse(with_old_path, "file", base_directory=export_directory) == expected


def test_missing_encoder_directory_raises_without_hub_lookup(tmp_path, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    stored = {"name": "encoders/tiny", "revision": "sha256:" + "0" * 64}
    config = EncoderConfig.parse(stored, "file", base_directory=tmp_path)
    message = r"directory encoders/tiny is missing.* next to the export, .*\$NEWSTUNE_DATA"
    with pytest.raises(InputError, match=message):
        config.pin_revision()
    with pytest.raises(InputError, match=message):
        Encoder(config)
