"""Core ML, as an ML program that takes an image. It converts on Linux too."""

from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import torch

from edgekiln.errors import UnavailableError
from edgekiln.quiet import quiet
from edgekiln.runtime.backends import missing_extra
from edgekiln.runtime.backends.coreml import ENGINE_FILE
from edgekiln.targets import Ladder, Source
from edgekiln.targets.pytorch import Planar, candidate, planar_example, scorer_builder


def ladders(source: Source) -> list[Ladder]:
    if find_spec("coremltools") is None:
        raise UnavailableError(missing_extra("coremltools", "coreml"))
    scorer, example = scorer_builder(source, "Core ML"), planar_example(source)

    def write(precision: str, folder: Path) -> None:
        with quiet():
            import coremltools as ct

            # The scores stay in FP32, where small ones do not round to zero.
            half = ct.transform.FP16ComputePrecision(lambda op: op.outputs[0] not in op.enclosing_block.outputs)
            model = ct.convert(
                torch.export.export(Planar(scorer()).eval(), example).run_decompositions({}),
                inputs=[ct.ImageType("pixels", example[0].shape, color_layout=ct.colorlayout.RGB)],
                outputs=[ct.TensorType("scores", dtype=np.float32)],
                compute_precision=ct.precision.FLOAT32 if precision == "fp32" else half,
                minimum_deployment_target=ct.target.iOS16,
                skip_model_load=True,
            )
            if precision == "int8":
                weights = ct.optimize.coreml.OpLinearQuantizerConfig()
                model = ct.optimize.coreml.linear_quantize_weights(
                    model, ct.optimize.coreml.OptimizationConfig(weights)
                )
            model.save(str(folder / ENGINE_FILE))
        # Notes for ExecuTorch's debugger, which Core ML never reads.
        (folder / ENGINE_FILE / "executorch_debug_handle_mapping.json").unlink(missing_ok=True)

    names = {"fp32": "fp32", "fp16": "fp16", "int8-weights": "int8"}
    return [[candidate(source, name, precision, partial(write, precision))] for name, precision in names.items()]
