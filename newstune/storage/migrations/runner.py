"""In-memory migration of stored content to the current format. Files are never modified."""

from pathlib import Path

from newstune.core.config import (
    FORMAT_VERSION,
    RawContent,
    get_format_version,
    get_section,
    read_yaml,
)
from newstune.storage.migrations import v1_to_v2, v2_to_v3

_MIGRATIONS = {1: v1_to_v2.migrate_to_format_2, 2: v2_to_v3.migrate_to_format_3}


def read_and_migrate(path: Path) -> RawContent:
    """Read a YAML file of any supported format version, and return it in the current format."""
    return migrate_content(read_yaml(path), path)


def migrate_content(content: RawContent, location: object) -> RawContent:
    """Convert a `best.yaml`, `model.json`, `search.yaml` or settings file to the current format.

    Args:
        content: The parsed file.
        location: The file that error messages name.

    Raises:
        InputError: The format version is invalid, or newer than `FORMAT_VERSION`.
    """
    stored_version = get_format_version(content, location)
    if stored_version == FORMAT_VERSION:
        return content
    for version in range(stored_version, FORMAT_VERSION):
        content = _MIGRATIONS[version](content)
    version_entry = {"format_version": FORMAT_VERSION}
    if "kind" in content and get_section(content, "settings"):
        content = content | {"settings": get_section(content, "settings") | version_entry}
    return content | version_entry
