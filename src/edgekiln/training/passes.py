"""Passes without gradients. On the processor, OpenVINO runs a frozen network up to four times as fast as PyTorch."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from edgekiln.errors import one_line
from edgekiln.progress import note
from edgekiln.quiet import quiet
from edgekiln.training.precision import Precision, mixed

Pass = Callable[[Tensor], Tensor]

WORTH_CONVERTING = 400 * 224 * 224
"""Pixels. Converting takes about two seconds."""
MOST_DEVIATION = 0.1


@torch.no_grad()
def _eager(module: nn.Module, precision: Precision, batch: Tensor) -> Tensor:
    with mixed(batch.device, precision):
        return module.eval()(batch).float()


def eager(module: nn.Module, precision: Precision) -> Pass:
    return partial(_eager, module, precision)


def frozen(module: nn.Module, precision: Precision, example: Tensor, images: int) -> Pass:
    """For about `images` inputs like `example`, while the weights stay as they are."""
    if example.is_cpu and images * example[0, 0].numel() >= WORTH_CONVERTING:
        try:
            return _Converted(module, precision, example[:1])
        except Exception as error:  # Converting runs the network's own code, which can fail in any way.
            note(f"note: OpenVINO cannot run this network ({one_line(error, 100)}), so PyTorch does, more slowly.")
    return eager(module, precision)


class _ChannelsLast(nn.Module):
    """As the tensors lie in memory, so that neither side has to copy them."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module

    def forward(self, batch: Tensor) -> Tensor:
        output = self.module(batch.permute(0, 3, 1, 2))
        return output.permute(0, 2, 3, 1) if output.ndim == 4 else output


class _Converted:
    def __init__(self, module: nn.Module, precision: Precision, example: Tensor) -> None:
        import openvino

        # Traced on another input than it is checked with, since a trace can take values for constants.
        expected, image = _eager(module, "fp32", example), torch.zeros_like(example).movedim(1, -1).contiguous()
        with quiet(), torch.no_grad():
            traced = torch.jit.trace(_ChannelsLast(module).eval(), image, check_trace=False)
            model = openvino.convert_model(traced, example_input=image, input=list(image.shape))
        settings = {
            "INFERENCE_PRECISION_HINT": "bf16" if precision == "bf16" else "f32",
            # An image to a core: it stays in that core's cache, and no sum depends on the number of cores.
            "NUM_STREAMS": torch.get_num_threads(),
            "INFERENCE_NUM_THREADS": torch.get_num_threads(),
            "ENABLE_CPU_PINNING": False,
        }
        compiled = openvino.Core().compile_model(model, "CPU", settings)
        self._shape, self._queue = tuple(compiled.output().shape)[1:], openvino.AsyncInferQueue(compiled)
        self._queue.set_callback(lambda request, row: np.copyto(row, request.get_output_tensor().data))
        if not (self(example) - expected).norm() <= MOST_DEVIATION * expected.norm():
            raise ValueError("it computes other results")

    def __call__(self, batch: Tensor) -> Tensor:
        images = batch.movedim(1, -1).contiguous().numpy()
        outputs = np.empty((len(batch), *self._shape), np.float32)
        for row in range(len(batch)):
            self._queue.start_async([images[row : row + 1]], outputs[row : row + 1])
        self._queue.wait_all()
        return torch.from_numpy(outputs).movedim(-1, 1) if outputs.ndim == 4 else torch.from_numpy(outputs)
