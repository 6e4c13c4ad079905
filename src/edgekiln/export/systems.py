"""A system's graph, and its parts."""

import copy
from pathlib import Path

import numpy as np
import onnx_ir as ir
import torch
from torch import Tensor, nn

from edgekiln.errors import ExportError
from edgekiln.export.graph import trace, write_graph
from edgekiln.export.parity import TOLERANCE
from edgekiln.export.rewrites import rewrite
from edgekiln.files import write_json
from edgekiln.runtime.backends import GRAPH_FILE
from edgekiln.runtime.backends.onnxruntime import open_runner
from edgekiln.runtime.parts import CANDIDATES, PARTS, Part, as_fed
from edgekiln.zoo.systems.detector import Detector
from edgekiln.zoo.systems.system import System


class _WithCandidates(nn.Module):
    """A second output gives the tensor a name, at which a target without suppression cuts the graph."""

    def __init__(self, detector: Detector) -> None:
        super().__init__()
        self.detector = detector

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        candidates = self.detector.candidates(pixels)
        return self.detector.suppression(candidates), candidates


def _main_graph(system: System) -> ir.Model:
    if not isinstance(system, Detector):
        return trace(system, system.example(2))
    model = trace(_WithCandidates(system), system.example(2), ("scores", CANDIDATES))
    model.graph.outputs.pop()
    return model


@torch.no_grad()
def export_system(system: System, metadata: dict[str, str], pixels: np.ndarray, folder: Path) -> float:
    """Raises unless every file agrees with PyTorch. Returns the largest difference."""
    system, differences = copy.deepcopy(system).cpu().float().eval(), {}
    for name, settings in system.notes().items():
        write_json(folder / PARTS / f"{name}.json", settings)
    for name, (part, example) in system.parts().items():
        (file := folder / PARTS / f"{name}.onnx").parent.mkdir(exist_ok=True)
        write_graph(trace(part, example), {}, file)
        differences[name] = system.difference(Part(file)(example[:1].numpy()), part(example[:1]).numpy())
    rewrite(model := _main_graph(system))
    write_graph(model, metadata, folder / GRAPH_FILE)
    run, fed = open_runner(folder, {}, None), as_fed(np.concatenate([pixels] * 3)[: max(3, len(pixels))], folder)
    for batch in fed[:1], fed:
        differences[f"batch {len(batch)}"] = system.difference(run(batch), system(torch.tensor(batch)).numpy())
    for name, difference in differences.items():
        if not difference <= TOLERANCE:
            raise ExportError(
                f"the exported {type(system).__name__} differs from PyTorch by {difference:.2g} ({name}; allowed: "
                f"{TOLERANCE:g}). Choose another architecture, or train it again with a lower learning rate."
            )
    return max(differences.values())
