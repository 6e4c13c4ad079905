"""`prepare` against torchvision's ImageFolder, as the data grows, and after adding 1% more images.

    python benchmarks/prepare_speed.py PHOTOS [--side 96] [--counts 10000,100000]

Every image is another random cut of one of PHOTOS. Each stage runs as a whole process, imports included; ImageFolder
is timed without its imports.
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

from edgekiln.runtime.listing import pictures_in
from edgekiln.runtime.parallel import cores, map_ahead
from edgekiln.runtime.timing import processor

STEPS = {
    "plan": "--project . --out build/plan",
    "ingest": "--plan build/plan/ingest.json --cache build/cache --out build/dataset",
    "prepare": "--plan build/plan/prepare.json --dataset build/dataset --cache build/cache --out build/prepared",
}


def write_images(photos: list[Image.Image], folder: Path, numbers: range, size: tuple[int, int]) -> None:
    grain = np.random.default_rng(0).integers(0, 256, (size[1], size[0], 3), np.uint8)

    def write(number: int) -> None:
        photo, cut = photos[number % len(photos)], np.random.default_rng(number).uniform(0, 0.35, 4)
        box = np.multiply([cut[0], cut[1], 1 - cut[2], 1 - cut[3]], photo.size * 2)
        image = photo.resize(size, Image.Resampling.BILINEAR, tuple(box))
        (folder / str(number % 10)).mkdir(parents=True, exist_ok=True)
        # An enlarged picture lacks a sensor's grain, and would decode faster than a camera's.
        Image.blend(image, Image.fromarray(grain), 0.04).save(folder / f"{number % 10}/{number}.jpg", quality=90)

    list(map_ahead(write, numbers))


def step(project: Path, name: str) -> tuple[float, float]:
    """Seconds, and the peak resident megabytes of the process and its workers together."""
    started, peak = time.perf_counter(), 0
    process = psutil.Popen(["edgekiln", "step", name, *STEPS[name].split()], cwd=project, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        try:
            peak = max(peak, sum(one.memory_info().rss for one in [process, *process.children()]))
            process.wait(0.1)
        except (psutil.TimeoutExpired, psutil.NoSuchProcess):
            continue
    if process.returncode:
        raise SystemExit(f"{name} failed in {project}")
    return time.perf_counter() - started, peak / 1e6


def run_steps(source: Path, title: str) -> float:
    project = source.with_name("project")
    if not project.exists():
        subprocess.run(["edgekiln", "init", project, "--data", source], check=True, capture_output=True)
    figures = {name: step(project, name) for name in STEPS}
    print(f"{title:34}", *(f"{name} {s:6.2f} s {mb:4.0f} MB;" for name, (s, mb) in figures.items()), flush=True)
    return figures["prepare"][0]


def image_folder_seconds(source: Path) -> float:
    from torch.utils.data import DataLoader
    from torchvision import datasets, transforms

    started = time.perf_counter()
    images = datasets.ImageFolder(source, transforms.Compose([transforms.Resize((256, 256)), transforms.ToTensor()]))
    for _ in DataLoader(images, batch_size=8, num_workers=cores()):
        pass
    return time.perf_counter() - started


def main(folder: str, side: int, counts: str, camera: int) -> None:
    photos = [Image.open(file).convert("RGB") for file in pictures_in([folder])]
    print(f"{cores()} cores, {processor()}")
    if camera:
        with tempfile.TemporaryDirectory() as scratch:
            write_images(photos, source := Path(scratch, "source"), range(camera), (4032, 3024))
            ours, theirs = run_steps(source, f"{camera} photos of 12 megapixels"), image_folder_seconds(source)
            print(f"ImageFolder {theirs:.1f} s: prepare is {theirs / ours:.1f}x", flush=True)
    for count in map(int, filter(None, counts.split(","))):
        with tempfile.TemporaryDirectory() as scratch:
            write_images(photos, source := Path(scratch, "source"), range(count), (side, side))
            full = run_steps(source, f"{count} images of {side} px")
            write_images(photos, source, range(count, count + count // 100), (side, side))
            print(f"{run_steps(source, '1% more') / full:.1%} of the full prepare", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", metavar="PHOTOS")
    parser.add_argument("--side", type=int, default=96)
    parser.add_argument("--counts", default="10000,100000")
    parser.add_argument("--camera", type=int, default=200, help="how many 12-megapixel photos")
    main(**vars(parser.parse_args()))
