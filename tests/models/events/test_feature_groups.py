"""Tests of plugin feature groups: caching, validation and required resources."""

import json
import sys

import numpy as np
import pytest
from plugins import install_plugin

from newstune import InputError
from newstune.models.events import language_resources
from newstune.models.events.config import PairConfig
from newstune.models.events.feature_groups import compute_group_features
from newstune.models.events.pairs import PairModel

PLUGIN_SOURCE = """
import numpy as np
import torch
from newstune import InputError
from newstune.models.events.pair_features import PairFeatures

calls = []

def compare_prefixes(mentions, config):
    calls.append(mentions.document.id)
    starts = np.array([lemma[: config.options["letters"]] for lemma in mentions.lemmas])
    return (starts[:, None] == starts)[:, :, None]

def compute_invalid_features(mentions, config):
    size = len(mentions)
    return {
        "flat": np.zeros((size, size)),
        "short": torch.zeros(size, size - 1, 1),
        "infinite": torch.full((size, size, 1), torch.inf),
        "text": "none",
        "varying": np.zeros((size, size, size)),
    }[config.options["error_kind"]]

def raise_missing_file(config):
    raise InputError("the word list is missing")

START = PairFeatures(compare_prefixes, options={"letters": 4}, config_keys=("reach",))
INVALID = PairFeatures(
    compute_invalid_features, options={"error_kind": "flat"}, load_resources=raise_missing_file
)
"""


@pytest.fixture
def plugin(tmp_path):
    groups = {"start": "START", "invalid": "INVALID"}
    return install_plugin(tmp_path, "my-pairs", PLUGIN_SOURCE, {"pair_features": groups})


def test_pair_model_uses_plugin_group_and_records_its_package(
    plugin, pair_datasets, encoder, tmp_path
):
    with plugin:
        config = PairConfig(features=["start", "discourse"], encoder=encoder, epochs=1)
        example = pair_datasets.get_examples(config, "test")[0]
        model = pair_datasets.train(config, 0)
        model.save(tmp_path / "model")
        loaded = PairModel.load(tmp_path / "model")
        assert np.array_equal(
            loaded.predict_probabilities(example), model.predict_probabilities(example)
        )
        other_model = pair_datasets.train(config.with_overrides({"options.letters": 1}), 0)
        assert not np.allclose(
            other_model.predict_probabilities(example), model.predict_probabilities(example)
        )
    manifest = json.loads((tmp_path / "model/model.json").read_text())
    assert manifest["plugins"] == {"pair_features": {"start": "my-pairs"}}
    with pytest.raises(InputError, match="pip install my-pairs"):
        PairModel.load(tmp_path / "model")


def test_group_features_are_recomputed_only_when_dependencies_change(plugin, story_mentions):
    with plugin:
        config = PairConfig(features=["start"])
        calls = sys.modules["my_pairs"].calls
        assert compute_group_features("start", story_mentions, config).sum() == 3
        compute_group_features("start", story_mentions, config.with_overrides({"width": 3}))
        assert len(calls) == 1
        compute_group_features("start", story_mentions, config.with_overrides({"reach": 1}))
        assert len(calls) == 2
        config = config.with_overrides({"reach": 1, "options.letters": 0})
        assert compute_group_features("start", story_mentions, config).sum() == 9


@pytest.mark.parametrize(
    ("error_kind", "expected_error"),
    [
        ("flat", r"shape \[3, 3\], expected"),
        ("short", r"shape \[3, 2, 1\], expected"),
        ("infinite", "a value that is not finite"),
        ("text", "a str, expected a numeric array"),
    ],
)
def test_invalid_features_error_names_group_and_document(
    error_kind, expected_error, plugin, story_mentions
):
    with plugin:
        config = PairConfig(features=["invalid"], options={"error_kind": error_kind})
        with pytest.raises(InputError, match=f"story: .* 'invalid' returned {expected_error}"):
            compute_group_features("invalid", story_mentions, config)


def test_pair_model_rejects_varying_feature_count(plugin, pair_datasets, encoder):
    with plugin:
        config = PairConfig(
            features=["invalid"], options={"error_kind": "varying"}, encoder=encoder
        )
        with pytest.raises(InputError, match="same features for every document"):
            pair_datasets.train(config, 0)


def test_pair_config_suggests_names_for_misspelled_groups_and_options(plugin):
    with plugin:
        with pytest.raises(InputError, match=r"features -> 1: 'strat' .* did you mean 'start'"):
            PairConfig.parse({"features": ["lexical", "strat"]}, "file")
        with pytest.raises(InputError, match="did you mean 'letters'"):
            PairConfig.parse({"options": {"leters": 2}}, "file")
        names = PairConfig.model_json_schema()["properties"]["features"]["items"]["enum"]
        assert {"ontology", "start"} < set(names)


def test_pair_config_raises_for_missing_resource(plugin, tmp_path, monkeypatch):
    monkeypatch.setenv("WNSEARCHDIR", str(tmp_path))
    language_resources.load_wordnet.cache_clear()
    with pytest.raises(InputError, match="make linguistic"):
        PairConfig(features=["wordnet"]).check_installed()
    with pytest.raises(InputError, match="cannot be read"):
        PairConfig(features=["schemas"], schemas=str(tmp_path / "none")).check_installed()
    with pytest.raises(InputError, match="must be a file path"):
        PairConfig.parse({"features": ["verbocean"]}, "file")
    with plugin, pytest.raises(InputError, match="word list is missing"):
        PairConfig(features=["invalid"]).check_installed()
