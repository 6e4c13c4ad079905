"""Small pictures inside the page."""

import base64
import io
from pathlib import Path

from PIL import Image

from edgekiln.errors import ImageError
from edgekiln.runtime.images import decode
from edgekiln.runtime.manifest import InputSpec

SPEC = InputSpec(height=96, width=96, fit="pad")


def thumbnail(path: Path | None) -> str | None:
    """A data URI; None for a file that is absent or unreadable."""
    if path is None:
        return None
    try:
        return data_uri(Image.fromarray(decode(path, SPEC)))
    except ImageError:
        return None


def data_uri(image: Image.Image) -> str:
    image.save(stream := io.BytesIO(), "JPEG", quality=80)
    return f"data:image/jpeg;base64,{base64.b64encode(stream.getvalue()).decode()}"
