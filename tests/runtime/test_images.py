"""Every format gives the picture that a viewer shows."""

import numpy as np
import pytest
from PIL import Image, ImageCms, ImageOps
from support import COLOURS, SHARED, needs_shared, picture

from edgekiln.errors import ImageError
from edgekiln.runtime import images
from edgekiln.runtime.images import decode
from edgekiln.runtime.manifest import InputSpec

SPEC = InputSpec(height=24, width=32)
FORMATS = SHARED / "formats"


@pytest.fixture
def scene():
    image = picture(COLOURS["red"], 1, (160, 96))
    image.paste((0, 0, 250), (0, 0, 40, 32))
    return image


def distance(one, other, spec=SPEC):
    return np.abs(decode(one, spec).astype(int) - decode(other, spec)).mean()


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF", "HEIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_rotated_photo_is_turned_upright(scene, tmp_path, kind, orientation):
    undo = scene.copy()
    undo.getexif()[0x0112] = {6: 8, 8: 6}.get(orientation, orientation)
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(np.asarray(ImageOps.exif_transpose(undo))).save(tmp_path / "photo.PNG", kind, exif=exif.tobytes())
    assert distance(tmp_path / "photo.PNG", scene) < 4
    with Image.open(tmp_path / "photo.PNG") as opened:
        assert images.upright_size(opened) == scene.size and distance(opened, scene) < 4


@pytest.mark.parametrize(("mode", "kind"), [("CMYK", "JPEG"), ("P", "GIF"), ("RGBA", "PNG"), ("YCbCr", "TIFF")])
def test_colour_mode_keeps_its_colours(scene, tmp_path, mode, kind):
    (scene.quantize() if mode == "P" else scene.convert(mode)).save(tmp_path / "a", kind)
    assert distance(tmp_path / "a", scene) < 3


@pytest.mark.parametrize(("white", "dtype"), [(4095, np.uint16), (65535, np.uint16), (1, np.float32)])
def test_deep_grey_is_scaled_not_clipped(scene, tmp_path, white, dtype):
    Image.fromarray((np.asarray(scene.convert("L")) / 255 * white).astype(dtype)).save(tmp_path / "a.tif")
    assert distance(tmp_path / "a.tif", scene.convert("L")) < 1


def test_dark_frame_of_a_16_bit_data_set_stays_dark():
    dark = Image.fromarray(np.full((8, 8), 2570, np.uint16))
    assert decode(dark, SPEC.model_copy(update={"white": 65535})).max() == 10


def test_transparency_lies_on_white():
    assert decode(Image.new("RGBA", (8, 8), (9, 9, 9, 0)), SPEC).min() == 255


def test_colour_profile_is_applied_and_a_broken_one_ignored(scene, tmp_path):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    red_as_blue = profile.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")
    scene.save(
        tmp_path / "a.png", icc_profile=red_as_blue.replace("sRGB".encode("utf-16-be"), "mine".encode("utf-16-be"))
    )
    scene.save(tmp_path / "b.png", icc_profile=b"broken")
    assert distance(tmp_path / "a.png", np.asarray(scene)[..., ::-1]) < 1
    assert distance(tmp_path / "b.png", scene) == 0


@pytest.mark.parametrize(("fit", "seen"), [("squash", True), ("pad", True), ("crop", False)])
def test_only_crop_cuts_off_a_mark_at_the_edge(fit, seen):
    strip = np.zeros((40, 200, 3), np.uint8)
    strip[:, :8] = 255
    pixels = decode(strip, SPEC.model_copy(update={"fit": fit}))
    assert pixels.shape == (24, 32, 3) and (pixels.max() > 100) == seen


def test_region_is_cut_from_the_upright_picture(scene):
    assert (decode(scene, SPEC.model_copy(update={"region": (0, 0, 0.25, 0.3)})) == (0, 0, 250)).all()


def test_limit_lies_above_a_200_megapixel_photo(tmp_path):
    Image.new("L", (16320, 12240), 77).save(tmp_path / "phone.jpg", quality=30)
    assert abs(decode(tmp_path / "phone.jpg", SPEC).mean() - 77) < 2
    (tmp_path / "huge.pgm").write_bytes(b"P5 30000 30000 255 ")
    with pytest.raises(ImageError, match="larger than 260 megapixels"):
        decode(tmp_path / "huge.pgm", SPEC)


@needs_shared
def test_every_shared_format_decodes_to_a_picture():
    files = [path for path in FORMATS.glob("*/*") if not path.name.startswith("LICENSE")]
    assert len(files) > 70
    assert [path.name for path in files if np.ptp(decode(path, InputSpec(height=200, width=200))) == 0] == []


@needs_shared
def test_shared_files_of_one_picture_agree():
    for path in FORMATS.glob("exif/*.jpg"):
        assert distance(path, FORMATS / "exif/Landscape_1.jpg") < 3, path.name
    for path in FORMATS.glob("pillow/hopper.*"):
        assert distance(path, FORMATS / "pillow/hopper.png") < 8, path.name
    assert distance(FORMATS / "pillow/hopper_16bit.pgm", FORMATS / "pillow/hopper_gray.jpg") < 8
    assert distance(FORMATS / "pillow/pil_sample_cmyk.jpg", FORMATS / "pillow/pil_sample_rgb.jpg") < 8
