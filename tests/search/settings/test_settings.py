"""Tests of loading and validating search settings, and of the built-in presets."""

import json
import shutil
import sys
from collections import Counter
from pathlib import Path

import jsonschema
import pytest

from newstune import InputError
from newstune.api.search import read_settings
from newstune.api.train import _read_recipe
from newstune.core.config import read_yaml
from newstune.models.profiler.config import ProfilerConfig
from newstune.search.racing.sampler import CandidateSampler
from newstune.search.settings.config_lookup import PRESET_DIRECTORY
from newstune.search.settings.model_search import (
    PairSearchConfig,
    ProfilerSearchConfig,
    TriggerSearchConfig,
)
from newstune.search.settings.weight_search import WeightSearchConfig
from newstune.storage.migrations.runner import read_and_migrate
from newstune.storage.paths import CORPUS_NAMES

SETTINGS_CLASSES = {
    "profiler": ProfilerSearchConfig,
    "pairs": PairSearchConfig,
    "kbp": WeightSearchConfig,
}


@pytest.mark.parametrize(
    "path", sorted(PRESET_DIRECTORY.glob("best-*")), ids=lambda path: path.stem
)
def test_best_preset_is_a_valid_recipe(path):
    assert _read_recipe(read_and_migrate(path), path, needs_corpus=True).corpus in CORPUS_NAMES


@pytest.mark.parametrize(
    "name",
    [
        path.stem
        for path in PRESET_DIRECTORY.iterdir()
        if path.stem.split("-")[0] in SETTINGS_CLASSES
    ],
)
def test_presets_load_and_match_the_schema(name, cli):
    settings_class = SETTINGS_CLASSES[name.split("-")[0]]
    assert settings_class.load(name, {}).corpus
    schema = json.loads(cli("schema", settings_class.KIND)[1])
    jsonschema.validate(read_yaml(PRESET_DIRECTORY / f"{name}.yaml"), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"corpsu": "sample"}, schema)


@pytest.mark.parametrize(
    ("settings_class", "overrides"),
    [(ProfilerSearchConfig, {"variant": "direct"}), (PairSearchConfig, {"singleton_weight": 1})],
)
def test_first_proposal_is_the_default_config_of_its_variant(settings_class, overrides):
    settings = settings_class.load(None, {})
    assert settings.build_config(
        CandidateSampler(settings).propose_values([], [])
    ) == settings_class.MODEL_CONFIG_CLASS(**overrides)
    assert settings.budget == 1800


def test_options_override_settings_file(tmp_path):
    (tmp_path / "s.yaml").write_text("budget: 1h30m\nfixed: {epochs: 2}")
    assert ProfilerSearchConfig.load(tmp_path / "s.yaml", {}).budget == 5400
    settings = ProfilerSearchConfig.load(tmp_path / "s.yaml", {"trials": 3, "fixed.width": 8})
    assert (settings.trials, settings.budget, settings.fixed) == (
        3,
        None,
        {"epochs": 2, "width": 8},
    )
    assert settings.space.keys().isdisjoint(settings.fixed)


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("space: {dropuot: [0.1]}", "did you mean 'dropout'"),
        ("space: {dropout: {low: 0, high: 2}}", "dropout: Input should be less than 1"),
        ("space: {dropout: {low: 0, high: 0.5, log: true}}", "above 0"),
        ("space: {variant: [pooled, bert]}", "'bert' is not a profiler variant"),
        ("space: {heads: {choices: [1], when: {varant: [a]}}}", "varant"),
        ("space: {epochs: [1]}\nfixed: {epochs: 2}", "both fixed"),
        ("budget: soon", "not a duration"),
        ("trails: 3", "did you mean 'trials'"),
    ],
)
def test_cli_rejects_invalid_settings_before_creating_output_directory(
    tmp_path, cli, text, expected_message
):
    (tmp_path / "s.yaml").write_text(text)
    exit_status, _, message = cli(
        "search", "profiler", tmp_path / "s.yaml", "--out", tmp_path / "out"
    )
    assert (exit_status, (tmp_path / "out").exists()) == (2, False)
    assert "s.yaml" in message
    assert expected_message in message


def test_sampler_sets_conditional_keys_only_for_their_variants():
    settings = ProfilerSearchConfig.load("profiler-variants", {})
    sampler, points = CandidateSampler(settings), []
    for _ in range(40):
        points.append(sampler.propose_values(points, [(values, len(values)) for values in points]))
    assert all(
        ("svm_c" in point) == (point["variant"] == "svm") != ("width" in point) for point in points
    )
    assert settings.build_config({"variant": "basic"}) == ProfilerConfig(variant="basic")


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ({"axes.k_x.low": 0}, "not a weight"),
        ({"method": "grid", "axes.k_m.step": 1e-6}, "too many points"),
        ({"axes.k_m.low": 9}, "low must be <= high, got low=9, high=5"),
        ({"axes": {"k_l": {}, "k_l.D1": {}}}, "same weight"),
        ({"corpus": "sample", "problems": "p.jsonl"}, "either"),
    ],
)
def test_weight_settings_reject_invalid_values(options, expected_message):
    with pytest.raises(InputError, match=expected_message):
        WeightSearchConfig.load(None, options)


