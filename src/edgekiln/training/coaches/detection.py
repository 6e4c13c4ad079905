"""Trains a detector on random views, whose boxes move with them."""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torchvision.ops import box_area

from edgekiln.progress import track
from edgekiln.runtime.detection import FIELDS, MOST_BOXES
from edgekiln.runtime.parallel import map_ahead
from edgekiln.runtime.proposals import propose, with_proposals
from edgekiln.tasks.detect import boxes_in_view
from edgekiln.training.augment import Augmentation, augmented, draw_frames
from edgekiln.training.coaches.coach import Coach, Learner
from edgekiln.training.optimizer import Optimizer
from edgekiln.training.precision import quickest_type
from edgekiln.training.schedule import Defaults

# A reflection would show objects that have no box.
SCENES = Augmentation(area=(0.5, 1.5), shift=0.05, light=0.2, padding="zeros")
WHOLE = Augmentation(area=(1, 1), stretch=0)
LEAST_VISIBLE, LEAST_PIXELS = 0.3, 2
LEARNT, MIRROR_DROP, LEAST_BOXES = 0.65, 0.2, 5
"""Two labels that are each other's mirror image score about a half each until they are told apart."""


def seen_through(boxes: Tensor, frame: Tensor, extent: Tensor) -> tuple[Tensor, Tensor]:
    """From shares of the picture to the pixels of an upright view, with which of them still show."""
    corners = ((2 * boxes.view(-1, 2, 2) - 1 - frame[:, 2]) / frame.diagonal() + 1) / 2
    whole = corners.sort(1).values.reshape(-1, 4)
    cut = whole.clamp(0, 1)
    pixels = cut * extent
    large = (pixels[:, 2:] - pixels[:, :2]).amin(1) >= LEAST_PIXELS
    return pixels, large & (box_area(cut) >= LEAST_VISIBLE * box_area(whole))


class DetectionCoach(Coach):
    defaults = Defaults(
        title="training", images=8_000, least_epochs=10, most_epochs=100, batch_size=8, learning_rate=1.5e-3
    )

    def prepare(self, resumed: bool) -> None:
        backbone, layers = self.system.backbone, self.recipe.layers
        if self.images.network.origin and layers != "all":
            for layer in [backbone] if layers == "head" else backbone.early():
                layer.requires_grad_(False)
        numbers = {label: number for number, label in enumerate(self.data.labels)}
        self._truth = [boxes_in_view(sample, self.spec, numbers) for sample in self.data["train"]]
        if self.system.proposals:
            found = map_ahead(lambda row: propose(self.images.store[row], self.system.proposals), self.images.rows)
            self._proposals = np.stack(list(track(found, "selective search", len(self.images.rows))))

    def learners(self) -> dict[str, Learner]:
        return {"detector": Optimizer(self.system, self.system.heads(), quickest_type(self.team.device))}

    def losses(self, indices: np.ndarray) -> Iterator[tuple[str, Tensor]]:
        how, size = WHOLE if self.recipe.crops == "none" else SCENES, self.system.size
        frames = draw_frames(len(indices), size, how, self._flips, self.team.device)
        with torch.autocast(self.team.device.type, enabled=False):
            images = self.images.network.normalise(augmented(self.images.stored(indices), frames, size, how))
        targets = []
        for index, frame in zip(indices, frames, strict=True):
            truth = self.on_device(self._truth[index][self._truth[index][:, 5] == 0])
            boxes, shown = seen_through(truth[:, :4].contiguous(), frame, self.system.extent)
            targets.append({"boxes": boxes[shown], "labels": truth[shown, 4].long()})
            if self.system.proposals:
                boxes, shown = seen_through(self.on_device(self._proposals[index]) / 255, frame, self.system.extent)
                targets[-1]["proposals"] = boxes[shown]
        yield "detector", self.system.loss(images, targets)

    @property
    def _flips(self) -> bool:
        return self.decisions.get("flip", False) if self.recipe.flip is None else self.recipe.flip

    @cached_property
    def _val_proposals(self) -> dict[int, np.ndarray]:
        own = self.team.share(np.arange(len(self.images.val)))
        found = map_ahead(lambda index: propose(self.images.val[index], self.system.proposals), own)
        return dict(zip(own, track(found, "selective search", len(own)), strict=True))

    def answers(self, indices: np.ndarray, mirrored: bool = False) -> Tensor:
        pixels = self.images.val[indices, :, :: -1 if mirrored else 1]
        if self.system.proposals:
            boxes = np.stack([self._val_proposals[index] for index in indices])
            if mirrored:
                boxes[..., [0, 2]] = 255 - boxes[..., [2, 0]]
            rows = torch.cat([self.system(one[None]) for one in self.on_device(with_proposals(pixels, boxes))])
        else:
            rows = self.system(self.on_device(pixels))
        if mirrored:
            found = rows[:, : MOST_BOXES * FIELDS].view(len(rows), -1, FIELDS)
            found[..., [0, 2]] = 1 - found[..., [2, 0]]
        return rows

    def review(self, judge: Any) -> float:
        """Mirror images come into use once they have been seen to keep their labels."""
        found = judge.evaluate(self.validation(self.answers), self.data["val"])
        counted = np.array([one.boxes.sum() >= LEAST_BOXES for one in found.matches])
        plain = found.precisions[0, counted]
        if self.recipe.flip is None and "flip" not in self.decisions and counted.any() and plain.min() >= LEARNT:
            mirrored = judge.evaluate(self.validation(partial(self.answers, mirrored=True)), self.data["val"])
            self.decisions["flip"] = bool((plain - mirrored.precisions[0, counted]).max() < MIRROR_DROP)
        return float(np.nan_to_num(np.nanmean(found.precisions[0])))
