"""Writes one model's ONNX graph."""

from pathlib import Path

import onnx
import onnx_ir as ir
from safetensors.numpy import load_file

from edgekiln.data.dataset import Dataset
from edgekiln.export.graph import write_graph
from edgekiln.export.model import export_model
from edgekiln.files import whole_folder
from edgekiln.progress import note
from edgekiln.release.graph import to_metadata
from edgekiln.release.outputs import ADOPTED, SKIPPED, WEIGHTS, read_training
from edgekiln.release.trained import load_trained
from edgekiln.runtime.backends import GRAPH_FILE
from edgekiln.runtime.manifest import Description
from edgekiln.settings.schema import FOREIGN
from edgekiln.zoo.systems import noise_bytes

CHECK_IMAGES = 8


def export(dataset: Path, prepared: Path, trained: Path, out: Path) -> None:
    data, training = Dataset.open(dataset, prepared), read_training(trained)
    spec = data.prepared.input(training.input_size, noise_bytes(training.design, len(data.labels)))
    metadata = to_metadata(Description(task=data.prepared.task, labels=data.labels, input=spec))
    with whole_folder(out) as folder:
        if training.skipped:
            (folder / SKIPPED).write_text(training.skipped, "utf-8")
        elif training.architecture == FOREIGN:
            model = onnx.load_model_from_string(load_file(trained / WEIGHTS)[ADOPTED].tobytes())
            write_graph(ir.from_proto(model), metadata, folder / GRAPH_FILE)
        else:
            network = load_trained(trained, len(data.labels))
            difference = export_model(network, data.prepared, metadata, data.calibration(spec, CHECK_IMAGES), folder)
            note(f"{training.model}: the graph agrees with PyTorch to {difference:.1e}")