def build_conditional_choices(**values):
    return {"choices": [1, 2], "when": values}


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        (
            {
                "space": {
                    "variant": ["attentive"],
                    "heads": build_conditional_choices(variant=["attentiv"]),
                }
            },
            "'attentiv'",
        ),
        (
            {"space": {"width": [8, 16], "heads": build_conditional_choices(width=["8"])}},
            "never '8'. Write 8",
        ),
        (
            {
                "space": {
                    "encoder.name": ["ab", "cd"],
                    "heads": build_conditional_choices(**{"encoder.name": ["abb"]}),
                }
            },
            "did you mean 'ab'",
        ),
        ({"start_from": [{"dropuot": 0.1}]}, "start_from -> 0: dropuot: .*'dropout'"),
        ({"start_from": [{"variant": "poled"}]}, "start_from -> 0: variant"),
    ],
)
def test_settings_reject_value_that_cannot_take_effect(content, expected_message):
    with pytest.raises(InputError, match=expected_message):
        ProfilerSearchConfig.from_content(content, {})


def test_cli_rejects_svm_variant_without_gensim(monkeypatch, cli, tmp_path):
    monkeypatch.setitem(sys.modules, "gensim", None)
    options = (
        "--corpus",
        "sample",
        "--out",
        tmp_path / "out",
        "--set",
        "space.variant=[pooled, svm]",
    )
    exit_status, _, stderr = cli("search", "profiler", *options)
    assert (exit_status, "needs gensim" in stderr, (tmp_path / "out").exists()) == (2, True, False)


def get_encoder_names(options):
    return {
        encoder.config.name for encoder in ProfilerSearchConfig.load(None, options).get_encoders()
    }


def test_default_space_has_three_encoders_unless_one_is_specified():
    assert len(get_encoder_names({})) == 3
    assert get_encoder_names({"encoder": "a/b"}) == {"a/b"}
    assert get_encoder_names({"space.encoder.name": ["a/b", "c/d"]}) == {"a/b", "c/d"}
    for options in [{"fixed.encoder.revision": "main"}, {"fixed.variant": "svm"}]:
        assert get_encoder_names(options) == {"FacebookAI/roberta-base"}


def sample_points(settings, has_gpus):
    sampler = CandidateSampler(settings.with_overrides({"sampler": "random"}), has_gpus)
    points = []
    for _ in range(12):
        points.append(sampler.propose_values(points, []))
    return points


def test_sampler_proposes_encoders_equally_often():
    settings = ProfilerSearchConfig.load(None, {})
    configs = list(map(settings.build_config, sample_points(settings, has_gpus=True)))
    assert set(Counter(config.encoder.name for config in configs).values()) == {4}
    assert sum(len(config.get_encoders()) == 3 for config in configs) == 2
    declared_encoders = settings.get_encoders()
    assert all(
        encoder in declared_encoders for config in configs for encoder in config.get_encoders()
    )


@pytest.mark.parametrize("options", [{}, {"corpus": "sample"}, {"encoder": "a/b"}])
@pytest.mark.parametrize(
    "settings_class", [ProfilerSearchConfig, PairSearchConfig, TriggerSearchConfig]
)
def test_default_space_trains_no_encoder_layers_with_gpus(settings_class, options):
    settings = settings_class.load(None, options)
    assert {encoder.config.trained_layers for encoder in settings.get_encoders(has_gpus=True)} == {
        0
    }


@pytest.mark.parametrize(
    ("settings_class", "preset", "expected"),
    [
        (ProfilerSearchConfig, "profiler-trained", {0, 4, "all"}),
        (TriggerSearchConfig, "triggers-joint", {0, 2, 4}),
    ],
)
def test_preset_searches_trained_encoder_layers(settings_class, preset, expected):
    settings = settings_class.load(preset, {})
    configs = map(settings.build_config, sample_points(settings, has_gpus=True))
    assert {config.encoder.trained_layers for config in configs} == expected


def test_stored_search_keeps_trained_layers_of_its_default_space(tmp_path):
    stored = Path(__file__).parents[2] / "stored/3"
    directory = shutil.copytree(stored / "search", tmp_path / "search")
    settings, _ = read_settings(ProfilerSearchConfig, stored / "settings.yaml", directory, {}, None)
    assert settings.space["encoder.trained_layers"].choices == [0, 4, "all"]


@pytest.mark.parametrize("has_gpus", [False, True])
def test_needs_gpu_key_is_searched_only_with_gpus(has_gpus):
    distribution = {"choices": [0, 4], "needs_gpu": True}
    settings = ProfilerSearchConfig.load(None, {"space.encoder.trained_layers": distribution})
    points = sample_points(settings, has_gpus)
    configs = list(map(settings.build_config, points))
    assert any(config.encoder.trained_layers for config in configs) == has_gpus
    declared_encoders = settings.get_encoders(has_gpus)
    assert all(
        encoder in declared_encoders for config in configs for encoder in config.get_encoders()
    )

    # A search can be resumed with or without GPUs.
    observed = [(values, float(index)) for index, values in enumerate(points)]
    resumed_sampler = CandidateSampler(settings, not has_gpus)
    assert (
        "encoder.trained_layers" in resumed_sampler.propose_values(points, observed)
    ) != has_gpus


def test_fixed_variant_excludes_keys_of_other_variants():
    settings = TriggerSearchConfig.load(None, {"fixed.variant": "tags"})
    assert [encoder.config.trained_layers for encoder in settings.get_encoders()] == [0]
