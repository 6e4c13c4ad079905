"""The pictures that `edgekiln predict --draw` saves."""

import re
from collections import Counter
from pathlib import Path
from typing import Any

from edgekiln.errors import SettingsError
from edgekiln.files import whole_file
from edgekiln.runtime.manifest import Manifest
from edgekiln.runtime.results import result_type


class Sketchbook:
    def __init__(self, folder: Path, manifest: Manifest) -> None:
        if not hasattr(result_type(manifest), "draw"):
            raise SettingsError(f"--draw: a `{manifest.task}` engine has nothing to draw. Leave it out.")
        self._folder, self._generated, self._uses = folder, bool(manifest.input.noise), Counter[str]()

    def save(self, result: Any, request: str) -> dict[str, str]:
        """Returns the field that names the file. Pictures with one name are numbered."""
        if self._generated:
            stem = re.sub(r"[^\w-]", "_", "-".join(filter(None, [result.label, str(result.seed)])))
            field, suffix, kind = "file", "png", "PNG"
        else:
            stem, field, suffix, kind = Path(request).stem, "drawn", "boxes.jpg", "JPEG"
        self._uses[(stem := stem[-60:]).casefold()] += 1
        number = f" ({uses})" if (uses := self._uses[stem.casefold()]) > 1 else ""
        with whole_file(path := self._folder / f"{stem}{number}.{suffix}") as scratch:
            result.draw(request).save(scratch, kind, quality=90, subsampling=0)
        return {field: str(path)}
