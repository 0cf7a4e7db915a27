"""Making a plugin package visible to this process, as pip would."""

import sys
from contextlib import contextmanager

from newstune.core.registry import clear_plugin_cache


@contextmanager
def install_plugin(directory, package, source, entry_points):
    """Make a one-module plugin package importable from `directory` inside the block.

    `entry_points` maps each plugin kind to `{name: attribute of the module}`.
    """
    module = package.replace("-", "_")
    (directory / f"{module}.py").write_text(source)
    dist_info_directory = directory / f"{module}-1.0.dist-info"
    dist_info_directory.mkdir(exist_ok=True)
    (dist_info_directory / "METADATA").write_text(
        f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.0\n"
    )
    lines = []
    for kind, names in entry_points.items():
        lines.append(f"[newstune.{kind}]")
        lines += [f"{name} = {module}:{attribute}" for name, attribute in names.items()]
    (dist_info_directory / "entry_points.txt").write_text("\n".join(lines))
    sys.path.insert(0, str(directory))
    clear_plugin_cache()
    try:
        yield
    finally:
        sys.path.remove(str(directory))
        sys.path_importer_cache.pop(str(directory), None)
        sys.modules.pop(module, None)
        clear_plugin_cache()
