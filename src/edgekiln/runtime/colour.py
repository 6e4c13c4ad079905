"""From any depth, palette, transparency and colour profile to the sRGB that a viewer shows."""

import io
from functools import lru_cache

import numpy as np
from PIL import Image, ImageCms


def is_deep(image: Image.Image) -> bool:
    return image.mode.startswith(("I", "F"))


def to_eight_bits(image: Image.Image, least_white: int) -> Image.Image:
    """An opaque L, RGB or CMYK image. Transparent parts lie on white."""
    if is_deep(image):
        return _scale_deep_grey(image, white_level(image, least_white))
    if image.has_transparency_data:
        return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA")).convert("RGB")
    if image.mode in ("L", "RGB", "CMYK"):
        return image
    return image.convert("L" if image.mode == "1" else "RGB")


def white_level(image: Image.Image, least: int = 1) -> int:
    """A few fixed levels, not the picture's own range, so that brightness compares between pictures."""
    # Cameras put 12 bits in a 16-bit file without saying so.
    levels = (1, 255, 4095, 65535) if image.mode == "F" else (4095, 65535, 2**31 - 1)
    brightest = max(least, np.nanmax(np.asarray(image)))
    return next((level for level in levels if brightest <= level), levels[-1])


def _scale_deep_grey(image: Image.Image, white: int) -> Image.Image:
    values = np.asarray(image)
    grey = np.nan_to_num(values * np.float32(255 / white)).round().clip(0, 255).astype(np.uint8)
    if "transparency" in image.info:
        grey[values == image.info["transparency"]] = 255
    return Image.fromarray(grey)


def to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    transform = _transform(profile, image.mode) if profile and isinstance(profile, bytes) else None
    if transform:
        return transform.apply(image)
    return image if image.mode == "RGB" else image.convert("RGB")


@lru_cache(maxsize=16)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if "sRGB" in (source.profile.profile_description or ""):
            return None
        # Without its one-pixel cache, a transform can be shared between threads.
        return ImageCms.buildTransform(
            source, ImageCms.createProfile("sRGB"), mode, "RGB", flags=ImageCms.Flags.NOCACHE
        )
    except (OSError, ImageCms.PyCMSError):
        return None  # Viewers, too, ignore a profile that is broken or made for another mode.
