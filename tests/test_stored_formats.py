"""Files of every format version still load. Never regenerate the samples: add new ones."""

import json
import shutil
from pathlib import Path

import pytest
from file_tree import write_file_tree
from mlflow_runs import get_runs_by_key

import newstune
from newstune.api.search import read_settings
from newstune.core.config import FORMAT_VERSION, flatten_dict, read_yaml, write_yaml
from newstune.corpus.hash_lookup import verify_corpus_hash
from newstune.models.events.config import PairConfig
from newstune.reproduce.runner import ReproductionConfig
from newstune.search.settings.model_search import PairSearchConfig, ProfilerSearchConfig
from newstune.search.settings.weight_search import WeightSearchConfig
from newstune.search.storage.resume import open_state
from newstune.search.storage.state import InputHashes
from newstune.search.tracking.tracker import Tracker
from newstune.search.weight_search.corpus_source import CorpusSource
from newstune.search.weight_search.problem_source import FileSource
from newstune.storage.migrations.runner import read_and_migrate

SAMPLES_DIRECTORY = Path(__file__).with_name("stored")
FORMAT_1_DIRECTORY = SAMPLES_DIRECTORY / "1"
parametrize_formats = pytest.mark.parametrize(
    "stored",
    [SAMPLES_DIRECTORY / str(index + 1) for index in range(FORMAT_VERSION)],
    ids=lambda path: path.name,
)


@parametrize_formats
@pytest.mark.parametrize("model", ["pipeline", "pipeline/profiler", "pipeline/pairs"])
def test_stored_model_reproduces_recorded_scores(stored, model):
    expected = json.loads((stored / "scores.json").read_text())[model]
    actual = newstune.evaluate(stored / model, "sample", "test", mentions="predicted")
    # Another processor may round a borderline prediction differently.
    assert {name: actual[name] for name in expected} == pytest.approx(expected, abs=3)


@parametrize_formats
@pytest.mark.parametrize("kind", ["profiler", "pairs", "weights"])
def test_train_applies_every_value_of_stored_recipe(stored, kind, tmp_path):
    config = read_yaml(stored / f"best-{kind}.yaml")["config"]
    model = newstune.train(stored / f"best-{kind}.yaml", tmp_path / "model")
    stages = (
        {stage: config[stage] for stage in ("profiler", "pairs")}
        if kind == "weights"
        else {"": config}
    )
    for stage, values in stages.items():
        trained = json.loads((model / stage / "model.json").read_text())["config"]
        assert flatten_dict(values).items() <= flatten_dict(trained).items()


@parametrize_formats
def test_stored_unfinished_search_resumes(stored, tmp_path, ray_running):
    directory = shutil.copytree(stored / "search", tmp_path / "search")
    state = read_yaml(directory / "search.yaml")
    state["id"] = tmp_path.name  # unique, since the tests share an MLflow store
    write_yaml(directory / "search.yaml", state)
    original_journal = (directory / "journal.jsonl").read_text()
    Tracker(directory, tmp_path.name).close()  # sends the existing runs to MLflow
    result = newstune.search_profiler(stored / "settings.yaml", out=directory)
    assert (directory / "journal.jsonl").read_text().startswith(original_journal)
    assert (result.summary["counts"]["configs"], result.summary["counts"]["seeds"]) == (2, 3)
    runs = get_runs_by_key(directory)
    assert [run.info.status for run in runs.values()] == ["FINISHED"] * (1 + 2 + 3)
    reopened = newstune.search_profiler(stored / "search/search.yaml", out=directory)
    assert reopened.summary == result.summary


@parametrize_formats
def test_stored_weight_search_resumes_only_with_same_settings(stored, tmp_path):
    shutil.copy(stored / "weight-search.yaml", tmp_path / "search.yaml")
    (tmp_path / "work").mkdir()

    def open_with_overrides(**overrides):
        settings, _ = read_settings(
            WeightSearchConfig, None, tmp_path, {"corpus": "sample"}, overrides
        )
        return open_state(tmp_path, settings, CorpusSource(settings, tmp_path).inputs)

    assert open_with_overrides().id == read_yaml(tmp_path / "search.yaml")["id"]
    with pytest.raises(newstune.InputError, match="models_and_mentions_hash: was"):
        open_with_overrides(mentions="predicted")


def test_migration_fills_omitted_keys_with_format_1_defaults(tmp_path):
    (tmp_path / "a.yaml").write_text("{format_version: 1, kind: pairs, config: {epochs: 3}}")
    config = PairConfig.parse(read_and_migrate(tmp_path / "a.yaml")["config"], "")
    assert (config.epochs, config.width, config.reach, config.cost_fc) == (3, 48, 0, 2)
    assert (config.upper_layers, config.mention_dropout) == (False, None)

    (tmp_path / "b.yaml").write_text("{format_version: 1, space: {epochs: [3]}}")
    assert PairSearchConfig.load(tmp_path / "b.yaml", {}).build_config({"epochs": 3}) == config

    (tmp_path / "c.yaml").write_text(
        "{format_version: 1, kind: profiler, config: {variant: basic}}"
    )
    assert read_and_migrate(tmp_path / "c.yaml")["config"]["width"] == 512


