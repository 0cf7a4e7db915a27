"""Tests of profilers with custom sentence labels."""

from dataclasses import replace

import numpy as np
import pytest

from newstune import InputError
from newstune.core.content_types import CONTENT_TYPES
from newstune.models.datasets import Datasets
from newstune.models.profiler.config import ProfilerConfig
from newstune.models.profiler.model import Profiler

SMALL_CONFIG = {"width": 8, "epochs": 3, "batch_size": 2, "learning_rate": 0.01, "dropout": 0}


def make_relabelled_datasets(corpus, get_label):
    documents = []
    for document in corpus:
        sentences = [
            replace(sentence, content_type=get_label(sentence)) for sentence in document.sentences
        ]
        documents.append(replace(document, sentences=tuple(sentences)))
    return Datasets(Profiler, replace(corpus, documents=tuple(documents)))


@pytest.mark.parametrize(
    ("variant", "labels"),
    [
        ("attentive", ("<b>", "a.b")),
        ("attentive", ("NA", "never seen", "H")),
        ("crf_fine", ("no", "never seen", "speech")),
        ("svm", ("no", "never seen", "speech")),
    ],
)
def test_profiler_learns_custom_labels(variant, labels, sample, encoder, tmp_path):
    if variant == "svm":
        pytest.importorskip("gensim")
    first_label = labels[0]
    last_label = labels[-1]
    datasets = make_relabelled_datasets(
        sample, lambda sentence: first_label if sentence.speech else last_label
    )
    config = ProfilerConfig(variant=variant, labels=labels, encoder=encoder, **SMALL_CONFIG)
    datasets.train(config, 0).save(tmp_path / "model")
    model = Profiler.load(tmp_path / "model")
    test_examples = datasets.get_examples(config, "test")

    scores = model.compute_scores(test_examples)
    label_scores = {key: value for key, value in scores.items() if key.startswith("f1_")}
    assert list(label_scores) == [f"f1_{label}" for label in labels]
    assert scores["macro_f1"] == pytest.approx(np.mean(list(label_scores.values())))
    assert min(scores[f"f1_{first_label}"], scores[f"f1_{last_label}"]) > 60

    document = test_examples[0].document
    gold_counts = model.compute_confusion_matrices(test_examples)[0].sum(1)
    assert gold_counts[0] == sum(sentence.speech for sentence in document.sentences)
    (output,) = model.predict(test_examples[:1])
    for sentence in model.label_document(document, output).sentences:
        probabilities = {label: sentence.probabilities[label] for label in labels}
        assert sum(probabilities.values()) == pytest.approx(1, abs=1e-3)
        assert sentence.content_type == max(probabilities, key=probabilities.get)


def test_svm_trains_on_single_class(sample, encoder):
    pytest.importorskip("gensim")
    datasets = make_relabelled_datasets(sample, lambda sentence: "B")
    config = ProfilerConfig(variant="svm", labels=["A", "B"], encoder=encoder)
    scores = datasets.train(config, 0).compute_scores(datasets.get_examples(config, "dev"))
    assert (scores["f1_A"], scores["f1_B"], scores["macro_f1"]) == (0, 100, 50)


def test_example_gold_indices_follow_label_order(profiler_datasets, encoder):
    config = ProfilerConfig(encoder=encoder)
    example = profiler_datasets.get_examples(config, "dev")[0]
    indices = example.gold(config)[1:]
    reversed_indices = example.gold(config.with_overrides({"labels": CONTENT_TYPES[::-1]}))[1:]
    assert (indices + reversed_indices == 8).all()


@pytest.mark.parametrize("labels", [None, ["A", "B"]])
def test_unknown_label_error_names_labels_setting(labels, sample, encoder):
    datasets = make_relabelled_datasets(sample, lambda sentence: "C")
    with pytest.raises(InputError, match=r"the label 'C' is not one of .* the setting `labels`"):
        datasets.train(ProfilerConfig(labels=labels, encoder=encoder), 0)


def test_crf_coarse_rejects_custom_labels():
    with pytest.raises(InputError, match="crf_coarse needs the coarse classes"):
        ProfilerConfig.parse({"variant": "crf_coarse", "labels": list("ABCDEFGHI")}, "file")
