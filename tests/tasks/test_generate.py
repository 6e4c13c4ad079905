import json

import mlflow
import numpy as np
import pytest
from PIL import Image
from support import COLOURS, error_line, read, without, write_files

import edgekiln
from edgekiln.data.dataset import Dataset
from edgekiln.errors import SettingsError
from edgekiln.release.scoring import judge_of
from edgekiln.runtime.manifest import InputSpec
from edgekiln.runtime.noise import noise_for

pytestmark = pytest.mark.long

MODEL = "build/models/dcgan"


@pytest.fixture(scope="module")
def generator(ship, discs):
    settings = {"train__input_size": 32, "train__epochs": 8, "train__batch_size": 16}
    return ship("generate", discs, "dcgan", ["onnxruntime", "openvino"], **settings)


def test_it_draws_the_colour_that_is_asked_for(generator):
    engine = edgekiln.load(generator / "bundle")
    for label, colour in COLOURS.items():
        means = [np.mean(one.image, (0, 1)) for one in engine.predict(range(10), label=label)]
        assert np.mean(means, 0).argmax() == np.argmax(colour)
    scores = read(generator / MODEL / "evaluate/metrics.json")
    assert scores["test_judge"]["value"] > 0.95 and scores["test_recognised"]["value"] > 0.8
    assert "above real ones" in (generator / "build/report/index.html").read_text()


def test_metric_prefers_real_pictures_to_one_repeated_and_to_the_wrong_class(generator):
    data = Dataset.open(generator / "build/dataset", generator / "build/prepared")
    judge, val = judge_of(data, generator / MODEL / "export"), data["val"]
    pools = {label: [one for one in data["train"] if one.labels == (label,)] for label in COLOURS}
    other = dict(zip(COLOURS, [*COLOURS][1:] + [*COLOURS][:1], strict=True))

    def rows(choose):
        chosen = [choose(place, sample.labels[0]) for place, sample in enumerate(val)]
        return data.pixels(chosen, data.prepared.input((32, 32))).reshape(len(val), -1) / 255

    real, repeated = rows(lambda place, label: pools[label][place]), rows(lambda place, label: pools[label][0])
    swapped = rows(lambda place, label: pools[other[label]][place])
    assert judge.measure(real, val).score.value > 0.8 > 0.4 > judge.measure(repeated, val).score.value
    assert judge.measure(swapped, val).score.value < 0.05
    assert judge.extras(repeated, val)["variety"].value < 0.01 < 0.7 < judge.extras(real, val)["variety"].value


def test_predict_saves_the_same_picture_for_the_same_seed(generator, tmp_path, monkeypatch):
    absent = ["torch", "onnx", "scipy"]
    lines = without(
        absent, "predict", generator / "bundle", "red:7", "red:8", "--json", cwd=tmp_path
    ).stdout.splitlines()
    assert json.loads(lines[0]) == {"file": "generated/red-7.png", "seed": 7, "label": "red"}
    seven, eight = (np.asarray(Image.open(tmp_path / json.loads(line)["file"])) for line in lines)
    assert np.array_equal(seven, edgekiln.load(generator / "bundle").predict(7, "red")[0].image)
    assert seven.shape == (32, 32, 3) and not np.array_equal(seven, eight)
    assert 'Did you mean "red"' in error_line("predict", generator / "bundle", "Red:7", cwd=tmp_path)
    assert "is not a seed" in error_line("predict", generator / "bundle", "a.jpg", cwd=tmp_path)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{generator}/mlflow.db")
    assert mlflow.pyfunc.load_model("models:/p@champion").predict(np.array([7, 8]))["seed"].tolist() == [7, 8]


def test_seed_means_the_same_bytes_in_every_release():
    # SHAKE128 of the empty string, from FIPS 202's examples.
    assert noise_for("", 1, InputSpec(height=32, width=32, noise=102)).tobytes().hex().startswith("7f9c2ba4e88f827d")


@pytest.mark.slow
def test_pictures_without_classes_train_a_generator_that_takes_no_label(ship, tmp_path):
    source = write_files(tmp_path, [f"{number}.png" for number in range(60)])
    engine = edgekiln.load(ship("generate", source, "dcgan", train__epochs=2) / "bundle")
    assert [(one.label, one.image.size) for one in engine.predict([3])] == [(None, (64, 64))]
    with pytest.raises(SettingsError, match="not conditional"):
        engine.predict(3, "red")
