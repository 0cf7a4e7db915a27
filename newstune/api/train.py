"""The `train` function, which trains a model from an exported config."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

from newstune.api.model_uri import Location, resolve_local_path
from newstune.core.config import RawContent, flatten_dict, get_section, unflatten_dict
from newstune.core.errors import InputError
from newstune.core.labels import ANY_LABELS
from newstune.core.progress import log_notice
from newstune.core.registry import ComponentKind, require_plugins
from newstune.corpus.corpus import Corpus
from newstune.corpus.hash_lookup import load_corpus_by_hash
from newstune.corpus.loader import CorpusLike, get_corpus_reference
from newstune.models.storage import check_model_output
from newstune.pipeline.corpus_checks import check_pipeline_corpus
from newstune.pipeline.corpus_preparation import prepare_corpus
from newstune.pipeline.pipeline import Pipeline
from newstune.pipeline.recipe import ModelRecipe, PipelineRecipe
from newstune.pipeline.stage_loader import (
    SEARCHABLE_MODEL_CLASSES,
    load_training_corpus,
    train_model,
)
from newstune.pipeline.training_spec import TrainingSpec
from newstune.search.settings.config_lookup import find_best_config
from newstune.storage.migrations.runner import read_and_migrate

# Overriding one of these keys clears the revision or hash that pinned its old value.
_PIN_KEYS = {"encoder.name": "encoder.revision", "corpus": "corpus_hash", "model": "weights_hash"}


def train(
    config: Location,
    out: Location,
    *,
    corpus: CorpusLike | None = None,
    seed: int | None = None,
    changes: Mapping[str, object] | None = None,
) -> Path:
    """Train the model that a `best.yaml` describes, and save it.

    Without overrides, and on the same machine, this reproduces the model that the search exported.

    Args:
        config: A `best.yaml` file, a search directory, the name of a preset, or a
            `runs:/ID/best.yaml` URI.
        out: The directory to save the model in.
        corpus: The corpus to train on. By default the searched corpus is located, and must be
            unchanged.
        seed: The random seed, in place of the config's `seeds`.
        changes: Overrides by dotted key, such as
            `{"epochs": 3, "encoder.name": "bert-base-cased"}`.

    Returns:
        The model directory.

    Raises:
        InputError: If the config or an override is invalid, a required plugin is missing, the
            searched corpus is missing or has changed, or `out` may not be replaced.
    """
    config_path = find_best_config(resolve_local_path(config))
    output_directory = Path(out).expanduser()
    changes = dict(changes or {})
    if corpus is not None:
        changes["corpus"] = get_corpus_reference(corpus)
    if seed is not None:
        changes["seeds"] = [seed]

    content = read_and_migrate(config_path)
    original_recipe = _read_recipe(content, config_path, needs_corpus="corpus" not in changes)
    recipe = _apply_overrides(original_recipe, changes, config_path)

    if isinstance(recipe, PipelineRecipe):
        check_model_output(output_directory, "pipeline")
        _train_pipeline(recipe, original_recipe, config_path.parent).save(output_directory)
    else:
        model_class = SEARCHABLE_MODEL_CLASSES[str(content["kind"])]
        check_model_output(output_directory, model_class.KIND)
        recipe.config.check_installed()
        loaded_corpus = load_training_corpus(
            model_class, recipe.config, recipe, base_directory=config_path.parent
        )
        _warn_if_corpus_differs(loaded_corpus, original_recipe)
        train_model(model_class, recipe.config, recipe, loaded_corpus).save(output_directory)
    return output_directory


def _read_recipe(
    content: RawContent, path: Path, needs_corpus: bool
) -> ModelRecipe | PipelineRecipe:
    kind = str(content.get("kind"))
    has_config = isinstance(content.get("config"), dict)
    if kind not in (*SEARCHABLE_MODEL_CLASSES, "weights") or not has_config:
        raise InputError(
            f"{path}: not a model's config, such as the best.yaml of a search on a corpus. "
            "Weights found on a problems file have no models: use them with `resolve`."
        )
    plugin_kinds: list[ComponentKind] = ["profiler_variants", "pair_features", "link_terms"]
    if needs_corpus:
        plugin_kinds.append("corpus_readers")
    require_plugins(content.get("plugins"), plugin_kinds, path)

    content = {"corpus_hash": get_section(content, "provenance").get("corpus_hash"), **content}
    if not needs_corpus:
        content.setdefault("corpus", "sample")  # a placeholder, which the override replaces
    base_directory = path.parent
    if kind == "weights":
        return PipelineRecipe.parse_known_fields(content, path, base_directory)
    config = SEARCHABLE_MODEL_CLASSES[kind].CONFIG_CLASS.parse(
        content["config"], f"{path}: config", base_directory
    )
    return ModelRecipe.parse_known_fields(content | {"config": config}, path, base_directory)


def _apply_overrides(
    recipe: ModelRecipe | PipelineRecipe, overrides: Mapping[str, object], path: Path
) -> ModelRecipe | PipelineRecipe:
    """Return `recipe` with `overrides`, whose paths are relative to the working directory."""
    qualified_overrides: RawContent = {}
    for key, value in overrides.items():
        is_outside_config = key.partition(".")[0] in PipelineRecipe.model_fields
        full_key = key if is_outside_config else f"config.{key}"
        for pin_key in _get_pin_keys(full_key):
            qualified_overrides.setdefault(pin_key, None)
        qualified_overrides[full_key] = value

    content = unflatten_dict(qualified_overrides, base=recipe.dump())
    _override_ensemble_members(content, qualified_overrides)
    if isinstance(recipe, ModelRecipe):
        content["config"] = type(recipe.config).parse(content["config"], f"{path}: config")
    return type(recipe).parse(content, path)


def _override_ensemble_members(content: RawContent, overrides: RawContent) -> None:
    """Apply the overrides of a profiler's config to each member of its ensemble."""
    for prefix in ("config.", "config.profiler."):
        profiler_overrides = {
            key.removeprefix(prefix): overrides[key] for key in overrides if key.startswith(prefix)
        }
        members = flatten_dict(content).get(f"{prefix}ensemble")
        if isinstance(members, list) and "ensemble" not in profiler_overrides:
            for member in members:
                member["config"] = unflatten_dict(profiler_overrides, base=member["config"])


