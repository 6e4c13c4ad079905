"""What pruning channels does to a network's best engine. Latency does not depend on what the weights have learnt.

    python benchmarks/pruning_speed.py PROJECT [--share 0.3]

PROJECT is a folder in which `dvc repro prepare` has run. Its images calibrate the INT8 engines.
"""

import argparse
import copy
from pathlib import Path

import torch

from edgekiln import zoo
from edgekiln.data.dataset import Dataset
from edgekiln.release.forecast import side_by_side
from edgekiln.runtime.timing import processor
from edgekiln.settings.plans import Timing
from edgekiln.training.pruning import prune_channels

ARCHITECTURES = ("squeezenet1_1", "timm:mobilenetv3_large_100", "timm:resnet18")
SIZE = (224, 224)

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("project", type=Path)
    parser.add_argument("--share", type=float, default=0.3)
    given = parser.parse_args()
    data = Dataset.open(given.project / "build/dataset", given.project / "build/prepared")
    timing = Timing(targets=["openvino"], threads=1, budget_ms=None, may_skip=False)
    print(processor())
    for architecture in ARCHITECTURES:
        whole = zoo.build(architecture, len(data.labels))
        prune_channels(pruned := copy.deepcopy(whole), given.share, torch.zeros(1, 3, *SIZE))
        before, after = side_by_side([whole, pruned], SIZE, data, timing)
        print(f"{architecture}: {before:.3g} ms, pruned {after:.3g} ms ({before / after:.2f}x)", flush=True)
