"""Builds and runs a small network for the named targets: `build_mobile.py FOLDER TARGET...`."""

import copy
import json
import sys
from pathlib import Path

import numpy as np
import torch
from torch import nn

from edgekiln.export.graph import Scorer, export_graph
from edgekiln.runtime.backends import backend
from edgekiln.targets import Source, target
from edgekiln.zoo.network import Network


def refuse_network(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto", "urllib.Request"):
        print(event, file=sys.__stdout__, flush=True)
        raise OSError("no network in this test")


sys.addaudithook(refuse_network)
out, names = Path(sys.argv[1]), sys.argv[2:]

torch.manual_seed(0)
# Flattened, not pooled to one value, so that swapped rows and columns change the scores.
module = nn.Sequential(
    *(nn.Conv2d(3, 32, 3, 2, 1), nn.BatchNorm2d(32), nn.ReLU(), nn.MaxPool2d(2)),
    *(nn.Conv2d(32, 32, 3, padding=1, groups=32), nn.Hardswish(), nn.Conv2d(32, 128, 1), nn.ReLU()),
    *(nn.AvgPool2d(2), nn.Flatten(), nn.Linear(128 * 2 * 3, 5)),
)
network = Network(module=module.eval(), classifier="10")
pixels = np.random.default_rng(0).integers(0, 256, (24, 2, 3, 3), np.uint8).repeat(8, 1).repeat(8, 2)
export_graph(network, (16, 24), "softmax", {}, pixels[:4], out / "graph.onnx")
np.save(out / "pixels.npy", pixels)

source = Source(out / "graph.onnx", pixels, lambda: Scorer(copy.deepcopy(network), "softmax"))
for name in names:
    for ladder in target(name).ladders(source):
        for candidate in ladder[:1] + ladder[1:][-1:]:
            (folder := out / name / candidate.name).mkdir(parents=True)
            options = candidate.build(folder)
            (out / name / f"{candidate.name}.json").write_text(json.dumps(options))
            if not backend(name).obstacle():
                backend(name).open_runner(folder, options, 1)(pixels)
