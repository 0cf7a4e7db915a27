"""The wheel holds every tracked file of the package, even when built without symbolic links."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SOURCE_DIRECTORIES = ("newstune", "search", "models", "ilp", "cluster")
METADATA_FILES = ("pyproject.toml", "README.md", "LICENSE")
CHECKOUT_ONLY_FILES = {"cluster/node.sh"}  # `ray up` runs it from its copy of the checkout


def test_wheel_built_without_symlinks_contains_every_tracked_file(tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("the list of tracked files needs a git checkout")
    ls_files_command = ["git", "ls-files", "-z", *SOURCE_DIRECTORIES]
    tracked_files = subprocess.check_output(ls_files_command, cwd=ROOT, text=True).split("\0")
    regular_files = {name for name in tracked_files if (ROOT / name).is_file()}
    for name in [*METADATA_FILES, *filter(None, tracked_files)]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        if (ROOT / name).is_symlink():  # unzipped, a link is a text file that holds its target
            (tmp_path / name).write_text(str((ROOT / name).readlink()))
        elif (ROOT / name).exists():
            shutil.copy(ROOT / name, tmp_path / name)

    build_program = "from setuptools import build_meta; build_meta.build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build_program], cwd=tmp_path, check=True)

    (wheel_path,) = (tmp_path / "dist").iterdir()
    with zipfile.ZipFile(wheel_path) as wheel:
        packaged_files = {name for name in wheel.namelist() if ".dist-info/" not in name}
    expected = {
        "newstune/" + name.removeprefix("newstune/") for name in regular_files - CHECKOUT_ONLY_FILES
    }
    assert packaged_files == expected, "see `packages` and `package-data` in pyproject.toml"
