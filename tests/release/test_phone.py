import struct

import numpy as np
import pytest
import torch
from PIL import ExifTags, Image
from support import prepared

from edgekiln.release.phone import PHONE_FILES, decode_as_phone, measure_as_phone, write_phone_files
from edgekiln.release.scoring import measure
from edgekiln.runtime.images import decode
from edgekiln.runtime.manifest import Description, InputSpec
from edgekiln.tasks import task_for


def mean_colour(pixels):
    return (pixels.mean((1, 2)) / 255).astype(np.float32)


@pytest.mark.parametrize("size", [(9, 14), (70, 90), (1, 1)])
def test_resize_is_bilinear_without_antialiasing(tmp_path, size):
    noise = np.random.default_rng(0).integers(0, 256, (50, 61, 3), np.uint8)
    Image.fromarray(noise).save(tmp_path / "noise.png")
    planes = torch.tensor(noise).permute(2, 0, 1)[None].double()
    expected = torch.nn.functional.interpolate(planes, size, mode="bilinear", antialias=False)[0].permute(1, 2, 0)
    pixels = decode_as_phone(tmp_path / "noise.png", InputSpec(height=size[0], width=size[1]))
    np.testing.assert_allclose(pixels, expected, atol=0.501)


@pytest.mark.parametrize("fit", ["squash", "crop", "pad"])
@pytest.mark.parametrize("region", [None, (0.1, 0.45, 0.83, 0.7)])
@pytest.mark.parametrize("orientation", [1, 6])
def test_smooth_picture_is_framed_as_the_decoder_frames_it(tmp_path, fit, region, orientation):
    colours = Image.fromarray(np.random.default_rng(0).integers(0, 256, (3, 3, 3), np.uint8))
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    colours.resize((301, 170), Image.Resampling.BILINEAR).save(file := tmp_path / "smooth.png", exif=exif)
    spec = InputSpec(height=48, width=64, fit=fit, region=region)
    assert np.abs(decode_as_phone(file, spec).astype(int) - decode(file, spec)).mean() < 0.5


def test_an_app_can_check_itself_with_no_library(tmp_path):
    spec = InputSpec(height=48, width=64, fit="crop")
    write_phone_files(tmp_path, Description(task="classify", labels=["r", "g", "b"], input=spec), mean_colour)
    assert sorted(path.name for path in tmp_path.iterdir()) == sorted(PHONE_FILES)

    bitmap = (tmp_path / "check.bmp").read_bytes()
    width, height = struct.unpack_from("<ii", bitmap, 18)
    picture = np.frombuffer(bitmap, np.uint8, offset=54).reshape(height, width, 3)[::-1, :, ::-1]
    pixels = np.fromfile(tmp_path / "check_pixels.rgb", np.uint8).reshape(48, 64, 3).astype(int)
    assert np.abs(decode(picture, spec) - pixels).max() <= 4
    squashed = decode(picture, spec.model_copy(update={"fit": "squash"}))
    for mistake in squashed, pixels[..., ::-1], pixels[::-1], pixels[:, ::-1]:
        assert np.abs(mistake - pixels).max() > 30

    scores = [float(line) for line in (tmp_path / "check_scores.txt").read_text().splitlines()]
    np.testing.assert_array_equal(np.float32(scores), mean_colour(pixels[None])[0])


def test_line_breaks_in_a_label_do_not_shift_the_others(tmp_path):
    labels = ["two\nlines", "a\r\nb\u2028c\n", "café"]
    description = Description(task="classify", labels=labels, input=InputSpec(height=8, width=8))
    write_phone_files(tmp_path, description, mean_colour)
    assert (tmp_path / "labels.txt").read_bytes().decode() == "two lines\na b c\ncafé\n"


def test_engine_that_aliasing_fools_scores_lower_as_a_phone(tmp_path):
    random = np.random.default_rng(0)
    for label, low, high in ("flat", 120, 136), ("grainy", 0, 256):
        (tmp_path / "source" / label).mkdir(parents=True)
        for number in range(12):
            noise = random.integers(low, high, (96, 96, 3), np.uint8)
            Image.fromarray(noise).save(tmp_path / "source" / label / f"{number}.png")
    dataset, spec = prepared(tmp_path / "source", tmp_path), InputSpec(height=8, width=8)

    def by_contrast(pixels):
        """Antialiasing leaves a little contrast in the grainy pictures, and aliasing a lot."""
        grainy = 3 < pixels.std() < 15
        return np.float32([[not grainy, grainy]])

    assert measure(by_contrast, spec, dataset, "train").score.value == 1
    outcome = measure_as_phone(by_contrast, spec, dataset, "train", task_for(dataset.prepared))
    assert (outcome.by_label["flat"][0], outcome.by_label["grainy"][0]) == (1, 0)
