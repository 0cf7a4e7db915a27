"""Fixtures shared by all tests, their markers, and their distribution to pytest-xdist workers."""

import gc
import os
import shutil
from pathlib import Path

import pytest
import ray

import newstune
from newstune.cli import main
from newstune.models.encoder.config import SMALL_ENCODER, EncoderConfig

gc.set_threshold(100_000)  # as `main` does: at the default, GC slows down the imports


def pytest_configure(config):
    """Keep Matplotlib's font cache between runs. Workers and subprocesses inherit the variable."""
    if cache := getattr(config, "cache", None):
        os.environ["MPLCONFIGDIR"] = str(cache.mkdir("matplotlib"))


def pytest_itemcollected(item):
    """Mark the tests that get Ray or a browser from a fixture."""
    if {"ray_running", "browser_page"} & set(item.fixturenames):
        item.add_marker("integration")


@pytest.hookimpl(tryfirst=True)  # pytest-xdist reads the groups in the same hook
def pytest_collection_modifyitems(config, items):
    """Group the tests that share fixtures on one worker, and start the slow groups first.

    The tests that use `search_all_result` form one group. The others are grouped by module.
    """
    if not hasattr(config, "workerinput"):
        return
    for item in items:
        module_name = item.nodeid.partition("::")[0]
        group_name = "search_all" if "search_all_result" in item.fixturenames else module_name
        item.add_marker(pytest.mark.xdist_group(group_name))
    items.sort(key=get_start_priority, reverse=True)  # a group starts where its first test is


def get_start_priority(item):
    return (
        item.get_closest_marker("long_running") is not None,
        "search_all_result" in item.fixturenames,
        item.get_closest_marker("integration") is not None,
    )


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup(item):
    """Fail a test without the `integration` marker if it uses Ray in this process."""
    with pytest.MonkeyPatch.context() as patch:
        if not item.get_closest_marker("integration"):
            patch.setattr(ray, "init", fail_unmarked_test)
            if ray.is_initialized():  # for an earlier test, so `ray.init` would not be called
                patch.setattr(ray, "is_initialized", fail_unmarked_test)
        return (yield)


pytest_runtest_call = pytest_runtest_setup


def fail_unmarked_test(*args, **kwargs):
    pytest.fail("A test that uses Ray needs the `ray_running` fixture or the `integration` marker.")


@pytest.fixture(scope="session", autouse=True)
def session_directory(tmp_path_factory):
    """Isolate every test from the user's cache, MLflow store and Ray cluster."""
    directory = tmp_path_factory.mktemp("session")
    # The workers' temporary directories have one parent, in which they share the encoder cache.
    is_xdist_worker = "PYTEST_XDIST_WORKER" in os.environ
    shared_directory = tmp_path_factory.getbasetemp().parent if is_xdist_worker else directory
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NEWSTUNE_CACHE", str(shared_directory / "cache"))
        patch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{directory}/mlflow.db")
        patch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("RAY_ADDRESS", "local")
        # One worker, since starting a worker takes longer than most of these searches.
        patch.setenv("RAY_OVERRIDE_RESOURCES", '{"CPU": 1}')
        # Otherwise Ray ends the idle task worker during each race, and its successor imports torch.
        patch.setenv("RAY_idle_worker_killing_time_threshold_ms", str(3600 * 1000))
        patch.setenv("PYTHONPATH", str(Path(__file__).with_name("support")), prepend=os.pathsep)
        patch.delenv("MLFLOW_EXPERIMENT_NAME", raising=False)
        yield directory


@pytest.fixture(scope="session")
def reference_data_directory():
    """The directory of real corpora and reference results, from NEWSTUNE_DATA."""
    directory = os.environ.get("NEWSTUNE_DATA")
    if not directory or not Path(directory, "ilp").is_dir():
        pytest.skip("NEWSTUNE_DATA does not name the real corpora and reference answers")
    return Path(directory)


@pytest.fixture(scope="session")
def sample():
    return newstune.load_corpus("sample")


@pytest.fixture(scope="session")
def encoder():
    return EncoderConfig(name=SMALL_ENCODER).pin_revision()


@pytest.fixture(scope="session")
def linguistic_resources():
    """Skip the test, outside CI, if spaCy's model or WordNet is not installed."""
    from newstune.models.events import language_resources

    try:
        language_resources.load_spacy(), language_resources.load_wordnet()
    except newstune.InputError as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def ray_running(session_directory):
    """One local Ray for all the searches that run inside the test process."""
    from newstune.cluster.connection import connect_to_ray

    with connect_to_ray():
        yield


@pytest.fixture(scope="session")
def search_all_result(ray_running, session_directory):
    """The result of `search_all` on the sample corpus, which runs all four searches."""
    overrides = {"profiler.finalists": 2, "pairs.finalists": 1, "pairs.fresh_seeds": 1}
    overrides |= {"triggers.finalists": 1, "triggers.fresh_seeds": 1}
    overrides |= {"triggers.fixed.epochs": 2, "pairs.fixed.epochs": 8, "weights.folds": 2}
    output_directory = session_directory / "all searches"
    return newstune.search_all(
        corpus="sample", trials=2, seeds=2, out=output_directory, changes=overrides
    )


@pytest.fixture
def cli(capfd):
    """A function that runs a command in this process, and returns (status, stdout, stderr)."""

    def run_command(*arguments):
        capfd.readouterr()
        try:
            main([str(argument) for argument in arguments])
            status = 0
        except SystemExit as system_exit:
            status = system_exit.code
        return status, *capfd.readouterr()

    return run_command


@pytest.fixture
def browser_page():
    """A Chromium page. The test fails if a script on it raises an error."""
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium")
    if not chromium and not os.environ.get("CI"):
        pytest.skip("chromium is not on PATH")
    errors = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.on("pageerror", errors.append)
        yield page
    assert errors == []
