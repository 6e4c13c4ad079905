"""Any convolutional classifier of the zoo as a source of feature maps."""

import math
from contextlib import suppress
from itertools import takewhile

import torch
from torch import Tensor, fx, nn
from torch.nn import functional

from edgekiln.errors import SettingsError
from edgekiln.zoo.network import Network
from edgekiln.zoo.tracing import trace_blocks

STRIDES = (8, 16, 32)
PROBE = 256


class Backbone(nn.Module):
    """The last map at each of STRIDES. A network that ends at 16 is pooled once more."""

    def __init__(self, classifier: Network, architecture: str) -> None:
        super().__init__()
        traced, last = trace_blocks(classifier.module), dict[int, tuple[fx.Node, int]]()
        nodes = list(traced.graph.nodes) if traced else []
        if traced:
            run = fx.Interpreter(traced, garbage_collect_values=False)
            with torch.no_grad(), suppress(RuntimeError, AssertionError):  # A head may take one size only.
                run.run(torch.zeros(1, 3, PROBE, PROBE))
            head = f"0.{classifier.classifier}."
            for node in takewhile(lambda node: not head.startswith(f"{node.target}."), nodes):
                if isinstance(maps := run.env.get(node), Tensor) and maps.ndim == 4 and maps.shape[2] == maps.shape[3]:
                    last[2 ** round(math.log2(PROBE / maps.shape[2]))] = node, maps.shape[1]
        if traced is None or not last.keys() >= {8, 16}:
            raise SettingsError(
                f"{architecture} has no feature maps at an eighth and a sixteenth of its input. "
                "Choose a convolutional architecture, such as a ResNet or a MobileNet."
            )
        taps = [last[stride] for stride in STRIDES if stride in last]
        graph, copies = fx.Graph(), dict[fx.Node, fx.Node]()
        for node in nodes[: nodes.index(taps[-1][0]) + 1]:
            copies[node] = graph.node_copy(node, copies.__getitem__)
        graph.output([copies[node] for node, _ in taps])
        self.layers = fx.GraphModule(traced, graph)
        self.widths = ([width for _, width in taps] + [taps[-1][1]])[: len(STRIDES)]
        early = nodes[: nodes.index(last[4][0]) + 1] if 4 in last else []
        self._early = [str(node.target) for node in early if node.op == "call_module"]

    def early(self) -> list[nn.Module]:
        """The layers on the largest maps. They cost the most to train, and need it least."""
        return [self.layers.get_submodule(name) for name in self._early]

    def forward(self, images: Tensor) -> list[Tensor]:
        maps = list(self.layers(images))
        return maps if len(maps) == len(STRIDES) else [*maps, functional.max_pool2d(maps[-1], 3, 2, 1)]

    @torch.no_grad()
    def grids(self, size: tuple[int, int]) -> list[tuple[int, int]]:
        """The height and width of each map."""
        return [(maps.shape[2], maps.shape[3]) for maps in self.eval()(torch.zeros(1, 3, *size))]


def convolution(inputs: int, outputs: int, kernel: int) -> nn.Sequential:
    layer = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), nn.ReLU())


class Pyramid(nn.Module):
    """A feature pyramid (Lin et al., 2017), a quarter as wide as torchvision's on a mobile backbone."""

    def __init__(self, widths: list[int], levels: int = len(STRIDES)) -> None:
        super().__init__()
        self.out_channels = 128 if widths[0] >= 128 else 64
        self.lateral = nn.ModuleList(convolution(width, self.out_channels, 1) for width in widths)
        self.smooth = nn.ModuleList(convolution(self.out_channels, self.out_channels, 3) for _ in range(levels))

    def forward(self, maps: list[Tensor]) -> list[Tensor]:
        merged = [lateral(one) for lateral, one in zip(self.lateral, maps, strict=True)]
        for level in reversed(range(len(merged) - 1)):
            merged[level] = merged[level] + functional.interpolate(merged[level + 1], merged[level].shape[2:])
        return [smooth(one) for smooth, one in zip(self.smooth, merged, strict=False)]
