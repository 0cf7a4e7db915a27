"""Tests of the linear-chain CRF."""

import itertools

import pytest
import torch

from newstune.core.content_types import COARSE_CLASS_INDICES
from newstune.models.profiler.crf import LinearChainCRF


def compute_path_scores(crf, logits):
    scores = {}
    for path in itertools.product(range(9), repeat=len(logits)):
        boundary_scores = crf.start_transitions[path[0]] + crf.end_transitions[path[-1]]
        transitions = crf.transitions[path[:-1], path[1:]].sum()
        emissions = logits[range(len(path)), path].sum()
        scores[path] = float(boundary_scores + transitions + emissions)
    return scores


@pytest.mark.parametrize("coarse", [False, True])
@torch.no_grad()
def test_crf_loss_and_decoding_match_brute_force(coarse):
    torch.manual_seed(0)
    model = LinearChainCRF(9, coarse)
    logits = torch.randn(5, 9) / 9
    labels = torch.tensor([8, 0, 8, 3, 8])
    lengths = [2, 3]
    expected_loss = 0
    for rows, gold in zip(logits.split(lengths), labels.split(lengths), strict=True):
        scores = compute_path_scores(model.crf, rows)
        log_partition = torch.tensor(list(scores.values())).logsumexp(0)
        expected_loss += float(log_partition) - scores[tuple(gold.tolist())]
        decoded = tuple(model.decode(rows).argmax(1).tolist())
        assert scores[decoded] == pytest.approx(max(scores.values()))
    assert model.compute_loss(logits, labels, lengths) == pytest.approx(expected_loss, abs=1e-4)
    state_count = len(set(COARSE_CLASS_INDICES)) if coarse else 9
    assert len(model.crf.transitions.unique()) == state_count**2
