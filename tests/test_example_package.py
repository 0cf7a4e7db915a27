"""The example package is installed outside the checkout, and a search uses its plugins."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from newstune.core.config import read_yaml

pytestmark = pytest.mark.integration

EXAMPLE_DIRECTORY = Path(__file__).parents[1] / "examples/newstune-example"
SETTINGS = """
corpus: stories
trials: 2
seeds: 1
profiler:
  finalists: 1
  fixed: {variant: max_pooled, epochs: 4}
  space: {options.normalize: [true, false]}
pairs:
  trials: 1
  finalists: 1
  fixed: {features: [lexical, quotes], epochs: 3}
  space: {width: [16]}
triggers:
  trials: 1
  fixed: {epochs: 1}
weights:
  method: grid
  seeds: 1
  tune_on: dev
  axes: {k_lemma: {low: 0, high: 8, step: 2}, k_n: {low: 0, high: 1}}
  models: {singletons: {epochs: 1}}
"""


def format_story(document):
    labels = [""] + [f"{sentence.content_type}: " for sentence in document.sentences]
    lines = []
    for label, (start, end) in zip(labels, document.segments, strict=True):
        line = document.text[start:end]
        segment_mentions = [
            mention for mention in document.mentions if start <= mention.start < end
        ]
        for mention in reversed(segment_mentions):
            first, last = (offset - start for offset in mention.spans[0])
            line = f"{line[:first]}{{{line[first:last]}|{mention.chain}}}{line[last:]}"
        lines.append(label + line)
    return "\n".join(lines)


@pytest.fixture(scope="module")
def project(tmp_path_factory, sample, encoder):
    """A project directory, and a function that runs a command there with the plugins installed."""
    directory = tmp_path_factory.mktemp("with-plugins")
    source = shutil.copytree(EXAMPLE_DIRECTORY, directory / "source")
    install_arguments = ["install", "--quiet", "--no-deps", "--no-build-isolation", "--no-index"]
    subprocess.run(
        [sys.executable, "-m", "pip", *install_arguments, "--target", directory / "site", source],
        check=True,
    )
    shutil.rmtree(source / "newstune_example.egg-info")  # it would mark the source as installed
    for document in sample:
        path = directory / "stories" / document.split / f"{document.id}.story"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(format_story(document))
    (directory / "all.yaml").write_text(SETTINGS)

    def run_command(*arguments):
        path = f"{directory / 'site'}{os.pathsep}{os.environ['PYTHONPATH']}"
        command = [sys.executable, "-m", "newstune", *arguments]
        environment = os.environ | {"PYTHONPATH": path}
        process = subprocess.run(
            command, cwd=directory, env=environment, capture_output=True, text=True
        )
        assert process.returncode == 0, process.stderr
        return process.stdout

    run_command("search", "all", "all.yaml", "--encoder", encoder.name, "--out", "out")
    return directory, run_command


def test_search_uses_each_kind_of_plugin(project, sample):
    directory, run_command = project
    best = read_yaml(directory / "out/best.yaml")
    assert best["plugins"] == {
        "profiler_variants": {"max_pooled": "newstune-example"},
        "pair_features": {"quotes": "newstune-example"},
        "corpus_readers": {"story": "newstune-example"},
        "link_terms": {"k_lemma": "newstune-example"},
    }
    searches = json.loads((directory / "out/summary.json").read_text())["searches"]
    scores = {config["shared"]["mean"] for config in searches["profiler"]["configs"]}
    assert len(scores) == 2  # the variant's option reached the workers

    # The pair model is barely trained, so the same-lemma reward improves the score.
    systems = searches["weights"]["comparisons"]["dev"]["systems"]
    assert best["weights"]["k_lemma"] > 0
    assert systems["found weights"]["avg"] > systems["without k_lemma"]["avg"]
    assert "k_lemma" in (directory / "out/weights/points.csv").read_text().partition("\n")[0]

    reported = searches["weights"]["scores"]["test"]["avg"]
    assert json.loads(run_command("evaluate", "out", "--json"))["avg"] == pytest.approx(reported)


@pytest.mark.parametrize(
    "command",
    [
        ["predict", "out/profiler", "all.yaml"],
        ["evaluate", "out/pairs"],
        ["evaluate", "out"],
        ["train", "out/pairs", "--out", "again"],
        ["resolve", "out/weights/problems.jsonl", "--weights", "out/best.yaml"],
    ],
)
def test_command_names_required_package_if_not_installed(project, command, cli, monkeypatch):
    directory, _ = project
    monkeypatch.chdir(directory)
    monkeypatch.syspath_prepend(directory / "source")  # it could be imported, but is not installed
    status, _, stderr = cli(*command)
    assert status == 2
    assert "pip install newstune-example" in stderr
    assert "newstune_example" not in sys.modules
