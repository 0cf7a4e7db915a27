"""A search on a cluster that gains a node while the search runs."""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest


@pytest.mark.integration
def test_search_uses_node_that_joins_after_start(tmp_path):
    # This test starts Ray itself. Without the file, Ray would query cloud metadata addresses, and
    # with a real report URL it would report that its statistics are off.
    (tmp_path / "ray_bootstrap_config.yaml").write_text('{"provider": {"type": "local"}}')
    offline_variables = {
        "HOME": str(tmp_path),
        "RAY_USAGE_STATS_REPORT_URL": "off",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    }
    command = [sys.executable, __file__, tmp_path / "out"]
    subprocess.run(command, env=os.environ | offline_variables, check=True, timeout=900)


def run_scenario(output_directory):
    """Run trials far shorter than an actor's start-up, for which Tune would use only one node."""
    import fake_search
    import ray
    from ray.cluster_utils import Cluster

    from newstune.search.racing.race import Race

    node_options = {"num_cpus": 1, "object_store_memory": 10**8}
    cluster = Cluster(
        initialize_head=True, head_node_args=node_options | {"include_dashboard": False}
    )
    worker_pids = set()
    original_record = Race.record_result

    def record_and_add_node(race, replicate):
        original_record(race, replicate)
        if len(race.replicates) == 1:
            cluster.add_node(**node_options, wait=False)
        *complete_lines, _ = output_directory.with_suffix(".log").read_text().split("\n")
        for line in complete_lines:
            _config, _seed, pid = line.split()
            worker_pids.add(pid)
        if len(worker_pids) > 1:
            raise KeyboardInterrupt

    Race.record_result = record_and_add_node
    ray.init(cluster.address)
    with suppress(KeyboardInterrupt):
        fake_search.run_fake_search(output_directory, 500, 2, 0.1)
    ray.shutdown()
    cluster.shutdown()
    assert len(worker_pids) == 2  # one worker per node, and no worker is replaced


if __name__ == "__main__":
    run_scenario(Path(sys.argv[1]))
