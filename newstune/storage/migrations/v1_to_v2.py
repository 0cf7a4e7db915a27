"""The migration from format 1 to format 2.

A file of format 1 omits every key that had its default value. The migration fills these in from
`format_1.yaml`, so that the current defaults can change. `load_corpus_by_hash` recognizes corpora
whose sentences format 1 segmented differently.
"""

import hashlib
from collections import namedtuple
from collections.abc import Iterable, Mapping, Sequence
from functools import cache

from newstune.core.config import RawContent, get_section
from newstune.core.document import Mention
from newstune.storage.migrations.format_defaults import get_format_defaults

_CLASS_NAMES = {
    "profiler": "ProfilerConfig",
    "pairs": "PairConfig",
    "singletons": "SingletonConfig",
    "triggers": "TriggerConfig",
}


def migrate_to_format_2(content: RawContent) -> RawContent:
    """Return the content of a format 1 file in format 2."""
    kind = str(content.get("kind"))
    if "kind" not in content:
        return _migrate_search_settings(content, kind)
    if isinstance(content.get("settings"), Mapping):
        settings = get_section(content, "settings")
        return content | {"settings": _migrate_search_settings(settings, kind)}
    if isinstance(content.get("config"), Mapping):
        config = get_section(content, "config")
        if kind == "weights":
            return content | {"config": _migrate_pipeline_config(config)}
        return content | {"config": _migrate_model_config(kind, config)}
    return content


def _migrate_model_config(kind: str, config: RawContent) -> RawContent:
    defaults = get_section(get_format_defaults(1, "models"), kind)
    variant_defaults = get_section(get_format_defaults(1, "variants"), str(config.get("variant")))
    complete_config = defaults | variant_defaults | config
    if isinstance(config.get("encoder"), Mapping):
        encoder_defaults = get_section(defaults, "encoder")
        complete_config["encoder"] = encoder_defaults | get_section(config, "encoder")
    return complete_config


def _migrate_pipeline_config(config: RawContent) -> RawContent:
    return config | {
        kind: _migrate_model_config(kind, get_section(config, kind)) for kind in _CLASS_NAMES
    }


def _migrate_search_settings(settings: RawContent, kind: str) -> RawContent:
    """Add the defaults of format 1, so that the original command still resumes the search."""
    searches = get_format_defaults(1, "searches")
    if _uses_first_pair_search(settings, kind):
        searches = searches | {"pairs": get_format_defaults(1, "first_pair_search")}
    defaults = {"searches": searches, "models": get_format_defaults(1, "models")}
    settings = settings | {"defaults": defaults}
    if kind == "weights":
        settings["models"] = _migrate_pipeline_config(get_section(settings, "models"))
    if kind == "reproduction":
        rows = get_section(settings, "rows")
        settings["rows"] = {
            name: _migrate_reproduction_row(get_section(rows, name)) for name in rows
        }
    return settings


def _uses_first_pair_search(settings: RawContent, kind: str) -> bool:
    """Detect the first default pair search, whose `start_from` lacks the keys added later."""
    start_points = settings.get("start_from")
    if kind != "pairs" or not isinstance(start_points, list) or not start_points:
        return False
    later_keys = {"upper_layers", "reach", "mention_dropout"}
    return isinstance(start_points[-1], Mapping) and later_keys.isdisjoint(start_points[-1])


def _migrate_reproduction_row(config: RawContent) -> RawContent:
    return _migrate_model_config("pairs" if "features" in config else "profiler", config)


def compute_format_1_inputs_hash(
    mentions: Iterable[Sequence[Mention] | None], config: RawContent, weights: Iterable[bytes]
) -> str:
    """Return the `models_and_mentions_hash` that a weight search of format 1 recorded.

    The hash covers the `repr` of the mentions and of the config, then the weights. Named tuples
    reproduce the `repr` of the classes of format 1, so the class names in this module's strings
    must not change.

    Args:
        mentions: The user-supplied mentions of each document.
        config: The pipeline's config.
        weights: The serialized weights of the pretrained models.
    """
    keys = ("spans", "chain", "event_type", "realis")
    mention_records = []
    for document_mentions in mentions:
        fields = [
            {key: getattr(mention, key) for key in keys} for mention in document_mentions or ()
        ]
        mention_records.append(
            tuple(_build_record("Mention", mention_fields) for mention_fields in fields)
        )

    stages = {kind: _build_config_record(kind, get_section(config, kind)) for kind in _CLASS_NAMES}
    for key in ("profiler_from", "pairs_from"):
        stages[key] = _build_source_record(get_section(config, key))
    stages["content_types_from"] = config.get("content_types_from")

    text = repr(mention_records) + repr(_build_record("StagesConfig", stages))
    return hashlib.sha256(text.encode() + b"".join(weights)).hexdigest()


def _build_config_record(kind: str, config: RawContent) -> object:
    defaults = get_section(get_format_defaults(1, "models"), kind)
    fields = {key: config.get(key) for key in defaults}
    encoder = get_section(config, "encoder")
    fields["encoder"] = _build_record(
        "EncoderConfig", {key: encoder.get(key) for key in get_section(defaults, "encoder")}
    )
    for key in ("mention_dropout", "upper_layers", "reach"):  # hashed only if not the default
        if key in fields and fields[key] == defaults[key]:
            del fields[key]
    return _build_record(_CLASS_NAMES[kind], fields)


def _build_source_record(source: RawContent) -> object:
    if not source:
        return None
    if "model" in source:
        return _build_record("Reused", {key: source.get(key) for key in ("model", "weights_hash")})
    return _build_record("Origin", {key: source.get(key) for key in ("corpus", "seeds", "threads")})


def _build_record(name: str, fields: RawContent) -> object:
    values = [tuple(value) if isinstance(value, list) else value for value in fields.values()]
    return _create_record_class(name, tuple(fields))(*values)


@cache
def _create_record_class(name: str, keys: tuple[str, ...]) -> type:
    return namedtuple(name, keys)
