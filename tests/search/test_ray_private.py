"""Only `cluster/ray_private.py` may use a private name of Ray, so an upgrade affects one file."""

import re
from pathlib import Path

import newstune

PRIVATE_NAME_PATTERN = re.compile(
    r"\bray(\.\w+)*\._[a-z]|from ray\b[\w.]* import[ (][^\n]*\b_[a-z]|RAY_EXPERIMENTAL_"
)


def test_only_one_module_uses_private_names_of_ray():
    package_directory = Path(newstune.__file__).parent
    matching_files = [
        path.relative_to(package_directory).as_posix()
        for path in package_directory.rglob("*.py", recurse_symlinks=True)
        if PRIVATE_NAME_PATTERN.search(path.read_text())
    ]
    assert matching_files == ["cluster/ray_private.py"]
