"""What a task builds around a classifier's layers. Each system is a class that takes an Order."""

import math
from dataclasses import dataclass

from edgekiln.runtime.noise import NOISE
from edgekiln.settings.design import Design

STRIDE = 32
"""An input's sides are multiples of it."""


@dataclass(frozen=True)
class Kind:
    """What can be said of a system without loading PyTorch."""

    builder: str
    task: str
    side: int
    """Its input size, unless the pictures are smaller."""
    needs: tuple[tuple[str, str], ...] = ()
    """Modules, each with the extra that brings it."""


_COCO = (("pycocotools", "detect"),)
_OPENCV = (*_COCO, ("cv2", "rcnn"))
SYSTEMS = {
    "fcos": Kind("edgekiln.zoo.systems.fcos:Fcos", "detect", 320, _COCO),
    "faster_rcnn": Kind("edgekiln.zoo.systems.regions:FasterRcnn", "detect", 320, _COCO),
    "fast_rcnn": Kind("edgekiln.zoo.systems.regions:FastRcnn", "detect", 320, _OPENCV),
    "rcnn": Kind("edgekiln.zoo.systems.regions:Rcnn", "detect", 320, _OPENCV),
    "single_box": Kind("edgekiln.zoo.systems.single_box:SingleBox", "detect", 224, _COCO),
    "captioner": Kind("edgekiln.zoo.systems.captioner:Captioner", "caption", 224, (("sacrebleu", "caption"),)),
    "gan": Kind("edgekiln.zoo.systems.gan:Gan", "generate", 64),
}


def own_size(design: Design, picture_side: int) -> tuple[int, int] | None:
    """A system is built for one size."""
    if not design.system:
        return None
    side = min(SYSTEMS[design.system].side, STRIDE * math.ceil(picture_side / STRIDE))
    return side, side


def noise_bytes(design: Design, labels: int) -> int:
    """What it takes in place of a picture, if anything."""
    return NOISE + labels * (design.conditional and labels > 1) if design.system == "gan" else 0
