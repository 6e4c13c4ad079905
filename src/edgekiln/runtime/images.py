"""The one way from a file, a PIL image or an array to an engine's input."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, NamedTuple

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from edgekiln.errors import ImageError, one_line
from edgekiln.runtime.colour import to_eight_bits, to_srgb
from edgekiln.runtime.manifest import InputSpec

Picture = str | os.PathLike[str] | Image.Image | np.ndarray

MAX_PIXELS = 260_000_000
FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "WEBP", "TIFF", "AVIF", "HEIF", "JPEG2000")

# ImageOps.exif_transpose also rewrites the EXIF block, and fails on some cameras' tags.
UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

pillow_heif.register_heif_opener(thumbnails=False)
if Image.MAX_IMAGE_PIXELS:
    # Pillow's own limit refuses a 200-megapixel phone photo.
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


class Decoded(NamedTuple):
    pixels: np.ndarray
    size: tuple[int, int]
    """The upright picture's own width and height."""


def decode(picture: Picture, spec: InputSpec) -> np.ndarray:
    """uint8 RGB pixels, (height, width, 3)."""
    return decode_sized(picture, spec).pixels


def decode_sized(picture: Picture, spec: InputSpec) -> Decoded:
    if isinstance(picture, np.ndarray):
        if picture.shape == (spec.height, spec.width, 3) and picture.dtype == np.uint8 and spec.region is None:
            return Decoded(picture, (spec.width, spec.height))
        picture = _from_array(picture)
    if isinstance(picture, Image.Image):
        with _named_errors("PIL image"):
            return Decoded(_render(picture, spec), upright_size(picture))
    if not isinstance(picture, str | os.PathLike):
        raise ImageError(f"{type(picture).__name__}: not a picture. Pass a file's path, a PIL image or a uint8 array.")
    return decode_file(picture, os.fspath(picture), spec)


def decode_file(file: str | os.PathLike[str] | IO[bytes], name: str, spec: InputSpec) -> Decoded:
    with open_image(file, name) as image:
        size = upright_size(image)  # Decoding may shrink it.
        return Decoded(decode_opened(image, spec), size)


def decode_opened(image: Image.Image, spec: InputSpec) -> np.ndarray:
    """For an image from `open_image`. A JPEG decodes several times faster at a reduced scale."""
    if image.format in ("JPEG", "MPO"):
        left, top, right, bottom = spec.region or (0, 0, 1, 1)
        needed = math.ceil(spec.width / (right - left)), math.ceil(spec.height / (bottom - top))
        image.draft(None, needed if upright_size(image) == image.size else needed[::-1])
    return _render(image, spec)


def upright_size(image: Image.Image) -> tuple[int, int]:
    """The width and height that a viewer shows. The TIFF reader has already swapped them."""
    sideways = image.format != "TIFF" and image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
    return (image.height, image.width) if sideways else image.size


@contextmanager
def open_image(file: str | os.PathLike[str] | IO[bytes], name: str) -> Iterator[Image.Image]:
    """Reads the header alone. Any fault inside the block becomes an ImageError that gives `name`."""
    with _named_errors(name), Image.open(file, formats=FORMATS) as image:
        if image.width * image.height > MAX_PIXELS:
            raise Image.DecompressionBombError
        yield image


@contextmanager
def _named_errors(name: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise ImageError(f"{name}: no such file. Check the path.") from error
    except UnidentifiedImageError as error:
        raise ImageError(f"{name}: empty, or not an image. Replace or remove it.") from error
    except Image.DecompressionBombError as error:
        raise ImageError(f"{name}: larger than {MAX_PIXELS // 10**6} megapixels. Scale it down.") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise ImageError(f"{name}: unreadable ({one_line(error)}). Replace or remove it.") from error


def _from_array(array: np.ndarray) -> Image.Image:
    channels = array.shape[2:]
    if array.dtype != np.uint8 or array.ndim < 2 or channels not in [(), (1,), (3,), (4,)] or not array.size:
        raise ImageError(
            f"array of {array.dtype} {array.shape}: not a picture. "
            "Pass uint8 RGB as (height, width, 3), RGBA as (height, width, 4) or grey as (height, width)."
        )
    return Image.fromarray(array[..., 0] if channels == (1,) else array)


def _render(image: Image.Image, spec: InputSpec) -> np.ndarray:
    image.load()  # The TIFF reader applies the orientation as it loads, and then drops the tag.
    turn = UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    profile = image.info.get("icc_profile")
    image = to_eight_bits(image, spec.white)
    if turn is not None:
        image = image.transpose(turn)
    if spec.region:
        left, top, right, bottom = np.multiply(spec.region, image.size * 2)
        image = image.crop((math.floor(left), math.floor(top), math.ceil(right), math.ceil(bottom)))
    size = (spec.width, spec.height)
    if spec.fit == "crop":
        return np.asarray(to_srgb(ImageOps.fit(image, size, Image.Resampling.BILINEAR), profile))
    if spec.fit == "pad":
        scale = min(spec.width / image.width, spec.height / image.height)
        size = (max(1, round(image.width * scale)), max(1, round(image.height * scale)))
    image = to_srgb(image.resize(size, Image.Resampling.BILINEAR, reducing_gap=3), profile)
    return np.asarray(ImageOps.pad(image, (spec.width, spec.height)) if spec.fit == "pad" else image)
