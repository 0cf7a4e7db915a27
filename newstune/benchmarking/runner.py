"""The `benchmark` function, which checks a machine's numerical results and measures its speed."""

import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

import torch

from newstune.benchmarking.numerical_checks import NumericalCheck, run_checks
from newstune.benchmarking.throughput import Throughput, measure_throughput
from newstune.benchmarking.workload import generate_articles, save_random_encoder
from newstune.core.environment import override_environment_variable
from newstune.core.progress import format_duration, log_notice
from newstune.core.tables import Table
from newstune.corpus.loader import load_corpus
from newstune.models.nn.device import get_compute_dtype, get_default_device
from newstune.models.nn.gpu import diagnose_gpus, get_device_name

_ARTICLE_COUNT_BY_DEVICE = {"cpu": 16, "cuda": 256}


@dataclass(frozen=True)
class MachineReport:
    """The result of `benchmark`. Its fields are keys of `newstune benchmark --json`.

    Attributes:
        device: The name of the GPU, or `cpu`.
        precision: The floating-point type of the optimized code paths.
        threads: The number of CPU threads that torch uses.
        torch: The version of torch.
        fault: The reason why the machine's GPU could not be used, or None.
        checks: The results of the numerical checks.
        speed: The measured throughput.
        seconds: The duration of the benchmark.
    """

    device: str
    precision: str
    threads: int
    torch: str
    fault: str | None
    checks: list[NumericalCheck]
    speed: Throughput
    seconds: float

    @property
    def passed(self) -> bool:
        """Whether every check passed, and no visible GPU was unusable."""
        return self.fault is None and all(check.passed for check in self.checks)

    def dump(self) -> dict[str, object]:
        """Return the report as a JSON-serializable dictionary."""
        check_records = [asdict(check) | {"passed": check.passed} for check in self.checks]
        return {"passed": self.passed, **asdict(self), "checks": check_records}

    def tables(self) -> list[Table]:
        """Return the table of numerical checks and the table of throughput."""
        rows = []
        for check in self.checks:
            outcome = "passed" if check.passed else "FAILED"
            rows.append([check.name, f"{check.difference:.1e}", str(check.limit), outcome])
        title = f"{self.device} in {self.precision}, against plain float32 on the CPU"
        check_table = Table(title, ["", "relative difference", "limit", ""], rows, self.fault or "")

        speed = self.speed
        unit = "core" if self.device == "cpu" else "GPU"
        rates = [
            ["articles encoded per second", speed.encoded_articles_per_second],
            ["articles predicted per second", speed.predicted_articles_per_second],
            [f"seeds per hour on one {unit}, by default", speed.seeds_per_hour],
            [f"the same with one trial per {unit}, not stacked", speed.seeds_per_hour_alone],
        ]
        duration = format_duration(self.seconds)
        note = f"torch {self.torch} with {self.threads} threads. This took {duration}."
        return [check_table, Table("Speed", ["", "rate"], rates, note, digits=1)]


def benchmark(*, layers: int = 12, width: int = 768, documents: int = 500) -> MachineReport:
    """Check the numerical results and measure the speed of the first GPU, or else the CPU.

    It uses an encoder with random weights, so it needs no download, Ray or MLflow. At the default
    size it takes several minutes.

    Args:
        layers: The number of layers of the encoder. By default that of roberta-base.
        width: The hidden size of the encoder. By default that of roberta-base.
        documents: The number of training documents for which seeds per hour are measured.

    Returns:
        A report with the checks and the throughput. A failed check raises no exception, but makes
        the report's `passed` false.

    Raises:
        OSError: If a training subprocess exits early.
    """
    start_time = time.monotonic()
    device = get_default_device()
    sample = load_corpus("sample")
    with _use_temp_cache() as temp_directory:
        encoder = save_random_encoder(temp_directory / "encoder", sample.documents, layers, width)
        check_results = []
        for check in run_checks(sample, encoder):
            log_notice(f"Checked {check.name}")
            check_results.append(check)
        log_notice("Timing")
        articles = generate_articles(sample.documents, _ARTICLE_COUNT_BY_DEVICE[device.type])
        speed = measure_throughput(encoder, articles, documents, temp_directory)
    return MachineReport(
        device=get_device_name(),
        precision=str(get_compute_dtype(device)).removeprefix("torch."),
        threads=torch.get_num_threads(),
        torch=str(torch.__version__),
        fault=diagnose_gpus(1) if _has_visible_gpu() else None,
        checks=check_results,
        speed=speed,
        seconds=time.monotonic() - start_time,
    )


def _has_visible_gpu() -> bool:
    is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    return not is_hidden and any(Path("/dev").glob("nvidia[0-9]*"))


@contextmanager
def _use_temp_cache() -> Iterator[Path]:
    """Yield a temporary directory, and redirect the cache into it to spare the user's cache."""
    with (
        tempfile.TemporaryDirectory() as temp_directory,
        override_environment_variable("NEWSTUNE_CACHE", str(Path(temp_directory, "cache"))),
    ):
        yield Path(temp_directory)
