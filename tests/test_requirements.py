"""`pyproject.toml` and `constraints.txt` agree with each other, and with the source's imports."""

import ast
import re
import sys
import tomllib
from functools import cache
from importlib.metadata import packages_distributions, requires
from itertools import chain
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

ROOT = Path(__file__).parents[1]
SOURCE_DIRECTORY = ROOT / "newstune"
PYPROJECT_TEXT = (ROOT / "pyproject.toml").read_text()
PROJECT = tomllib.loads(PYPROJECT_TEXT)["project"]
PINS = {
    canonicalize_name(name): version
    for name, version in re.findall(r"(\S+)==(\S+)", (ROOT / "constraints.txt").read_text())
}


def parse_requirements(lines):
    return {
        canonicalize_name(requirement.name): requirement for requirement in map(Requirement, lines)
    }


REQUIRED = parse_requirements(PROJECT["dependencies"])
get_distributions_by_module = cache(packages_distributions)


@cache
def find_imported_libraries():
    """Return the top-level modules that the source imports, inside functions too."""
    modules = set()
    for path in SOURCE_DIRECTORY.glob("**/*.py", recurse_symlinks=True):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                modules.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                modules.add(node.module)
    libraries = {module.partition(".")[0] for module in modules}
    return libraries - sys.stdlib_module_names - {"newstune"}


def test_every_imported_library_is_declared():
    declared = REQUIRED | parse_requirements(PROJECT["optional-dependencies"]["linguistic"])
    distributions = get_distributions_by_module()
    undeclared = {
        module
        for module in find_imported_libraries()
        if declared.keys().isdisjoint(map(canonicalize_name, distributions.get(module, [module])))
    }
    assert undeclared == {"gensim"}  # pip cannot build it for Python 3.14, so `make svm` does


def test_every_dependency_is_imported_or_has_comment_with_reason():
    distributions = get_distributions_by_module()
    imported = {
        canonicalize_name(name)
        for module in find_imported_libraries()
        for name in distributions.get(module, [])
    }
    commented = parse_requirements(re.findall(r'^ +"(.+)", +#', PYPROJECT_TEXT, re.MULTILINE))
    assert REQUIRED.keys() - imported - commented.keys() == set()


def test_library_with_private_api_module_is_capped_at_tested_minor_version():
    paths = list(SOURCE_DIRECTORY.glob("**/*_private.py", recurse_symlinks=True))
    assert paths
    for path in paths:
        name = path.stem.removesuffix("_private")
        tested = Version(PINS[name])
        assert f"{tested.major}.{tested.minor + 1}" not in REQUIRED[name].specifier, name


def test_every_declared_requirement_is_pinned_inside_its_range():
    extras = PROJECT["optional-dependencies"].values()
    declared = parse_requirements(chain(PROJECT["dependencies"], *extras))
    assert declared.keys() - PINS.keys() == set()
    assert [name for name in declared if PINS[name] not in declared[name].specifier] == []


def test_every_transitive_dependency_is_pinned():
    pending = list(REQUIRED.values())
    visited = set()
    while pending:
        requirement = pending.pop()
        name = canonicalize_name(requirement.name)
        assert name in PINS
        for extra in {"", *requirement.extras}:
            if (name, extra) not in visited:
                visited.add((name, extra))
                pending += list_dependencies(name, extra)


def list_dependencies(name, extra):
    """Return what the installed distribution `name` requires with `extra`, on this platform."""
    requirements = map(Requirement, requires(name) or [])
    return [
        requirement
        for requirement in requirements
        if not requirement.marker or requirement.marker.evaluate({"extra": extra})
    ]


def test_requires_python_matches_python_version_file():
    assert PROJECT["requires-python"] == ">=" + (ROOT / ".python-version").read_text().strip()
