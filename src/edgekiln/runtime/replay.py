"""Synthetic inputs and their outputs, so that an engine that computes wrongly on a device never answers."""

from pathlib import Path

import numpy as np

from edgekiln.errors import BundleError
from edgekiln.runtime.backends import Runner
from edgekiln.runtime.bundle import REPLAY
from edgekiln.runtime.manifest import InputSpec, Manifest
from edgekiln.runtime.noise import noise_for
from edgekiln.runtime.results import result_type

# The largest change of a log score, as a share of the scores' range. Kernels round differently between processors.
TOLERANCE = {"fp32": 0.01, "fp16": 0.05, "bf16": 0.15, "int8": 0.25}
FLOOR = 1e-7


def synthetic_pixels(spec: InputSpec) -> np.ndarray:
    """Two pictures of coloured tiles, coarse and fine."""
    if spec.noise:
        return np.stack([noise_for(seed, seed, spec) for seed in range(2)])
    random = np.random.default_rng(0)
    rows, columns = np.ogrid[: spec.height, : spec.width]
    return np.stack(
        [
            random.integers(0, 256, (tiles, tiles, 3), np.uint8)[
                rows * tiles // spec.height, columns * tiles // spec.width
            ]
            for tiles in (4, 16)
        ]
    )


def record(folder: Path, run: Runner, spec: InputSpec) -> None:
    pixels = synthetic_pixels(spec)
    np.savez_compressed(folder / REPLAY, pixels=pixels, scores=run(pixels))


def deviation(scores: np.ndarray, expected: np.ndarray) -> float:
    # Logarithms, because a confident softmax hides any change below its top score.
    got, wanted = np.log(np.maximum(scores, FLOOR)), np.log(np.maximum(expected, FLOOR))
    return float(np.abs(got - wanted).max() / max(np.ptp(wanted), 2.0))


def replay(folder: Path, run: Runner, manifest: Manifest) -> None:
    with np.load(folder / REPLAY) as stored:
        pixels, expected = stored["pixels"], stored["scores"]
    result = result_type(manifest)
    if pixels.shape[1:] != manifest.input.shape or not result.fits(manifest, expected.shape[1]):
        raise BundleError(f"{folder}: the manifest does not describe this engine. Fetch it again with `edgekiln pull`.")
    scores, allowed = run(pixels), TOLERANCE[manifest.precision]
    if scores.shape != expected.shape or not deviation(result.witness(scores), result.witness(expected)) <= allowed:
        raise BundleError(
            f"{folder}: this {manifest.target} {manifest.precision} engine computes other results here than where it "
            "was built. Pull another with `edgekiln pull --target`, or build it on this kind of machine."
        )
