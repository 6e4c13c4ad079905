"""A DCGAN (Radford et al., 2016). With classes, its discriminator projects on them (Miyato and Koyama, 2018)."""

from dataclasses import replace
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from edgekiln.runtime.generation import FEATURES, JUDGE
from edgekiln.runtime.manifest import InputSpec
from edgekiln.runtime.noise import NOISE
from edgekiln.zoo import Order, dcgan
from edgekiln.zoo.network import Network, Planes
from edgekiln.zoo.systems import noise_bytes
from edgekiln.zoo.systems.system import System

LABEL_WEIGHT = 2
"""Of a label's one input, beside a hundred of noise."""
JUDGED_SIDE, JUDGED_FEATURES = 32, 128


class Judge(nn.Module):
    """A classifier that never meets the generator. Without classes it stays untrained, and gives random features."""

    def __init__(self, labels: int) -> None:
        super().__init__()
        with torch.random.fork_rng([]):
            torch.manual_seed(0)  # Whatever the recipe's seed, so that recipes' scores compare.
            network = dcgan.build(Order("dcgan", JUDGED_FEATURES, size=(JUDGED_SIDE, JUDGED_SIDE)))
            self.planes, self.features = Planes(network), network.module
            self.last = nn.Sequential(nn.ReLU(), nn.Linear(JUDGED_FEATURES, max(1, labels)))

    def forward(self, pixels: Tensor) -> Tensor:
        """Its features, and then each label's score."""
        features = self.features(functional.interpolate(self.planes(pixels), (JUDGED_SIDE,) * 2, mode="bilinear"))
        return torch.cat([features, self.last(features).softmax(1)], 1)


class Gan(System):
    def __init__(self, order: Order, classifier: Network) -> None:
        super().__init__(order, classifier)
        self.inputs = noise_bytes(order.design, self.labels)
        self.classes = self.inputs - NOISE
        self.discriminator, self.judge = classifier.module, Judge(self.labels)
        widths = dcgan.widths_for(self.size)[::-1]
        rows, columns = (side >> len(widths) for side in self.size)
        layers = [nn.Linear(self.inputs, widths[0] * rows * columns), nn.Unflatten(1, (widths[0], rows, columns))]
        for inputs, outputs in pairwise([*widths, 3]):
            layers += [nn.BatchNorm2d(inputs), nn.ReLU(), nn.ConvTranspose2d(inputs, outputs, 4, 2, 1)]
        self.generator = nn.Sequential(*layers, nn.Tanh())
        self.gain = nn.Buffer(torch.tensor([2] * NOISE + [LABEL_WEIGHT] * self.classes) / 255, persistent=False)
        self.offset = nn.Buffer(torch.tensor([-1.0] * NOISE + [0] * self.classes), persistent=False)

    @classmethod
    def ordered(cls, order: Order) -> Order:
        """Whether a picture is real, and then its class."""
        return replace(order, labels=1 + noise_bytes(order.design, order.labels) - NOISE)

    def draw(self, noise: Tensor) -> Tensor:
        """From (batch, inputs) between 0 and 255, to pictures as the discriminator takes them."""
        return self.generator(noise * self.gain + self.offset)

    def forward(self, pixels: Tensor) -> Tensor:
        return (self.draw(pixels.float().flatten(1)[:, : self.inputs]) / 2 + 0.5).permute(0, 2, 3, 1).flatten(1)

    def example(self, batch: int) -> Tensor:
        return super().example(1).new_zeros(batch, *InputSpec(height=1, width=1, noise=self.inputs).shape)

    def parts(self) -> dict[str, tuple[nn.Module, Tensor]]:
        pictures = torch.randint(256, (2, *self.size, 3), generator=torch.Generator().manual_seed(0)).byte()
        features = nn.Sequential(self.planes, self.discriminator.get_submodule("body"))
        return {FEATURES: (features, pictures), JUDGE: (self.judge, pictures)}
