"""Tests of pickling `Datasets`."""

import pickle
from dataclasses import replace

import pytest

from newstune.corpus.formats import jsonl
from newstune.models.datasets import Datasets
from newstune.models.profiler.config import ProfilerConfig
from newstune.models.profiler.model import Profiler


def test_pickled_datasets_include_digest_and_exclude_examples(sample, encoder, monkeypatch):
    datasets = Datasets(Profiler, replace(sample))  # a copy without a cached digest
    (example, *_) = datasets.get_examples(ProfilerConfig(encoder=encoder), "dev")
    expected = sample.digest
    pickled = pickle.dumps(datasets)
    assert len(pickled) < example.encoding.tokens.nbytes
    monkeypatch.setattr(jsonl, "render_documents", lambda documents: pytest.fail("hashed again"))
    assert pickle.loads(pickled).corpus.digest == expected
