"""Tests of pinning encoder revisions."""

import shutil

import pytest
from file_tree import write_file_tree
from huggingface_hub import try_to_load_from_cache

from newstune import InputError
from newstune.models.encoder.config import EncoderConfig
from newstune.models.encoder.frozen import Encoder


def test_pin_revision_detects_changed_encoder_directory(encoder, tmp_path):
    shutil.copy(try_to_load_from_cache(encoder.name, "config.json"), tmp_path)
    pinned_config = EncoderConfig(name=str(tmp_path)).pin_revision()
    (tmp_path / "pytorch_model.bin").write_bytes(b"a pickle")
    with pytest.raises(InputError, match="have changed"):
        pinned_config.pin_revision()
    with pytest.raises(InputError, match="cannot be loaded"):
        Encoder(EncoderConfig(name=str(tmp_path)))


def test_pin_revision_offline_uses_single_cached_commit(tmp_path, monkeypatch):
    from huggingface_hub import constants

    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    write_file_tree(tmp_path, {f"models--a--b/snapshots/{'1' * 40}/config.json": "{}"})
    assert EncoderConfig(name="a/b").pin_revision().revision == "1" * 40
    write_file_tree(tmp_path, {f"models--a--b/snapshots/{'2' * 40}/config.json": "{}"})
    with pytest.raises(InputError, match=r"Pin the revision.*1{40} or 2{40}"):
        EncoderConfig(name="a/b").pin_revision()
