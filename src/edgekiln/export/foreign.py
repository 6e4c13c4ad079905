"""An ONNX classifier that was trained elsewhere, given the input and the output of our own graphs."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import onnx
import onnx_ir as ir
import onnxscript.optimizer
from onnx import compose, helper, numpy_helper, parser

from edgekiln.errors import ExportError, one_line
from edgekiln.export.graph import OPSET, write_graph
from edgekiln.export.parity import TOLERANCE
from edgekiln.export.rewrites import rewrite
from edgekiln.quiet import quiet
from edgekiln.runtime.backends.onnxruntime import open_session

PREFIX = "net/"
BINARY = np.array([-0.5, 0.5], np.float32)
"""The softmax of a logit times these is its sigmoid, and the rest."""


class Foreign:
    """Its one input is float images, channels first or last. Its first output is logits or probabilities."""

    def __init__(self, path: Path, size: tuple[int, int] | None, mean: Sequence[float], std: Sequence[float]) -> None:
        self._binary = False
        self._path, self._mean, self._std = path, 255 * np.array(mean, np.float32), 255 * np.array(std, np.float32)
        try:
            self._model = _up_to_logits(onnx.load(path))
            self._session = open_session(self._model.SerializeToString())
        except Exception as error:  # Protobuf, ONNX and ONNX Runtime each raise their own.
            raise self._fault(f"does not load ({one_line(error, 160)}). Export it again.") from error
        inputs = self._session.get_inputs()
        shape = inputs[0].shape if len(inputs) == 1 and inputs[0].type == "tensor(float)" else []
        if len(shape) != 4 or 3 not in (shape[1], shape[3]):
            takes = ", ".join(f"{one.type} {one.shape}" for one in inputs)
            raise self._fault(f"takes {takes}. Export it with one input: float32 images of three channels.")
        if any(node.op_type.startswith(("Quantize", "QLinear", "DynamicQuantize")) for node in self._model.graph.node):
            raise self._fault("is already quantized. Give the float graph.")
        self._input, self._order = inputs[0].name, [0, 3, 1, 2] if shape[1] == 3 else [0, 1, 2, 3]
        height, width = shape[2:] if shape[1] == 3 else shape[1:3]
        own = (height, width) if isinstance(height, int) and isinstance(width, int) else None
        if not (own or size) or (own and size not in (None, own)):
            cure = "Remove input_size from the settings." if own else "Set input_size in its recipe."
            raise self._fault(f"takes images of {height} x {width}. {cure}")
        self.size: tuple[int, int] = own or size  # type: ignore[assignment]

    def _fault(self, message: str) -> ExportError:
        return ExportError(f"{self._path}: {message}")

    def outputs(self, pixels: np.ndarray) -> np.ndarray:
        """Logits, for one image at a time, which every graph takes. A single one stands for two classes."""
        images = ((pixels - self._mean) / self._std).transpose(self._order)
        logits = np.stack([self._session.run(None, {self._input: image[None].copy()})[0].ravel() for image in images])
        self._binary = logits.shape[1] == 1
        return logits * BINARY if self._binary else logits

    def write(
        self,
        path: Path,
        outputs: np.ndarray,
        columns: list[int],
        activation: str,
        temperature: Callable[[np.ndarray], float],
        pixels: np.ndarray,
    ) -> None:
        """`outputs` are for validation, which `pixels` begins. `columns` has the output of each of our labels."""
        if outputs.min() >= 0 and np.allclose(outputs.sum(1), 1, atol=1e-3):
            raise self._fault("gives probabilities, but ends in no Softmax. Export its logits.")
        logits = outputs[:, columns]
        scale = 1 / temperature(logits)
        try:
            with quiet():
                model = self._wrapped(
                    onnx.version_converter.convert_version(self._model, OPSET), columns, activation, scale
                )
        except Exception as error:  # As above.
            raise self._fault(f"cannot be converted ({one_line(error, 160)}). Export it at opset {OPSET}.") from error
        write_graph(model, {}, path)
        self._check(path, pixels, scale * logits[: len(pixels)].astype(np.float64), activation)

    def _wrapped(self, body: onnx.ModelProto, columns: list[int], activation: str, scale: float) -> ir.Model:
        graph = compose.add_prefix_graph(body.graph, PREFIX)
        model = parser.parse_model(f"""
            <ir_version: 8, opset_import: ["" : {OPSET}]>
            scorer (uint8[batch, {self.size[0]}, {self.size[1]}, 3] pixels) => (float[batch, {len(columns)}] scores) {{
                floats = Cast<to = 1>(pixels)
                turned = Transpose<perm = {self._order}>(floats)
                centred = Sub(turned, mean)
                images = Mul(centred, per_std)
                flat = Flatten(outputs)
                ordered = Gather<axis = 1>(flat, columns)
                logits = Mul(ordered, scale)
                scores = {activation.title()}(logits)
            }}""")
        nodes = list(model.graph.node)
        nodes[3].output[0], nodes[4].input[0] = PREFIX + self._input, graph.output[0].name
        per_channel: dict[str, np.ndarray] = {"mean": self._mean, "per_std": 1 / self._std}
        constants = {name: value.reshape(1, 1, 1, 3).transpose(self._order) for name, value in per_channel.items()}
        constants |= {
            "columns": np.array([0, 0] if self._binary else columns, np.int64),
            "scale": np.array(scale * BINARY[columns] if self._binary else scale, np.float32),
        }
        initializers = [
            *graph.initializer,
            *(numpy_helper.from_array(value, name) for name, value in constants.items()),
        ]
        ends = model.graph.input, model.graph.output
        whole = helper.make_graph([*nodes[:4], *graph.node, *nodes[4:]], "scorer", *ends, initializers)
        result = ir.from_proto(helper.make_model(whole, opset_imports=body.opset_import, functions=body.functions))
        _free_batch(result.graph)
        onnxscript.optimizer.optimize(result)
        rewrite(result)
        return result

    def _check(self, path: Path, pixels: np.ndarray, logits: np.ndarray, activation: str) -> None:
        powers = np.exp(logits - (logits.max(1, keepdims=True) if activation == "softmax" else 0))
        expected = powers / (powers.sum(1, keepdims=True) if activation == "softmax" else 1 + powers)
        try:
            session = open_session(path)
            agrees = np.abs(session.run(None, {"pixels": pixels})[0] - expected).max() <= 10 * TOLERANCE
        except Exception:  # As above.
            agrees = False
        if not agrees:
            raise self._fault("gives other results for several images at once. Export it with a dynamic batch size.")


def _up_to_logits(model: onnx.ModelProto) -> onnx.ModelProto:
    """With one output: the first, from before any closing Softmax or Sigmoid."""
    graph = model.graph
    makers = {name: node for node in graph.node for name in node.output}
    last = makers[name := graph.output[0].name]
    while last.op_type in ("Identity", "Reshape", "Flatten", "Squeeze"):
        last = makers[last.input[0]]
    if last.op_type in ("Softmax", "Sigmoid"):
        name = last.input[0]
    del graph.output[:], graph.value_info[:]
    graph.output.append(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None))
    return model


def _free_batch(graph: ir.Graph) -> None:
    """A graph that was traced on one image reshapes to a leading 1. A 0 there keeps whatever batch comes in."""
    for number, node in enumerate(list(graph)):
        shape = node.inputs[1] if node.op_type == "Reshape" else None
        if (
            shape
            and (tensor := ir.convenience.get_const_tensor(shape)) is not None
            and tensor.numpy()[:1].tolist() == [1]
        ):
            freed = ir.val(f"any_batch_{number}", const_value=ir.tensor(np.array([0, *tensor.numpy()[1:]], np.int64)))
            graph.register_initializer(freed)
            node.replace_input_with(1, freed)
            node.attributes.pop("allowzero", None)
