"""The registry that looks up built-in and plugin components by name.

A package adds a component with an entry point, such as this one in its `pyproject.toml`:

    [project.entry-points."newstune.link_terms"]
    k_lemma = "my_package.terms:SAME_LEMMA"

Only installed entry points are imported. A stored file contains component names, never modules.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from typing import Literal

from newstune.core.errors import InputError, format_suggestion

ComponentKind = Literal["profiler_variants", "pair_features", "link_terms", "corpus_readers"]

PluginRequirements = dict[ComponentKind, dict[str, str]]
"""The plugins that a stored file requires, as {component kind: {component name: package}}."""

_KIND_DESCRIPTIONS: dict[ComponentKind, str] = {
    "profiler_variants": "profiler variant",
    "pair_features": "group of pair features",
    "link_terms": "link term",
    "corpus_readers": "corpus reader",
}
_PACKAGE_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]*")


@dataclass(frozen=True, eq=False)
class Registry[Component]:
    """The built-in and plugin components of one kind.

    Attributes:
        kind: The entry point group, without the prefix `newstune.`.
        component_type: The class of which each component is an instance.
        built_in: The `module:object` reference of each built-in component, by name. Like a plugin,
            it is imported on first use. A plugin cannot override these names.
    """

    kind: ComponentKind
    component_type: type[Component]
    built_in: Mapping[str, str]

    @property
    def _description(self) -> str:
        return _KIND_DESCRIPTIONS[self.kind]

    def __contains__(self, name: object) -> bool:
        return name in self.built_in or name in _get_installed_entry_points(self.kind)

    def list_names(self) -> list[str]:
        """Return the built-in names, then those of the installed plugins. Nothing is imported."""
        return [*self.built_in, *self.list_plugin_names()]

    def list_plugin_names(self) -> list[str]:
        return sorted(_get_installed_entry_points(self.kind).keys() - self.built_in.keys())

    def validate_name(self, name: str) -> str:
        """Return `name` if it is registered, or raise `ValueError` for a pydantic validator."""
        if name not in self:
            hint = format_suggestion(name, self.list_names())
            raise ValueError(f"{name!r} is not a {self._description}: {hint}")
        return name

    def __getitem__(self, name: str) -> Component:
        """Import and return the component `name`.

        Raises:
            InputError: The name is unknown or is provided by several packages, or its plugin cannot
                be imported or has the wrong type.
        """
        if name not in self:
            raise InputError(
                f"{name!r} is not an installed {self._description}. Install its package."
            )
        entry_point = self._get_entry_point(name)
        if name in self.built_in:
            built_in_component: Component = _load_entry_point(entry_point)
            return built_in_component
        description = f"The {self._description} {name!r} of {_get_package_name(entry_point)}"
        try:
            component = _load_entry_point(entry_point)
        except Exception as error:  # importing a third-party package can raise anything
            reason = f"{type(error).__name__}: {error}"
            raise InputError(f"{description} cannot be imported: {reason}") from None
        if not isinstance(component, self.component_type):
            expected = f"newstune.plugins.{self.component_type.__name__}"
            raise InputError(f"{description} is a {type(component).__name__}, not a {expected}")
        return component

    def get_required_plugins(self, names: Iterable[str]) -> PluginRequirements:
        """Return the package of each of `names` that is not built in, for storing in a file."""
        packages = {}
        for name in names:
            if name not in self.built_in:
                packages[name] = _get_package_name(self._get_entry_point(name))
        return {self.kind: packages} if packages else {}

    def _get_entry_point(self, name: str) -> metadata.EntryPoint:
        if name in self.built_in:
            return metadata.EntryPoint(name, self.built_in[name], f"newstune.{self.kind}")
        entry_points = _get_installed_entry_points(self.kind)[name]
        if len(entry_points) > 1:
            packages = " and ".join(sorted(map(_get_package_name, entry_points)))
            raise InputError(
                f"{packages} both add the {self._description} {name!r}. Uninstall one of them."
            )
        return entry_points[0]


def merge_plugin_requirements(*requirements: PluginRequirements) -> PluginRequirements:
    """Return the union of several plugin requirements."""
    merged: PluginRequirements = {}
    for plugins in requirements:
        for kind, packages in plugins.items():
            merged.setdefault(kind, {}).update(packages)
    return merged


def list_worker_packages(plugins: PluginRequirements) -> list[str]:
    """Return the packages that a worker needs. Only the driver uses corpus readers."""
    names: set[str] = set()
    for kind, packages in plugins.items():
        if kind != "corpus_readers":
            names.update(packages.values())
    return sorted(names)


def require_plugins(requirements: object, kinds: Iterable[ComponentKind], location: object) -> None:
    """Check that the plugins which a stored file requires are installed.

    Args:
        requirements: The unvalidated value of the file's `plugins` key.
        kinds: The kinds of component to check.
        location: The file that error messages name.

    Raises:
        InputError: A package name is invalid, or that package does not provide the component.
    """
    if not isinstance(requirements, Mapping):
        return
    for kind in kinds:
        packages = requirements.get(kind)
        if isinstance(packages, Mapping):
            for name, package in packages.items():
                _require_plugin(kind, str(name), str(package), location)


def _require_plugin(kind: ComponentKind, name: str, package: str, location: object) -> None:
    if not _PACKAGE_NAME.fullmatch(package):
        raise InputError(f"{location}: plugins -> {kind}: {package!r} is not the name of a package")
    providers = [
        _get_package_name(entry_point)
        for entry_point in _get_installed_entry_points(kind).get(name, [])
    ]
    if _normalize_package_name(package) in providers:
        return
    conflict_note = f" The one that is installed is {providers[0]}'s." if providers else ""
    raise InputError(
        f"{location} needs the {_KIND_DESCRIPTIONS[kind]} {name!r}, "
        f"which the package {package} adds.{conflict_note} "
        f"Install that package, from a source that you trust: pip install {package}"
    )


@cache
def _get_installed_entry_points(kind: ComponentKind) -> dict[str, list[metadata.EntryPoint]]:
    entry_points_by_name: dict[str, list[metadata.EntryPoint]] = {}
    for entry_point in _get_all_entry_points().select(group=f"newstune.{kind}"):
        entry_points_by_name.setdefault(entry_point.name, []).append(entry_point)
    return entry_points_by_name


@cache
def _get_all_entry_points() -> metadata.EntryPoints:
    return metadata.entry_points()


_load_entry_point = cache(metadata.EntryPoint.load)


def clear_plugin_cache() -> None:
    """Clear the cached entry points, to find a package that was installed at run time."""
    _get_all_entry_points.cache_clear()
    _get_installed_entry_points.cache_clear()
    _load_entry_point.cache_clear()


def _get_package_name(entry_point: metadata.EntryPoint) -> str:
    return _normalize_package_name(entry_point.dist.name) if entry_point.dist else "newstune"


def _normalize_package_name(package: str) -> str:
    return re.sub(r"[-_.]+", "-", package).lower()
