"""Writes one model's ONNX graph."""

from pathlib import Path

from edgekiln import zoo
from edgekiln.data.dataset import Dataset
from edgekiln.export.graph import export_graph
from edgekiln.progress import note
from edgekiln.release.graph import to_metadata
from edgekiln.release.outputs import WEIGHTS, read_training
from edgekiln.runtime.backends import GRAPH_FILE
from edgekiln.runtime.manifest import Description
from edgekiln.tasks import task_for
from edgekiln.zoo.weights import load_weights

CHECK_IMAGES = 8


def export(dataset: Path, prepared: Path, trained: Path, out: Path) -> None:
    data, training = Dataset.open(dataset, prepared), read_training(trained)
    network = zoo.build(training.architecture, len(data.labels), size=training.input_size)
    load_weights(network, trained / WEIGHTS)
    spec = data.prepared.input(training.input_size)
    metadata = to_metadata(Description(task=data.prepared.task, labels=data.labels, input=spec))
    pixels = data.calibration(spec, CHECK_IMAGES)
    activation = task_for(data.prepared).activation
    difference = export_graph(network, training.input_size, activation, metadata, pixels, out / GRAPH_FILE)
    note(f"{training.model}: the graph agrees with PyTorch to {difference:.1e}")
