"""A local search with no network, a read-only home, one allowed CPU and a long TMPDIR."""

import json
import os
import subprocess
import sys

import pytest
import recording_proxy
from huggingface_hub.constants import HF_HOME

from newstune.models.encoder.cache import load_encoder

SEARCH_PROGRAM = """
import json, os, sys, urllib.request, http.server, threading
import psutil, ray
from newstune.cli import main
from newstune.cluster.connection import connect_to_ray

with connect_to_ray():
    main(["search", "profiler", "--corpus", "sample", "--trials", "1", "--seeds", "1",
          "--set", "fixed.epochs=1"])
    niceness = ray.get(ray.remote(lambda: os.nice(0)).remote()) - os.nice(0)
    commands = [" ".join(child.cmdline()) for child in psutil.Process().children(True)]
    cpu_count = ray.cluster_resources()["CPU"]
server = http.server.HTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler)
threading.Thread(target=server.serve_forever, daemon=True).start()
urllib.request.urlopen(f"http://127.0.0.1:{server.server_port}")
has_usage_stats = any("UsageStatsHead" in command for command in commands)
observed = {"niceness": niceness, "cpu_count": cpu_count, "has_usage_stats": has_usage_stats}
print(json.dumps(observed))
"""


@pytest.mark.integration
def test_local_search_sends_no_request_needs_no_home_and_respects_cpu_affinity(tmp_path, encoder):
    if subprocess.run(["unshare", "--net", "--mount", "true"], capture_output=True).returncode:
        pytest.skip("network and mount namespaces need root")
    load_encoder(encoder)  # download it before the network is isolated
    home = tmp_path / "home"
    home.mkdir()
    temp_directory = tmp_path / ("long" * 18)  # too long for the path of a socket
    temp_directory.mkdir()
    removed_prefixes = ("RAY_", "MPL", "XDG_", "HF_HUB_DISABLE_TELEMETRY")
    inherited = {
        name: value for name, value in os.environ.items() if not name.startswith(removed_prefixes)
    }
    environment = inherited | {
        "HOME": str(home),
        "HF_HOME": HF_HOME,
        "TMPDIR": str(temp_directory),
        "NEWSTUNE_CACHE": str(tmp_path / "cache"),
        "MLFLOW_TRACKING_URI": "",
    }
    mount_read_only_home = 'mount -t tmpfs -o ro tmpfs "$HOME" && exec "$@"'
    taskset_command = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    unshare_command = ["unshare", "--net", "--mount", "sh", "-c", mount_read_only_home, "sh"]
    proxy_command = [sys.executable, recording_proxy.__file__, "requests"]
    command = (
        unshare_command + proxy_command + taskset_command + [sys.executable, "-c", SEARCH_PROGRAM]
    )
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert (tmp_path / "requests").read_text() == "PROBE\n"
    observed = json.loads(result.stdout.splitlines()[-1])
    assert observed == {"niceness": 0, "cpu_count": 1, "has_usage_stats": False}
    assert str(home) not in result.stderr
