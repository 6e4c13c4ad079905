"""What training and export know of every system."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from edgekiln.zoo import Order
from edgekiln.zoo.network import Network, Planes


class System(nn.Module):
    """Called with the engine's uint8 input, it gives the engine's rows of scores."""

    def __init__(self, order: Order, classifier: Network) -> None:
        super().__init__()
        assert order.size
        self.size, self.labels = order.size, order.labels
        self.planes = Planes(classifier)

    @classmethod
    def ordered(cls, order: Order) -> Order:
        """The classifier to build it around. Its last layer is dropped, so its labels do not matter."""
        return replace(order, labels=2)

    def example(self, batch: int) -> Tensor:
        return torch.zeros(batch, *self.size, 3, dtype=torch.uint8, device=self.planes.mean.device)

    def portable(self) -> nn.Module:
        """For converters that know only plain layers. A part finishes whatever it leaves out."""
        return self

    def parts(self) -> dict[str, tuple[nn.Module, Tensor]]:
        """Further graphs to ship, each with an example batch of two."""
        return {}

    def notes(self) -> dict[str, Any]:
        """Settings to ship."""
        return {}

    def difference(self, got: np.ndarray, expected: np.ndarray) -> float:
        """Between the graph's rows and its own."""
        return float((np.abs(got - expected) / np.maximum(1, np.abs(expected))).max())
