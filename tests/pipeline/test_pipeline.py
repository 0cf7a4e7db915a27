"""Tests of training, saving, loading and running a `Pipeline`."""

import shutil
from dataclasses import replace

import pytest

import newstune
from newstune import Pipeline, PipelineConfig
from newstune.ilp.weights import Weights
from newstune.models.profiler.model import Profiler
from newstune.pipeline import pipeline as pipeline_module


@pytest.fixture(scope="module")
def config(encoder):
    small_config = {"encoder": encoder, "width": 8, "epochs": 6, "learning_rate": 0.01}
    return PipelineConfig(
        profiler=small_config,
        pairs=small_config,
        singletons=small_config,
        triggers=small_config | {"epochs": 20},
    )


@pytest.fixture(scope="module")
def pipeline(config, sample):
    return Pipeline.train(config, sample.split("train"))


def count_chains(document):
    return len({mention.chain for mention in document.mentions})


@pytest.mark.parametrize(
    "file_names", [["weights.safetensors"], ["weights.safetensors", "model.json"]]
)
def test_stage_of_another_pipeline_is_rejected(pipeline, tmp_path, file_names):
    pipeline.save(tmp_path / "model")
    other = type(pipeline.pairs).deserialize(pipeline.pairs.serialize())
    next(other.members[0].parameters()).data += 1
    other.save(tmp_path / "other")
    for name in file_names:
        shutil.copy(tmp_path / "other" / name, tmp_path / "model/pairs")
    with pytest.raises(newstune.InputError, match=r"pairs.* has the checksum"):
        Pipeline.load(tmp_path / "model")


def test_save_and_load_preserve_predictions_and_scores(pipeline, sample, tmp_path):
    pipeline = replace(pipeline, weights=Weights(k_n=1.25))
    test_documents = sample.split("test")
    pipeline.save(tmp_path / "model")
    loaded = Pipeline.load(tmp_path / "model")
    assert loaded.weights == pipeline.weights
    assert (
        loaded.predict(test_documents)
        == pipeline.predict(test_documents)
        == newstune.load(tmp_path / "model").predict(test_documents)
    )
    assert newstune.evaluate(tmp_path / "model", "sample") == pipeline.evaluate(test_documents)


def test_evaluate_equals_score_of_predictions(pipeline, sample):
    test_documents = sample.split("test")
    expected = newstune.score(test_documents, pipeline.predict(test_documents))
    assert pipeline.evaluate(test_documents)["avg"] == pytest.approx(expected["avg"])


def test_link_rewards_give_fewer_chains_than_link_penalties(pipeline, sample):
    (document,) = sample.split("test")[:1]
    merging_weights = Weights(k_m=1000, k_c=1000, k_n=1000)
    splitting_weights = Weights(k_s=1000, k_l=1000)
    chain_counts = [
        count_chains(replace(pipeline, weights=weights).predict([document])[0])
        for weights in (merging_weights, splitting_weights)
    ]
    assert chain_counts[0] < chain_counts[1]


def test_predict_detects_mentions_only_in_unannotated_documents(pipeline, sample):
    document = sample.split("test")[0]
    one_mention = replace(document, mentions=document.mentions[:1], subevents=None)
    unannotated = replace(document, mentions=None, subevents=None)
    unchanged, detected = pipeline.predict([one_mention, unannotated])
    assert [mention.spans for mention in unchanged.mentions] == [document.mentions[0].spans]
    assert len(detected.mentions) > 1
    with pytest.raises(newstune.InputError, match="no trigger detector"):
        replace(pipeline, triggers=None).predict([unannotated])


def test_predictor_passes_each_batch_to_the_models_undivided(
    pipeline, sample, tmp_path, monkeypatch
):
    monkeypatch.setattr(pipeline_module, "_BATCH_SIZE", 2)
    batch_sizes = []
    predict_profiles = Profiler.predict

    def record_batch(profiler, examples):
        batch_sizes.append(len(examples))
        return predict_profiles(profiler, examples)

    monkeypatch.setattr(Profiler, "predict", record_batch)
    pipeline.save(tmp_path / "model")
    documents = sample.split("test")[:3]
    newstune.load(tmp_path / "model").predict(documents)
    assert batch_sizes == [3]
    pipeline.predict(documents)
    assert batch_sizes == [3, 2, 1]


def test_pipeline_config_rejects_profiler_with_custom_labels():
    with pytest.raises(newstune.InputError, match="custom `labels`, such as 'Lead'"):
        PipelineConfig.parse({"profiler": {"labels": ["M1", "Lead"]}}, "settings")
