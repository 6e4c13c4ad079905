"""Muon (Jordan et al., 2024) for the hidden weight matrices, and AdamW for the rest.

PyTorch's own Muon takes no convolutions, and always multiplies in BF16, which many processors only emulate.
"""

from collections import defaultdict
from collections.abc import Collection
from typing import Any

import torch
from torch import Tensor, nn

MOMENTUM = 0.9
NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
MATRIX_RATE = 10
"""Each step moves a matrix by this many times the learning rate, as a share of its norm."""
LARGEST_RANK = 512
"""Above it, orthogonalising costs more than the step that it improves."""


def _orthogonalised(matrices: Tensor) -> Tensor:
    """A stack of wide matrices, with their singular values brought near to one another."""
    a, b, c = NEWTON_SCHULZ
    for _ in range(4):
        gram = matrices @ matrices.mT
        matrices = torch.baddbmm(matrices, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), matrices, beta=a)
    return matrices


def _unit(matrices: Tensor) -> Tensor:
    return matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=1e-20)


def hidden_weights(module: nn.Module, heads: Collection[nn.Module]) -> list[Tensor]:
    """The matrices that train, other than those of `heads`."""
    dense = (m for m in module.modules() if isinstance(m, nn.Linear) or (isinstance(m, nn.Conv2d) and m.groups == 1))
    return [layer.weight for layer in dense if layer not in heads and layer.weight.requires_grad]


class Optimizer:
    """Matrices keep their norm, so one learning rate suits every layer, and they need no weight decay."""

    def __init__(
        self, module: nn.Module, heads: Collection[nn.Module], dtype: torch.dtype, keep_zeros: bool = False
    ) -> None:
        by_shape = defaultdict(list)
        for weight in hidden_weights(module, heads):
            by_shape[weight.shape].append(weight)
        self._keep_zeros = keep_zeros
        self._stacks: list[list[Tensor]] = list(by_shape.values())
        self._momenta = [torch.zeros_like(torch.stack(weights).flatten(2)) for weights in self._stacks]
        self._dtype = dtype
        matrices = {id(weight) for weights in self._stacks for weight in weights}
        rest = [value for value in module.parameters() if value.requires_grad and id(value) not in matrices]
        self._adam = torch.optim.AdamW(rest, weight_decay=0.01, fused=True)
        self.param_groups = [{"params": [value for value in module.parameters() if value.requires_grad]}]
        """Where a GradScaler looks for the gradients."""

    def state_dict(self) -> dict[str, Any]:
        return {"adam": self._adam.state_dict(), "momenta": self._momenta}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._adam.load_state_dict(state["adam"])
        for momentum, stored in zip(self._momenta, state["momenta"], strict=True):
            momentum.copy_(stored)

    @torch.no_grad()
    def step(self, learning_rate: float) -> None:
        self._adam.param_groups[0]["lr"] = learning_rate
        self._adam.step()
        for weights, momentum in zip(self._stacks, self._momenta, strict=True):
            gradients = torch.stack([torch.zeros_like(w) if w.grad is None else w.grad for w in weights]).flatten(2)
            momentum.lerp_(gradients, 1 - MOMENTUM)
            update = _unit(gradients.lerp_(momentum, MOMENTUM))
            rows, columns = update.shape[1:]
            if min(rows, columns) <= LARGEST_RANK:
                update = update.to(self._dtype)
                update = _orthogonalised(update.mT).mT if rows > columns else _orthogonalised(update)
                update = _unit(update.float())
            current = torch.stack(weights).flatten(2)
            if self._keep_zeros:
                update = update * (current != 0)
            # The floor lets a layer that starts at zero get going.
            norms = current.norm(dim=(1, 2), keepdim=True).clamp(min=1e-2)
            moved = _unit(current.addcmul_(update, norms, value=-MATRIX_RATE * learning_rate)).mul_(norms)
            for weight, new in zip(weights, moved, strict=True):
                weight.copy_(new.view(weight.shape))
