"""One pass that decodes every image: is it readable, and what does it look like?"""

import zlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from edgekiln.errors import ImageError
from edgekiln.files import whole_file
from edgekiln.progress import track
from edgekiln.runtime.colour import is_deep, white_level
from edgekiln.runtime.images import decode_opened, open_image
from edgekiln.runtime.manifest import InputSpec
from edgekiln.runtime.parallel import executor_for, map_in_batches

THUMBNAIL = 16
FRAMING_SAMPLE = 256
LARGEST_SIDE = 2048

LOOK = np.dtype(
    [
        ("hash", "S32"),
        ("size", np.int32, 2),
        ("encoding", np.uint32),  # Of the format, and of a JPEG's quality.
        ("thumbnail", np.uint8, (THUMBNAIL, THUMBNAIL, 3)),
    ]
)


@dataclass(frozen=True)
class Survey:
    looks: np.ndarray
    """A LOOK for each readable image, in the order of their hashes."""
    faults: dict[str, str]
    """Why each of the others is unreadable, by hash."""


def native_spec(paths: Sequence[str], framing: InputSpec) -> InputSpec:
    """`framing` at about the size and depth of the first pictures, rounded so that it seldom moves as more come."""
    sides, white = [], 1
    for path in paths[:FRAMING_SAMPLE]:
        with suppress(ImageError), open_image(path, path) as image:
            sides.append(max(image.size))
            white = white_level(image, white) if is_deep(image) else white
    left, top, right, bottom = framing.region or (0, 0, 1, 1)
    usual = np.percentile(sides or [1], 90, method="higher") * max(right - left, bottom - top)
    side = min(LARGEST_SIDE, np.ceil(usual) if len(set(sides)) == 1 else 32 * np.ceil(usual / 32))
    return framing.model_copy(update={"height": int(side), "width": int(side), "white": white})


def _look(spec: InputSpec, job: tuple[str, str, bool]) -> tuple[tuple[object, ...], np.ndarray | None] | str:
    key, path, pixels_wanted = job
    try:
        with open_image(path, "") as image:
            size, encoding = image.size, zlib.crc32(repr((image.format, getattr(image, "quantization", 0))).encode())
            pixels = decode_opened(image, spec)
    except ImageError as error:
        return str(error).removeprefix(": ")
    thumbnail = Image.fromarray(pixels).resize((THUMBNAIL, THUMBNAIL), Image.Resampling.BILINEAR, reducing_gap=4)
    return (key, size, encoding, np.asarray(thumbnail)), pixels if pixels_wanted else None


def survey(
    paths: Mapping[str, str],
    spec: InputSpec,
    memory: Path | None = None,
    wanted: Callable[[str], bool] = lambda key: False,
    keep: Callable[[str, np.ndarray], None] = lambda key, pixels: None,
) -> Survey:
    """`paths` is by hash. Images in `memory` are not decoded again; of the rest, `keep` gets the `wanted` pixels."""
    earlier = np.load(memory) if memory and memory.exists() else np.empty(0, LOOK)
    earlier = earlier[np.isin(earlier["hash"], np.array(list(paths), "S32"))]
    seen = set(earlier["hash"].astype(str).tolist())
    jobs = [(key, path, wanted(key)) for key, path in paths.items() if key not in seen]
    looks, faults, count = np.concatenate([earlier, np.empty(len(jobs), LOOK)]), {}, len(earlier)
    results = map_in_batches(partial(_look, spec), jobs, executor_for(len(jobs)))
    for (key, _, _), result in zip(jobs, track(results, "decoding", len(jobs)), strict=True):
        if isinstance(result, str):
            faults[key] = result
            continue
        looks[count], pixels = result
        count += 1
        if pixels is not None:
            keep(key, pixels)
    looks = looks[np.argsort(looks["hash"][:count])]
    if memory:
        with whole_file(memory) as scratch, scratch.open("wb") as file:
            np.save(file, looks)
    return Survey(looks, faults)
