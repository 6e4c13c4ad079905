"""Each detector of a project on its test pictures, beside torchvision's mobile Faster R-CNNs: one thread, interleaved.

    python benchmarks/detection.py PROJECT [--no-peers]

A model that has been through `optimize` counts with its fastest engine too. Times include selective search and
suppression, but not decoding. The peers are exported as they are and run in ONNX Runtime. They are untrained, and made
to call everything background, which spares them their last suppression.
"""

import argparse
import tempfile
import warnings
from collections.abc import Callable
from itertools import cycle
from pathlib import Path

import numpy as np
import torch
import torchvision
from PIL import Image

from edgekiln.data.dataset import Dataset
from edgekiln.release.graph import open_graph, read_description
from edgekiln.release.outputs import METRICS, ModelFolder
from edgekiln.runtime.backends.onnxruntime import open_session
from edgekiln.runtime.bundle import read_manifest
from edgekiln.runtime.engine import Engine
from edgekiln.runtime.timing import processor, time_calls

PEERS = ("fasterrcnn_mobilenet_v3_large_fpn", "fasterrcnn_mobilenet_v3_large_320_fpn")
PICTURES = 8


def in_turn(run: Callable, pixels: np.ndarray) -> Callable[[], object]:
    pictures = cycle(pixels)
    return lambda: run(next(pictures)[None])


def peer(name: str, labels: int, file: Path) -> Callable[[], object]:
    model = torchvision.models.get_model(name, weights_backbone=None, num_classes=labels + 1).eval()
    model.roi_heads.box_predictor.cls_score.bias.detach()[0] = 20
    image = torchvision.transforms.functional.to_tensor(Image.open(file).convert("RGB"))
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        torch.onnx.export(model, ([image],), graph := Path(scratch, "peer.onnx"), input_names=["image"], dynamo=False)
        session = open_session(graph.read_bytes(), 1)
    return lambda: session.run(None, {"image": image.numpy()})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("project", type=Path)
    parser.add_argument("--no-peers", action="store_true")
    given = parser.parse_args()
    data = Dataset.open(given.project / "build/dataset", given.project / "build/prepared")
    calls, samples = {}, data["test"][:PICTURES]
    for metrics in sorted(given.project.glob(f"build/models/*/evaluate/{METRICS}")):
        model = ModelFolder(metrics.parent.parent)
        pixels, scores = data.pixels(samples, read_description(model.export).input), model.scores()
        figures = f"mAP@0.5 {scores['test']}, mAP@0.5:0.95 {scores['test_map_50_95']}"
        calls[f"{model.path.name}, FP32 graph, {figures}"] = in_turn(open_graph(model.export, 1), pixels)
        manifests = {file.parent: read_manifest(file.parent) for file in model.path.glob("engines/*/*/manifest.json")}
        if timed := [(manifest.latency.ms, bundle) for bundle, manifest in manifests.items() if manifest.latency]:
            manifest = (engine := Engine.open(bundle := min(timed)[1], 1)).manifest
            name = f"{model.path.name}, {manifest.target} {bundle.name}, mAP@0.5 {manifest.metrics['test']}"
            calls[name] = in_turn(engine.run, pixels)
    calls |= {name: peer(name, len(data.labels), next(data.files(samples))) for name in PEERS if not given.no_peers}
    print(processor())
    for name, latency in zip(calls, time_calls(list(calls.values()), 1, 1.5), strict=True):
        print(f"{name}: {latency.ms:.3g} ms")
