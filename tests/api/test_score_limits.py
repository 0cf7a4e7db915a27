"""Tests of `score` on a key without mentions, and on one very long document."""

import numpy as np
import pytest
from memory import assert_peak_memory_below

from newstune import InputError, score
from newstune.metrics import assignment
from newstune.metrics.coreference import GoldChains


def write_conll(path, *documents):
    """Write documents, each given as a chain number or None for each token."""
    lines = []
    for index, chains in enumerate(documents):
        lines.append(f"#begin document (d{index});")
        lines += ["word\t-" if chain is None else f"word\t({chain})" for chain in chains]
        lines.append("#end document")
    path.write_text("\n".join(lines))
    return path


def test_score_rejects_key_without_mentions(tmp_path, cli):
    key = write_conll(tmp_path / "key.conll", [None, None])
    response = write_conll(tmp_path / "response.conll", [0, 0])
    status, stdout, stderr = cli("score", key, response)
    assert (status, stdout) == (2, "")
    assert "The key has no mentions" in stderr


def test_score_rejects_singleton_only_key_when_singletons_are_dropped(tmp_path):
    key = write_conll(tmp_path / "key.conll", [0, 1])
    assert score(key, key)["b3"] == 100
    with pytest.raises(InputError, match="only singletons"):
        score(key, key, singletons=False)


def test_score_accepts_empty_response_and_empty_key_document(tmp_path):
    key = write_conll(tmp_path / "key.conll", [None, None], [0, 0])
    empty = write_conll(tmp_path / "response.conll", [None, None], [None, None])
    assert (score(key, key)["avg"], score(key, empty)["avg"]) == (100, 0)


def test_20000_mentions_in_one_document_are_scored_in_bounded_memory(tmp_path):
    # Pairs against pairs shifted by one mention: all the chains overlap in one long path.
    key = write_conll(tmp_path / "key.conll", [index // 2 for index in range(20_000)])
    response = write_conll(tmp_path / "out.conll", [(index + 1) // 2 for index in range(20_000)])
    with assert_peak_memory_below(50 * 2**20):
        result = score(key, response)
    assert (result["muc"], result["b3_recall"]) == (0, 50)
    # The first and last key chains align with singletons, for 2/3 each, and the others for 1/2.
    assert result["ceaf_e_recall"] == pytest.approx(100 * (2 * 2 / 3 + 9998 / 2) / 10_000)


def test_the_sparse_and_dense_assignment_solvers_agree(monkeypatch):
    generator = np.random.default_rng(0)
    for _ in range(200):
        mention_count, key_chain_count, response_chain_count = generator.integers(1, 40, 3)
        gold = generator.integers(0, key_chain_count, mention_count).tolist()
        key = GoldChains([chain or None for chain in gold], missed=[1, 99])
        response = generator.integers(0, response_chain_count, mention_count)
        expected = key.compute_counts(response)
        with monkeypatch.context() as patch:
            patch.setattr(assignment, "_MAX_DENSE_CELLS", 0)
            assert key.compute_counts(response) == pytest.approx(expected)
