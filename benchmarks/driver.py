"""The number of results per second that the driver and MLflow can process.

    python benchmarks/driver.py [RESULTS]

The trials are fakes that return ten epochs of scores at once, so all but training is timed.
"""

import json
import sqlite3
import sys
import tempfile
from pathlib import Path

from timing import SUPPORT_DIRECTORY, measure_command

TRIAL_SECONDS, GPU_UTILIZATION = 30, 0.9

if __name__ == "__main__":
    result_count, memory_samples = int(sys.argv[1]) if sys.argv[1:] else 2000, []
    with tempfile.TemporaryDirectory() as directory:
        command = [
            sys.executable,
            SUPPORT_DIRECTORY / "fake_search.py",
            "out",
            str(result_count // 2),
            "2",
            "0",
        ]
        seconds, _ = measure_command(
            command,
            directory,
            lambda process: memory_samples.append(process.memory_info().rss / 2**20),
        )
        events = map(json.loads, Path(directory, "out/journal.jsonl").read_text().splitlines())
        elapsed_times = [event["elapsed"] for event in events if "replicate" in event]
        (run_count,) = (
            sqlite3.connect(Path(directory, "mlflow.db"))
            .execute("SELECT count(*) FROM runs")
            .fetchone()
        )
    quarter = len(elapsed_times) // 4
    print(
        f"{len(elapsed_times)} results and {run_count} MLflow runs in {seconds:.0f} s, "
        f"with start-up and export"
    )
    print(
        f"the driver alone, at the end: "
        f"{quarter / (elapsed_times[-1] - elapsed_times[-1 - quarter]):.1f} a second"
    )
    rate = len(elapsed_times) / seconds
    gpu_count = rate * TRIAL_SECONDS / GPU_UTILIZATION
    print(f"end to end: {rate:.1f} a second: {gpu_count:.0f} GPUs, {GPU_UTILIZATION:.0%} busy")
    print(
        "the driver's memory at each quarter, in MB:",
        [
            round(memory_samples[len(memory_samples) * quarter_index // 4 - 1])
            for quarter_index in (1, 2, 3)
        ],
        "peak",
        round(max(memory_samples)),
    )
