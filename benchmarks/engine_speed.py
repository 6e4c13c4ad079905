"""A project's engines against the stock routes: the same weights, one thread, interleaved rounds.

    python benchmarks/engine_speed.py PROJECT [--model shufflenet_v2_x1_0]

PROJECT is a folder in which `dvc repro` has run. A stock route is `torch.onnx.export` of the unmodified network, run
by ONNX Runtime or OpenVINO in its default precision or with its default quantizer. It is timed on an input that is
already normalised and transposed; our engines are timed on raw pixels.

With ONEDNN_MAX_CPU_ISA=AVX2, OpenVINO alone is compared, as an approximation of a processor without VNNI.
"""

import argparse
import os
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import edgekiln  # noqa: F401  It switches telemetry off before any library loads.

# isort: split
import nncf
import numpy as np
import onnxruntime
import openvino
import torch
from onnxruntime.quantization import CalibrationDataReader, quantize_static

from edgekiln.data.dataset import Dataset
from edgekiln.project.load import BUILD, load_project
from edgekiln.quiet import quiet
from edgekiln.release.gate import objection
from edgekiln.release.graph import open_graph
from edgekiln.release.outputs import ModelFolder, read_training
from edgekiln.release.scoring import measure
from edgekiln.release.trained import load_trained
from edgekiln.runtime.backends import Runner
from edgekiln.runtime.engine import Engine
from edgekiln.runtime.manifest import InputSpec
from edgekiln.runtime.timing import processor, time_calls
from edgekiln.stages.optimize import CALIBRATION_IMAGES
from edgekiln.zoo.network import Network

ISA_CAP = os.environ.get("ONEDNN_MAX_CPU_ISA")


@dataclass(frozen=True)
class Route:
    side: str
    name: str
    infer: Runner
    prepare: Callable[[np.ndarray], np.ndarray] = np.asarray
    """From pixels to what `infer` takes. It is not timed."""

    def run(self, pixels: np.ndarray) -> np.ndarray:
        return np.array(self.infer(self.prepare(pixels)))


class Feeds(CalibrationDataReader):
    def __init__(self, images: list[np.ndarray]) -> None:
        self.feeds = ({"images": image} for image in images)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self.feeds, None)


def with_onnxruntime(graph: Path) -> Runner:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    return lambda images: session.run(None, {"images": images})[0]


def with_openvino(model: object, fp32: bool = False) -> Runner:
    # OpenVINO chooses BF16 by the real processor, and then finds no kernel for it under the cap.
    settings = {"INFERENCE_NUM_THREADS": 1} | ({"INFERENCE_PRECISION_HINT": "f32"} if ISA_CAP or fp32 else {})
    request = openvino.compile_model(model, "CPU", settings).create_infer_request()
    return lambda images: request.infer(images, share_inputs=True, share_outputs=True)[0]


def stock_routes(network: Network, calibration: np.ndarray, scratch: Path) -> list[Route]:
    def normalise(pixels: np.ndarray) -> np.ndarray:
        return network.normalise(torch.tensor(pixels).permute(0, 3, 1, 2).float()).contiguous().numpy()

    images = [normalise(image[None]) for image in calibration]
    fp32, int8 = scratch / "fp32.onnx", scratch / "int8.onnx"
    with quiet():
        torch.onnx.export(network.module.eval(), (torch.tensor(images[0]),), fp32, input_names=["images"])
        runners = {
            "openvino default": with_openvino(openvino.convert_model(fp32)),
            "openvino fp32": with_openvino(openvino.convert_model(fp32), fp32=True),
            "openvino int8": with_openvino(nncf.quantize(openvino.convert_model(fp32), nncf.Dataset(images))),
        }
        if not ISA_CAP:
            quantize_static(fp32, int8, Feeds(images), calibration_providers=["CPUExecutionProvider"])
            runners |= {"onnxruntime default": with_onnxruntime(fp32), "onnxruntime int8": with_onnxruntime(int8)}
    return [Route("stock", name, runner, normalise) for name, runner in runners.items()]


def our_routes(model: ModelFolder, targets: list[str]) -> Iterator[Route]:
    for bundle, manifest in model.bundles(targets).items():
        runs_under_cap = manifest.target == "openvino" and manifest.precision != "bf16"
        if manifest.status == "verified" and (runs_under_cap or not ISA_CAP):
            yield Route("edgekiln", f"{manifest.target} {bundle.name}", Engine.open(bundle, threads=1).run)


def stock_routes_of(data: Dataset, model: ModelFolder) -> tuple[list[Route], InputSpec]:
    training = read_training(model.train)
    network = load_trained(model.train, len(data.labels))
    spec = data.prepared.input(training.input_size)
    with tempfile.TemporaryDirectory() as scratch:
        return stock_routes(network, data.calibration(spec, CALIBRATION_IMAGES), Path(scratch)), spec


def compare(project: Path, name: str, seconds: float) -> None:
    params, build = load_project(project).params, project / BUILD
    data, model = Dataset.open(build / "dataset", build / "prepared"), ModelFolder(build / "models" / name)
    routes, spec = stock_routes_of(data, model)
    routes += our_routes(model, params.targets)

    val = data.pixels(data["val"], spec)
    reference = measure(open_graph(model.export), spec, data, "val", val)
    outcomes = [measure(route.run, spec, data, "val", val) for route in routes]
    latencies = time_calls([partial(route.infer, route.prepare(val[:1])) for route in routes], 1, seconds)

    print(f"{name} at {spec.height}x{spec.width}, batch 1, one thread, on {processor()}")
    if ISA_CAP:
        print(f"An approximation: OpenVINO alone, capped to {ISA_CAP}")
    print(f"FP32 graph: {reference.score.value:.1%} on {len(val)} validation images")
    fastest: dict[str, float] = {}
    for route, outcome, latency in zip(routes, outcomes, latencies, strict=True):
        reason = objection(outcome, reference, params.release.max_accuracy_drop)
        print(f"{route.side:9}{route.name:30}{latency.ms:7.3f} ms {outcome.score.value:7.1%}  {reason or 'passes'}")
        if not reason:
            fastest[route.side] = min(latency.ms, fastest.get(route.side, latency.ms))
    if len(fastest) < 2:
        raise SystemExit("One side has no route that runs here and passes the gate.")
    print(f"edgekiln is {fastest['stock'] / fastest['edgekiln']:.2f}x the fastest stock route that passes the gate")
    # On a small validation split, one or two images decide which stock routes pass.
    any_stock = min(latency.ms for route, latency in zip(routes, latencies, strict=True) if route.side == "stock")
    print(f"and {any_stock / fastest['edgekiln']:.2f}x the fastest stock route at any accuracy")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("project", type=Path)
    parser.add_argument("--model", default="shufflenet_v2_x1_0")
    parser.add_argument("--seconds", type=float, default=3, help="how long each route is timed")
    arguments = parser.parse_args()
    compare(arguments.project, arguments.model, arguments.seconds)
