"""Tests of `status`, `compare`, trial exports and error reports for each kind of search."""

import csv
import json
import re
import shlex
import shutil
from pathlib import Path

import optuna
import pytest
from mlflow import MlflowClient
from mlflow_runs import get_runs_by_key
from problems import make_random_problem

import newstune
from newstune.cli.search_output import suggest_next_command
from newstune.ilp.problem import write_problems

STORED_FORMATS_DIRECTORY = Path(__file__).parents[1] / "stored"
METRICS = {"profiler": "macro_f1", "pairs": "blanc", "triggers": "mention_f1", "weights": "avg"}
parametrize_search_kind = pytest.mark.parametrize("kind", METRICS)


@parametrize_search_kind
def test_status_matches_summary(kind, search_all_result, cli):
    summary = search_all_result.summary["searches"][kind]
    exit_status, stdout, _ = cli("status", search_all_result.folder / kind, "--json")
    status = json.loads(stdout)
    assert (exit_status, status["finished"], status["metric"]) == (0, True, METRICS[kind])
    assert status["best"] == pytest.approx(summary["scores"]["dev"][METRICS[kind]], abs=0.5)
    if kind != "weights":
        assert (status["configs"], status["seeds"]) == (2, summary["counts"]["seeds"])
        assert status["leaders"][0]["config"] == summary["winner"]
    assert newstune.status(search_all_result).searches[kind].best == status["best"]
    assert f"{status['best']:.1f}" in cli("status", search_all_result.folder)[1]


@pytest.mark.parametrize("version", ["1", "2", "3"])
def test_reading_stored_search_does_not_modify_it(version, tmp_path):
    directory = shutil.copytree(STORED_FORMATS_DIRECTORY / version / "search", tmp_path / "search")
    with (directory / "journal.jsonl").open("a") as journal:
        journal.write('{"elapsed": 1, "repl')  # a partial record, as during a write
    before = {path: path.read_bytes() for path in directory.iterdir()}
    status = newstune.status(directory)
    assert (status.state, status.seeds, status.metric) == ("stopped", 1, "macro_f1")
    search = newstune.open_search(directory)
    assert search.trials()["macro_f1"].tolist() == [status.best] == [search.study().best_value]
    assert {path: path.read_bytes() for path in directory.iterdir()} == before


def test_status_rejects_directory_without_search(tmp_path, cli):
    exit_status, _, stderr = cli("status", tmp_path)
    assert (exit_status, "not a search directory" in stderr) == (2, True)


@parametrize_search_kind
@pytest.mark.filterwarnings("ignore:Attempting to set identical")
def test_trials_frame_and_study_match_csv(kind, search_all_result):
    search = newstune.open_search(search_all_result.folder / kind)
    frame = search.trials()
    with (search.folder / ("points.csv" if kind == "weights" else "trials.csv")).open() as file:
        rows = list(csv.DictReader(file))
    metric = METRICS[kind]
    assert frame[metric].tolist() == pytest.approx([float(row[metric]) for row in rows])
    study = search.study()
    if kind == "weights":
        assert study.best_value == frame[metric].max()
    else:
        assert list(rows[0])[:4] == ["config", "seed", "seconds", "status"]
        mean_by_config = frame[frame["seed"] < 1000].groupby("config")[metric].mean()
        assert [trial.value for trial in study.trials] == pytest.approx(mean_by_config.tolist())
    with pytest.warns(optuna.exceptions.ExperimentalWarning):
        assert optuna.visualization.matplotlib.plot_slice(study) is not None
    assert len(search_all_result.trials().query("search == @kind")) == len(frame)


@parametrize_search_kind
def test_compare_scores_match_evaluate(kind, search_all_result, cli):
    stored_model = STORED_FORMATS_DIRECTORY / "2/pipeline" / ("" if kind == "weights" else kind)
    systems = [str(stored_model), str(search_all_result.folder / kind)]
    exit_status, stdout, stderr = cli("compare", *systems, "--corpus", "sample", "--json")
    assert exit_status == 0, stderr
    comparison = json.loads(stdout)
    for system in systems:
        expected = newstune.evaluate(system, "sample", "dev")
        shared_metrics = expected.keys() & comparison["scores"][system].keys()
        assert METRICS[kind] in shared_metrics
        assert all(
            comparison["scores"][system][name] == pytest.approx(expected[name])
            for name in shared_metrics
        )
    first, second = (comparison["scores"][system][METRICS[kind]] for system in systems)
    difference = comparison["differences"][systems[1]][METRICS[kind]]
    assert difference["value"] == pytest.approx(second - first)
    assert difference["low"] < difference["high"]
    assert any(key.endswith("width") for key in comparison["settings"])
    assert not any(key.endswith("encoder.name") for key in comparison["settings"])


def test_compare_finds_no_difference_for_same_model_and_rejects_invalid_systems(search_all_result):
    profiler = search_all_result.folder / "profiler"
    comparison = newstune.compare(profiler, profiler / "model")
    (differences,) = comparison.differences.values()
    assert {(difference.low, difference.high) for difference in differences.values()} == {(0, 0)}
    assert "f1_M1" in str(comparison)
    assert "No setting differs" in str(comparison)
    with pytest.raises(newstune.InputError, match="same task can be compared"):
        newstune.compare(profiler, search_all_result.folder / "pairs")
    with pytest.raises(newstune.InputError, match="two or more"):
        newstune.compare(profiler)


