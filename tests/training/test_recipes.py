import shutil

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw
from support import COLOURS, curves, edit, mlflow_runs, picture, read, run_stages, trained_weights, write_classes

from edgekiln import zoo
from edgekiln.errors import RegistryError, TrainingError
from edgekiln.registry.inherit import inherit
from edgekiln.release.outputs import read_figures
from edgekiln.settings.schema import Recipe
from edgekiln.training.augment import draw_blend
from edgekiln.training.checkpoint import Checkpoint
from edgekiln.training.lessons import Lessons


@pytest.fixture
def states(monkeypatch):
    """The state of each training that saves a checkpoint."""
    seen, save = [], Checkpoint.save
    monkeypatch.setattr(Checkpoint, "save", lambda self, weights: (seen.append(self.state), save(self, weights)))
    return seen


@pytest.mark.parametrize("sided", [False, True])
def test_flips_are_used_only_where_a_mirror_keeps_the_label(ready, tmp_path, states, sided):
    for seed in range(120 * sided):
        image, side = picture((128, 128, 128), seed, (32, 32)), seed % 2
        ImageDraw.Draw(image).polygon([(4 + 24 * side, 16), (28 - 24 * side, 2), (28 - 24 * side, 30)], "yellow")
        (tmp_path / f"source/{side}").mkdir(parents=True, exist_ok=True)
        image.save(tmp_path / f"source/{side}/{seed}.png")
    run_stages(ready(pretrained=True, count=60, train__epochs=1, train__precision="auto"), "train")
    assert states[-1].decisions["flip"] != sided


@pytest.mark.parametrize("learnable", [False, True])
def test_all_layers_train_only_when_frozen_features_are_not_enough(ready, tmp_path, states, learnable):
    if not learnable:
        for start, label in enumerate("ab"):
            write_classes(tmp_path / "source", 60, {label: COLOURS["red"]}, start=100 * start)
    run_stages(ready(pretrained=True, train__epochs=2), "train")
    assert ("tuning all layers" in states[-1].finished) != learnable


def test_a_handful_of_images_only_fits_the_classifier(ready, states):
    run_stages(ready(pretrained=True, count=8), "train")
    assert states[-1].finished == ["fitting the classifier"]


@pytest.mark.parametrize(("teachers_score", "heeded"), [(1, True), (0.5, False)])
def test_student_that_has_overtaken_its_teacher_stops_imitating(ready, tmp_path, states, teachers_score, heeded):
    project = ready(pretrained=True, count=240, train__epochs=1)
    count, random = len(read(project / "build/prepared/splits.json")["splits"]["train"]), np.random.default_rng(0)
    noise = (random.normal(size=shape).astype(np.float16) for shape in ((count, 8), (count, 2, 2, 4), (0, 3)))
    Lessons(*noise, teachers_score).save(project / "build/teacher")
    run_stages(project, "train")
    assert (states[-1].curves[1]["train_loss"] > 5) == heeded


@pytest.mark.skipif(not shutil.which("g++"), reason="torch.compile needs a C++ compiler")
@pytest.mark.long
def test_compiled_student_learns_as_an_eager_one_does(ready, tmp_path):
    from torch._dynamo.utils import counters

    settings = {"train__epochs": 14, "train__batch_size": 64, "train__flip": False}
    projects = [ready(str(compiled), count=12, train__compile=compiled, **settings) for compiled in (False, True)]
    for project in projects:
        count = len(read(project / "build/prepared/splits.json")["splits"]["train"])
        rows = (np.eye(4, dtype=np.float16)[np.arange(count) % 4], np.ones((count, 2, 2, 4), np.float16))
        Lessons(*rows, np.empty((0, 3), np.float16), 1).save(project / "build/teacher")
        run_stages(project, "train")
    assert counters["stats"]["unique_graphs"] and not counters["graph_break"]
    assert curves(projects[1])[-1]["train_loss"] == pytest.approx(curves(projects[0])[-1]["train_loss"], rel=0.02)


def test_patience_stops_early(ready):
    project = ready(train__epochs=200, train__patience=3)
    run_stages(project, "train")
    scores = [row["val_score"] for row in curves(project)]
    assert len(scores) == np.argmax(scores) + 4 < 200


