"""Training and `predict` throughput on one GPU, against release aa4b8c5, installed in DIRECTORY.

    python benchmarks/gpu.py DIRECTORY [ARTICLES]

Both train that release's first config on the same articles of news length, and predict with the
same model. The encoder is a roberta-base with random weights, so nothing is downloaded.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SETTINGS = {"variant": "attentive", "width": 64, "epochs": 8, "batch_size": 8, "heads": 1}


def create_trainer(directory, seed_count):
    """Return a function that trains `seed_count` seeds, with whichever release was imported."""
    import torch

    import newstune
    from newstune.models import datasets
    from newstune.models.profiler.config import ProfilerConfig
    from newstune.models.profiler.model import Profiler

    is_baseline = not hasattr(Profiler, "train_stack")  # aa4b8c5, whose internal names differ
    config = ProfilerConfig(encoder={"name": str(directory / "encoder")}, **SETTINGS)
    encoder = config.encoder.pinned() if is_baseline else config.encoder.pin_revision()
    config = config.model_copy(update={"encoder": encoder})
    encode_examples = datasets.examples_of if is_baseline else datasets.encode_examples
    documents = newstune.load_corpus(directory / "all.jsonl").documents
    examples = encode_examples(Profiler, config, documents)
    validation = examples[: len(examples) // 5]
    torch.set_num_threads(1)

    def train_models(epochs):
        run_config = config.model_copy(update={"epochs": epochs})
        if is_baseline:
            return [
                Profiler.train(run_config, examples, validation, seed) for seed in range(seed_count)
            ]
        from newstune.models.nn.stack_training import TrainingRun
        from newstune.models.nn.training import TrainingMonitor

        stack = [TrainingRun(run_config, seed, TrainingMonitor()) for seed in range(seed_count)]
        return Profiler.train_stack(stack, examples, validation)

    return train_models


def run_worker(task, directory, seed_count):
    """Warm up, print `ready`, wait for a line on stdin, run the timed `task` and print `done`."""
    import newstune

    if task == "predict":
        predictor = newstune.load(directory / "model")
        list(predictor.predict_files([directory / "few.jsonl"]))
    else:
        train_models = create_trainer(directory, seed_count)
        model, *_ = train_models(1)
        if task == "save":
            model.save(directory / "model")
    print("ready", flush=True)
    sys.stdin.readline()
    if task == "predict":
        list(predictor.predict_files([directory / "all.jsonl"]))
    elif task == "train":
        train_models(SETTINGS["epochs"])
    print("done", flush=True)


def time_workers(package_directory, task, directory, process_count=1, seed_count=1):
    """Return the seconds that `process_count` concurrent workers take to run `task`."""
    environment = os.environ | {"NEWSTUNE_CACHE": str(directory / "cache")}
    environment["PYTHONPATH"] = os.pathsep.join(
        [str(package_directory), os.environ.get("PYTHONPATH", "")]
    )
    command = [sys.executable, __file__, "--work", task, str(directory), str(seed_count)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    workers = [subprocess.Popen(command, env=environment, **pipes) for _ in range(process_count)]
    assert all(worker.stdout.readline() for worker in workers)
    start_time = time.perf_counter()
    for worker in workers:
        print(file=worker.stdin, flush=True)
    assert all(worker.stdout.readline() for worker in workers)
    seconds = time.perf_counter() - start_time
    for worker in workers:
        worker.wait()
    return seconds


def compare_releases(baseline_directory, article_count, directory):
    import newstune
    from newstune.benchmarking.workload import generate_articles, save_random_encoder

    current_directory = Path(__file__).parents[1]
    sample = newstune.load_corpus("sample").documents
    save_random_encoder(directory / "encoder", sample, layer_count=12, width=768)
    articles = generate_articles(sample, article_count)
    newstune.write_documents(articles, directory / "all.jsonl")
    newstune.write_documents(articles[:8], directory / "few.jsonl")
    time_workers(baseline_directory, "save", directory)
    for name, package_directory, process_count, seed_count in [
        ("aa4b8c5, by default: one trial per GPU", baseline_directory, 1, 1),
        ("aa4b8c5, four trials per GPU", baseline_directory, 4, 1),
        ("current, by default: four stacks of 16", current_directory, 4, 16),
    ]:
        seconds = time_workers(package_directory, "train", directory, process_count, seed_count)
        print(
            f"{name}: {3600 * process_count * seed_count / seconds:.0f} seeds an hour", flush=True
        )
    for name, package_directory in [
        ("aa4b8c5", baseline_directory),
        ("current", current_directory),
    ]:
        seconds = time_workers(package_directory, "predict", directory)
        print(f"{name}: {article_count / seconds:.1f} articles predicted a second", flush=True)


if __name__ == "__main__":
    if sys.argv[1] == "--work":
        run_worker(sys.argv[2], Path(sys.argv[3]), int(sys.argv[4]))
    else:
        with tempfile.TemporaryDirectory() as temp_directory:
            compare_releases(
                Path(sys.argv[1]).resolve(), int([*sys.argv, 500][2]), Path(temp_directory)
            )
