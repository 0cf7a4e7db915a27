"""Lookup of a settings file or an exported config, by path or by built-in preset name."""

from pathlib import Path

from newstune.core.errors import InputError, format_suggestion

PRESET_DIRECTORY = Path(__file__).parents[1] / "presets"


def find_config(name: str | Path) -> Path:
    """Return the path of a YAML file, given its path or a preset name.

    Raises:
        InputError: If `name` is neither a file nor a preset.
    """
    path = Path(name).expanduser()
    if path.exists() and not path.is_dir():
        return path
    presets = {preset.stem: preset for preset in sorted(PRESET_DIRECTORY.glob("*.yaml"))}
    if str(name) not in presets:
        raise InputError(f"{name}: no such file or preset: {format_suggestion(str(name), presets)}")
    return presets[str(name)]


def find_best_config(name: str | Path) -> Path:
    """Return an exported config, given its path, its search directory or a preset name."""
    best_path = Path(name).expanduser() / "best.yaml"
    return best_path if best_path.is_file() else find_config(name)
