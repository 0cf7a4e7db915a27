"""Tests of the disk cache for compiled functions."""

import numpy as np

from newstune.ilp.exact import jit


def double_values(values):
    return 2 * values


def test_jit_cache_is_invalidated_when_source_digest_changes(monkeypatch, tmp_path):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    hit_counts = []
    for digest in ("old", "old", "new"):
        monkeypatch.setattr(jit, "_DIGEST", digest)
        function = jit.jit_cached(double_values)
        assert function(np.ones(1)).tolist() == [2]
        hit_counts.append(function.stats.cache_hits.total())
    assert hit_counts == [0, 1, 0]
