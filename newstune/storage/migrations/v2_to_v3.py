"""The migration from format 2 to format 3.

Format 2 had one trigger detector variant, whose name it did not store. Its weight searches used one
seed, and tuned neither a calibration nor a threshold. `format_2.yaml` has the equivalent settings.
"""

from collections.abc import Mapping

from newstune.core.config import RawContent, get_section
from newstune.storage.migrations.format_defaults import get_format_defaults


def migrate_to_format_3(content: RawContent) -> RawContent:
    """Return the content of a format 2 file in format 3."""
    if "kind" not in content:  # a settings file
        return _add_search_defaults(content)
    kind = content["kind"]
    if isinstance(content.get("settings"), Mapping):
        settings = _add_search_defaults(get_section(content, "settings"))
        if kind == "weights":
            settings["models"] = _add_detector_defaults(get_section(settings, "models"))
        return content | {"settings": settings}
    if not isinstance(content.get("config"), Mapping):
        return content
    if kind == "weights":
        return content | {"config": _add_detector_defaults(get_section(content, "config"))}
    if kind == "triggers":
        config = get_format_defaults(2, "triggers") | get_section(content, "config")
        return content | {"config": config}
    return content


def _add_detector_defaults(models: RawContent) -> RawContent:
    detector_config = get_format_defaults(2, "triggers") | get_section(models, "triggers")
    return models | {"triggers": detector_config}


def _add_search_defaults(settings: RawContent) -> RawContent:
    """Add the defaults of format 2, so that the original command still resumes the search."""
    stored_defaults = get_section(settings, "defaults")
    defaults = {
        "searches": get_format_defaults(2, "searches") | get_section(stored_defaults, "searches"),
        "models": _add_detector_defaults(get_section(stored_defaults, "models")),
    }
    return settings | {"defaults": defaults}
