"""Selective search (Uijlings et al., 2013), for R-CNN and Fast R-CNN.

An engine has one input. So the proposals ride in rows below the picture, a byte for each edge, from 0 to 255.
"""

import math
from importlib.util import find_spec

import numpy as np

from edgekiln.errors import UnavailableError
from edgekiln.runtime.backends import missing_extra

LEAST_SHARE = 0.02


def proposal_rows(count: int, width: int) -> int:
    return math.ceil(4 * count / (3 * width))


def propose(picture: np.ndarray, count: int) -> np.ndarray:
    """uint8 (count, 4): left, top, right and bottom. Zeros fill it up."""
    if not find_spec("cv2"):
        raise UnavailableError(missing_extra("OpenCV", "rcnn"))
    import cv2

    if not hasattr(cv2, "ximgproc"):
        raise UnavailableError("this OpenCV has no selective search. Replace it with opencv-contrib-python-headless.")
    search = cv2.ximgproc.segmentation.createSelectiveSearchSegmentation()
    search.setBaseImage(np.ascontiguousarray(picture[..., ::-1]))
    search.switchToSingleStrategy(100)
    # OpenCV ranks them by unseeded random numbers.
    rectangles = np.unique(np.reshape(search.process(), (-1, 4)), axis=0) / np.tile(picture.shape[1::-1], 2)
    rectangles = rectangles[rectangles[:, 2:].min(1) >= LEAST_SHARE]
    rectangles = rectangles[np.argsort(rectangles[:, 2:].prod(1), kind="stable")]
    kept = rectangles[np.linspace(0, len(rectangles) - 1, min(count, len(rectangles))).round().astype(int)]
    boxes = np.zeros((count, 4), np.uint8)
    boxes[: len(kept)] = (255 * np.hstack([kept[:, :2], kept[:, :2] + kept[:, 2:]])).round()
    return boxes


def with_proposals(pixels: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    rows = np.zeros((len(pixels), proposal_rows(boxes.shape[1], pixels.shape[2]), *pixels.shape[2:]), np.uint8)
    rows.reshape(len(pixels), -1)[:, : boxes[0].size] = boxes.reshape(len(pixels), -1)
    return np.concatenate([pixels, rows], 1)
