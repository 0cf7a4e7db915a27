"""Tests of the public API's lazy exports, signatures and keyword types."""

import inspect
import re
import subprocess
import sys
from typing import Literal, get_args, get_origin, get_type_hints

import pytest

import newstune
from newstune.api import search_options
from newstune.api.search import SEARCH_CONFIG_CLASSES
from newstune.search.settings.options import get_options
from newstune.search.storage.result import SearchResult

OPTION_TYPES = {
    "profiler": search_options.ProfilerSearchOptions,
    "pairs": search_options.ModelSearchOptions,
    "triggers": search_options.ModelSearchOptions,
    "weights": search_options.WeightSearchOptions,
    "all": search_options.PipelineSearchOptions,
}


def test_every_public_signature_can_be_inspected():
    """Python evaluates annotations for `inspect`, also those that name a deferred import."""
    public_objects = [SearchResult]
    for module in (newstune, newstune.plugins):
        public_objects += [getattr(module, name) for name in module.__all__]
    functions = [value for value in public_objects if inspect.isfunction(value)]
    for public_class in filter(inspect.isclass, public_objects):
        members = inspect.getmembers(public_class, inspect.isfunction)
        functions += [function for name, function in members if not name.startswith("_")]
    assert len(list(map(inspect.signature, functions))) > 50


def test_exports_are_imported_on_first_use():
    program = """
import sys, newstune.plugins
print(*sorted(name for name in sys.modules if name.startswith("newstune")))
print(newstune.reproduce.analysis.__name__)
"""
    stdout = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert stdout.splitlines() == ["newstune newstune.plugins", "analysis"]


@pytest.mark.parametrize("kind", SEARCH_CONFIG_CLASSES)
def test_typed_keywords_match_declared_options(kind):
    options = get_options(SEARCH_CONFIG_CLASSES[kind])
    keyword_types = get_type_hints(OPTION_TYPES[kind])
    assert keyword_types.keys() == options.keys()
    for name, option in options.items():
        assert type(None) in get_args(keyword_types[name])
        if get_origin(option.value_type) is Literal or option.value_type in (int, float):
            assert keyword_types[name] == option.value_type | None


@pytest.mark.parametrize("kind", SEARCH_CONFIG_CLASSES)
def test_search_docstring_lists_every_parameter_before_its_result(kind):
    function = getattr(newstune, f"search_{kind}")
    arguments, returns, raises = re.split("\n\n(?=Returns:|Raises:)", function.__doc__)
    documented_names = re.findall(r"^    (\w+): ", arguments, re.MULTILINE)
    assert documented_names == list(inspect.signature(function).parameters)
    assert (returns.splitlines()[0], raises.splitlines()[0]) == ("Returns:", "Raises:")
