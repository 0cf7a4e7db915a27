"""The search functions. Each validates its settings before it imports Ray, torch or MLflow."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Unpack, cast

import numpy as np

from newstune.api.search_options import (
    ModelSearchOptions,
    PipelineSearchOptions,
    ProfilerSearchOptions,
    WeightSearchOptions,
)
from newstune.api.signatures import expand_options
from newstune.core.config import RawContent
from newstune.core.device_limits import restrict_gpu_access
from newstune.corpus.loader import CorpusLike, get_corpus_reference
from newstune.search.settings.base import SearchConfig
from newstune.search.settings.model_search import (
    PairSearchConfig,
    ProfilerSearchConfig,
    TriggerSearchConfig,
)
from newstune.search.settings.pipeline_search import PipelineSearchConfig
from newstune.search.settings.weight_search import WeightSearchConfig
from newstune.search.storage.result import SearchResult
from newstune.search.storage.resume import read_recorded_defaults

OptionalPath = str | os.PathLike[str] | None
Overrides = Mapping[str, object] | None

SEARCH_CONFIG_CLASSES: dict[str, type[SearchConfig]] = {
    config_class.KIND: config_class
    for config_class in (
        ProfilerSearchConfig,
        PairSearchConfig,
        TriggerSearchConfig,
        WeightSearchConfig,
        PipelineSearchConfig,
    )
}


@expand_options(ProfilerSearchConfig)
def search_profiler(
    config: OptionalPath = None,
    *,
    out: OptionalPath = None,
    changes: Overrides = None,
    parent_run: str | None = None,
    **options: Unpack[ProfilerSearchOptions],
) -> SearchResult:
    """Search the configs of the discourse profiler, and export the best one.

    The default corpus is NewsDiscourse. If `out` already contains this search, it is resumed.

    Args:
        config: A YAML file of search settings, or the name of a preset.
        out: The search directory. By default `runs/SEARCH-CORPUS`.
        changes: Overrides of any setting, by dotted key, such as `{"fixed.epochs": 3}`.
        parent_run: The id of an MLflow run to nest the search under.

    Returns:
        A `SearchResult` with the search's directory, its summary and the paths of its exports.

    Raises:
        InputError: If the settings or the input data are invalid, or `out` contains a search that
            cannot be resumed with them.
        TypeError: If a keyword is not an option of this search.
    """
    settings, search_directory = read_settings(ProfilerSearchConfig, config, out, options, changes)
    from newstune.search.model_search import driver

    with restrict_gpu_access(settings.gpus):
        return driver.search_profiler(settings, search_directory, parent_run)


@expand_options(PairSearchConfig)
def search_pairs(
    config: OptionalPath = None,
    *,
    out: OptionalPath = None,
    changes: Overrides = None,
    parent_run: str | None = None,
    **options: Unpack[ModelSearchOptions],
) -> SearchResult:
    """Search the configs of the coreference and subevent pair model, and export the best one.

    The default corpus is HiEve. If `out` already contains this search, it is resumed.

    Args:
        config: A YAML file of search settings, or the name of a preset.
        out: The search directory. By default `runs/SEARCH-CORPUS`.
        changes: Overrides of any setting, by dotted key, such as `{"fixed.epochs": 3}`.
        parent_run: The id of an MLflow run to nest the search under.

    Returns:
        A `SearchResult` with the search's directory, its summary and the paths of its exports.

    Raises:
        InputError: If the settings or the input data are invalid, or `out` contains a search that
            cannot be resumed with them.
        TypeError: If a keyword is not an option of this search.
    """
    settings, search_directory = read_settings(PairSearchConfig, config, out, options, changes)
    from newstune.search.model_search import driver

    with restrict_gpu_access(settings.gpus):
        return driver.search_pairs(settings, search_directory, parent_run)


@expand_options(TriggerSearchConfig)
def search_triggers(
    config: OptionalPath = None,
    *,
    out: OptionalPath = None,
    changes: Overrides = None,
    parent_run: str | None = None,
    **options: Unpack[ModelSearchOptions],
) -> SearchResult:
    """Search the configs of the event mention detector, and export the best one.

    The default corpus is CASIE. If `out` already contains this search, it is resumed.

    Args:
        config: A YAML file of search settings, or the name of a preset.
        out: The search directory. By default `runs/SEARCH-CORPUS`.
        changes: Overrides of any setting, by dotted key, such as `{"fixed.epochs": 3}`.
        parent_run: The id of an MLflow run to nest the search under.

    Returns:
        A `SearchResult` with the search's directory, its summary and the paths of its exports.

    Raises:
        InputError: If the settings or the input data are invalid, or `out` contains a search that
            cannot be resumed with them.
        TypeError: If a keyword is not an option of this search.
    """
    settings, search_directory = read_settings(TriggerSearchConfig, config, out, options, changes)
    from newstune.search.model_search import driver

    with restrict_gpu_access(settings.gpus):
        return driver.search_triggers(settings, search_directory, parent_run)


@expand_options(WeightSearchConfig)
def search_weights(
    config: OptionalPath = None,
    *,
    out: OptionalPath = None,
    changes: Overrides = None,
    parent_run: str | None = None,
    **options: Unpack[WeightSearchOptions],
) -> SearchResult:
    """Search the weights of the coreference ILP, and export the best ones.

    The default corpus is ECB+/CEO. If `out` already contains this search, it is resumed.

    Args:
        config: A YAML file of search settings, or the name of a preset.
        out: The search directory. By default `runs/SEARCH-CORPUS`.
        changes: Overrides of any setting, by dotted key, such as `{"folds": 2}`.
        parent_run: The id of an MLflow run to nest the search under.

    Returns:
        A `SearchResult` with the search's directory, its summary and the paths of its exports.

    Raises:
        InputError: If the settings or the input data are invalid, or `out` contains a search that
            cannot be resumed with them.
        TypeError: If a keyword is not an option of this search.
    """
    settings, search_directory = read_settings(WeightSearchConfig, config, out, options, changes)
    from newstune.search.weight_search import driver

    with restrict_gpu_access(settings.gpus):
        return driver.search_weights(settings, search_directory, parent_run)


@expand_options(PipelineSearchConfig)
def search_all(
    config: OptionalPath = None,
    *,
    out: OptionalPath = None,
    changes: Overrides = None,
    parent_run: str | None = None,
    **options: Unpack[PipelineSearchOptions],
) -> SearchResult:
    """Run the profiler, pair, trigger and weight searches in turn, and export one pipeline.

    Each search has a subdirectory of `out`. If `out` already contains this search, it is resumed.

    Args:
        config: A YAML file of search settings, or the name of a preset.
        out: The search directory. By default `runs/SEARCH-CORPUS`.
        changes: Overrides of any setting, by dotted key, such as `{"weights.tune_on": "dev"}`.
        parent_run: The id of an MLflow run to nest the search under.

    Returns:
        A `SearchResult` with the search's directory, its summary and the paths of its exports.

    Raises:
        InputError: If the settings or the input data are invalid, or `out` contains a search that
            cannot be resumed with them.
        TypeError: If a keyword is not an option of this search.
    """
    settings, search_directory = read_settings(PipelineSearchConfig, config, out, options, changes)
    from newstune.search import pipeline_search

    with restrict_gpu_access(settings.gpus):
        return pipeline_search.search_all(settings, search_directory, parent_run)


def read_settings[Settings: SearchConfig](
    config_class: type[Settings],
    config: OptionalPath,
    out: OptionalPath,
    options: Mapping[str, object],
    overrides: Overrides,
) -> tuple[Settings, Path]:
    """Load the settings of a search. A resumed search keeps the defaults that it started with.

    Args:
        config_class: The class of the settings.
        config: A YAML file, the name of a preset, or None.
        out: The search directory, or None for the default.
        options: The values of the search's keyword options.
        overrides: Values by dotted key, which take precedence over `options`.

    Returns:
        The settings and the search directory.
    """
    config_file = None if config is None else os.fspath(config)
    values = {**options, **(overrides or {})}
    if values.get("corpus") is not None:
        values["corpus"] = get_corpus_reference(cast(CorpusLike, values["corpus"]))
    values = {name: _to_plain_value(value) for name, value in values.items()}

    settings = config_class.load(config_file, values)
    search_directory = Path(out).expanduser() if out else settings.get_default_directory()
    stored_defaults = read_recorded_defaults(search_directory)
    if stored_defaults and stored_defaults != settings.defaults:
        settings = config_class.load(config_file, values, stored_defaults)
    return settings, search_directory


def _to_plain_value(value: object) -> object:
    """Convert `value` to the types that YAML would give. A `SearchResult` becomes its path."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, Mapping):
        return {key: _to_plain_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_to_plain_value, value))
    return value


def build_settings_schema(search_kind: str) -> RawContent:
    """Return the JSON Schema of a search's YAML file, with every key optional."""
    return SEARCH_CONFIG_CLASSES[search_kind].model_json_schema() | {"required": []}
