"""Tests of the bidirectional LSTM."""

import pytest
import torch
from torch.nn.utils.rnn import pack_sequence, unpack_sequence

from newstune.models.nn.recurrent import BiLSTM


@pytest.mark.parametrize("lengths", [[1], [1, 1], [4], [3, 29, 1, 7, 7, 12, 2]])
@pytest.mark.parametrize("input_size", [3, 9000])  # the sizes select different kernels
def test_bilstm_output_and_gradients_match_torch(lengths, input_size):
    torch.manual_seed(0)
    bilstm = BiLSTM(input_size, 4)
    reference = torch.nn.LSTM(input_size, 4, bidirectional=True)
    backwards = {f"{key}_reverse": value for key, value in bilstm.backwards.state_dict().items()}
    reference.load_state_dict(bilstm.forwards.state_dict() | backwards)
    rows = (torch.randn(sum(lengths), input_size) / input_size**0.5).requires_grad_()
    weights = torch.randn(sum(lengths), 8)

    states = bilstm(rows, torch.tensor(lengths))
    packed, _ = reference(pack_sequence(rows.split(lengths), enforce_sorted=False))
    expected = torch.cat(unpack_sequence(packed))
    torch.testing.assert_close(states, expected, atol=1e-5, rtol=1e-4)
    gradients = torch.autograd.grad(states, [rows, *bilstm.parameters()], weights)
    expected_gradients = torch.autograd.grad(expected, [rows, *reference.parameters()], weights)
    torch.testing.assert_close(gradients, expected_gradients, atol=1e-5, rtol=1e-4)


def test_wide_bilstm_in_bfloat16_is_close_to_float32():
    torch.manual_seed(0)
    lstm = BiLSTM(600, 64)
    rows = torch.randn(60, 600)
    weights = torch.randn(60, 128)

    def compute_states_and_gradients(use_bfloat16):
        with torch.autocast("cpu", torch.bfloat16, enabled=use_bfloat16):
            states = lstm(rows, torch.tensor([40, 3, 17]))
        assert states.dtype == (torch.bfloat16 if use_bfloat16 else torch.float32)
        return [states, *torch.autograd.grad(states, list(lstm.parameters()), weights)]

    for expected, actual in zip(
        compute_states_and_gradients(False), compute_states_and_gradients(True), strict=True
    ):
        assert (expected - actual).norm() < 0.03 * expected.norm()
