"""An export is replaced atomically, and a finished one only by another finished one."""

import os
import shutil
import signal
from dataclasses import replace
from itertools import count

import fake_search
import pytest
from file_faults import (
    list_leftover_files,
    read_visible_files,
    run_with_fault,
    watch_file_operations,
)
from file_tree import write_file_tree
from mlflow import MlflowClient
from mlflow_runs import get_runs_by_key
from problems import make_random_problem

import newstune
from newstune.cluster.tasks import TaskPool
from newstune.ilp.problem import write_problems
from newstune.search.export import ExportRecord
from newstune.search.model_search import race_export
from newstune.search.session import open_session
from newstune.search.settings.model_search import ProfilerSearchConfig
from newstune.search.storage.state import InputHashes
from newstune.search.storage.summaries import Summary
from newstune.storage.publishing import recover_directory

NON_EXPORT_FILES = ("journal.jsonl", "runs.jsonl", "trials.csv", "extension.yaml", "work", "errors")
UNFINISHED_EXTENSION_MESSAGE = "The extension did not finish"


def read_export(directory):
    return read_visible_files(directory, ignored=NON_EXPORT_FILES)


def read_root_run(directory):
    run = get_runs_by_key(directory)["search"]
    return run.info.status, run.data.metrics, run.data.tags


def open_trial_session(directory, trials):
    settings = ProfilerSearchConfig.load(None, {"trials": trials})
    return open_session(directory, settings, InputHashes(corpus_hash="0"))


def publish_score(session, score):
    with session.publish_export() as export:
        summary = Summary(scores={"dev": {"f1": score}})
        export.write_summary(summary)
        write_file_tree(
            export.staging_directory, {"best.yaml": f"{score}", f"plots/{score}.png": "plot"}
        )
        export.mark_finished(summary, {"score": score}, [], [])


@pytest.fixture
def extending_session(tmp_path, monkeypatch):
    """A session that has started to extend a finished search, whose export has the score 1."""
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    with open_trial_session(tmp_path / "out", 1) as session:
        publish_score(session, 1)
    write_file_tree(session.directory, {"plots/users.png": "the user's"})
    with open_trial_session(session.directory, 2) as session:
        session.start_extension()
    return session


def read_consistent_export(directory, old_export):
    """Return the export, and check that the settings and the record belong to the same one."""
    export = read_export(directory)
    is_old = export == old_export
    assert (directory / "extension.yaml").exists() == is_old
    assert ExportRecord.read(directory).runs[0].tags["best.score"] == ("1" if is_old else "2")
    return export


def assert_replaced_at_once(exports, old_export):
    new_export = exports[-1]
    assert new_export.keys() == old_export.keys() - {"plots/1.png"} | {"plots/2.png"}
    assert b"trials: 2" in new_export["search.yaml"]
    old_count, new_count = exports.count(old_export), exports.count(new_export)
    assert exports == [old_export] * old_count + [new_export] * new_count
    assert min(old_count, new_count) > 3


def test_publish_export_is_atomic_before_every_operation(extending_session):
    """The state before a file operation is what a kill at that moment would leave."""
    directory = extending_session.directory
    old_export = read_export(directory)
    exports = []

    def take_snapshot(event=None):
        exports.append(read_consistent_export(directory, old_export))

    with watch_file_operations(take_snapshot):
        publish_score(extending_session, 2)
    take_snapshot()
    assert_replaced_at_once(exports, old_export)


@pytest.mark.parametrize("fault", ["interrupt", "full_disk"])
def test_publish_export_is_atomic_under_fault_at_every_operation(
    extending_session, tmp_path, fault
):
    session, directory = extending_session, extending_session.directory
    old_export = read_export(directory)
    backup = shutil.copytree(directory, tmp_path / "backup")
    attributes = dict(vars(session))
    exports = []
    for index in count():
        shutil.rmtree(directory)
        shutil.copytree(backup, directory)
        vars(session).update(attributes)
        has_failed = run_with_fault(lambda: publish_score(session, 2), fault, index)
        exports.append(read_consistent_export(directory, old_export))
        assert session.is_finished == (exports[-1] != old_export)
        if not has_failed:
            break
    assert_replaced_at_once(exports, old_export)


def test_open_session_logs_export_committed_before_kill(tmp_path, monkeypatch):
    with open_trial_session(tmp_path, 1) as session:
        monkeypatch.setattr(session, "log_exported_runs", lambda: None)
        publish_score(session, 7)
    assert read_root_run(tmp_path)[0] == "RUNNING"
    with open_trial_session(tmp_path, 1) as session:
        assert session.is_finished
    assert read_root_run(tmp_path)[:2] == ("FINISHED", {"dev.f1": 7})


@pytest.mark.parametrize(
    ("text", "expected_template"),
    [
        (
            "# mine\nnote: 'a'\nprovenance:\n  mlflow_run: old # run\n",
            "# mine\nnote: 'a'\nprovenance:\n  mlflow_run: {} # run\n",
        ),
        ("provenance: [", "provenance: ["),
        ("note: a", "note: a"),
    ],
)
def test_run_reference_update_preserves_user_edits(text, expected_template, tmp_path):
    with open_trial_session(tmp_path, 1) as session, session.publish_export() as export:
        export.write_summary(Summary())
        (export.staging_directory / "best.yaml").write_text(text)
        export.mark_finished(Summary(), {}, [], [])
    root_run = get_runs_by_key(tmp_path)["search"]
    assert (tmp_path / "best.yaml").read_text() == expected_template.format(root_run.info.run_id)
    assert len(MlflowClient().list_artifacts(root_run.info.run_id)) == 3


