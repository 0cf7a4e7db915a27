"""The manual's examples.

A page's `sh` and `python` blocks run in order in one directory, to which each block marked
`file=NAME` is written first. Other blocks of settings or data are parsed.
"""

import json
import re
import shlex
import subprocess
import tomllib
from itertools import pairwise
from pathlib import Path

import pytest
from plugins import install_plugin

import newstune
from newstune.ilp.problem import Problem, read_problems
from newstune.search.settings.model_search import ProfilerSearchConfig
from newstune.search.settings.weight_search import WeightSearchConfig

ROOT = Path(__file__).parents[1]
BLOCK_PATTERN = re.compile(r"^```(\w+)(?: file=(\S+))?\n(.*?)^```", re.DOTALL | re.MULTILINE)
SCORE_PATTERN = re.compile(r"\b\d{1,3}\.\d")


def read_blocks(page):
    """Return the language, file name and text of each fenced block."""
    return BLOCK_PATTERN.findall((ROOT / "docs" / page).read_text())


def read_first_block(page, language):
    return next(text for fence, _, text in read_blocks(page) if fence == language)


@pytest.mark.parametrize(
    "page", ["tutorial.md", "corpora.md", "weights.md", "reuse.md", "ensembles.md", "mentions.md"]
)
def test_examples_of_page_produce_expected_output(
    page, ray_running, cli, capfd, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    command_count = 0
    for language, filename, text in read_blocks(page):
        if filename:
            Path(filename).write_text(text)
        elif language == "python":
            capfd.readouterr()
            exec(text, {})
            if "print(" in text:
                assert capfd.readouterr().out
        elif language == "sh":
            for line in text.splitlines():
                run_shell_line(line, cli)
                command_count += 1
    assert command_count >= 2


def run_shell_line(line, cli):
    """Run a line of a `sh` block. A `newstune` command runs in this process, and is checked."""
    if not line.startswith("newstune "):
        subprocess.run(line, shell=True, check=True)
        return
    command, _, redirect_target = line.partition(" > ")
    _, *arguments = shlex.split(command, comments=True)
    status, stdout, stderr = cli(*arguments)
    assert status == 0, stderr
    if redirect_target:
        Path(redirect_target).write_text(stdout)
    options = {name: value for name, value in pairwise(arguments) if name.startswith("--")}
    OUTPUT_CHECKS[arguments[0]](arguments, options, stdout)


def check_search_output(arguments, options, stdout):
    """The output has scores, and the search directory has a finished search."""
    assert SCORE_PATTERN.search(stdout)
    pattern = options.get("--out", f"runs/{arguments[1]}-*")
    (directory,) = Path().glob(pattern)
    result = newstune.open_search(directory)
    assert not result.has_work_left
    assert result.best.exists()
    assert result.summary["scores"]


def check_scores_output(arguments, options, stdout):
    if "--json" in arguments:
        assert any(isinstance(value, float) for value in json.loads(stdout).values())
    else:
        assert SCORE_PATTERN.search(stdout)
    if "--errors" in options:
        assert "</html>" in Path(options["--errors"]).read_text()


def check_predict_output(arguments, options, stdout):
    """The output has the input's headline, and in JSON a content type for each sentence."""
    headline, _, _ = Path(arguments[2]).read_text().partition("\n")
    if options.get("--format") == "html":
        assert stdout.lstrip().startswith("<!doctype html>")
        assert headline in re.sub(r"<[^>]*>", "", stdout)
        return
    document = json.loads(stdout)
    assert document["text"].startswith(headline)
    assert len(document["sentences"]) >= 2
    assert all(sentence["content_type"] for sentence in document["sentences"])


def check_resolve_output(arguments, options, stdout):
    problem_ids = [problem.id for problem in read_problems(Path(arguments[1]))]
    assert [json.loads(line)["id"] for line in stdout.splitlines()] == problem_ids


def check_model_output(arguments, options, stdout):
    assert options["--out"] in stdout
    assert newstune.load(options["--out"]).predict("Flood hits mill\nIt closed.").sentences


def check_data_output(arguments, options, stdout):
    if arguments[1] == "convert":
        assert Path(arguments[3]).read_text()
    else:
        assert re.search(r"documents\D+\d+", stdout, re.IGNORECASE)


OUTPUT_CHECKS = {
    "compare": check_scores_output,
    "data": check_data_output,
    "distill": check_model_output,
    "evaluate": check_scores_output,
    "predict": check_predict_output,
    "resolve": check_resolve_output,
    "score": check_scores_output,
    "search": check_search_output,
    "status": check_scores_output,
    "train": check_model_output,
}


def test_example_settings_and_records_are_valid(tmp_path):
    def write_block(page, language):
        path = tmp_path / ("example.csv" if language == "csv" else "example.jsonl")
        path.write_text(read_first_block(page, language))
        return path

    profiler_settings = ProfilerSearchConfig.load(write_block("searching.md", "yaml"), {})
    assert list(profiler_settings.space)[-1] == "heads"
    assert WeightSearchConfig.load(write_block("weights.md", "yaml"), {}).fixed.k_n == 0.5
    assert read_problems(write_block("weights.md", "json"))[0].gold == [0, 0, 1]
    (document,) = newstune.load_corpus(write_block("corpora.md", "json"))
    assert list(map(document.trigger, document.mentions)) == ["bursts", "burst", "flooded"]
    labels = ["news", "background", "comment"]
    (document,) = newstune.load_corpus(write_block("tutorial.md", "csv"), labels)
    assert document.text.endswith('"We were lucky," the mayor said.')


def test_example_link_term_separates_distant_mentions(tmp_path):
    groups = tomllib.loads(read_first_block("plugins.md", "toml"))["project"]["entry-points"]
    ((name, target),) = groups["newstune.link_terms"].items()
    entry_points = {"link_terms": {name: target.partition(":")[2]}}
    problem = Problem(
        id="a",
        content_types=["NA"] * 3,
        singleton=[False] * 3,
        scores=[[], [0.9], [0.9, 0.9]],
        sentences=[0, 1, 9],
    )
    source = read_first_block("plugins.md", "python")
    with install_plugin(tmp_path, "my-package", source, entry_points):
        chains = [
            next(newstune.resolve([problem], {name: weight}, solver="cbc")).chains
            for weight in (0, 1)
        ]
    assert chains == [[0, 0, 0], [0, 0, 1]]


def test_every_relative_link_has_existing_file_and_heading():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for path, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                assert anchor in map(format_anchor, headings), (page.name, anchor)


def format_anchor(heading):
    return re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
