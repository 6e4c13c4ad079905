"""`edgekiln explain`: writes each method's pictures into a folder."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from edgekiln.errors import ImageError, SettingsError, suggest
from edgekiln.explain.drawing import around_grey, overlay, sheet, tile
from edgekiln.explain.occlusion import occlusion_map
from edgekiln.files import whole_file
from edgekiln.progress import note, track
from edgekiln.runtime.backends import GRAPH_FILE
from edgekiln.runtime.bundle import read_bundle
from edgekiln.runtime.engine import Engine
from edgekiln.runtime.images import decode
from edgekiln.runtime.results import Classification, result_type

if TYPE_CHECKING:
    from edgekiln.explain.inside import Inside

UNITS = 8
Written = Iterator[tuple[Path, str]]
"""Each file, with what it shows."""


@dataclass
class Explainer:
    bundle: Path
    files: list[str]
    out: Path
    label: str | None = None
    layer: int | None = None
    units: Sequence[int] = ()

    def __post_init__(self) -> None:
        self._manifest = read_bundle(self.bundle)
        if not issubclass(result_type(self._manifest), Classification):
            raise SettingsError(f"{self.bundle}: `explain` is for classifiers, not `{self._manifest.task}`.")
        self.unreadable: set[int] = set()
        if self.label is not None and self.label not in (labels := self._manifest.labels):
            raise SettingsError(f'--label: this engine has no "{self.label}". {suggest(self.label, labels)}')

    def write(self, method: str) -> Written:
        if method == "filters":
            filters = self._inside.filters()
            page = sheet([tile(around_grey(one), 48) for one in filters])
            yield self._saved(page, "filters.png"), f"the first layer's {len(filters)} filters"
        elif method == "deconvnet":
            yield from self._projections()
        else:
            yield from self._maps(method)

    @cached_property
    def _inside(self) -> Inside:
        from edgekiln.explain.inside import Inside
        from edgekiln.targets.in_torch import TorchGraph

        spec = self._manifest.input
        return Inside(TorchGraph.open(self.bundle / GRAPH_FILE), np.zeros((spec.height, spec.width, 3), np.uint8))

    def _decoded(self, number: int) -> np.ndarray:
        return decode(self.files[number], self._manifest.input)

    def _readable(self, title: str) -> Iterator[tuple[int, np.ndarray]]:
        for number in track(range(len(self.files)), title, len(self.files)):
            try:
                yield number, self._decoded(number)
            except ImageError as error:
                if number not in self.unreadable:
                    note(f"error: {error}")
                self.unreadable.add(number)

    @cached_property
    def _names(self) -> list[str]:
        """Numbered, if pictures from different folders share a name."""
        stems = [Path(file).stem[:120] for file in self.files]
        distinct = len({stem.casefold() for stem in stems}) == len(stems)
        return stems if distinct else [f"{number + 1}-{stem}" for number, stem in enumerate(stems)]

    def _maps(self, method: str) -> Written:
        manifest = self._manifest
        # Grad-CAM needs only the graph, so it also explains an engine that cannot run here.
        engine = Engine.open(self.bundle) if method == "occlusion" else None
        for number, pixels in self._readable(method):
            answer = (
                engine.answer_for(pixels) if engine else result_type(manifest)(self._inside.scores(pixels), manifest)
            )
            output = manifest.labels.index(answer.label if self.label is None else self.label)
            if engine is None:
                heat = self._inside.grad_cam(pixels, output)
            else:
                heat = occlusion_map(engine.run, pixels, output, exclusive=manifest.thresholds is None)
            shown = f"{manifest.labels[output]} {answer.scores[output]:.3f}, in {self.files[number]}"
            yield self._saved(overlay(pixels, heat), f"{self._names[number]}.{method}.png"), shown

    def _projections(self) -> Written:
        numbers = [number for number, _ in self._readable("reading")]
        if not numbers:
            return
        layer = (2 * len(self._inside.layers) + 2) // 3 if self.layer is None else self.layer
        pictures = map(self._decoded, track(numbers, "deconvnet", len(numbers)))
        found = self._inside.excitations(pictures, lambda row: self._decoded(numbers[row]), layer, self.units or UNITS)
        for unit, excitations in found.items():
            projections, patches = [], []
            for one in excitations:
                top, left, bottom, right = one.box
                projections.append(tile(around_grey(one.projection[top:bottom, left:right])))
                patches.append(tile(self._decoded(numbers[one.picture])[top:bottom, left:right]))
            page = sheet([sheet(projections), sheet(patches)], 2)
            strongest = self.files[numbers[excitations[0].picture]]
            shown = f"layer {layer} of {len(self._inside.layers)}; most excited by {strongest}"
            yield self._saved(page, f"layer{layer}-unit{unit}.deconvnet.png"), shown

    def _saved(self, picture: Image.Image, name: str) -> Path:
        with whole_file(self.out / name) as scratch:
            picture.save(scratch, "PNG")
        return self.out / name
