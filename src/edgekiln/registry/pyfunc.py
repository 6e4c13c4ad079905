"""What `mlflow.pyfunc.load_model` and `mlflow models serve` run."""

import base64
import io
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from edgekiln.errors import BundleError, EdgekilnError, ImageError, SettingsError
from edgekiln.runtime.bundle import read_manifest
from edgekiln.runtime.engine import Engine
from edgekiln.runtime.images import Decoded, decode_file, decode_sized
from edgekiln.runtime.manifest import InputSpec
from edgekiln.runtime.results import Classification

TAKES = "Send image files as bytes or base64 text, or RGB pixels from 0 to 255 as (images, height, width, 3)."


def _load_pyfunc(engines: str) -> "Model":
    """The fastest verified engine that runs here."""
    timed = {folder: latency.ms for folder in Path(engines).iterdir() if (latency := read_manifest(folder).latency)}
    fault: EdgekilnError = BundleError("this version has no verified engine. Add onnxruntime to targets.")
    for folder in sorted(timed, key=timed.__getitem__):
        try:
            return Model(Engine.open(folder))
        except EdgekilnError as error:
            fault = error
    raise fault


class Model:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> Any:
        """A DataFrame with a row per picture."""
        import pandas
        from mlflow.exceptions import MlflowException

        try:
            return pandas.DataFrame([self._row(item) for item in _items(model_input, self.engine.manifest.input)])
        except (ImageError, SettingsError) as error:
            raise MlflowException.invalid_parameter_value(str(error)) from error

    def _row(self, item: Any) -> dict[str, Any]:
        if self.engine.manifest.input.noise:
            (drawing,) = self.engine.predict([item])
            drawing.image.save(png := io.BytesIO(), "PNG")
            return drawing.fields() | {"png": base64.b64encode(png.getvalue()).decode()}
        result = self.engine.answer_for(*self._decoded(item))
        return result.fields() | ({"unknown": result.unknown} if isinstance(result, Classification) else {})

    def _decoded(self, item: Any) -> Decoded:
        spec = self.engine.manifest.input
        if isinstance(item, os.PathLike | Image.Image):
            return decode_sized(item, spec)
        if isinstance(item, str):
            # Never a path: a server would read its own files for whoever asked.
            try:
                item = base64.b64decode("".join(item.split()), validate=True)
            except ValueError as error:
                raise ImageError(f"text that is not base64: not a picture. {TAKES}") from error
        if isinstance(item, bytes | bytearray):
            return decode_file(io.BytesIO(item), "the bytes sent", spec)
        pixels = np.asarray(item)
        # JSON has no uint8.
        return decode_sized(
            pixels.astype(np.uint8) if pixels.dtype.kind == "i" and not (pixels >> 8).any() else pixels, spec
        )


def _items(given: Any, spec: InputSpec) -> Iterator[Any]:
    if hasattr(given, "keys"):  # A DataFrame, or a dict of columns.
        if len(columns := list(given.keys())) != 1:
            raise ImageError(f"{len(columns)} columns, where one is expected. {TAKES}")
        given = given[columns[0]]
    if isinstance(given, np.ndarray) and (given.dtype.kind in "OSU" or spec.noise):
        given = given.ravel()
    elif isinstance(given, np.ndarray) and given.ndim != 4:
        given = [given]
    yield from [given] if isinstance(given, int | str | bytes | os.PathLike | Image.Image) else given