def test_publish_export_rejects_unfinished_export_over_finished_one(tmp_path):
    with open_trial_session(tmp_path, 1) as session:
        publish_score(session, 1)
        expected = read_export(tmp_path)
        with pytest.raises(RuntimeError, match="unfinished"), session.publish_export() as export:
            export.write_summary(Summary(finished=False))
    assert read_export(tmp_path) == expected


@pytest.mark.parametrize("is_extension", [False, True])
def test_status_is_stopped_after_failed_start_and_interrupt(tmp_path, is_extension):
    if is_extension:
        with open_trial_session(tmp_path, 1) as session:
            publish_score(session, 1)
    with pytest.raises(RuntimeError), open_trial_session(tmp_path, 2):
        raise RuntimeError("Ray did not start")

    def interrupt_search():
        with open_trial_session(tmp_path, 2) as session:
            session.start_extension()
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupt_search()
    status = newstune.status(tmp_path)
    assert (status.state, status.failures) == ("stopped", [])
    assert status.extension == ("stopped" if is_extension else None)


def test_interrupted_extension_preserves_model_search_export(
    tmp_path, ray_running, monkeypatch, capfd
):
    directory = tmp_path / "out"
    first_result = fake_search.run_fake_search(directory, 1, 1, 0)
    expected = read_export(directory), read_root_run(directory)
    leaders = newstune.status(directory).leaders

    def raise_interrupt(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(race_export, "write_report", raise_interrupt)  # after the model is staged
        with pytest.raises(KeyboardInterrupt):
            fake_search.run_fake_search(directory, 4, 1, 0)
    assert UNFINISHED_EXTENSION_MESSAGE in capfd.readouterr().err
    status = newstune.status(directory)
    assert (status.state, status.extension, status.configs) == ("stopped", "stopped", 4)
    assert newstune.open_search(directory).has_work_left
    assert fake_search.run_fake_search(directory, 1, 1, 0) == first_result
    status = newstune.status(directory)
    assert (status.state, status.extension, status.leaders) == ("finished", "stopped", leaders)
    assert (read_export(directory), read_root_run(directory)) == expected

    result = fake_search.run_fake_search(directory, 4, 1, 0)
    assert (result.summary["counts"]["configs"], result.summary["times_tested"]) == (4, 2)
    assert len(directory.with_suffix(".log").read_text().splitlines()) == 4
    assert (newstune.status(directory).extension, result.has_work_left) == (None, False)
    assert read_root_run(directory)[2]["extended.trials"] == "4"


def test_interrupted_extension_preserves_weight_search_export(
    tmp_path, ray_running, monkeypatch, capfd
):
    directory = tmp_path / "out"
    write_problems(
        [make_random_problem(seed, 6, bias=-2) for seed in range(8)], tmp_path / "p.jsonl"
    )

    def run_search(trials, **options):
        overrides = {"axes": {"k_n": {"low": 0}}, "trials": trials, "folds": 2}
        return newstune.search_weights(
            problems=tmp_path / "p.jsonl", out=directory, solver="cbc", changes=overrides, **options
        )

    first_result = run_search(3)
    old_export, root_run = read_export(directory), read_root_run(directory)
    stopped_result = run_search(200, budget=1e-9)
    assert (stopped_result.summary, stopped_result.has_work_left) == (first_result.summary, True)
    assert UNFINISHED_EXTENSION_MESSAGE in capfd.readouterr().err

    collect = TaskPool.collect_finished

    def interrupt_once(pool):
        monkeypatch.setattr(TaskPool, "collect_finished", collect)
        signal.raise_signal(signal.SIGTERM)  # a background job ignores SIGINT
        return collect(pool)

    monkeypatch.setattr(TaskPool, "collect_finished", interrupt_once)
    with pytest.raises(KeyboardInterrupt):
        run_search(5)
    assert newstune.status(directory).extension == "stopped"
    assert run_search(3) == run_search(3, budget="1m") == first_result
    assert (read_export(directory), read_root_run(directory)) == (old_export, root_run)

    snapshots = []
    crashed_directory = tmp_path / "crashed"

    def take_snapshot(event):
        """A kill before this operation would leave the directory as it is now."""
        snapshots.append(read_export(directory))
        if snapshots[-1] != old_export and not crashed_directory.exists():
            ignored = shutil.ignore_patterns("*.running")
            shutil.copytree(directory, crashed_directory, symlinks=True, ignore=ignored)

    with watch_file_operations(take_snapshot):
        result = run_search(5)
    new_export = read_export(directory)
    assert (result.summary["times_tested"], result.has_work_left) == (2, False)
    old_count, new_count = snapshots.count(old_export), snapshots.count(new_export)
    assert snapshots == [old_export] * old_count + [new_export] * new_count
    assert (list_leftover_files(directory), list((directory / "work").iterdir())) == ([], [])
    assert newstune.open_search(crashed_directory) == replace(result, folder=crashed_directory)
    recover_directory(crashed_directory)
    assert (read_export(crashed_directory), list_leftover_files(crashed_directory)) == (
        new_export,
        [],
    )
