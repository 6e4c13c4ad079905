"""A caption project's champion on test, against the best constant caption and against PyTorch.

    python benchmarks/captions.py PROJECT BUNDLE

The constant is chosen on test itself, which favours it: among all training captions and all that the engine writes.
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np
import torch
from sacrebleu import BLEU

from edgekiln.data.dataset import Dataset
from edgekiln.release.outputs import ModelFolder
from edgekiln.release.trained import load_trained
from edgekiln.runtime.captions import caption_in
from edgekiln.runtime.engine import Engine
from edgekiln.runtime.words import words_of
from edgekiln.tasks.caption import bleu

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("project", "bundle"):
        parser.add_argument(name, type=Path)
    given = parser.parse_args()
    data, engine = (
        Dataset.open(given.project / "build/dataset", given.project / "build/prepared"),
        Engine.open(given.bundle),
    )
    test, model = data["test"], ModelFolder(given.project / "build/models" / engine.manifest.model)
    pixels = data.pixels(test, engine.manifest.input)
    said = [engine.answer_for(one).caption for one in pixels]
    with torch.no_grad():
        network = load_trained(model.train, len(data.labels)).module
        rows = np.concatenate([network(batch).numpy() for batch in torch.tensor(pixels).split(16)])
    same = sum(caption == caption_in(row, data.labels) for caption, row in zip(said, rows, strict=True))
    print(f"engine: BLEU-4 {bleu(said, test)}; {len(set(said))} different captions; {same} of {len(test)} as PyTorch's")

    most = max(len(sample.captions) for sample in test)
    references = [[" ".join(words_of(s.captions[at % len(s.captions)])) for s in test] for at in range(most)]
    scorer = BLEU(tokenize="none", references=references)
    written = Counter(" ".join(words_of(caption)) for sample in data["train"] for caption in sample.captions)
    best = max({*written, *said}, key=lambda caption: scorer.corpus_score([caption] * len(test), None).score)
    print(f'the best constant, "{best}": {bleu([best] * len(test), test)}')
    print(*(f"{name}: {score}" for name, score in model.scores().items()), sep="\n")
