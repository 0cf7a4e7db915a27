import sys
from fractions import Fraction

import pytest
from plugins import install_plugin

from newstune import InputError
from newstune.core.registry import Registry, require_plugins

NUMBER_REGISTRY = Registry("link_terms", float, {"pi": "math:pi"})
ENTRY_POINTS = {"link_terms": {"half": "HALF", "pi": "HALF"}}


def test_registry_lists_plugin_without_import_and_prefers_built_in(tmp_path):
    with install_plugin(tmp_path, "my-numbers", "HALF = 0.5", ENTRY_POINTS):
        assert NUMBER_REGISTRY.list_names() == ["pi", "half"]
        assert NUMBER_REGISTRY.get_required_plugins(["pi", "half"]) == {
            "link_terms": {"half": "my-numbers"}
        }
        assert "my_numbers" not in sys.modules
        assert (NUMBER_REGISTRY["half"], round(NUMBER_REGISTRY["pi"], 2)) == (0.5, 3.14)


@pytest.mark.parametrize(
    ("source", "message"),
    [("HALF = 1 / 0", "my-numbers cannot be imported: ZeroDivision"), ("HALF = ''", "is a str")],
)
def test_registry_error_names_package_of_broken_plugin(source, message, tmp_path):
    with (
        install_plugin(tmp_path, "my-numbers", source, ENTRY_POINTS),
        pytest.raises(InputError, match=message),
    ):
        NUMBER_REGISTRY["half"]


def test_registry_rejects_name_provided_by_two_packages(tmp_path):
    with (
        install_plugin(tmp_path, "first", "HALF = 0.5", ENTRY_POINTS),
        install_plugin(tmp_path, "second", "HALF = 0.4", ENTRY_POINTS),
        pytest.raises(InputError, match="first and second both add"),
    ):
        NUMBER_REGISTRY["half"]


def test_require_plugins_names_missing_package_without_importing_it(tmp_path, monkeypatch):
    (tmp_path / "trap.py").write_text("raise SystemExit('imported')")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(InputError, match=r"pip install trap$"):
        require_plugins({"link_terms": {"trap:x": "trap"}}, ["link_terms"], "model.json")
    with pytest.raises(InputError, match="Install its package"):
        Registry("link_terms", Fraction, {})["trap:x"]
    with pytest.raises(InputError, match="not the name of a package"):
        require_plugins({"link_terms": {"x": "a; rm -r"}}, ["link_terms"], "model.json")


def test_require_plugins_rejects_same_name_from_another_package(tmp_path):
    with install_plugin(tmp_path, "my-numbers", "HALF = 0.5", ENTRY_POINTS):
        require_plugins({"link_terms": {"half": "My_Numbers"}}, ["link_terms"], "model.json")
        with pytest.raises(InputError, match="installed is my-numbers's"):
            require_plugins({"link_terms": {"half": "other"}}, ["link_terms"], "model.json")
