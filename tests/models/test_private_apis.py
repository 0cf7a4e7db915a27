"""Tests that the private names of torch and of Numba are each used in only one source module."""

import ast
import re
from functools import cache
from pathlib import Path

import pytest

PACKAGE_DIRECTORY = Path(__file__).parents[2] / "newstune"
INTERNAL_NAMESPACES = ("torch.ops", "numba.core")
NAMED_TUPLE_MEMBERS = {"_asdict", "_fields", "_make", "_replace"}


def is_private(name):
    return name.startswith("_") and not name.endswith("__") and name not in NAMED_TUPLE_MEMBERS


def iter_imported_names(nodes):
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def iter_defined_names(nodes):
    """Yield the names of the functions, variables and attributes of `self` that `nodes` define."""
    for node in nodes:
        match node:
            case ast.FunctionDef(name=name) | ast.Name(id=name, ctx=ast.Store()):
                yield name
            case ast.Attribute(value=ast.Name(id="self"), attr=name, ctx=ast.Store()):
                yield name


@cache
def read_sources():
    """Return the text of each source module, by its path within the package."""
    paths = PACKAGE_DIRECTORY.glob("**/*.py", recurse_symlinks=True)
    return {str(path.relative_to(PACKAGE_DIRECTORY)): path.read_text() for path in paths}


def is_project_member(name):
    """Return whether a class of the project defines `name` as a method or an attribute."""
    pattern = re.compile(rf"def {name}\b|self\.{name} = ")
    return any(map(pattern.search, read_sources().values()))


def find_private_uses(source, library):
    """Return the private names that `source` uses, if it imports `library`.

    The type of a receiver is unknown, so every private attribute or keyword argument counts, unless
    `source` defines it or it is a member of one of the project's classes.
    """
    if library not in source:  # avoids parsing most files
        return set()
    nodes = list(ast.walk(ast.parse(source)))
    imports = [name for name in iter_imported_names(nodes) if name.split(".")[0] == library]
    if not imports:
        return set()
    attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
    keywords = [node.arg for node in nodes if isinstance(node, ast.keyword) and node.arg]

    names = {node.attr for node in attributes} - set(iter_defined_names(nodes))
    names.update(keywords, *(name.split(".") for name in imports))
    dotted_names = [*imports, *map(ast.unparse, attributes)]
    namespaces = {
        namespace
        for namespace in INTERNAL_NAMESPACES
        if any(name.startswith(namespace) for name in dotted_names)
    }
    return {name for name in names if is_private(name) and not is_project_member(name)} | namespaces


@pytest.mark.parametrize(
    ("library", "expected_module"),
    [("torch", "models/nn/torch_private.py"), ("numba", "storage/numba_private.py")],
)
def test_private_names_of_library_are_used_in_one_module(library, expected_module):
    uses_by_module = {}
    for module, source in read_sources().items():
        if uses := find_private_uses(source, library):
            uses_by_module[module] = uses
    assert list(uses_by_module) == [expected_module], uses_by_module


@pytest.mark.parametrize(
    ("library", "source", "expected_uses"),
    [
        ("torch", "from torch.utils._pytree import tree_map", {"_pytree"}),
        ("torch", "import torch; torch._C.get()", {"_C"}),
        ("torch", "import torch; torch.ops.aten.add", {"torch.ops"}),
        ("torch", "from torch import nn; self._modules", {"_modules"}),
        ("torch", "import torch; self._size = torch.__version__; self._size; row._fields", set()),
        ("numba", "from numba import njit; njit(function, _nrt=False)", {"_nrt"}),
        ("numba", "from numba import njit; njit(function)._cache = None", {"_cache"}),
        ("numba", "from numba.core import caching", {"numba.core"}),
    ],
)
def test_find_private_uses_detects_imports_attributes_and_keywords(library, source, expected_uses):
    assert find_private_uses(source, library) == expected_uses
