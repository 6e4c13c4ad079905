import json
import shutil

import mlflow
import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw
from support import edit, error_line, picture, read, run, run_stages, stage_command, trained_weights, wait_for, without
from torchvision.ops import box_iou

import edgekiln
from edgekiln import zoo
from edgekiln.data.index import Box, Sample
from edgekiln.errors import BundleError, SettingsError, UnavailableError
from edgekiln.files import file_hash, write_json
from edgekiln.project.load import load_project
from edgekiln.release.graph import open_graph
from edgekiln.runtime.detection import FIELDS, MOST_BOXES, detections_in, placement
from edgekiln.runtime.images import decode
from edgekiln.runtime.manifest import Description, InputSpec
from edgekiln.settings.design import Design
from edgekiln.targets import Source
from edgekiln.targets.suppression import fit_for
from edgekiln.tasks.detect import Detect
from edgekiln.training.augment import augmented, draw_frames
from edgekiln.training.coaches.detection import SCENES, seen_through
from edgekiln.zoo.systems.suppression import Suppression

RECIPE = "fcos_mobilenet"
MODEL = f"build/models/{RECIPE}"
QUICK = {"train__epochs": 8, "train__batch_size": 16, "train__learning_rate": 0.006}


@pytest.fixture(scope="module")
def detector(ship, shapes):
    return ship("detect", shapes, RECIPE, ["onnxruntime", "openvino", "tensorrt-rtx"], **QUICK)


def truth_of(shapes, number):
    content = read(shapes / "boxes.json")
    return [
        (content["categories"][one["category_id"]]["name"], [x, y, x + width, y + height])
        for one in content["annotations"]
        for x, y, width, height in [one["bbox"]]
        if one["image_id"] == number
    ]


def share_found(engine, shapes, pictures, zoom=(1, 1)):
    found = [
        any(
            box.label == label
            and box_iou(torch.tensor([box.xyxy]), torch.tensor([edges]) * torch.tensor(zoom * 2)) > 0.5
            for box in result.boxes
        )
        for number, result in enumerate(engine.predict(pictures))
        for label, edges in truth_of(shapes, number)
    ]
    return np.mean(found)


def test_engine_learns_passes_the_gate_and_tries_int8(detector):
    fp32, manifest = read(detector / MODEL / "evaluate/metrics.json"), read(detector / "bundle/manifest.json")
    assert fp32["test"]["metric"] == "mAP@0.5" and 0.8 < fp32["test"]["value"] > fp32["test_map_50_95"]["value"]
    assert manifest["metrics"]["val"]["value"] >= fp32["val"]["value"] - 0.01
    for target in "onnxruntime", "openvino":
        trials = read(detector / MODEL / f"engines/{target}/trials.json")
        assert max(trial["val"]["value"] for trial in trials if "int8" in trial["name"]) > 0.7


def test_boxes_come_in_the_pixels_of_the_upright_original(detector, shapes, tmp_path):
    engine, files = edgekiln.load(detector / "bundle"), []
    (exif := Image.Exif())[274] = 6
    for number in range(20):
        files.append(tmp_path / f"{number}.jpg")
        Image.open(shapes / f"{number:04}.png").resize((960, 360)).rotate(90, expand=True).save(files[-1], exif=exif)
    assert share_found(engine, shapes, files, (10, 5)) > 0.8
    assert share_found(engine, shapes, [np.asarray(Image.open(shapes / f"{n:04}.png")) for n in range(20)]) > 0.8


def test_predict_prints_and_draws_without_the_training_packages(detector, shapes, tmp_path):
    absent = ["torch", "onnx", "scipy", "pycocotools", "cv2"]
    file = shapes / "0001.png"
    lines = without(
        absent, "predict", detector / "bundle", file, file, "--json", "--draw", tmp_path
    ).stdout.splitlines()
    first, second = map(json.loads, lines)
    assert first["boxes"][0].keys() == {"label", "score", "xyxy"} and first["drawn"] != second["drawn"]
    changed = np.abs(np.asarray(Image.open(first["drawn"]), int) - np.asarray(Image.open(file))).max(2) > 60
    left, _, right, bottom = map(int, first["boxes"][0]["xyxy"])
    assert changed[bottom - 1 : bottom + 1, left:right].any(0).mean() > 0.5


def test_target_without_suppression_gives_the_same_boxes_through_the_host(detector, shapes):
    bundle, pixels = (
        detector / MODEL / "engines/tensorrt-rtx/fp32",
        decode(shapes / "0001.png", InputSpec(height=64, width=64)),
    )
    assert b"NonMaxSuppression" in (detector / MODEL / "export/graph.onnx").read_bytes()
    assert b"NonMaxSuppression" not in (bundle / "graph.onnx").read_bytes() and (bundle / "engine.plan").exists()
    inside, outside = (open_graph(folder)(pixels[None]) for folder in (detector / MODEL / "export", bundle))
    assert len(detections_in(inside[0])) and np.allclose(inside, outside, atol=1e-5)


