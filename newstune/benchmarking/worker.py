"""A subprocess that trains one stack on request, as a search's worker would.

It reads a `StackBenchmarkRequest` as one line of JSON, warms up, and prints `ready`. After one more
input line, it trains and prints `done`.
"""

import sys
from itertools import cycle, islice

import torch

from newstune.benchmarking.workload import generate_articles
from newstune.core.config import Config
from newstune.corpus.loader import load_corpus
from newstune.models.datasets import encode_examples
from newstune.models.nn.device import set_gpu_fraction
from newstune.models.nn.stack_training import TrainingRun
from newstune.models.nn.training import TrainingMonitor
from newstune.models.profiler.config import ProfilerConfig
from newstune.models.profiler.model import Profiler

_VALIDATION_FRACTION = 0.2


class StackBenchmarkRequest(Config):
    """The stack that a benchmark subprocess trains.

    Attributes:
        seed_count: The number of seeds in the stack.
        gpu_fraction: The fraction of the GPU that the process may use.
        article_count: The number of distinct articles, whose encodings are already cached.
        document_count: The size of the training set, which repeats those articles.
    """

    config: ProfilerConfig
    seed_count: int
    gpu_fraction: float
    article_count: int
    document_count: int


def main() -> None:
    request = StackBenchmarkRequest.model_validate_json(sys.stdin.readline())
    torch.set_num_threads(1)
    set_gpu_fraction(request.gpu_fraction)
    articles = generate_articles(load_corpus("sample").documents, request.article_count)
    examples = encode_examples(Profiler, request.config, articles)
    training_examples = list(islice(cycle(examples), request.document_count))
    validation_examples = training_examples[: int(_VALIDATION_FRACTION * request.document_count)]

    def build_stack(config: ProfilerConfig) -> list[TrainingRun]:
        return [TrainingRun(config, seed, TrainingMonitor()) for seed in range(request.seed_count)]

    Profiler.train_stack(
        build_stack(request.config.with_overrides({"epochs": 1})), examples, examples
    )
    print("ready", flush=True)
    sys.stdin.readline()
    Profiler.train_stack(build_stack(request.config), training_examples, validation_examples)
    print("done", flush=True)


if __name__ == "__main__":
    main()
