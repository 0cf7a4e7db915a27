"""Tests of what a search command prints when it ends, and of the command that it suggests."""

import io
import json
import shlex
import shutil
import sys
from pathlib import Path

import pytest

import newstune
from newstune.cli.search_output import print_search_result, suggest_next_command
from newstune.core.config import read_yaml, write_yaml
from newstune.search.summary_tables import build_main_table, format_summary_verdict
from newstune.search.weight_search import driver as weight_driver


@pytest.mark.parametrize("subdirectory", ["profiler", "pairs", "triggers", "weights", ""])
def test_search_prints_verdict_one_table_and_next_steps(search_all_result, subdirectory, capfd):
    result = newstune.open_search(search_all_result.folder / subdirectory)
    capfd.readouterr()
    print_search_result(result)
    stdout, stderr = capfd.readouterr()

    verdict = format_summary_verdict(result.summary, result.folder)
    assert stdout == f"{verdict}\n\n{build_main_table(result.summary, result.folder)}\n"
    for path in (result.best, result.folder / "report.html"):
        assert path.is_file()
        assert str(path) in stderr
    assert "mlflow ui --backend-store-uri" in stderr
    assert stderr.splitlines()[-1].strip() == suggest_next_command(result.folder)[1]


@pytest.mark.parametrize("subdirectory", ["triggers", "weights", ""])
def test_suggested_predict_command_annotates_an_article(
    search_all_result, subdirectory, cli, monkeypatch
):
    _, command = suggest_next_command(search_all_result.folder / subdirectory)
    echo, article, pipe, program, *arguments = shlex.split(command)
    assert (echo, pipe, program) == ("echo", "|", "newstune")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(article.encode())))
    status, stdout, _ = cli(*arguments)
    assert (status, json.loads(stdout)["text"]) == (0, article)


@pytest.mark.parametrize("kind", ["profiler", "pairs"])
def test_suggested_weight_search_uses_the_model_and_a_new_directory(
    search_all_result, kind, cli, tmp_path, monkeypatch
):
    requests = []

    def record_search(settings, output_directory, parent_run_id):
        requests.append((settings.corpus, Path(getattr(settings, kind)), output_directory))
        output_directory.mkdir(parents=True)
        return newstune.open_search(search_all_result.folder / "weights")

    monkeypatch.setattr(weight_driver, "search_weights", record_search)
    monkeypatch.chdir(tmp_path)
    search_directory = search_all_result.folder / kind
    for _ in range(2):
        _, *arguments = shlex.split(suggest_next_command(search_directory)[1])
        assert cli(*arguments)[0] == 0
    assert requests == [
        ("sample", search_directory, Path("runs/weights-sample")),
        ("sample", search_directory, Path(f"runs/weights-sample-{kind}")),
    ]


@pytest.mark.parametrize("overrides", [{"task": "speech"}, {"labels": ["Lead", "Other"]}])
def test_profiler_without_content_types_is_followed_by_predict(
    search_all_result, overrides, tmp_path
):
    search_directory = shutil.copytree(search_all_result.folder / "profiler", tmp_path / "search")
    recipe = read_yaml(search_directory / "best.yaml")
    write_yaml(search_directory / "best.yaml", recipe | {"config": recipe["config"] | overrides})
    assert "| newstune predict " in suggest_next_command(search_directory)[1]