def test_search_keeps_its_best_trial_and_logs_each(ready):
    project = ready(train__search=3, train__epochs=2)
    run_stages(project, "train")
    trials = read_figures(project / "build/models/test_resnet/train/search.csv")
    assert trials[0]["learning_rate"] == 0.004 and len({trial["learning_rate"] for trial in trials}) == 3
    assert curves(project)[-1]["val_score"] == max(trial["val_score"] for trial in trials)
    assert sorted(run.info.run_name for run in mlflow_runs("p")) == [
        "test_resnet",
        *(f"test_resnet trial {n}" for n in range(3)),
    ]


def test_teacher_labels_the_unlabelled_but_never_a_copy_of_a_labelled_image(ready, tmp_path):
    project = ready()
    run_stages(project, "train")
    untaught = trained_weights(project)
    loose = write_classes(tmp_path / "loose", 5, start=500)
    for file in (tmp_path / "source/red").iterdir():
        shutil.copy(file, loose)
        Image.open(file).save(loose / f"{file.stem}.bmp")
    (project / "models/big.yaml").write_text(
        "architecture: timm:test_resnet\nweights: scratch\nepochs: 15\ninput_size: 32\n"
    )
    edit(project / "params.yaml", teacher="big", data__unlabelled=str(loose))
    run_stages(project, "plan", "ingest", "prepare", "teach", "train")

    prepared, lessons = read(project / "build/prepared/splits.json"), Lessons.open(project / "build/teacher")
    assert [prepared["labels"][row.argmax()] for row in lessons.guesses] == [
        s["name"].split("/")[1] for s in prepared["unlabelled"]
    ]
    assert len(lessons.embeddings) == len(prepared["splits"]["train"]) + 15
    assert trained_weights(project) != untaught and curves(project)[-1]["val_score"] > 0.9


def test_teacher_that_cannot_be_had_says_how_to_go_without(ready):
    project = ready()
    (project / "broken.pth").write_text("not weights")
    edit(project / "models/dinov2_small.yaml", architecture="timm:test_resnet", weights="broken.pth")
    edit(project / "params.yaml", teacher="dinov2_small")
    with pytest.raises(TrainingError, match="teacher: null"):
        run_stages(project, "plan", "teach")


def test_new_model_inherits_the_champions_outputs_by_name(project, tmp_path, monkeypatch):
    monkeypatch.chdir(project)
    address = f"models:/{project.name}/2"
    recipe = Recipe(architecture="timm:test_resnet", weights=address)

    def classifier(labels):
        network = inherit(zoo.build("timm:test_resnet", len(labels)), recipe, labels, tmp_path)
        assert network.origin == address
        return network.module.fc.weight

    old, new = classifier(["blue", "green", "red"]), classifier(["amber", "red", "blue"])
    assert not new[0].any() and torch.equal(new[1:], old[[2, 0]]) and old.any()
    with pytest.raises(RegistryError, match="is a timm:test_resnet, not a squeezenet1_1"):
        inherit(zoo.build("squeezenet1_1", 3), Recipe(architecture="squeezenet1_1", weights=address), [], tmp_path)
    with pytest.raises(RegistryError, match="another `activation`"):
        inherit(zoo.build("timm:test_resnet", 3), recipe.model_copy(update={"activation": "tanh"}), [], tmp_path)


def test_recipe_starts_from_a_registered_version(ready, project, tmp_path):
    shutil.copy(project / "mlflow.db", tmp_path)
    shutil.copytree(project / "mlruns", tmp_path / "mlruns")
    next_week = ready(train__weights=f"models:/{project.name}/2", train__layers="head")
    run_stages(next_week, "train")
    assert read(next_week / "build/models/test_resnet/train/training.json")["weights_origin"].endswith("/2")
    assert [row["val_score"] for row in curves(next_week)] == [1]


@pytest.mark.parametrize(("mixup", "cutmix"), [(1, 0), (0, 1)])
def test_blend_reports_the_share_that_it_mixed_in(mixup, cutmix):
    batch = torch.arange(2.0).view(2, 1, 1, 1).repeat(1, 3, 9, 7)
    blend = draw_blend(mixup, cutmix, batch, np.random.default_rng(1))
    assert 0 < blend.share < 1 and blend.maps(batch)[0].mean().item() == pytest.approx(blend.share)


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_asking_for_a_gpu_that_is_not_there_is_an_error(ready):
    with pytest.raises(TrainingError, match="no such device"):
        run_stages(ready(train__device="cuda"), "train")
