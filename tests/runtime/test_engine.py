import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image
from support import error_line, python, read, run

import edgekiln
from edgekiln.errors import BundleError, ImageError
from edgekiln.files import file_hash


@pytest.fixture
def spare(bundle, tmp_path):
    return shutil.copytree(bundle, tmp_path / "bundle")


def test_paths_images_and_arrays_get_the_same_answer(bundle, discs):
    engine, file = edgekiln.load(bundle, threads=1), discs / "green/1.png"
    with Image.open(file) as image:
        results = engine.predict([str(file), file, image, np.asarray(image)])
    assert engine.input_size == (32, 32)
    assert {(result.label, result.score) for result in results} == {("green", results[0].score)}
    top = results[0].top(5)
    assert top[0] == ("green", results[0].score) and sum(score for _, score in top) == pytest.approx(1, abs=1e-3)


def test_opencv_frames_have_an_option_that_leaves_files_alone(bundle, discs):
    engine, file = edgekiln.load(bundle), discs / "red/1.png"
    frame = np.asarray(Image.open(file))[..., ::-1]
    with_alpha = np.dstack([frame, np.full_like(frame[..., 0], 255)])
    results = engine.predict([file, frame, with_alpha], bgr=True)
    assert {(result.label, result.score) for result in results} == {("red", results[0].score)}
    assert engine.predict(frame)[0].label == "blue"


def test_threads_get_their_own_answers(project, discs):
    files = sorted(discs.glob("*/1?.png"))
    for folder in project.glob("build/models/test_resnet/engines/*/*/"):
        engine = edgekiln.load(folder)
        with ThreadPoolExecutor(8) as pool:
            together = [results[0].score for results in pool.map(engine.predict, files * 10)]
        assert together == [result.score for result in engine.predict(files)] * 10


def test_manifest_accuracy_is_what_predict_gives(project, bundle):
    engine, test = edgekiln.load(bundle), read(project / "build/prepared/splits.json")["splits"]["test"]
    files = [next(project.glob(f"build/dataset/images/*/{sample['hash']}.*")) for sample in test]
    right = [[result.label] == sample["labels"] for result, sample in zip(engine.predict(files), test, strict=True)]
    assert engine.manifest.metrics["test"].value == pytest.approx(np.mean(right))


@pytest.mark.parametrize("array", [np.zeros((32, 32, 3)), np.zeros((3, 32, 32), np.uint8), np.zeros(5, np.uint8)])
def test_array_that_could_be_misread_is_refused(bundle, array):
    with pytest.raises(ImageError, match="Pass uint8 RGB"):
        edgekiln.load(bundle).predict([array])


def test_predict_labels_a_folder_and_names_what_it_cannot_read(bundle, discs, tmp_path):
    shutil.copy(discs / "red/0.png", tmp_path / "a.PNG")
    (tmp_path / "b.jpg").write_text("not a picture")
    (tmp_path / "._a.png").write_text("clutter")
    result = run("edgekiln", "predict", bundle, tmp_path, discs / "blue/0.png", "gone.jpg", "--json", check=False)
    lines = [json.loads(line) for line in result.stdout.splitlines()]
    assert [line.get("label") for line in lines] == ["red", None, "blue", None] and result.returncode == 1
    assert set(lines[0]) - {"unknown"} == {"file", "label", "score"} and set(lines[1]) == {"file", "error"}
    assert "no such file" in lines[3]["error"]


@pytest.mark.parametrize("name", ["manifest.json", "graph.onnx", "replay.npz"])
@pytest.mark.parametrize("damage", ["cut", "remove"])
def test_damaged_bundle_is_refused(spare, name, damage):
    (spare / name).write_bytes((spare / name).read_bytes()[:-20])
    if damage == "remove":
        (spare / name).unlink()
    with pytest.raises(BundleError, match=f"{name}.*edgekiln pull"):
        edgekiln.load(spare)


def test_damaged_bundle_is_one_line(spare, discs):
    (spare / "graph.onnx").write_bytes(b"")
    assert "wrong checksum" in error_line("predict", spare, discs / "red/0.png")
    assert "Traceback" in run("edgekiln", "predict", spare, "x", "--debug", check=False).stderr


def test_engine_that_computes_other_results_never_answers(spare):
    with np.load(spare / "replay.npz") as stored:
        np.savez(spare / "replay", **{**stored, "scores": np.roll(stored["scores"], 1, axis=1) ** 3})
    manifest = read(spare / "manifest.json")
    manifest["checksums"]["replay.npz"] = file_hash(spare / "replay.npz")
    (spare / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(BundleError, match="computes other results"):
        edgekiln.load(spare)


@pytest.mark.parametrize(
    ("change", "message"), [({"format": 99}, "Upgrade"), ({"checksums": {"../secret": "0"}}, "not a valid manifest")]
)
def test_foreign_manifest_is_refused(spare, change, message):
    (spare / "manifest.json").write_text(json.dumps(read(spare / "manifest.json") | change))
    with pytest.raises(BundleError, match=message):
        edgekiln.load(spare)


WITHOUT_TRAINING_STACK = """
import sys
sys.modules.update(dict.fromkeys(["torch", "timm", "onnx", "openvino", "dvc", "sklearn", "scipy", "pandas", "jinja2"]))
from edgekiln.cli.main import app
name, bundle, picture = sys.argv[1:]
pull = ["pull", name, "--target", "onnxruntime", "-o", bundle]
for command in pull, ["predict", bundle, picture], ["bench", name, "--images", picture.rsplit("/", 2)[0]], ["doctor"]:
    assert not app(command, standalone_mode=False)
"""


def test_device_commands_need_no_training_stack(project, discs, tmp_path):
    output = python(WITHOUT_TRAINING_STACK, project.name, tmp_path, discs / "red/0.png", cwd=project).stdout
    assert "\tred " in output and " ms" in output and "mlflow.db" in output
