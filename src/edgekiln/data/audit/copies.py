"""Finds resized and recompressed copies, without taking look-alikes for them.

Thumbnails propose a few neighbours for each image, so the search stays near linear. The full pictures then decide: a
copy differs a little wherever there is detail, while a scratch or another digit differs a lot in one place.
"""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter

from edgekiln.data.audit.survey import THUMBNAIL
from edgekiln.files import read_json, write_json
from edgekiln.progress import track
from edgekiln.runtime.images import decode_opened, open_image, upright_size
from edgekiln.runtime.manifest import InputSpec
from edgekiln.runtime.parallel import executor_for, map_in_batches

NEIGHBOURS = 3
LARGEST_SIDE = 4096

# All in grey levels, of 255.
OUTLINE_DISTANCE = 2.5
THUMBNAIL_DISTANCE, THUMBNAIL_PEAK = 3.0, 16
SAVED_AGAIN_DISTANCE = 0.5
"""Saving again with the same size and settings changes less than a sensor's noise does between two shots."""
FLAT_PEAK = 8
DETAIL_SHARE = 0.2
"""Of the contrast around a pixel, which resampling and compression may move it by."""


def find_copies(looks: np.ndarray, paths: Mapping[str, str], memory: Path | None = None) -> list[tuple[str, str]]:
    """Pairs of hashes."""
    verdicts: dict[str, bool] = read_json(memory) if memory and memory.exists() else {}
    hashes, sizes, encodings = looks["hash"].astype(str), looks["size"], looks["encoding"]
    pairs = {f"{hashes[one]} {hashes[other]}": (one, other) for one, other in _candidates(looks)}
    jobs = {
        key: (
            paths[hashes[one]],
            paths[hashes[other]],
            bool(encodings[one] == encodings[other] and (sizes[one] == sizes[other]).all()),
        )
        for key, (one, other) in pairs.items()
        if key not in verdicts
    }
    results = map_in_batches(_are_copies, list(jobs.values()), executor_for(2 * len(jobs)))
    verdicts |= dict(zip(jobs, track(results, "comparing", len(jobs)), strict=True))
    if memory:
        write_json(memory, {key: verdicts[key] for key in pairs}, indent=None)
    return [(str(hashes[one]), str(hashes[other])) for key, (one, other) in pairs.items() if verdicts[key]]


def _candidates(looks: np.ndarray) -> list[list[int]]:
    from scipy.spatial import KDTree

    if len(looks) < 2:
        return []
    thumbnails, cell = looks["thumbnail"], THUMBNAIL // 4
    rows = thumbnails.reshape(-1, 4, cell, THUMBNAIL * 3).sum(2, np.uint16)
    outlines = rows.reshape(-1, 16, cell * 3).sum(2, np.float32) / (cell * cell * 3)
    _, nearest = KDTree(outlines, balanced_tree=False).query(
        outlines, NEIGHBOURS + 1, eps=1, distance_upper_bound=4 * OUTLINE_DISTANCE, workers=-1
    )
    pairs = np.stack([np.repeat(np.arange(len(looks)), NEIGHBOURS + 1), nearest.ravel()], 1)
    pairs = np.unique(np.sort(pairs[(pairs[:, 1] < len(looks)) & (pairs[:, 0] != pairs[:, 1])]), axis=0)

    def alike(batch: np.ndarray) -> np.ndarray:
        gaps = np.abs(thumbnails[batch[:, 0]].astype(np.int16) - thumbnails[batch[:, 1]]).reshape(-1, THUMBNAIL**2 * 3)
        return batch[(gaps.mean(1) <= THUMBNAIL_DISTANCE) & (gaps.max(1) <= THUMBNAIL_PEAK)]

    return np.concatenate([alike(batch) for batch in np.array_split(pairs, 1 + len(pairs) // 4096)]).tolist()


def _are_copies(job: tuple[str, str, bool]) -> bool:
    *paths, saved_alike = job
    with open_image(paths[0], paths[0]) as first, open_image(paths[1], paths[1]) as second:
        width, height = min(map(upright_size, (first, second)), key=lambda size: size[0] * size[1])
        scale = min(1, LARGEST_SIDE / max(width, height))
        spec = InputSpec(width=max(1, round(width * scale)), height=max(1, round(height * scale)))
        one, other = (Image.fromarray(decode_opened(image, spec)).convert("L") for image in (first, second))
    if saved_alike and _gap(one, other).mean() > SAVED_AGAIN_DISTANCE:
        return False
    blur = partial(Image.Image.filter, filter=ImageFilter.BoxBlur(1))
    gap = _gap(blur(one), blur(other))
    if gap.max() <= FLAT_PEAK:
        return True
    # The lesser of the two, or a scratch would count as the detail that excuses it.
    detail = np.minimum(_contrast(one), _contrast(other))
    return bool((gap <= FLAT_PEAK + (0 if saved_alike else DETAIL_SHARE) * detail).all())


def _gap(one: Image.Image, other: Image.Image) -> np.ndarray:
    return np.abs(np.asarray(one, np.int16) - np.asarray(other, np.int16))


def _contrast(image: Image.Image) -> np.ndarray:
    from scipy.ndimage import morphological_gradient

    return morphological_gradient(np.asarray(image), size=7)
