"""From any depth, palette, transparency and colour profile to the sRGB that a viewer shows."""

import io
from functools import lru_cache

import numpy as np
from PIL import ExifTags, Image, ImageCms


def to_eight_bits(image: Image.Image) -> Image.Image:
    """An opaque L, RGB or CMYK image. Transparent parts lie on white."""
    if image.mode.startswith(("I", "F")):
        return _scale_deep_grey(image)
    if image.has_transparency_data:
        return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA")).convert("RGB")
    if image.mode in ("L", "RGB", "CMYK"):
        return image
    return image.convert("L" if image.mode == "1" else "RGB")


def _scale_deep_grey(image: Image.Image) -> Image.Image:
    """By the file's depth, not by the picture's own range, so that brightness compares between pictures."""
    values = np.asarray(image)
    if image.mode == "F":
        white = next((level for level in (1, 255) if np.nanmax(values) <= level), 65535)
    else:
        bits = getattr(image, "tag_v2", {}).get(ExifTags.Base.BitsPerSample, (16,))[0]
        white = 2 ** (bits if bits < 16 or values.max() > 65535 else 16) - 1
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