@pytest.fixture(scope="module")
def problem_searches(ray_running, tmp_path_factory):
    """A directory of weight searches: `a` and `b` on the same problems, and `c` on others."""
    directory = tmp_path_factory.mktemp("problem searches")
    problems = [make_random_problem(seed, 7, bias=-2) for seed in range(9)]
    searches = [("a", problems[:8], 0), ("b", problems[7::-1], 4), ("c", problems[1:], 0)]
    for name, subset, min_weight in searches:
        problems_path = directory / f"{name}.jsonl"
        write_problems(subset, problems_path)
        options = {"method": "sweep", "changes": {"axes.k_n.low": min_weight, "folds": 2}}
        newstune.search_weights(problems=problems_path, out=directory / name, **options)
    return directory


def test_compare_pairs_problems_in_any_order(problem_searches):
    comparison = newstune.compare(problem_searches / "a", problem_searches / "b")
    expected = newstune.open_search(problem_searches / "b").summary["scores"]["all"]["avg"]
    assert comparison.scores[str(problem_searches / "b")]["avg"] == pytest.approx(expected)
    assert {"weights.k_n", "search.axes.k_n.low"} <= comparison.settings.keys()


def test_compare_rejects_searches_on_different_documents(problem_searches, cli):
    exit_status, _, stderr = cli("compare", problem_searches / "a", problem_searches / "c")
    assert (exit_status, "Only 7 documents" in stderr) == (2, True)


def test_command_suggested_after_problems_search_solves_its_problems(problem_searches, cli):
    _, *arguments = shlex.split(suggest_next_command(problem_searches / "a")[1])
    exit_status, stdout, _ = cli(*arguments)
    assert (arguments[0], exit_status, len(stdout.splitlines())) == ("resolve", 0, 8)


@parametrize_search_kind
def test_evaluate_writes_error_report_for_validation_split(kind, search_all_result, cli, tmp_path):
    report_path = tmp_path / "errors.html"
    for _ in range(2):  # the second run overwrites the generated page
        exit_status, stdout, _ = cli(
            "evaluate", search_all_result.folder / kind, "--errors", report_path, "--json"
        )
        assert exit_status == 0
    scores = json.loads(stdout)
    assert scores == newstune.evaluate(search_all_result.folder / kind, split="dev")
    text = report_path.read_text()
    assert "Errors on sample, dev" in text
    if kind == "profiler":
        error_count, sentence_count = map(
            int, re.search(r"(\d+) of (\d+) sentences", text).groups()
        )
        assert 100 - 100 * error_count / sentence_count == pytest.approx(scores["micro_f1"])
    else:
        assert ("wrong merges" in text) == (kind != "triggers")
    report_path.write_text("my own")
    assert cli("evaluate", search_all_result.folder / kind, "--errors", report_path)[0] == 2
    assert report_path.read_text() == "my own"


def test_reports_render_overview_glossary_and_errors_in_browser(
    search_all_result, browser_page, cli, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    Path("article.txt").write_text("Dam bursts\nThe dam burst.")
    browser_page.set_viewport_size({"width": 360, "height": 700})
    for kind in METRICS:
        browser_page.goto((search_all_result.folder / "report.html").as_uri())
        browser_page.click(f"a:text-is('{kind}')")
        score = search_all_result.summary["searches"][kind]["scores"]["test"][METRICS[kind]]
        overview = browser_page.locator("#overview").text_content()
        assert f"{score:.1f}" in overview
        assert "has been scored once" in overview
        assert METRICS[kind] in browser_page.locator("#terms + dl").text_content()
        assert browser_page.locator("#errors h2").text_content().startswith("Errors on dev")
        assert browser_page.evaluate("document.documentElement.scrollWidth") <= 360
    _, *command = shlex.split(browser_page.locator("#overview pre").text_content().splitlines()[0])
    assert cli(*command)[0] == 0


def test_mlflow_runs_have_kind_rank_and_description(search_all_result):
    runs = get_runs_by_key(search_all_result.folder / "profiler")
    summary = search_all_result.summary["searches"]["profiler"]
    winner = f"search/{summary['winner']}"
    kinds = [runs[key].data.tags["newstune.kind"] for key in ("search", winner, f"{winner}/0")]
    assert kinds == ["profiler", "config", "seed"]
    assert all("dev.macro_f1" in run.data.metrics for run in runs.values())
    assert runs[winner].data.tags["newstune.rank"] == "00001"
    names = [runs[key].info.run_name for key in sorted(runs) if key != "search"]
    assert names == sorted(names)

    search_run = runs["search"]
    description = search_run.data.tags["mlflow.note.content"]
    assert f"Config {summary['winner']}, of 2 tried" in description
    query = re.search("by the filter `(.*)`", description)[1]
    filtered_runs = MlflowClient().search_runs([search_run.info.experiment_id], query)
    assert sorted(run.info.run_name for run in filtered_runs) == ["config 00000", "config 00001"]
