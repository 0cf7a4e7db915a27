"""Extension of a finished search."""

import shutil
from dataclasses import replace

import fake_search
import pytest
from file_faults import read_visible_files
from mlflow_runs import get_runs_by_key

import newstune
from newstune.cluster import tasks
from newstune.search.model_search import model_tasks, nested_cv
from newstune.search.settings.model_search import ProfilerSearchConfig
from newstune.search.weight_search import crossfit

SMALL_OVERRIDES = {"fixed.epochs": 2, "fixed.width": 4, "finalists": 3, "fresh_seeds": 2}


def record_tasks(monkeypatch, module):
    """Return a list that collects the items of all Ray tasks whose function is in `module`."""
    recorded_items = []
    run_tasks = tasks.run_tasks

    def record_and_run(function, shared, items, resources):
        if function.__module__ == module.__name__:
            recorded_items.extend(items)
        return run_tasks(function, shared, items, resources)

    monkeypatch.setattr(tasks, "run_tasks", record_and_run)
    return recorded_items


def test_extension_with_more_trials_and_wider_space_retrains_nothing(
    ray_running, tmp_path, monkeypatch
):
    retrained_tasks = record_tasks(monkeypatch, model_tasks)

    def search_with(trials, dropouts):
        overrides = SMALL_OVERRIDES | {"space": {"dropout": dropouts}}
        return newstune.search_profiler(
            corpus="sample", trials=trials, seeds=1, out=tmp_path, changes=overrides
        )

    first = search_with(1, [0.1, 0.2])
    run_id = get_runs_by_key(tmp_path)["search"].info.run_id
    earlier_trials = first.trials()
    # `trials` allows no new candidate.
    assert search_with(1, [0.1, 0.2, 0.3]).summary == first.summary
    result = search_with(3, [0.1, 0.2, 0.3])

    trials = result.trials()
    assert trials[: len(earlier_trials)].equals(earlier_trials)
    assert (len(trials), retrained_tasks) == (3 * (1 + 2), [])
    assert not trials.duplicated(["config", "seed"]).any()
    assert set(trials["dropout"]) == {0.1, 0.2, 0.3}
    assert (first.summary["times_tested"], result.summary["times_tested"]) == (1, 2)
    assert "scored 2 times" in (tmp_path / "report.html").read_text()

    runs = get_runs_by_key(tmp_path)
    root_run = runs["search"]
    assert (root_run.info.run_id, root_run.info.status, len(runs)) == (
        run_id,
        "FINISHED",
        1 + 3 + 9,
    )
    assert (root_run.data.params["trials"], root_run.data.tags["extended.trials"]) == ("1", "3")
    assert root_run.data.tags["best.dropout"] == str(
        result.summary["configs"][0]["values"]["dropout"]
    )
    assert root_run.data.metrics["dev.macro_f1"] == result.summary["scores"]["dev"]["macro_f1"]
    ranks = [
        runs[f"search/{candidate['number']}"].data.tags["newstune.rank"]
        for candidate in result.summary["configs"]
    ]
    assert ranks == ["00001", "00002", "00003"]

    assert search_with(3, [0.1, 0.2, 0.3]).summary == result.summary
    with pytest.raises(newstune.InputError, match="trials: was 3, now 2"):
        search_with(2, [0.1, 0.2, 0.3])
    with pytest.raises(newstune.InputError, match=r"dropout.choices: was \[0.1, 0.2, 0.3\]"):
        search_with(4, [0.1, 0.2, 0.4])


@pytest.mark.parametrize(
    ("distribution", "is_wider"),
    [
        ({"low": 0.05, "high": 0.5}, True),
        ({"low": 0.1, "high": 0.3, "log": True}, True),
        ({"low": 0.2, "high": 0.9}, False),
        ([0.1, 0.3], False),
        ({"low": 0, "high": 0.5, "when": {"variant": ["pooled"]}}, False),
    ],
)
def test_extensible_keys_include_space_only_for_superset(distribution, is_wider):
    def load_settings(dropout):
        return ProfilerSearchConfig.load(
            None, {"space": {"variant": ["pooled"], "dropout": dropout}}
        )

    keys = load_settings(distribution).get_extensible_keys(load_settings({"low": 0.1, "high": 0.3}))
    assert ("space" in keys) == is_wider


