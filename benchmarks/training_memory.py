"""The training process's own memory against the number of images. Mapped files, which the system can drop, stay out.

    python benchmarks/training_memory.py

One taught epoch of ShuffleNet v2 0.5 at 32 px, on made-up images of 128 px in a mapped file. Linux only.
"""

import re
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import made_up
import numpy as np

from edgekiln import zoo
from edgekiln.settings.schema import Recipe
from edgekiln.training.lessons import Lessons
from edgekiln.training.team import join

MODEL = "shufflenet_v2_x0_5"


def peak_megabytes(count: int) -> int:
    sizes = []

    def watch() -> None:
        while True:
            sizes.append(int(re.search(r"RssAnon:\s+(\d+)", Path("/proc/self/status").read_text())[1]) >> 10)
            time.sleep(0.05)

    threading.Thread(target=watch, daemon=True).start()
    with tempfile.TemporaryDirectory() as folder, join("cpu") as team:

        def mapped(name: str, dtype: type, *shape: int) -> np.ndarray:
            return np.memmap(Path(folder, name), dtype, "w+", shape=(count, *shape))

        job = made_up.job(network := zoo.build(MODEL, 3), team, count, side=32, stored_side=1)
        job.images.store = mapped("store", np.uint8, 128, 128, 3)
        arrays = mapped("embeddings", np.float16, 384), mapped("maps", np.float16, 12, 12, 64), np.empty((0, 3))
        recipe = Recipe(architecture=MODEL, epochs=1, batch_size=256, flip=True, precision="fp32")
        replace(job, lessons=Lessons(*arrays, 1)).fit(network, recipe, Path(folder, "0.pt"), lambda curves: None, 0)
    return max(sizes)


if __name__ == "__main__":
    for count in (3_000, 30_000):
        with ProcessPoolExecutor(1) as process:
            print(f"{count} images: {process.submit(peak_megabytes, count).result()} MB", flush=True)
