"""The device side of `generate`. A row of scores is a picture, (height, width, 3), from 0 to 1."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from PIL import Image

from edgekiln.errors import SettingsError, suggest
from edgekiln.runtime.engine import Engine
from edgekiln.runtime.manifest import InputSpec, Manifest
from edgekiln.runtime.noise import is_conditional, noise_for
from edgekiln.runtime.results import Result

FEATURES = "discriminator"
"""The part that turns pictures into the discriminator's features."""
JUDGE = "judge"
"""The part that the generator was scored with."""


def pictures_of(rows: np.ndarray, spec: InputSpec) -> np.ndarray:
    return (255 * np.nan_to_num(rows).clip(0, 1)).round().astype(np.uint8).reshape(-1, spec.height, spec.width, 3)


@dataclass(frozen=True, eq=False, repr=False)
class Drawing(Result):
    seed: int = 0
    label: str | None = None

    @staticmethod
    def fits(manifest: Manifest, width: int) -> bool:
        return width == 3 * manifest.input.height * manifest.input.width

    @staticmethod
    def witness(rows: np.ndarray) -> np.ndarray:
        return np.exp(2 * rows)

    @property
    def image(self) -> Image.Image:
        return Image.fromarray(pictures_of(self.scores, self.manifest.input)[0])

    def draw(self, picture: object = None) -> Image.Image:
        return self.image

    def fields(self) -> dict[str, Any]:
        return {"seed": self.seed, "label": self.label}

    def __str__(self) -> str:
        return self.label or "-"


class Generator(Engine):
    drawn_to = "generated"

    def predict(self, seeds: Any, label: str | None = None) -> list[Drawing]:  # type: ignore[override]
        """A picture for each seed: a whole number, or text such as `cat:7`. Without a label, the seed picks one."""
        return [self._drawn(seed, label) for seed in ([seeds] if isinstance(seeds, Integral | str) else seeds)]

    def stream(self, seeds: Iterable[Any]) -> Iterator[Drawing]:
        return (self._drawn(seed, None) for seed in seeds)

    @staticmethod
    def requests(arguments: Iterable[str]) -> list[str]:
        return list(arguments)

    @staticmethod
    def example(file: str) -> str:
        return "0"

    def _drawn(self, request: object, label: object) -> Drawing:
        spec, labels = self.manifest.input, self.manifest.labels
        if not isinstance(request, Integral | str) or not (
            match := re.fullmatch(r"(?:(.+):)?([0-9]{1,30})", str(request))
        ):
            raise SettingsError(f'"{str(request)[:80]}" is not a seed. Give a whole number such as 7, or LABEL:7.')
        seed, asked = int(match[2]), match[1] or (None if label is None else str(label))
        if not is_conditional(spec):
            if asked is not None:
                raise SettingsError("this generator is not conditional, so it takes no label. Give only a seed.")
        elif asked is None:
            asked = labels[seed % len(labels)]
        elif asked not in labels:
            raise SettingsError(f'the model has no class "{asked}". {suggest(asked, labels)}')
        noise = noise_for(seed, 0 if asked is None else labels.index(asked), spec)
        return Drawing(self.run(noise[None])[0], self.manifest, (spec.width, spec.height), seed, asked)
