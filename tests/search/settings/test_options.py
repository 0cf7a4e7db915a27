"""Tests that each search option is the same in the CLI, the Python API and the JSON Schema."""

import inspect
import json

import numpy as np
import pytest

import newstune
from newstune.api.search import SEARCH_CONFIG_CLASSES, read_settings
from newstune.core.config import parse_overrides
from newstune.search.settings.model_search import ProfilerSearchConfig
from newstune.search.settings.options import get_options
from newstune.search.settings.weight_search import WeightSearchConfig


@pytest.mark.parametrize("kind", SEARCH_CONFIG_CLASSES)
def test_each_option_is_a_flag_a_keyword_and_a_schema_property(kind, cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "300")
    function = getattr(newstune, f"search_{kind}")
    help_text = cli("search", kind, "--help")[1]
    schema = json.loads(cli("schema", kind)[1])["properties"]
    options = get_options(SEARCH_CONFIG_CLASSES[kind])
    assert options.keys() >= {"corpus", "encoder", "cpus", "gpus"}
    for name, option in options.items():
        assert f"--{name.replace('_', '-')} " in help_text
        assert option.help.replace("`", "") in help_text
        assert name in inspect.signature(function).parameters
        assert f"{name}: {option.help}" in function.__doc__
        assert schema[name]["description"] == option.help


def test_search_function_rejects_unknown_keyword_with_suggestion():
    with pytest.raises(TypeError, match="no option 'trails': did you mean 'trials'"):
        newstune.search_profiler(trails=3)


def test_option_name_in_settings_file_is_equivalent_to_flag(tmp_path):
    (tmp_path / "a.yaml").write_text("{task: speech, encoder: my/model, labels: [A, 1, true]}")
    options = {"task": "speech", "encoder": "my/model", "labels": ["A", "1", "true"]}
    from_file, directory = read_settings(ProfilerSearchConfig, tmp_path / "a.yaml", None, {}, None)
    from_options, _ = read_settings(ProfilerSearchConfig, None, None, options, None)
    assert from_file.build_config({}) == from_options.build_config({})
    assert from_file.build_config({}).labels == ("A", "1", "true")
    assert directory.name == "speech-newsdiscourse"

    (tmp_path / "b.yaml").write_text("solver: cbc")
    assert WeightSearchConfig.load(tmp_path / "b.yaml", {}).solver.name == "cbc"
    assert (
        WeightSearchConfig.load(tmp_path / "b.yaml", {"solver": "gurobi"}).solver.name == "gurobi"
    )


def test_overrides_convert_numpy_values_tuples_and_dates_to_json_types(tmp_path):
    overrides = {"space.width": (np.int64(8), 16), **parse_overrides(["labels=[2016-01-01, B]"])}
    settings, _ = read_settings(ProfilerSearchConfig, None, tmp_path, {}, overrides)
    assert settings.space["width"].choices == [8, 16]
    assert settings.build_config({}).labels == ("2016-01-01", "B")
    with pytest.raises(newstune.InputError, match="fixed -> width: expected text"):
        read_settings(ProfilerSearchConfig, None, tmp_path, {}, {"fixed.width": object()})
