from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from torch import nn
from torchvision.models import ShuffleNetV2, get_model

from edgekiln.export.graph import export_graph
from edgekiln.export.shufflenet import fold_shuffles
from edgekiln.zoo.network import Network


def awake(network: ShuffleNetV2) -> ShuffleNetV2:
    """With fresh batch norms the signal dies out, and any wiring gives the same output."""
    torch.manual_seed(0)
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.momentum = 1.0
            nn.init.normal_(layer.bias, 0.5, 0.2)
    with torch.no_grad():
        network(torch.randn(8, 3, 48, 40))
    return network.eval()


@pytest.mark.parametrize("width", ["x0_5", "x1_0", "x1_5", "x2_0"])
def test_folded_network_computes_the_same_logits(width: str) -> None:
    network = awake(get_model(f"shufflenet_v2_{width}", num_classes=7))
    images = torch.randn(2, 3, 48, 40)
    with torch.no_grad():
        expected = network(images)
        assert (expected[0] - expected[1]).abs().max() > 1e-2
        torch.testing.assert_close(fold_shuffles(network)(images), expected, rtol=0, atol=1e-4)


def test_no_shuffle_is_left_in_the_graph(tmp_path: Path) -> None:
    network = Network(module=awake(ShuffleNetV2([1, 3, 2], [8, 14, 20, 36, 32], num_classes=3)), classifier="fc")
    pixels = np.random.default_rng(0).integers(0, 256, (3, 48, 40, 3), np.uint8)
    export_graph(network, (48, 40), "softmax", {}, pixels, tmp_path / "graph.onnx")
    operators = [node.op_type for node in onnx.load(tmp_path / "graph.onnx").graph.node]
    body = Counter(operators[operators.index("Conv") : operators.index("GlobalAveragePool")])
    assert set(body) == {"Conv", "Relu", "MaxPool", "Split", "Concat"}
