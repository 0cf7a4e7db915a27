"""Caches where the install and the home are read-only.

A regular file in place of a directory simulates this, since permissions do not apply to root.
"""

import os
import runpy
import shutil
import tempfile
from pathlib import Path

import pytest
from file_tree import write_file_tree
from huggingface_hub import constants

from newstune.core.cache_directories import get_fallback_directory
from newstune.core.file_io import get_cache_directory
from newstune.ilp.exact.jit import jit_cached
from newstune.models.encoder.config import EncoderConfig
from newstune.models.encoder.revisions import get_hub_cache
from newstune.models.nn import half_kernels


@pytest.fixture
def fallback_directory(tmp_path, monkeypatch):
    """Make the home read-only, and return the expected fallback, in a directory like /tmp."""
    (tmp_path / "home").touch()
    (tmp_path / "temp").mkdir()
    (tmp_path / "temp").chmod(0o1777)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.delenv("NEWSTUNE_CACHE")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temp"))
    monkeypatch.setattr("numba.config.CACHE_DIR", "")
    get_fallback_directory.cache_clear()
    yield tmp_path / f"temp/newstune-cache-{os.geteuid()}"
    get_fallback_directory.cache_clear()


@pytest.fixture
def installed_function(tmp_path):
    """A function whose module is in a read-only install."""
    (tmp_path / "__pycache__").touch()
    (tmp_path / "module.py").write_text("def increment(value):\n    return value + 1\n")
    return runpy.run_path(str(tmp_path / "module.py"), run_name=__name__)["increment"]


def count_cache_hits(function):
    dispatcher = jit_cached(function)
    assert dispatcher(1) == 2
    return dispatcher.stats.cache_hits.total()


def test_the_cache_is_in_the_home_only_if_that_is_writable(fallback_directory, tmp_path):
    assert get_cache_directory() == fallback_directory
    assert fallback_directory.stat().st_mode & 0o777 == 0o700
    (tmp_path / "home").unlink()
    assert get_cache_directory() == tmp_path / "home/.cache/newstune"


@pytest.mark.parametrize("defect", ["world-writable", "symbolic link", "another owner"])
def test_a_fallback_that_another_user_controls_is_not_used(fallback_directory, tmp_path, defect):
    fallback_directory.mkdir(mode=0o700)
    if defect == "world-writable":
        fallback_directory.chmod(0o777)
    elif defect == "symbolic link":
        fallback_directory.symlink_to(fallback_directory.rename(tmp_path / "target"))
    elif os.geteuid() == 0:
        os.chown(fallback_directory, 12345, 12345)
    else:
        pytest.skip("changing the owner needs root")
    assert get_cache_directory().resolve() != fallback_directory.resolve()
    assert get_cache_directory().stat().st_mode & 0o777 == 0o700


def test_compiled_code_is_cached_in_the_fallback(fallback_directory, installed_function):
    assert [count_cache_hits(installed_function) for _ in range(2)] == [0, 1]
    assert list(fallback_directory.rglob("*.nbi"))


def test_the_half_precision_kernels_are_importable(fallback_directory, tmp_path):
    (tmp_path / "__pycache__").touch()
    runpy.run_path(shutil.copy(half_kernels.__file__, tmp_path))
    assert (fallback_directory / "numba").is_dir()


def test_compiled_code_is_not_kept_in_a_shared_cache(
    fallback_directory, installed_function, tmp_path, monkeypatch
):
    shared_directory = tmp_path / "shared"
    shared_directory.mkdir()
    shared_directory.chmod(0o777)
    monkeypatch.setenv("NEWSTUNE_CACHE", str(shared_directory))
    count_cache_hits(installed_function)
    (index_file,) = tmp_path.rglob("*.nbi")
    assert index_file.is_relative_to(fallback_directory)


def test_without_any_private_directory_code_is_compiled_again(
    fallback_directory, installed_function
):
    fallback_directory.parent.chmod(0o777)  # without the sticky bit, anyone can replace an entry
    assert [count_cache_hits(installed_function) for _ in range(2)] == [0, 0]


def test_an_encoder_is_cached_in_the_fallback(fallback_directory, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(Path.home() / ".cache/huggingface/hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setenv("HF_XET_CACHE", "")  # so that it is restored
    hub_cache = get_hub_cache("owner/model")
    assert hub_cache.parent == fallback_directory
    write_file_tree(hub_cache, {f"models--owner--model/snapshots/{'1' * 40}/config.json": "{}"})
    assert EncoderConfig(name="owner/model").pin_revision().revision == "1" * 40
