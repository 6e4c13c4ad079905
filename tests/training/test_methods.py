"""The papers' ways of training and evaluating."""

import copy
import time

import made_up
import numpy as np
import pytest
import torch
from support import curves, edit, read, run_stages

from edgekiln import zoo
from edgekiln.release.further import ten_crops
from edgekiln.settings.schema import Recipe
from edgekiln.training.attacks import attacked
from edgekiln.training.augment import CROPS, Augmentation, augmented, colour_axes, draw_frames
from edgekiln.training.team import Team

CPU = torch.device("cpu")


def test_crops_show_the_share_of_the_picture_that_the_papers_do():
    torch.manual_seed(0)
    alexnet, vgg = (224 / draw_frames(4000, (8, 8), CROPS[name], False, CPU)[:, 0, 0] for name in ("alexnet", "vgg"))
    np.testing.assert_allclose(alexnet, 256, rtol=1e-5)
    np.testing.assert_allclose(vgg.quantile(torch.tensor([0, 0.5, 1])), [256, 384, 512], rtol=0.02)


def test_colour_noise_follows_the_colours_that_vary():
    reds = np.zeros((256, 1, 1, 3), np.uint8)
    reds[..., 0] = np.arange(256)[:, None, None]
    how, grey = Augmentation(area=(1, 1), colour_axes=colour_axes(reds)), torch.full((500, 4, 4, 3), 128).byte()
    torch.manual_seed(0)
    spread = augmented(grey, torch.eye(2, 3).repeat(500, 1, 1), (4, 4), how)[:, :, 0, 0].std(0)
    np.testing.assert_allclose(spread, [255 / 12, 0, 0], rtol=0.15, atol=1e-4)


@pytest.mark.parametrize("steps", [1, 5])
def test_attack_goes_to_the_worst_corner_that_is_allowed(steps):
    changed = attacked(lambda pixels: pixels @ torch.tensor([1.0, -2, 3]), torch.tensor([[100.0, 100, 253]]), 4, steps)
    assert changed.tolist() == [[104, 96, 255]]


def test_ten_crops_are_the_corners_the_centre_and_their_mirrors():
    crops = ten_crops(np.arange(16).reshape(4, 4, 1), 2, 2, mirrors=True)
    assert crops[:, 0, 0, 0].tolist() == [0, 2, 8, 10, 5, 1, 3, 9, 11, 6]


def test_auxiliary_heads_train_along(tmp_path):
    network = zoo.build("googlenet", 3)
    before = copy.deepcopy([one.head.fc2.weight for one in network.auxiliaries])
    recipe = Recipe(architecture="googlenet", epochs=1, precision="fp32", flip=False)
    made_up.job(network, Team(CPU), 8, 32, 32).fit(network, recipe, tmp_path / "0.pt", print, time.monotonic())
    assert [torch.equal(one.head.fc2.weight, old) for one, old in zip(network.auxiliaries, before, strict=True)] == [
        False
    ] * 2


def test_further_figures_are_measured_without_training_again_and_an_attack_does_more_than_noise(ready):
    project = ready(count=40)
    plan = read(project / "build/plan/train/test_resnet.json")
    edit(
        project / "params.yaml",
        evaluate__methods="crops, scales, dense, FGSM, pgd, blur, noise, jpeg",
        evaluate__epsilon=60,
    )
    run_stages(project, "plan", "train", "export", "evaluate")
    assert read(project / "build/plan/train/test_resnet.json") == plan
    scores = {
        name: one["value"] for name, one in read(project / "build/models/test_resnet/evaluate/metrics.json").items()
    }
    assert all(scores[f"test_{name}"] > 0.8 for name in ("crops", "scales", "dense", "blur", "noise", "jpeg")), scores
    assert scores["test_pgd"] <= scores["test_fgsm"] < 0.7 and scores["test_pgd"] < 0.2, scores


def test_ensemble_exports_as_one_graph_and_teaches(ready):
    project = ready(teacher=None)
    members = "architecture: timm:test_resnet\nensemble: [lenet5]\nweights: scratch\nepochs: 3\nprecision: fp32\n"
    (project / "models/test_resnet.yaml").write_text(members)
    edit(project / "params.yaml", teacher="test_resnet")
    run_stages(project, "plan", "teach", "train", "export", "evaluate")
    assert np.load(project / "build/teacher/embeddings.npy").shape[1] == 96 + 84
    assert [row["epoch"] for row in curves(project)] == list(range(3 + 3 + 1))
    assert read(project / "build/models/test_resnet/evaluate/metrics.json")["test"]["value"] > 0.9


@pytest.mark.parametrize(
    ("settings", "pretrained"),
    [
        ("activation: sigmoid\npooling: l2\ndropout: 0.1\nhead: svm\ncrops: vgg\ncolour_noise: 0.1", False),
        ("shallow: timm:test_resnet\nshortcut: highway", False),
        ("adversarial: 4\nspatial_transformer: true", True),
    ],
)
def test_recipe_with_the_methods_learns(ready, settings, pretrained):
    project = ready(pretrained=pretrained, train__epochs=(epochs := 25 if "sigmoid" in settings else 6))
    (project / "models/test_resnet.yaml").write_text(f"architecture: timm:test_resnet\n{settings}")
    run_stages(project, "plan", "train")
    assert len(curves(project)) == epochs + pretrained and curves(project)[-1]["val_score"] > 0.8
