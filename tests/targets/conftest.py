from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import Tensor, nn

from edgekiln.export.graph import export_graph
from edgekiln.runtime.backends import backend
from edgekiln.targets import Candidate, Source, target
from edgekiln.zoo.network import Network


class Sampler(nn.Module):
    """One of each thing that the mobile networks are made of."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            nn.Conv2d(3, 32, 3, 2, 1), nn.ReLU(), nn.MaxPool2d(2), nn.Conv2d(32, 32, 1), nn.ReLU()
        )
        self.left = nn.Sequential(nn.Conv2d(8, 8, 1, bias=False), nn.ReLU6())
        self.middle = nn.Sequential(nn.Conv2d(8, 8, 1), nn.ReLU())
        self.right = nn.Sequential(nn.Conv2d(16, 16, 3, padding=1, groups=16), nn.Hardswish())
        self.gate = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Conv2d(32, 32, 1), nn.Hardsigmoid())
        self.mix = nn.Conv2d(32, 32, 1, groups=2)
        self.widen = nn.Conv2d(32, 48, 1)
        self.head = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(48, 16), nn.ReLU(), nn.Linear(16, 5))
        # Every weight at the end of its range: the worst case for 16-bit sums.
        self.stem[0].weight.data = self.stem[0].weight.data[:, :1, :1, :1].sign().expand(-1, 3, 3, 3) / 9

    def forward(self, images: Tensor) -> Tensor:
        features = self.stem(images)
        left, middle, right = features.split([8, 8, 16], 1)
        joined = torch.cat([self.left(left), self.middle(middle), self.right(right)], 1)
        return 4 * self.head(self.widen(features + self.mix(joined * self.gate(joined))))


@dataclass
class Workshop:
    folder: Path
    pixels: np.ndarray
    expected: np.ndarray

    @property
    def graph(self) -> Path:
        return self.folder / "graph.onnx"

    def candidates(self, name: str) -> dict[str, Candidate]:
        return {rung.name: rung for ladder in target(name).ladders(Source(self.graph, self.pixels)) for rung in ladder}

    def error(self, scores: np.ndarray) -> float:
        """Against the FP32 graph, as a share of how much its log scores differ between pictures."""
        expected = np.log(self.expected)
        return float(np.abs(np.log(scores) - expected).mean() / expected.std(0).mean())


@pytest.fixture(scope="session")
def workshop(tmp_path_factory: pytest.TempPathFactory) -> Workshop:
    torch.manual_seed(0)
    folder = tmp_path_factory.mktemp("graph")
    random = np.random.default_rng(0)
    # Each picture is dark up to a column of its own, and bright from there on.
    greys = 225 * (np.arange(24)[:, None] > np.linspace(6, 17, 24)[:, None, None, None])
    pixels = (greys + random.integers(0, 30, (24, 16, 24, 3))).astype(np.uint8)
    network = Network(module=Sampler(), classifier="head.4")
    export_graph(network, (16, 24), "softmax", {"labels": "abcde"}, pixels[:4], folder / "graph.onnx")
    return Workshop(folder, pixels, backend("onnxruntime").open_runner(folder, {}, 1)(pixels))


@pytest.fixture(scope="session")
def built(workshop: Workshop, tmp_path_factory: pytest.TempPathFactory) -> Callable[[str, str], tuple[Path, dict]]:
    """The folder and the options of a target's candidate, built once."""

    @cache
    def build(name: str, candidate: str) -> tuple[Path, dict]:
        candidates = workshop.candidates(name)
        if candidate == "bf16" and candidate not in candidates:
            pytest.skip("this processor has no BF16")
        folder = tmp_path_factory.mktemp(f"{name}-{candidate}")
        return folder, candidates[candidate].build(folder)

    return build
