"""Measuring the wall time of a command, and the peak memory of its process tree."""

import os
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

SUPPORT_DIRECTORY = Path(__file__).parents[1] / "tests/support"
sys.path.append(str(SUPPORT_DIRECTORY))


def build_command(*arguments):
    return [sys.executable, "-m", "newstune", *map(str, arguments)]


def measure_command(
    command, directory=None, on_poll=lambda process: None, output=os.devnull, release=None
):
    """Run `command`. Return its seconds and peak memory in GB, with shared pages counted once.

    Args:
        directory: The working directory. By default an empty one, so that the time includes
            creating the MLflow store.
        on_poll: Called with the process about once a second.
        output: The file that receives stdout.
        release: A directory from which to import another `newstune`.
    """
    environment = os.environ | {"PYTHONPATH": str(release or SUPPORT_DIRECTORY)}
    with (
        tempfile.TemporaryDirectory() as temp_directory,
        tempfile.TemporaryFile("w+") as stderr_file,
        Path(output).open("w") as stdout_file,
    ):
        start_time, peak_bytes = time.perf_counter(), 0
        process = psutil.Popen(
            command,
            cwd=directory or temp_directory,
            env=environment,
            stdout=stdout_file,
            stderr=stderr_file,
        )
        while process.poll() is None:
            with suppress(psutil.Error):
                process_tree = [process, *process.children(recursive=True)]
                peak_bytes = max(
                    peak_bytes, sum(member.memory_full_info().pss for member in process_tree)
                )
                on_poll(process)
            with suppress(psutil.TimeoutExpired):
                process.wait(1)
        seconds = time.perf_counter() - start_time
        stderr_file.seek(0)
        assert process.returncode == 0, stderr_file.read()
    return seconds, peak_bytes / 2**30
