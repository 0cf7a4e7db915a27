"""Tests of profiler variants from plugins."""

import json

import pytest
import torch
from plugins import install_plugin

from newstune import InputError
from newstune.models.profiler.config import ProfilerConfig
from newstune.models.profiler.model import Profiler
from newstune.models.profiler.variants import ProfilerVariant

PLUGIN_SOURCE = """
import torch
from newstune.models.profiler.sentence_encoders import SentenceEncoder
from newstune.models.profiler.variants import ProfilerVariant

class Gated(SentenceEncoder):
    def __init__(self, config, layers, inputs):
        super().__init__(config, layers, inputs)
        self.gate = config.options["gate"]
        self.project = torch.nn.Linear(inputs, config.options["factor"] * config.width)

    def forward(self, batch):
        return self.gate * self.project(self.means(batch)[:, -1])

class Previous(torch.nn.Module):
    def __init__(self, config):
        super().__init__()
        self.mix = torch.nn.Linear(2 * config.width, 2 * config.width)

    def forward(self, rows, lengths):
        return self.mix(torch.cat([part.roll(1, 0) for part in rows.split(lengths.tolist())]))

GATED = ProfilerVariant(
    sentence_encoder=Gated,
    context=Previous,
    reference=None,
    defaults={"width": 16, "cues": False, "learning_rate": 0.02, "batch_size": 2},
    options={"gate": 1.0, "factor": 2},
)
"""


@pytest.fixture
def plugin(tmp_path):
    return install_plugin(
        tmp_path, "my-gates", PLUGIN_SOURCE, {"profiler_variants": {"gated": "GATED"}}
    )


def test_plugin_variant_trains_and_manifest_lists_its_package(
    plugin, profiler_datasets, encoder, tmp_path
):
    with plugin:
        config = ProfilerConfig(variant="gated", encoder=encoder)
        test_examples = profiler_datasets.get_examples(config, "test")
        model = profiler_datasets.train(config, 0)
        assert (
            model.compute_scores(test_examples)["macro_f1"] > 25
        )  # the majority-class baseline scores 4
        assert "0.context.mix.weight" in torch.nn.ModuleList(model.members).state_dict()
        model.save(tmp_path / "model")
        assert Profiler.load(tmp_path / "model").compute_scores(
            test_examples
        ) == model.compute_scores(test_examples)

        zero_gate_model = profiler_datasets.train(
            config.with_overrides({"options.gate": 0, "epochs": 2}), 0
        )
        assert zero_gate_model.compute_scores(test_examples)["macro_f1"] < 10
    manifest = json.loads((tmp_path / "model/model.json").read_text())
    assert manifest["plugins"] == {"profiler_variants": {"gated": "my-gates"}}
    with pytest.raises(InputError, match="pip install my-gates"):
        Profiler.load(tmp_path / "model")


def test_variant_defaults_fill_omitted_keys(plugin):
    with plugin:
        config = ProfilerConfig(variant="gated", width=5, options={"gate": 0.5})
        assert (config.width, config.cues) == (5, False)
        assert config.options == {"gate": 0.5, "factor": 2}
        assert (
            len({config, config.with_overrides({}), config.with_overrides({"options.gate": 1})})
            == 2
        )
        schema = ProfilerConfig.model_json_schema()["$defs"]["ProfilerConfig"]
        assert "gated" in schema["properties"]["variant"]["enum"]


def test_config_rejects_option_only_if_no_plugin_declares_it(plugin):
    with plugin:
        assert ProfilerConfig(variant="pooled", options={"gate": 0.5}).options == {}
        with pytest.raises(InputError, match=r"options: .*'gait': did you mean 'gate'"):
            ProfilerConfig.parse({"variant": "gated", "options": {"gait": 1}}, "file")
    with pytest.raises(InputError, match=r"no installed plugin has the option 'gate'$"):
        ProfilerConfig.parse({"options": {"gate": 1}}, "file")


def test_wrong_output_width_error_names_sentence_encoder(plugin, profiler_datasets, encoder):
    with plugin:
        config = ProfilerConfig(variant="gated", encoder=encoder, options={"factor": 3})
        with pytest.raises(InputError, match=r"sentence encoder of the variant 'gated'.*, 48\]"):
            profiler_datasets.train(config, 0)


def test_unknown_variant_or_decoder_is_rejected():
    with pytest.raises(InputError, match=r"variant: 'poled' .* did you mean 'pooled'"):
        ProfilerConfig.parse({"variant": "poled"}, "file")
    with pytest.raises(ValueError, match="decoder is 'crf': choose from 'softmax'"):
        ProfilerVariant(decoder="crf")