def test_engine_that_computes_wrongly_is_refused(detector, tmp_path):
    bundle = shutil.copytree(detector / "bundle", tmp_path / "bundle")
    with np.load(bundle / "replay.npz") as stored:
        np.savez(bundle / "replay", pixels=stored["pixels"], scores=np.sqrt(stored["scores"]) ** 0.2)
    (manifest := read(bundle / "manifest.json"))["checksums"]["replay.npz"] = file_hash(bundle / "replay.npz")
    write_json(bundle / "manifest.json", manifest)
    with pytest.raises(BundleError, match="computes other results"):
        edgekiln.load(bundle)


def test_device_scores_it_mlflow_serves_it_and_the_report_shows_boxes(detector, shapes, monkeypatch):
    (line,) = run("edgekiln", "bench", detector / "bundle", "--images", shapes, "--json").stdout.splitlines()
    assert json.loads(line)["score"]["value"] > 0.8
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{detector}/mlflow.db")
    served = mlflow.pyfunc.load_model("models:/p@champion").predict([(shapes / "0001.png").read_bytes()])
    assert served["boxes"][0][0]["label"] in dict(truth_of(shapes, 1))
    page = (detector / "build/report/index.html").read_text()
    assert "AP@0.5" in page and page.count(" missed, ") >= 4
    assert "is for classifiers" in error_line("explain", detector / "bundle", shapes / "0001.png")


@pytest.mark.slow
def test_mirror_images_are_used_only_where_they_keep_their_labels(detector, start, tmp_path):
    assert read(detector / MODEL / "train/training.json")["schedule"]["flip"] is True
    random = np.random.default_rng(0)
    for number in range(300):
        image, (x, y) = picture((110, 110, 110), number, (64, 64)), random.integers(0, 34, 2).tolist()
        base, tip = (x, x + 30)[:: 1 if number % 2 else -1]
        ImageDraw.Draw(image).polygon([(base, y), (base, y + 30), (tip, y + 15)], "red")
        image.save(tmp_path / f"{number}.png")
        (tmp_path / f"{number}.txt").write_text(f"{number % 2} {(x + 15) / 64} {(y + 15) / 64} {30 / 64} {30 / 64}")
    run_stages(project := start("detect", tmp_path, RECIPE, **QUICK), "plan", "ingest", "prepare", "teach", "train")
    assert read(project / MODEL / "train/training.json")["schedule"]["flip"] is False


@pytest.mark.long
def test_killed_training_resumes_to_the_same_weights(start, shapes):
    from subprocess import Popen

    settings = {"train__epochs": 2, "train__input_size": 32, "train__batch_size": 64, "train__checkpoint_seconds": 0}
    run_stages(project := start("detect", shapes, RECIPE, **settings), "plan", "ingest", "prepare", "teach", "train")
    expected, checkpoint = trained_weights(project, RECIPE), project / f"build/cache/checkpoints/train/{RECIPE}/0.pt"
    with Popen(stage_command(project, "train"), cwd=project) as training:
        wait_for(lambda: checkpoint.exists() and torch.load(checkpoint)["state"]["phase"]["step"] > 2)
        training.kill()
    assert checkpoint.exists()
    run_stages(project, "train")
    assert trained_weights(project, RECIPE) == expected


@pytest.mark.parametrize("fit", ["squash", "crop", "pad"])
@pytest.mark.parametrize("region", [None, (0.2, 0.1, 0.9, 0.8)])
def test_placement_is_where_the_decoder_puts_a_box(fit, region):
    (image := Image.new("RGB", (300, 200))).paste("white", box := (120, 50, 180, 130))
    spec = InputSpec(height=96, width=64, fit=fit, region=region)
    scale, offset = placement(spec, image.size)
    seen = Image.fromarray(decode(image, spec)[..., 0] > 127).getbbox()
    assert (box * scale + offset) * (64, 96, 64, 96) == pytest.approx(seen, abs=1)


def test_boxes_move_with_the_random_view():
    torch.manual_seed(0)
    (pixels := torch.zeros(16, 64, 96, 3, dtype=torch.uint8))[:, 16:40, 24:42] = 255
    frames = draw_frames(16, (64, 96), SCENES, True, torch.device("cpu"))
    for view, frame in zip(augmented(pixels, frames, (64, 96), SCENES), frames, strict=True):
        box = torch.tensor([[24 / 96, 16 / 64, 42 / 96, 40 / 64]])
        (moved,), (shown,) = seen_through(box, frame, torch.tensor([96, 64, 96, 64]))
        assert not shown or moved.tolist() == pytest.approx(Image.fromarray(view[0].numpy() > 128).getbbox(), abs=1)


def test_suppression_is_by_label():
    table = [[0, 0, 0.5, 0.5, 0.9, 0], [0, 0, 0.5, 0.45, 0.8, 0.7], [0.5, 0.5, 1.2, 1, 0.6, 0.05]]
    rows = Suppression(3, 2, 0.5, 0.1)(torch.tensor(table).view(1, -1)).numpy()
    assert np.allclose(
        detections_in(rows[0]), [[0, 0, 0.5, 0.5, 0.9, 0], [0, 0, 0.5, 0.45, 0.7, 1], [0.5, 0.5, 1, 1, 0.6, 0]]
    )


