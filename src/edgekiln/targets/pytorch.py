"""What the targets share whose converters read PyTorch, not ONNX."""

import math
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from edgekiln.errors import UnavailableError
from edgekiln.runtime.backends import GRAPH_FILE
from edgekiln.targets import Candidate, Source
from edgekiln.targets.int8 import RUNGS

CALIBRATION_IMAGES = 64
# Equalising and tuning work on the ONNX graph, so the rungs that add only those are left out.
PLAIN_RUNGS = [rung for rung in RUNGS if rung.name in ("int8", "int8-float-stem", "int8-float-half")]


class Planar(nn.Module):
    """A scorer for runtimes that turn a picture into float planes, (batch, 3, height, width) from 0 to 255."""

    def __init__(self, scorer: nn.Module) -> None:
        super().__init__()
        self.scorer = scorer

    def forward(self, pixels: Tensor) -> Tensor:
        # The converters cancel this against the scorer's own transpose.
        return self.scorer(pixels.permute(0, 2, 3, 1))


def scorer_builder(source: Source, library: str) -> Callable[[], nn.Module]:
    if source.scorer is None:
        raise UnavailableError(
            f"{library} converts from PyTorch, and this model is only an ONNX graph. For phones, use the target `ort`."
        )
    return source.scorer


def example(source: Source) -> tuple[Tensor]:
    """Blank, because some converters store their example."""
    return (torch.zeros(1, *source.calibration.shape[1:], dtype=torch.uint8),)


def planar_example(source: Source) -> tuple[Tensor]:
    return (example(source)[0].permute(0, 3, 1, 2).float().contiguous(),)


def candidate(source: Source, name: str, precision: str, write: Callable[[Path], None]) -> Candidate:
    """`write` puts the engine's files into the folder. The FP32 graph goes along, as their reference."""

    def build(folder: Path) -> dict[str, str]:
        shutil.copyfile(source.graph, folder / GRAPH_FILE)
        write(folder)
        _, height, width, _ = source.calibration.shape
        return {"precision": precision, "height": str(height), "width": str(width)}

    return Candidate(name, precision, build)


def calibration_batches(source: Source) -> list[np.ndarray]:
    """One image each. Drawn at random, since they may come in an order of their classes."""
    rows = np.random.default_rng(0).permutation(len(source.calibration))[:CALIBRATION_IMAGES]
    return [np.array(source.calibration[row : row + 1]) for row in rows]


def quantized_span(is_layer: Sequence[bool], float_share: float) -> range:
    """Which operators a rung quantizes: those after its float share of the layers, and before the classifier."""
    layers = np.flatnonzero(is_layer)
    return range(layers[min(math.ceil(float_share * len(layers)), len(layers) - 1)], layers[-1])
