"""Time to accuracy against timm's train.py: the same network, weights, images and cores, scored on validation.

    python benchmarks/time_to_accuracy.py PHOTOS path/to/timm/train.py

Our time runs from `dvc repro` on a new project, so it counts ingesting, decoding, caching and imports.
"""

import argparse
import csv
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from edgekiln.data.dataset import Dataset
from edgekiln.runtime.parallel import cores
from edgekiln.runtime.timing import processor

MODEL = "mobilenetv3_large_100"
PEER = (
    f"--model {MODEL}.ra_in1k --pretrained --device cpu --epochs 8 --warmup-epochs 0 --opt adamw --lr 1e-3 "
    "--head-init-scale 0.01 --scale 0.4 1.0 -b 32 --channels-last --workers 1 --experiment peer"
)


def ours(photos: Path, project: Path) -> list[tuple[float, float]]:
    """The seconds and the accuracy after each epoch."""
    subprocess.run(["edgekiln", "init", project, "--data", photos, "--models", MODEL], check=True, capture_output=True)
    started, points = time.perf_counter(), []
    with subprocess.Popen(["dvc", "repro", "--quiet", "train"], cwd=project, stderr=subprocess.PIPE, text=True) as run:
        for line in run.stderr:
            if found := re.search(r"epoch \d+, .* val ([\d.]+)%", line):
                points.append((time.perf_counter() - started, float(found[1])))
    if run.returncode:
        raise SystemExit("dvc repro failed")
    return points


def peer(script: Path, project: Path, scratch: Path) -> tuple[float, list[float]]:
    data = Dataset.open(project / "build/dataset", project / "build/prepared")
    for split, folder in {"train": "train", "val": "validation"}.items():
        for sample in data[split]:
            link = scratch / "images" / folder / sample.labels[0] / Path(sample.file).name
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(data.folder / sample.file)
    places = ["--data-dir", scratch / "images", "--num-classes", str(len(data.labels)), "--output", scratch]
    started = time.perf_counter()
    subprocess.run([sys.executable, script, *PEER.split(), *places], check=True, capture_output=True)
    with (scratch / "peer/summary.csv").open() as summary:
        return time.perf_counter() - started, [float(row["eval_top1"]) for row in csv.DictReader(summary)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("photos", "script"):
        parser.add_argument(name, type=Path)
    given = parser.parse_args()
    print(f"{MODEL}, {cores()} cores, {processor()}")
    with tempfile.TemporaryDirectory() as folder:
        points = ours(given.photos, Path(folder, "project"))
        print("edgekiln:", ", ".join(f"{accuracy}% at {seconds:.0f} s" for seconds, accuracy in points), flush=True)
        seconds, accuracies = peer(given.script, Path(folder, "project"), Path(folder))
    print(f"train.py: {', '.join(f'{accuracy:.1f}%' for accuracy in accuracies)}; ends at {seconds:.0f} s")
    near = next((when for when, accuracy in points if accuracy >= accuracies[-1] - 0.5), None)
    print(f"within half a point {seconds / near:.1f}x sooner" if near else "edgekiln never comes within half a point")