def test_extension_with_larger_budget_continues_from_elapsed_time(ray_running, tmp_path):
    def search_with(budget):
        trainer = fake_search.FakeTrainer(0.2, tmp_path / "log")
        return fake_search.run_with_trainer(trainer, tmp_path / "out", budget=budget, seeds=1)

    first = search_with(1).summary
    second = search_with(first["time"]["seconds"] + 1).summary
    candidate_ids = [line.split()[0] for line in (tmp_path / "log").read_text().splitlines()]
    assert (
        first["counts"]["configs"]
        < second["counts"]["configs"]
        == len(candidate_ids)
        == len(set(candidate_ids))
    )


def test_nested_extension_scores_each_outer_fold_once_per_candidate(
    ray_running, tmp_path, sample, encoder, monkeypatch
):
    outer_tasks = record_tasks(monkeypatch, nested_cv)
    newstune.write_documents(
        [replace(document, split=None) for document in sample.documents[:9]], tmp_path / "c.jsonl"
    )

    def search_with(trials):
        overrides = {"folds": 3, "fresh_seeds": 1, "fixed.epochs": 1, "fixed.width": 4}
        return newstune.search_pairs(
            corpus=tmp_path / "c.jsonl",
            encoder=encoder.name,
            trials=trials,
            out=tmp_path / "b",
            changes=overrides,
        )

    first = search_with(1)
    shutil.copytree(first.folder, tmp_path / "a")
    second = search_with(2)
    task_keys = [(task.fold, task.candidate_id) for task in outer_tasks]
    assert len(task_keys) == len(set(task_keys)) >= 1 + 3
    comparison = newstune.compare(tmp_path / "a", tmp_path / "b")
    expected = [result.summary["scores"]["test"]["blanc"] for result in (first, second)]
    assert [scores["blanc"] for scores in comparison.scores.values()] == pytest.approx(expected)
    assert comparison.documents == 9

    (tmp_path / "a/outer-folds.npz").unlink()  # as an earlier release left it
    (differences,) = newstune.compare(tmp_path / "a", tmp_path / "b").differences.values()
    assert (differences["blanc"].value, differences["blanc"].low) == (
        pytest.approx(expected[1] - expected[0]),
        None,
    )


def test_search_all_extends_its_stages(search_all_result, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "a copy")
    directory = shutil.copytree(search_all_result.folder, tmp_path / "all")
    training_tasks = record_tasks(monkeypatch, crossfit)

    newstune.search_all(directory / "search.yaml", out=directory)  # it names the copy's MLflow run
    ignored = ["extension.yaml", "work"]
    exported = read_visible_files(directory, ignored)
    assert {"model/MLmodel", "profiler/ensemble/MLmodel", "weights/problems.jsonl"} < set(exported)
    overrides = {"weights.trials": 61}
    stopped = newstune.search_all(
        directory / "search.yaml", out=directory, changes=overrides | {"weights.budget": 1e-9}
    )
    assert (stopped.summary, stopped.has_work_left) == (search_all_result.summary, True)
    assert newstune.status(directory).extension == "stopped"
    assert not newstune.search_all(directory / "search.yaml", out=directory).has_work_left
    assert read_visible_files(directory, ignored) == exported

    result = newstune.search_all(directory / "search.yaml", out=directory, changes=overrides)
    assert (training_tasks, result.summary["times_tested"]) == ([], 2)
    assert (
        result.summary["searches"]["weights"]["points"]
        == search_all_result.summary["searches"]["weights"]["points"] + 1
    )
    assert "search/found weights, extension 1" in get_runs_by_key(directory / "weights")

    # As if more trials had found another winner.
    newstune.train(directory / "pairs", tmp_path / "other", seed=7)
    shutil.copytree(tmp_path / "other", directory / "pairs/model", dirs_exist_ok=True)
    result = newstune.search_all(
        directory / "search.yaml", out=directory, changes={"weights.trials": 62}
    )
    assert (directory / "weights-1/best.yaml").exists()
    assert (result.summary["times_tested"], newstune.status(directory).finished) == (3, True)
