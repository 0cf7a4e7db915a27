"""Starting a local Ray whose processes are slow, or exit."""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.integration

RUN_TASK_PROGRAM = """
import ray
from newstune.cluster.connection import connect_to_ray

with connect_to_ray():
    task = ray.remote(runtime_env={"env_vars": {"GREETING": "hello"}})
    print(ray.get(task(lambda: __import__("os").environ["GREETING"]).remote()))
"""

RUN_COMMAND_PROGRAM = """
import psutil
from newstune.cli import app, main
from newstune.cluster.connection import connect_to_ray

app.command(connect_to_ray()(lambda: None), name="connect")
try:
    main(["connect"])
finally:
    print(len(psutil.Process().children(recursive=True)))
"""


def run_with_startup_hooks(directory, program, statements_by_script):
    """Run `program`, with a statement executed first in each Ray process that runs a script."""
    lines = ["import os, sys, time"]
    for script, statement in statements_by_script.items():
        lines.append(f"if any(part.endswith({script!r}) for part in sys.orig_argv[:3]):")
        lines.append(f"    open({str(directory / 'hooks.log')!r}, 'a').write('.'); {statement}")
    (directory / "sitecustomize.py").write_text("\n".join(lines))
    environment = os.environ | {"PYTHONPATH": f"{directory}{os.pathsep}{os.environ['PYTHONPATH']}"}
    command = [sys.executable, "-c", program]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=280)
    assert len((directory / "hooks.log").read_text()) == len(statements_by_script)
    return result


def test_ray_starts_when_its_agents_exceed_the_raylets_15_second_timeout(tmp_path):
    delays = {"dashboard/agent.py": "time.sleep(300)", "agent/main.py": "time.sleep(16)"}
    result = run_with_startup_hooks(tmp_path, RUN_TASK_PROGRAM, delays)
    assert (result.returncode, result.stdout) == (0, "hello\n"), result.stderr


def test_failed_ray_start_prints_one_line_and_leaves_no_process(tmp_path):
    result = run_with_startup_hooks(tmp_path, RUN_COMMAND_PROGRAM, {"agent/main.py": "os._exit(3)"})
    assert (result.returncode, result.stdout) == (1, "0\n")
    (message,) = result.stderr.splitlines()
    assert message.startswith("newstune: Ray did not start on this machine: raylet exited; its log")
