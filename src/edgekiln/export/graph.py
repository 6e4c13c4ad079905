"""One self-contained ONNX file: pixels in, scores out."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
import onnx
import onnx_ir as ir
import torch
from onnx_ir.passes.common import ClearMetadataAndDocStringPass, NameFixPass
from torch import Tensor, nn
from torchvision.models import ShuffleNetV2

from edgekiln.errors import ExportError, one_line
from edgekiln.export.parity import check_parity
from edgekiln.export.rewrites import rewrite
from edgekiln.export.shufflenet import fold_shuffles
from edgekiln.export.translations import TRANSLATIONS
from edgekiln.files import whole_file
from edgekiln.quiet import quiet
from edgekiln.zoo.network import Network, Planes

# TensorRT 10.3 and ONNX Runtime 1.23 read these.
OPSET = 18
IR_VERSION = 8


def _folded(module: nn.Module) -> nn.Module:
    if type(module) is ShuffleNetV2:
        return fold_shuffles(module)
    for name, child in module.named_children():
        module.add_module(name, _folded(child))
    return module


class Scorer(nn.Module):
    """uint8 pixels (batch, height, width, 3) to scores."""

    def __init__(self, network: Network, activation: str) -> None:
        super().__init__()
        self.net = _folded(network.module)
        self.planes = Planes(network)
        self.activation = {"softmax": nn.Softmax(1), "sigmoid": nn.Sigmoid()}[activation]

    def forward(self, pixels: Tensor) -> Tensor:
        return self.activation(self.net(self.planes(pixels)))


def trace(module: nn.Module, example: Tensor, outputs: Sequence[str] = ("scores",)) -> ir.Model:
    """An example batch of one would be taken for a constant."""
    try:
        with quiet(), torch.no_grad():
            program = torch.onnx.export(
                module.eval(),
                (example,),
                input_names=["pixels"],
                output_names=outputs,
                dynamic_shapes=({0: "batch"},),
                opset_version=OPSET,
                custom_translation_table=TRANSLATIONS,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        raise ExportError(
            f"PyTorch cannot export {type(getattr(module, 'net', module)).__name__}: "
            f"{one_line(error.__cause__ or error)}. Choose another model, or change the layer that it names."
        ) from error
    assert program is not None
    return program.model


def export_graph(
    network: Network,
    input_size: tuple[int, int],
    activation: Literal["softmax", "sigmoid"],
    metadata: dict[str, str],
    check_pixels: np.ndarray,
    path: Path,
) -> float:
    """Write `network` to `path` if the file agrees with it on `check_pixels`; returns the largest difference."""
    network = replace(network, module=copy.deepcopy(network.module).cpu().float().eval())
    model = trace(Scorer(copy.deepcopy(network), activation), torch.zeros(2, *input_size, 3, dtype=torch.uint8))
    rewrite(model)
    with whole_file(path) as scratch:
        write_graph(model, metadata, scratch)
        return check_parity(scratch, network, activation, check_pixels)


def write_graph(model: ir.Model, metadata: dict[str, str], path: Path) -> None:
    # An exporter's notes hold stack traces, with its machine's paths.
    ClearMetadataAndDocStringPass()(model)
    for value in *model.graph.inputs, *model.graph.initializers.values(), *(v for n in model.graph for v in n.outputs):
        value.metadata_props.clear()
    # The quantizer picks nodes by name.
    NameFixPass()(model)
    model.ir_version = IR_VERSION
    model.metadata_props.update(sorted(metadata.items()))
    path.write_bytes(ir.to_proto(model).SerializeToString(deterministic=True))
    onnx.checker.check_model(path)
