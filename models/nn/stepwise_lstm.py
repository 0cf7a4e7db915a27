"""Batched LSTMs with an explicit time loop and a manual backward pass.

torch's fused kernels run one LSTM at a time. On a CPU they also need padding and always compute the
input gradient. Here, everything that is independent of the previous step is one large matmul.

Tensors are [lstm, row, feature], or [row, feature] for a single LSTM. Rows are packed time-major:
step 0 of every sequence, longest sequence first, then step 1, and so on.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.amp import custom_fwd

from newstune.models.nn.device import to_device
from newstune.models.nn.torch_private import sigmoid_backward, tanh_backward

_ROW_DIM = -2
_FEATURE_DIM = -1
_GATE_COUNT = 4  # input, forget, candidate and output, in torch's order


class LSTMWeights(NamedTuple):
    input_weight: Tensor  # [lstm, input, 4 * width]
    state_weight: Tensor  # [lstm, width, 4 * width]
    bias: Tensor  # [lstm, 1, 4 * width]


def run_stepwise_lstm(weights: LSTMWeights, rows: Tensor, batch_sizes: Tensor) -> Tensor:
    """Map [lstm, row, input] to [lstm, row, width]. `batch_sizes` is the row count per step."""
    states: Tensor = _StepwiseLSTMFunction.apply(rows, *weights, batch_sizes)
    return states


class _StepwiseLSTMFunction(torch.autograd.Function):
    @staticmethod
    @custom_fwd(device_type="cpu", cast_inputs=torch.bfloat16)  # type: ignore[untyped-decorator]
    def forward(
        ctx: Any,
        rows: Tensor,
        input_weight: Tensor,
        state_weight: Tensor,
        bias: Tensor,
        batch_sizes: Tensor,
    ) -> Tensor:
        sizes = batch_sizes.tolist()
        *lstm_dims, width, _ = state_weight.shape
        input_projections = _add_matmul(bias, rows, input_weight)  # [lstm, row, 4 * width]
        state = rows.new_zeros(*lstm_dims, sizes[0], width)
        cell = state
        states = []
        cells = []
        gates = []
        candidates = []
        for size, input_projection in zip(
            sizes, input_projections.split(sizes, _ROW_DIM), strict=True
        ):
            if size < state.shape[_ROW_DIM]:  # some sequences have ended
                state = state[..., :size, :]
                cell = cell[..., :size, :]
            step_gates = _add_matmul(input_projection, state, state_weight)
            input_gate, forget_gate, candidate, output_gate = step_gates.chunk(
                _GATE_COUNT, _FEATURE_DIM
            )
            candidate = candidate.contiguous().tanh()
            step_gates.sigmoid_()  # one call is faster, although the candidate chunk is unused
            cell = (forget_gate * cell).addcmul_(input_gate, candidate)
            state = cell.tanh().mul_(output_gate)
            states.append(state)
            cells.append(cell)
            gates.append(step_gates)
            candidates.append(candidate)
        all_states = torch.cat(states, _ROW_DIM)
        if any(ctx.needs_input_grad):
            activations = [torch.cat(steps, _ROW_DIM) for steps in (cells, gates, candidates)]
            ctx.save_for_backward(
                rows, input_weight, state_weight, batch_sizes, all_states, *activations
            )
        return all_states

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        """Backpropagate through time. `d_x` denotes the gradient with respect to `x`."""
        rows, input_weight, state_weight, batch_sizes, states, *activations = ctx.saved_tensors
        (d_states,) = gradients
        sizes = batch_sizes.tolist()
        sequence_count = sizes[0]
        # From step 1 on, a row's offset from its predecessor is the previous step's batch size.
        offsets = batch_sizes[:-1].repeat_interleave(batch_sizes[1:])
        predecessors = to_device(
            torch.arange(sequence_count, rows.shape[_ROW_DIM]) - offsets, rows.device
        )
        cells, gates, candidates = activations
        derivatives = _compute_local_derivatives(cells, gates, candidates, predecessors)

        d_gates = _backpropagate_through_time(derivatives, d_states, state_weight.mT, sizes)
        rows_need_gradient = ctx.needs_input_grad[0]
        d_rows = d_gates @ input_weight.mT if rows_need_gradient else None
        d_input_weight = _compute_weight_gradient(rows, d_gates, like=input_weight)
        previous_states = states.index_select(_ROW_DIM, predecessors)
        d_state_weight = _compute_weight_gradient(
            previous_states, d_gates[..., sequence_count:, :], like=state_weight
        )
        return d_rows, d_input_weight, d_state_weight, d_gates.sum(_ROW_DIM, keepdim=True), None


class _LocalDerivatives(NamedTuple):
    """The partial derivatives within a step, for all steps.

    Attributes:
        by_gate: [lstm, row, 4 * width]: d cell / d pre-activation for the first three gates, and d
            state / d pre-activation for the output gate.
        state_by_cell: d state / d cell.
        cell_by_previous: d cell / d previous cell.
    """

    by_gate: Tensor
    state_by_cell: Tensor
    cell_by_previous: Tensor


def _compute_local_derivatives(
    cells: Tensor, gates: Tensor, candidates: Tensor, predecessors: Tensor
) -> _LocalDerivatives:
    input_gate, forget_gate, _, output_gate = gates.chunk(_GATE_COUNT, _FEATURE_DIM)
    initial_cells = torch.zeros_like(cells[..., : cells.shape[_ROW_DIM] - len(predecessors), :])
    previous_cells = torch.cat(
        [initial_cells, cells.index_select(_ROW_DIM, predecessors)], _ROW_DIM
    )
    tanh_cells = cells.tanh()
    by_gate = [
        sigmoid_backward(candidates, input_gate),
        sigmoid_backward(previous_cells, forget_gate),
        tanh_backward(input_gate, candidates),
        sigmoid_backward(tanh_cells, output_gate),
    ]
    return _LocalDerivatives(
        torch.cat(by_gate, _FEATURE_DIM), tanh_backward(output_gate, tanh_cells), forget_gate
    )


def _backpropagate_through_time(
    derivatives: _LocalDerivatives, d_states: Tensor, weight: Tensor, sizes: list[int]
) -> Tensor:
    """Return the gradient of the gate pre-activations. `weight` is [lstm, 4 * width, width]."""
    *lstm_dims, _, width = d_states.shape
    d_next_state = d_states.new_zeros(*lstm_dims, sizes[-1], width)
    d_next_cell = d_next_state
    d_gates = []
    reversed_steps = [tensor.split(sizes, _ROW_DIM)[::-1] for tensor in (d_states, *derivatives)]
    for d_output, by_gate, state_by_cell, cell_by_previous in zip(*reversed_steps, strict=True):
        ending_count = d_output.shape[_ROW_DIM] - d_next_state.shape[_ROW_DIM]
        if ending_count:  # these sequences have no later step
            d_next_state = torch.nn.functional.pad(d_next_state, (0, 0, 0, ending_count))
            d_next_cell = torch.nn.functional.pad(d_next_cell, (0, 0, 0, ending_count))
        d_state = d_output + d_next_state
        d_cell = torch.addcmul(d_next_cell, d_state, state_by_cell)
        d_step_gates = torch.cat([d_cell, d_cell, d_cell, d_state], _FEATURE_DIM).mul_(by_gate)
        d_gates.append(d_step_gates)
        d_next_state = _matmul(d_step_gates, weight)
        d_next_cell = d_cell.mul_(cell_by_previous)
    return torch.cat(d_gates[::-1], _ROW_DIM)


def _add_matmul(addend: Tensor, rows: Tensor, weight: Tensor) -> Tensor:
    operation = torch.addmm if rows.dim() == 2 else torch.baddbmm
    return operation(addend, rows, weight)


def _matmul(rows: Tensor, weight: Tensor) -> Tensor:
    operation = torch.mm if rows.dim() == 2 else torch.bmm
    return operation(rows, weight)


def _compute_weight_gradient(inputs: Tensor, d_outputs: Tensor, like: Tensor) -> Tensor:
    """Return a weight's gradient in the memory layout of `like`, which avoids a slow copy."""
    if like.is_contiguous():
        return inputs.mT @ d_outputs
    return (d_outputs.mT @ inputs).mT
