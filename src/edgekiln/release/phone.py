"""What a bundle adds for an app that has neither Python nor Pillow."""

import math
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from edgekiln.data.dataset import Dataset
from edgekiln.release.scoring import run_over
from edgekiln.runtime.backends import Runner
from edgekiln.runtime.bundle import labels_file
from edgekiln.runtime.images import decode_opened, open_image, upright_size
from edgekiln.runtime.manifest import Description, InputSpec
from edgekiln.runtime.parallel import map_ahead
from edgekiln.runtime.replay import synthetic_pixels
from edgekiln.tasks.judge import Judge, Outcome

LABELS = "labels.txt"
PICTURE = "check.bmp"
PIXELS = "check_pixels.rgb"
SCORES = "check_scores.txt"
PHONE_FILES = (LABELS, PICTURE, PIXELS, SCORES)

# Not square, so that a wrong fit shows. At this width a BMP's rows need no padding.
PICTURE_SIZE = (320, 200)


def _plain_bilinear(pixels: np.ndarray, size: tuple[int, int], share: tuple[float, float] = (1, 1)) -> np.ndarray:
    """The middle `share` of the width and height, at `size`. Each result reads four pixels, however far it shrinks."""
    for axis, count, kept in zip((1, 0), size, share, strict=True):
        side = pixels.shape[axis]
        centres = (0.5 + kept * ((np.arange(count) + 0.5) / count - 0.5)) * side - 0.5
        before = np.floor(centres).astype(int)
        weight = (centres - before).reshape(-1, *[1] * (2 - axis))
        first, second = (pixels.take(index, axis, mode="clip") for index in (before, before + 1))
        pixels = (1 - weight) * first + weight * second
    return pixels.round().astype(np.uint8)


def decode_as_phone(file: Path, spec: InputSpec) -> np.ndarray:
    """The framing of `decode`, from the whole picture, without antialiasing."""
    with open_image(file, str(file)) as image:
        width, height = upright_size(image)
        pixels = decode_opened(image, InputSpec(height=height, width=width, white=spec.white))
    left, top, right, bottom = np.multiply(spec.region or (0, 0, 1, 1), (width, height) * 2)
    pixels = pixels[math.floor(top) : math.ceil(bottom), math.floor(left) : math.ceil(right)]
    height, width = pixels.shape[:2]
    size, scales = (spec.width, spec.height), (spec.width / width, spec.height / height)
    if spec.fit == "crop":
        return _plain_bilinear(pixels, size, (scales[0] / max(scales), scales[1] / max(scales)))
    if spec.fit == "pad":
        inner = max(1, round(width * min(scales))), max(1, round(height * min(scales)))
        return np.asarray(ImageOps.pad(Image.fromarray(_plain_bilinear(pixels, inner)), size))
    return _plain_bilinear(pixels, size)


def write_phone_files(bundle: Path, description: Description, run: Runner) -> None:
    (bundle / LABELS).write_bytes(labels_file(description.labels))
    if description.input.noise:
        pixels = synthetic_pixels(description.input)[0]
    else:
        # Smooth, so that any sound resize gives nearly the same pixels, and only a real mistake stands out.
        colours = synthetic_pixels(InputSpec(height=4, width=4))[0]
        Image.fromarray(_plain_bilinear(colours, PICTURE_SIZE)).save(bundle / PICTURE)
        pixels = decode_as_phone(bundle / PICTURE, description.input)
    (bundle / PIXELS).write_bytes(pixels.tobytes())
    (bundle / SCORES).write_bytes("".join(f"{score:.9g}\n" for score in run(pixels[None])[0]).encode())


def measure_as_phone(run: Runner, spec: InputSpec, dataset: Dataset, split: str, judge: Judge) -> Outcome:
    samples = dataset[split]
    images = map_ahead(lambda file: decode_as_phone(file, spec), dataset.files(samples))
    scores = run_over(run, images, len(samples), f"{split} as a phone")
    return judge.measure(scores, samples)