def _get_pin_keys(key: str) -> list[str]:
    """Return the revision and hash keys that an override of `key` invalidates."""
    if key in ("config.content_types_from", "config.train_on_dev"):  # both affect the hash
        return ["corpus_hash"]
    pinned_keys = [name for name in _PIN_KEYS if f".{key}".endswith(f".{name}")]
    return [key.removesuffix(name) + _PIN_KEYS[name] for name in pinned_keys]


def _warn_if_corpus_differs(corpus: Corpus, original_recipe: TrainingSpec) -> None:
    if original_recipe.corpus_hash not in (None, corpus.digest):
        log_notice(f"{corpus.name} is not the corpus that was searched: their hashes differ")


def _train_pipeline(
    recipe: PipelineRecipe, original_recipe: TrainingSpec, base_directory: Path
) -> Pipeline:
    if len(recipe.seeds) > 1:
        raise InputError(
            f"seeds: a pipeline takes one seed, got {list(recipe.seeds)}. "
            "For an ensemble, set profiler_from.seeds."
        )
    recipe.config.check_installed()
    corpus = load_corpus_by_hash(
        recipe.corpus,
        recipe.corpus_hash,
        labels=ANY_LABELS,
        prepare=partial(prepare_corpus, config=recipe.config),
        option="--corpus",
        base_directory=base_directory,
    )
    _warn_if_corpus_differs(corpus, original_recipe)
    for warning in check_pipeline_corpus(corpus):
        log_notice(warning)
    pipeline = Pipeline.train(
        recipe.config, corpus.split("train"), seed=recipe.seeds[0], threads=recipe.threads
    )
    return pipeline.with_recipe(recipe, corpus)
