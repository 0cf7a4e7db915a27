"""The time of `status`, `trials()`, `study()` and the report, on a search with many trials.

    python benchmarks/large_search.py [TRIALS]

The trials are fakes. The journal is then padded to a profiler's fifteen scores per epoch.
"""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright
from timing import SUPPORT_DIRECTORY, build_command, measure_command

from newstune import open_search


def time_call(function):
    start_time = time.perf_counter()
    function()
    return time.perf_counter() - start_time


def add_per_label_scores(journal):
    events = list(map(json.loads, journal.read_text().splitlines()))
    for event in events:
        for epoch in event.get("replicate", {}).get("history", ()):
            epoch |= {f"f1_{label}": epoch["macro_f1"] / 7 for label in range(13)}
    journal.write_text("".join(f"{json.dumps(event)}\n" for event in events))


if __name__ == "__main__":
    trial_count = sys.argv[1] if sys.argv[1:] else "5000"
    with tempfile.TemporaryDirectory() as directory, sync_playwright() as playwright:
        output_directory = Path(directory, "out")
        seconds, _ = measure_command(
            [
                sys.executable,
                SUPPORT_DIRECTORY / "fake_search.py",
                output_directory,
                trial_count,
                "1",
                "0",
            ],
            directory,
        )
        print(f"the search: {seconds:.0f} s")
        add_per_label_scores(output_directory / "journal.jsonl")
        command = build_command("status", output_directory)
        times = [time_call(lambda: subprocess.check_output(command)) for _ in range(5)]
        print(f"status: {min(times):.2f} to {max(times):.2f} s")
        search = open_search(output_directory)
        print(f"trials(): {time_call(search.trials):.1f} s")
        print(f"study(): {time_call(search.study):.1f} s")
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        report_uri = (output_directory / "report.html").as_uri()
        print(f"the report: {time_call(lambda: page.goto(report_uri)):.2f} s")