def test_map_on_a_case_worked_by_hand():
    judge = Detect(None, Description(task="detect", labels=["a", "b"], input=InputSpec(height=32, width=32)), {})
    boxes = Box("a", 0, 0, 5, 5), Box("a", 5, 5, 10, 10), Box("a", 5, 0, 10, 5, ignored=True)
    samples = [Sample("", "", ("a",), boxes=boxes, frame=(10, 10)), Sample("", "", (), frame=(10, 10))]
    rows = np.zeros((2, MOST_BOXES, FIELDS), np.float32)
    rows[0, :3] = [[0.5, 0, 1, 0.5, 0.95, 0], [0, 0, 0.5, 0.5, 0.9, 0], [0.5, 0.5, 1, 1, 0.4, 0]]
    rows[1, :2] = [[0, 0, 0.5, 0.5, 0.7, 0], [0, 0, 1, 1, 0.2, 0]]
    rows = rows.reshape(2, -1)
    # Ignored, right, wrong, right, wrong: a precision of 1 up to half the recall, and then of 2/3.
    expected = (51 + 50 * 2 / 3) / 101
    assert judge.measure(rows, samples).by_label == {"a": (pytest.approx(expected), 2)}
    assert judge.evaluate(rows, samples).matches[0].precision(np.ones(2), 0) == pytest.approx(expected)
    assert judge.thresholds(rows, samples) == pytest.approx([0.3, 0.5])
    assert judge.doubts(rows, samples) == [(0, ""), (pytest.approx(0.7), "another a")]
    assert judge.measure(0 * rows, samples).score.value == 0


@pytest.mark.parametrize("architecture", ["squeezenet1_1", "shufflenet_v2_x0_5", "timm:mobilenetv4_conv_small"])
def test_zoo_backbones_carry_a_two_stage_detector(architecture):
    detector = zoo.build(architecture, 2, size=(64, 96), design=Design(system="faster_rcnn")).module.train()
    targets = [
        {"boxes": torch.tensor([[8.0, 8, 40, 40]])[:count], "labels": torch.ones(count).long()} for count in (1, 0)
    ]
    detector.loss(torch.randn(2, 3, 64, 96), targets).backward()
    assert next(detector.backbone.parameters()).grad.any()
    assert detector.eval()(detector.example(3)).shape == (3, MOST_BOXES * FIELDS + 3)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"task": "classify"}, "this recipe is for `detect`, and the task is `classify`"),
        ({"models": ["resnet18"]}, "models --task detect"),
        ({"train__mixup": 0.2}, "no use for `mixup`"),
        ({"train__input_size": 100}, "multiples of 32"),
        ({"teacher": "dinov2_small"}, "teacher is for classifiers"),
    ],
)
def test_setting_that_the_task_would_ignore_is_refused(start, shapes, change, message):
    edit((project := start("detect", shapes, RECIPE)) / "params.yaml", **change)
    with pytest.raises(SettingsError, match=message):
        load_project(project)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("system", "least"), [("faster_rcnn", 0.7), ("fast_rcnn", 0.7), ("rcnn", 0.5), ("single_box", 0.3)]
)
def test_other_detectors_go_through_the_pipeline(system, least, ship, shapes, tmp_path):
    project = ship(
        "detect",
        shapes,
        recipe := f"{system}_mobilenet",
        **QUICK | {"train__epochs": 8 if system == "single_box" else 2},
    )
    pictures = [shapes / f"{number:04}.png" for number in range(40)]
    assert share_found(edgekiln.load(project / "bundle"), shapes, pictures) > least
    if system != "single_box":
        with pytest.raises(UnavailableError, match="system: fcos"):
            fit_for("ncnn", Source(project / f"build/models/{recipe}/export/graph.onnx", np.zeros(0)), tmp_path)


@pytest.mark.slow
def test_two_processes_train_a_detector(start, shapes):
    project = start("detect", shapes, RECIPE, train__processes=2, **QUICK)
    run_stages(project, "plan", "ingest", "prepare", "teach", "train")
    assert read(project / MODEL / "train/training.json")["device"] == "2 x cpu"
    assert float((project / MODEL / "train/curves.csv").read_text().split(",")[-1]) > 0.8


@pytest.mark.slow
@pytest.mark.parametrize("target", ["ort", "ncnn", "executorch"])
def test_phone_target_runs_the_single_stage_detector(target, detector, tmp_path):
    project = shutil.copytree(detector, tmp_path / "p")
    edit(project / "params.yaml", targets=[target])
    run_stages(project, "plan", "optimize")
    trials = read(project / MODEL / f"engines/{target}/trials.json")
    assert any(trial["status"] == "verified" for trial in trials), trials
