"""The cluster files, the choice of resources, and the validation of nodes."""

import json
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import ray.autoscaler
from ray import cloudpickle

from newstune import InputError
from newstune.cluster import connection, preflight, tasks
from newstune.cluster.preflight import check_nodes
from newstune.cluster.resources import TaskResources, choose_resources
from newstune.core.config import read_yaml

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("name", ["cluster.yaml", "cluster/aws.yaml", "cluster/gcp.yaml"])
def test_cluster_file_matches_ray_schema_and_uses_token_auth(name):
    schema_file = Path(ray.autoscaler.__file__).with_name("ray-schema.json")
    schema = json.loads(schema_file.read_text())
    config = read_yaml(ROOT / name)
    jsonschema.validate(config, schema)
    assert config["auth_mode"] == "token"


def test_choose_resources_rejects_request_that_no_node_satisfies(ray_running):
    with pytest.raises(InputError, match=r"requests 9999 CPUs and 0.5 GPUs, but the nodes have"):
        choose_resources(9999, 0.5)


def test_choose_resources_requests_gpu_that_autoscaler_can_launch(ray_running, monkeypatch):
    monkeypatch.setattr(connection, "_LAUNCHER_CONFIG_PATH", ROOT / "cluster/aws.yaml")
    monkeypatch.setenv("RAY_ADDRESS", "auto")
    assert choose_resources(1, None) == TaskResources(1, 0.25)


def test_node_slot_count_allows_fractional_gpus():
    assert TaskResources(1, 0.25).count_node_slots({"CPU": 16, "GPU": 2}) == 8


def test_run_tasks_times_out_when_no_node_has_the_resources(ray_running, monkeypatch):
    monkeypatch.setattr(tasks, "RESOURCE_TIMEOUT_SECONDS", 0)
    with pytest.raises(InputError, match="no node had 9999 CPUs"):
        list(tasks.run_tasks(max, 0, [1], TaskResources(9999)))


def test_check_nodes_rejects_unwritable_cache(ray_running, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("NEWSTUNE_CACHE", str(tmp_path / "file/cache"))
    with pytest.raises(InputError, match="Set NEWSTUNE_CACHE"):
        check_nodes()


@pytest.fixture
def install_on_driver(ray_running, tmp_path, monkeypatch):
    """Install a package for this process only, and make the local node count as a remote one."""
    monkeypatch.setattr(preflight, "get_current_node_id", lambda: "another node")

    def install_package(package, version):
        dist_info_directory = tmp_path / f"{package.replace('-', '_')}-{version}.dist-info"
        dist_info_directory.mkdir()
        (dist_info_directory / "METADATA").write_text(f"Name: {package}\nVersion: {version}\n")
        monkeypatch.syspath_prepend(tmp_path)

    return install_package


def test_check_nodes_lists_all_plugins_in_install_hint(install_on_driver):
    install_on_driver("my-plugin", "1.2")
    install_on_driver("other-plugin", "3.0")
    with pytest.raises(InputError) as error:
        check_nodes(["my-plugin", "other-plugin"])
    first_line, second_line = str(error.value).splitlines()
    assert first_line.startswith("Node 127.0.0.1: my-plugin is not installed.")
    assert second_line.startswith("Node 127.0.0.1: other-plugin is not installed.")
    assert "NEWSTUNE_PIP_EXTRAS='my-plugin==1.2 other-plugin==3.0'" in first_line


def test_check_nodes_rejects_plugin_version_mismatch(install_on_driver):
    check_nodes(["jsonschema"])
    install_on_driver("jsonschema", "999")
    expected = r"has jsonschema \S+, but this one has 999\. .*NEWSTUNE_PIP_EXTRAS=jsonschema==999"
    with pytest.raises(InputError, match=expected):
        check_nodes(["jsonschema"])


def test_check_nodes_names_plugin_missing_on_driver(ray_running):
    expected = "This machine: my-plugin is not installed.*NEWSTUNE_PIP_EXTRAS=my-plugin"
    with pytest.raises(InputError, match=expected):
        check_nodes(["my-plugin"])


def test_node_inspector_runs_where_newstune_cannot_be_imported():
    program = (
        "import pickle, sys; sys.modules['newstune'] = None; print(pickle.load(sys.stdin.buffer)())"
    )
    pickled_inspector = cloudpickle.dumps(preflight._create_node_inspector(["my-plugin"]))
    output = subprocess.check_output([sys.executable, "-c", program], input=pickled_inspector)
    assert output.decode().strip() == str({"versions": {}, "cache_error": None})
