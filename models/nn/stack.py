"""Horizontal fusion of networks with equal shapes, following HFTA (Wang et al., 2021).

A training step of a small network is hundreds of small operations. In a stack, every parameter has
a leading member dimension, so one operation computes all members. No operation reduces over that
dimension, so each member gets the same gradients as in separate training.

A network is stackable if its layers accept such parameters. A persistent buffer is taken from the
first member and shared. A non-persistent buffer is per member and must have a leading dimension of
size 1.
"""

from collections.abc import Sequence
from copy import deepcopy

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from newstune.models.nn.torch_private import set_parameter_tensor

# The defaults of torch's AdamW.
_BETA1 = 0.9
_BETA2 = 0.999
_EPSILON = 1e-8


class NetworkStack[Member: nn.Module]:
    """The weights of all members as one [member, weight] tensor, and a network that uses them."""

    def __init__(self, members: Sequence[Member], device: torch.device) -> None:
        self._network = deepcopy(members[0]).to(device)
        self._shapes = {name: tensor.shape for name, tensor in members[0].named_parameters()}
        self._parameter_locations = {name: self._locate_attribute(name) for name in self._shapes}
        self.weights = torch.stack([_flatten_parameters(member).to(device) for member in members])

        state = members[0].state_dict()
        self._shared_buffers = {name: state[name] for name in state.keys() - self._shapes.keys()}
        self._member_buffer_names = [
            name for name, _ in members[0].named_buffers() if name not in state
        ]
        for name in self._member_buffer_names:
            stacked_buffer = torch.cat([member.get_buffer(name).to(device) for member in members])
            setattr(*self._locate_attribute(name), stacked_buffer)

    def _locate_attribute(self, name: str) -> tuple[nn.Module, str]:
        path, _, attribute = name.rpartition(".")
        return self._network.get_submodule(path), attribute

    def bind_weights(self, weights: Tensor) -> Member:
        """Return the network with `weights` as its parameters. Gradients flow to `weights`."""
        for name, tensor in self._unflatten_weights(weights).items():
            module, attribute = self._parameter_locations[name]
            set_parameter_tensor(module, attribute, tensor)
        return self._network

    def _unflatten_weights(self, weights: Tensor) -> dict[str, Tensor]:
        chunks = weights.split([shape.numel() for shape in self._shapes.values()], 1)
        tensors = {}
        for (name, shape), chunk in zip(self._shapes.items(), chunks, strict=True):
            if len(shape) == 2:
                chunk = chunk.unflatten(1, shape[::-1]).mT
            tensors[name] = chunk
        return tensors

    def load_into_member(self, member: Member, weights: Tensor) -> None:
        """Load one row of the stacked weights into the unstacked network `member`."""
        parameters = {
            name: tensor[0] for name, tensor in self._unflatten_weights(weights[None]).items()
        }
        member.load_state_dict(self._shared_buffers | parameters)

    def select_members(self, indices: Tensor) -> None:
        """Remove all members except those at `indices`."""
        self.weights = self.weights[indices]
        for name in self._member_buffer_names:
            setattr(*self._locate_attribute(name), self._network.get_buffer(name)[indices])


def _flatten_parameters(member: nn.Module) -> Tensor:
    """Flatten matrices as [input, output], the layout of a batched matmul's gradient."""
    return torch.cat([parameter.detach().t().flatten() for parameter in member.parameters()])


class StackedAdamW:
    """AdamW with a learning rate and a weight decay for each member."""

    def __init__(self, weights: Tensor) -> None:
        self._first_moments = torch.zeros_like(weights)
        self._second_moments = torch.zeros_like(weights)
        self._update = torch.zeros_like(weights)
        self._step_count = weights.new_zeros(())

    def step(
        self, weights: Tensor, gradient: Tensor, learning_rates: Tensor, decay_factors: Tensor
    ) -> None:
        """Update `weights` in place.

        Args:
            weights: [member, weight]
            gradient: [member, weight]
            learning_rates: [member, 1]
            decay_factors: [member, 1]: 1 - learning rate * weight decay.
        """
        # The fused kernel takes a scalar lr. With lr=1 and weight_decay=1 it writes the raw update.
        adamw(
            params=[self._update],
            grads=[gradient],
            exp_avgs=[self._first_moments],
            exp_avg_sqs=[self._second_moments],
            max_exp_avg_sqs=[],
            state_steps=[self._step_count],
            fused=True,
            amsgrad=False,
            maximize=False,
            lr=1,
            weight_decay=1,
            beta1=_BETA1,
            beta2=_BETA2,
            eps=_EPSILON,
        )
        weights.mul_(decay_factors).addcmul_(self._update, learning_rates)

    def select_members(self, indices: Tensor) -> None:
        self._first_moments = self._first_moments[indices]
        self._second_moments = self._second_moments[indices]
        self._update = self._update[indices]
