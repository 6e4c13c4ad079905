"""A trained network of any task, as a graph or as a module for converters."""

from pathlib import Path

import numpy as np
from torch import nn

from edgekiln.data.dataset import Prepared
from edgekiln.export.graph import Scorer, export_graph
from edgekiln.runtime.backends import GRAPH_FILE
from edgekiln.tasks import task_for
from edgekiln.zoo.network import Network
from edgekiln.zoo.systems.system import System


def export_model(
    network: Network, prepared: Prepared, metadata: dict[str, str], pixels: np.ndarray, folder: Path
) -> float:
    """Returns how far the files differ from PyTorch on `pixels`."""
    if isinstance(network.module, System):
        from edgekiln.export.systems import export_system

        return export_system(network.module, metadata, pixels, folder)
    size = pixels.shape[1], pixels.shape[2]
    return export_graph(network, size, task_for(prepared).activation, metadata, pixels, folder / GRAPH_FILE)


def scorer_of(network: Network, prepared: Prepared) -> nn.Module:
    if isinstance(network.module, System):
        return network.module.portable().eval()
    return Scorer(network, task_for(prepared).activation).eval()
