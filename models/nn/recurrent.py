"""A bidirectional LSTM that selects the fastest kernel for its size and device."""

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence

from newstune.models.nn.device import to_device
from newstune.models.nn.layout import SequenceLayout
from newstune.models.nn.stepwise_lstm import LSTMWeights, run_stepwise_lstm

# Up to this many input weights, padding is faster than a Python loop.
_MAX_PADDED_WEIGHT_COUNT = 2**17


class BiLSTM(nn.Module):
    """Maps [row, input] to [row, 2 * width]. `lengths` splits the rows into sequences."""

    def __init__(self, input_size: int, width: int) -> None:
        super().__init__()
        self.forwards = nn.LSTM(input_size, width)
        self.backwards = nn.LSTM(input_size, width)

    def forward(self, rows: Tensor, lengths: Tensor) -> Tensor:
        lengths = lengths.cpu()
        sorted_lengths, longest_first = lengths.sort(descending=True, stable=True)
        ends = lengths.cumsum(0)[longest_first]  # [sequence]
        starts = ends - sorted_lengths
        steps = torch.arange(int(sorted_lengths[0]))[:, None]
        is_active = steps < sorted_lengths  # [step, sequence]
        forwards = _run_direction(self.forwards, rows, starts + steps, is_active)
        backwards = _run_direction(self.backwards, rows, ends - 1 - steps, is_active)
        return torch.cat([forwards, backwards], 1)

    def forward_stacked(self, rows: Tensor, layout: SequenceLayout) -> Tensor:
        """Map [member, row, input] to [member, row, 2 * width]. This method is stackable."""
        is_stacked = next(self.parameters()).dim() == 3
        if not is_stacked:
            return self.forward(rows[0], torch.from_numpy(layout.lengths[0]))[None]
        by_direction = zip(_get_weights(self.forwards), _get_weights(self.backwards), strict=True)
        weights = LSTMWeights(*(torch.stack(pair, 1).flatten(0, 1) for pair in by_direction))
        packing = layout.compute_packed_indices()
        packed = rows.flatten(0, 1).index_select(0, packing.sources)
        packed = packed.unflatten(0, (2 * layout.member_count, -1))  # [lstm, slot, input]
        states = run_stepwise_lstm(weights, packed, packing.batch_sizes)
        unpacked = states.flatten(0, 1).index_select(0, packing.slots)
        return unpacked.view(layout.member_count, layout.row_count, -1)


def _get_weights(lstm: nn.LSTM) -> LSTMWeights:
    tensors = dict(lstm.named_parameters())
    bias = tensors["bias_ih_l0"] + tensors["bias_hh_l0"]
    return LSTMWeights(tensors["weight_ih_l0"].mT, tensors["weight_hh_l0"].mT, bias.unsqueeze(-2))


def _run_direction(lstm: nn.LSTM, rows: Tensor, row_indices: Tensor, is_active: Tensor) -> Tensor:
    """Run one direction. `row_indices` [step, sequence] is valid where `is_active` is true."""
    packed_rows = row_indices[is_active]  # [row]: time-major, as in a PackedSequence
    packing = to_device(packed_rows, rows.device)
    batch_sizes = is_active.sum(1)  # [step]
    if rows.is_cuda:
        packed_states, _ = lstm(PackedSequence(rows[packing], batch_sizes))
        states = packed_states.data
    elif 4 * lstm.hidden_size * lstm.input_size <= _MAX_PADDED_WEIGHT_COUNT:
        states = _run_padded(lstm, rows, row_indices, is_active)
    else:
        packed = rows.index_select(0, packing)
        states = run_stepwise_lstm(_get_weights(lstm), packed, batch_sizes)
    unpacked: Tensor = states.index_select(0, to_device(packed_rows.argsort(), rows.device))
    return unpacked


def _run_padded(lstm: nn.LSTM, rows: Tensor, row_indices: Tensor, is_active: Tensor) -> Tensor:
    """Return the packed states. Steps past the end of a sequence read row 0 and are dropped."""
    sources = row_indices.where(is_active, 0).flatten()
    padded = rows.index_select(0, sources).unflatten(0, row_indices.shape)
    padded_states, _ = lstm(padded)  # [step, sequence, width]
    active_indices = is_active.flatten().nonzero().squeeze(1)
    states: Tensor = padded_states.flatten(0, 1).index_select(0, active_indices)
    return states
