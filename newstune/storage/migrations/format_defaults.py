"""The default settings of each earlier format version, which `format_VERSION.yaml` records."""

from functools import cache
from pathlib import Path

from newstune.core.config import RawContent, get_section, read_yaml


def get_format_defaults(version: int, key: str) -> RawContent:
    """Return a copy of the section `key` of the defaults of format `version`."""
    return get_section(_read_defaults_file(version), key)


@cache
def _read_defaults_file(version: int) -> RawContent:
    return read_yaml(Path(__file__).with_name(f"format_{version}.yaml"))
