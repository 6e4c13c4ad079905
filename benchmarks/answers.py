"""What `predict` adds to the bare engine, how well its scores are calibrated, and how many strangers it notices.

    python benchmarks/answers.py PROJECT BUNDLE STRANGERS...

Each of STRANGERS is a folder of pictures of something that the project has no class for.
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

import edgekiln
from edgekiln.data.dataset import Dataset
from edgekiln.runtime.listing import pictures_in
from edgekiln.runtime.timing import time_calls

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("project", "bundle"):
        parser.add_argument(name, type=Path)
    parser.add_argument("strangers", nargs="+")
    given = parser.parse_args()
    engine = edgekiln.load(given.bundle, threads=1)
    data = Dataset.open(given.project / "build/dataset", given.project / "build/prepared")
    pixels = data.pixels(data["test"][:1], engine.manifest.input)
    bare, whole = time_calls([lambda: engine.run(pixels), lambda: engine.predict([pixels[0]])[0].label], 1, 3)
    print(f"bare {bare.ms:.3f} ms, predict {whole.ms:.3f} ms: {whole.ms / bare.ms - 1:+.1%}")

    known = engine.predict([data.folder / sample.file for sample in data["test"]])
    scores = np.array([result.score for result in known])
    right = np.array([result.label in sample.labels for result, sample in zip(known, data["test"], strict=True)])
    error = np.abs(np.bincount((10 * scores).astype(int).clip(max=9), scores - right)).sum() / len(scores)
    print(f"test: mean score {scores.mean():.1%}, right {right.mean():.1%}, calibration error {error:.1%} (ten bins)")
    print(f"test: {np.mean([result.unknown for result in known]):.1%} unknown")
    for folder in given.strangers:
        strangers = engine.predict(pictures_in([folder])[:500])
        area = roc_auc_score([1] * len(known) + [0] * len(strangers), [result.score for result in known + strangers])
        print(f"{folder}: {np.mean([result.unknown for result in strangers]):.1%} unknown, AUROC {area:.2f}")
