"""Images per second on one GPU against timm's train.py with AMP, on made-up images, in epochs after the first.

    python benchmarks/gpu_speed.py path/to/timm/train.py

timm has no ShuffleNet, so train.py is given torchvision's.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import made_up
import torch
from PIL import Image

from edgekiln import zoo
from edgekiln.runtime.parallel import cores, map_ahead
from edgekiln.settings.schema import Recipe
from edgekiln.training import course
from edgekiln.training.team import join

MODELS = {"shufflenet_v2_x1_0": "shufflenet_v2_x1_0", "resnet50": "timm:resnet50"}
IMAGES, BATCH, SIDE, STORED_SIDE, EPOCHS = 12_288, 256, 224, 256, 3

WITH_SHUFFLENET = """
import runpy, sys, timm, torchvision
@timm.models.register_model
def shufflenet_v2_x1_0(pretrained=False, num_classes=1000, **ignored):
    return torchvision.models.shufflenet_v2_x1_0(num_classes=num_classes)
runpy.run_path(sys.argv.pop(1), run_name="__main__")
"""


def ours(architecture: str, scratch: Path) -> float:
    course.SMALLEST_SIDE = SIDE  # Both sides train at full size throughout.
    network, ends = zoo.build(architecture, 3), []
    recipe = Recipe(architecture=architecture, epochs=EPOCHS, batch_size=BATCH, flip=True)
    with join("cuda") as team:
        job = made_up.job(network, team, IMAGES, SIDE, STORED_SIDE)
        job.fit(network, recipe, scratch / "0.pt", lambda curves: ends.append(time.perf_counter()), time.monotonic())
    return IMAGES * (EPOCHS - 1) / (ends[-1] - ends[0])


def peer(script: Path, model: str, scratch: Path) -> float:
    options = f"--model {model} --num-classes 3 --epochs {EPOCHS} -b {BATCH} --img-size {SIDE} --workers {cores()}"
    options += " --amp --channels-last --pin-mem --opt adamw --lr 1e-3"
    (launcher := scratch / "launcher.py").write_text(WITH_SHUFFLENET)
    command = [sys.executable, launcher, script, *options.split(), "--data-dir", scratch, "--output", scratch / "out"]
    log = subprocess.run(command, check=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout
    return float(re.findall(r"Train: .*\(\S+, +([\d.]+)/s\)", log)[-1])


def write_images(folder: Path, count: int) -> None:
    for label in made_up.LABELS:
        (folder / label).mkdir(parents=True)

    def write(number: int) -> None:
        # Enlarged, because noise would decode more slowly than a photo.
        image = Image.fromarray(small[number]).resize((STORED_SIDE, STORED_SIDE))
        image.save(folder / made_up.LABELS[number % 3] / f"{number}.jpg")

    small = made_up.pictures(count, STORED_SIDE // 4)
    list(map_ahead(write, range(count)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("script", type=Path)
    script = parser.parse_args().script
    print(f"{torch.cuda.get_device_name()}, {cores()} cores, batch {BATCH}, {SIDE} px")
    with tempfile.TemporaryDirectory() as folder:
        write_images(Path(folder, "train"), IMAGES)
        write_images(Path(folder, "validation"), 99)
        for model, architecture in MODELS.items():
            mine = ours(architecture, Path(folder))
            print(f"{model}: edgekiln {mine:.0f}/s", flush=True)
            theirs = peer(script, model, Path(folder))
            print(f"{model}: train.py {theirs:.0f}/s, so {mine / theirs:.2f}x", flush=True)