def test_format_1_search_resumes_with_its_original_defaults(tmp_path, ray_running):
    directory = shutil.copytree(FORMAT_1_DIRECTORY / "pair-search", tmp_path / "search")
    options = {"corpus": "sample", "out": directory, "trials": 1, "seeds": 1}
    with pytest.raises(newstune.InputError, match="other settings"):
        newstune.search_pairs(**options, changes={"space.width": [8]})
    config = read_yaml(newstune.search_pairs(**options).best)["config"]
    assert (config["width"], config["reach"], config["dropout"]) == (48, 0, 0.1)


def test_stored_defaults_apply_only_to_search_with_results(tmp_path):
    settings, _ = read_settings(PairSearchConfig, None, tmp_path, {"trials": 2}, None)
    open_state(tmp_path, settings, InputHashes(corpus_hash="0"))
    state = read_yaml(tmp_path / "search.yaml")
    state["settings"]["defaults"]["models"]["pairs"]["batch_size"] = 7  # simulates an older default
    write_yaml(tmp_path / "search.yaml", state)
    without_results, _ = read_settings(PairSearchConfig, None, tmp_path, {"trials": 2}, None)
    (tmp_path / "journal.jsonl").touch()
    resumed, _ = read_settings(PairSearchConfig, None, tmp_path, {"trials": 2}, None)
    assert without_results.build_config({}).batch_size == 2
    assert resumed.build_config({}).batch_size == 7


def test_format_1_search_with_start_from_recipe_resumes(tmp_path):
    state = read_yaml(FORMAT_1_DIRECTORY / "search/search.yaml")
    best_recipe_path = FORMAT_1_DIRECTORY / "best-profiler.yaml"
    state["settings"]["start_from"].insert(0, flatten_dict(read_yaml(best_recipe_path)["config"]))
    write_yaml(tmp_path / "search.yaml", state)
    (tmp_path / "journal.jsonl").touch()

    def resume_search(start):
        options = {"start_from": [start]}
        settings, _ = read_settings(
            ProfilerSearchConfig, FORMAT_1_DIRECTORY / "settings.yaml", tmp_path, options, None
        )
        return open_state(tmp_path, settings, InputHashes(**state["data"]))

    assert resume_search(best_recipe_path).id == state["id"]
    with pytest.raises(newstune.InputError, match="start_from: was"):
        resume_search("best-profiler")


def test_migration_fills_reproduction_rows_with_format_1_defaults(tmp_path):
    config = read_yaml(FORMAT_1_DIRECTORY / "best-pairs.yaml")["config"]
    settings = {"corpus": "sample", "repeats": 5, "rows": {"a": config}}
    write_yaml(
        tmp_path / "s.yaml", {"format_version": 1, "kind": "reproduction", "settings": settings}
    )
    assert ReproductionConfig.load(tmp_path / "s.yaml", {}).rows["a"].reach == 0


def test_train_rejects_newer_format_version(tmp_path):
    write_yaml(tmp_path / "best.yaml", {"format_version": FORMAT_VERSION + 1})
    with pytest.raises(newstune.InputError, match="Upgrade newstune"):
        newstune.train(tmp_path / "best.yaml", tmp_path / "model")


def test_problems_file_hash_matches_recorded_hash(tmp_path):
    problem = (
        '{"id": "a", "content_types": ["M1"], "singleton": [true], "scores": [[]], "gold": [0]}'
    )
    (tmp_path / "p").write_text(problem)
    source = FileSource(WeightSearchConfig.load(None, {"problems": str(tmp_path / "p")}))
    assert source.inputs.corpus_hash.startswith("4e2e175c24e6461f1ced4d9e7ef9634a")


def test_hieve_matches_recorded_hash_with_legacy_segmentation(reference_data_directory):
    recorded_hash = "b8323a1ed8e6c4cb0ec6edfcda675d107b9dec3baa9c18de9e03733ddaa1ef57"
    corpus = verify_corpus_hash(newstune.load_corpus("hieve"), recorded_hash, "--corpus")
    assert corpus.stats()["sentences"] == 1300


def test_tbf_matches_hash_with_legacy_segmentation_unless_modified(tmp_path):
    recorded_hash = "50fc365abb01dd6fdc7ea38f4cbbda9ad87f2fb5098f9187b64e11db6628e4f2"
    source = (
        "<DOC><HEADLINE>Fire</HEADLINE><P>The fire began at 9 p.m. Tuesday in a mill.</P></DOC>"
    )
    write_file_tree(
        tmp_path,
        {"a.txt": source, "a.tbf": "#BeginOfDocument a\ns\ta\tE1\t37,41\tfire\n#EndOfDocument"},
    )
    current_corpus = newstune.load_corpus(tmp_path)
    recorded_corpus = verify_corpus_hash(current_corpus, recorded_hash, "--corpus")
    assert (current_corpus.stats()["sentences"], recorded_corpus.stats()["sentences"]) == (1, 2)
    write_file_tree(tmp_path, {"a.txt": source.replace("mill", "barn")})
    with pytest.raises(newstune.InputError, match="has changed"):
        verify_corpus_hash(newstune.load_corpus(tmp_path), recorded_hash, "--corpus")


def test_stored_settings_load_despite_invalid_start_from_key(tmp_path):
    state = read_yaml(FORMAT_1_DIRECTORY / "search/search.yaml")
    state["settings"]["start_from"] = [{"dropuot": 0.1}]
    write_yaml(tmp_path / "search.yaml", state)
    assert ProfilerSearchConfig.load(tmp_path / "search.yaml", {}).start_from == [{"dropuot": 0.1}]
