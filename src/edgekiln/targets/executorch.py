"""ExecuTorch, lowered to XNNPACK."""

from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import torch
from torch import nn

from edgekiln.errors import UnavailableError
from edgekiln.quiet import quiet
from edgekiln.runtime.backends import missing_extra
from edgekiln.runtime.backends.executorch import ENGINE_FILE, PIXEL_METHOD
from edgekiln.targets import Ladder, Source
from edgekiln.targets.pytorch import (
    PLAIN_RUNGS,
    calibration_batches,
    candidate,
    example,
    quantized_span,
    scorer_builder,
)

LAYERS = (torch.ops.aten.conv2d.default, torch.ops.aten.linear.default)


def _quantize(scorer: nn.Module, source: Source, float_share: float) -> nn.Module:
    from executorch.backends.xnnpack.quantizer import xnnpack_quantizer as xnnpack
    from torchao.quantization.pt2e import HistogramObserver
    from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

    module = torch.export.export(scorer, example(source)).module()
    nodes = list(module.graph.nodes)
    span = quantized_span([node.target in LAYERS for node in nodes], float_share)
    floats = {node for index, node in enumerate(nodes) if index not in span and node.op == "call_function"}
    config = xnnpack.get_symmetric_quantization_config(is_per_channel=True)
    # The search for each range is a Python loop over the bins, which takes minutes in all with the default 2,048.
    observer = HistogramObserver.with_args(bins=256, eps=2**-12)
    ranges = replace(config.input_activation, observer_or_fake_quant_ctr=observer)
    quantizer = xnnpack.XNNPACKQuantizer().set_global(
        replace(config, input_activation=ranges, output_activation=ranges)
    )
    quantizer.set_filter_function(lambda node: node not in floats)
    observed = prepare_pt2e(module, quantizer)
    for batch in calibration_batches(source):
        observed(torch.from_numpy(batch))
    return convert_pt2e(observed)


def _lower(scorer: nn.Module, source: Source) -> bytes:
    from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
    from executorch.exir import to_edge_transform_and_lower

    lowered = to_edge_transform_and_lower(
        torch.export.export(scorer, example(source)),
        partitioner=[XnnpackPartitioner()],
        constant_methods={PIXEL_METHOD: torch.zeros(1, dtype=torch.uint8)},
    )
    return lowered.to_executorch().buffer


def ladders(source: Source) -> list[Ladder]:
    if find_spec("executorch") is None:
        raise UnavailableError(missing_extra("ExecuTorch", "executorch"))
    scorer = scorer_builder(source, "ExecuTorch")

    def write(float_share: float | None, folder: Path) -> None:
        with quiet(), torch.no_grad():
            module = scorer().eval()
            if float_share is not None:
                module = _quantize(module, source, float_share)
            (folder / ENGINE_FILE).write_bytes(_lower(module, source))

    return [
        [candidate(source, "fp32", "fp32", partial(write, None))],
        [candidate(source, rung.name, "int8", partial(write, rung.float_share)) for rung in PLAIN_RUNGS],
    ]
