"""The check of a stored graph against the PyTorch network that it came from."""

from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch

from edgekiln.errors import ExportError, one_line
from edgekiln.runtime.backends.onnxruntime import open_session
from edgekiln.zoo.network import Network

TOLERANCE = 1e-3


def _open_with_logits(path: Path) -> onnxruntime.InferenceSession:
    """The stored graph with a second output, its logits: saturated scores can agree where the logits do not."""
    model = onnx.load_model_from_string(path.read_bytes())
    activation = next(node for node in model.graph.node if "scores" in node.output)
    model.graph.output.add(name=activation.input[0])
    return open_session(model.SerializeToString())


def _difference(path: Path, network: Network, activation: str, pixels: np.ndarray) -> float:
    name = type(network.module).__name__
    with torch.no_grad():
        logits = network.module(network.normalise(torch.tensor(pixels).permute(0, 3, 1, 2).float().contiguous()))
    if not logits.isfinite().all():
        raise ExportError(f"{name} gives outputs that are not finite. Train it again with a lower learning rate.")
    scores = logits.softmax(1) if activation == "softmax" else logits.sigmoid()
    try:
        got_scores, got_logits = _open_with_logits(path).run(None, {"pixels": pixels})
    except Exception as error:  # ONNX Runtime's errors have no common base.
        raise ExportError(f"the exported {name} does not run: {one_line(error)}. Choose another model.") from error
    unit = max(float(logits.abs().max()), 1e-2)
    return float(np.abs([got_scores - scores.numpy(), (got_logits - logits.numpy()) / unit]).max())


def check_parity(path: Path, network: Network, activation: str, pixels: np.ndarray) -> float:
    """The largest difference in a score, or in a logit as a share of the largest logit."""
    if len(pixels) < 3:
        # The graph was traced at batch 2, so that size proves least.
        pixels = np.concatenate([pixels, 255 - pixels, pixels // 2])
    differences = {batch: _difference(path, network, activation, pixels[:batch]) for batch in (1, len(pixels))}
    for batch, difference in differences.items():
        if not difference <= TOLERANCE:
            raise ExportError(
                f"the exported {type(network.module).__name__} differs from PyTorch by {difference:.2g} at batch "
                f"{batch} (allowed: {TOLERANCE:g}). Choose another model, or make this one treat every call alike."
            )
    return max(differences.values())
