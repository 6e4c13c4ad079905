"""Untidy data, all the way to the engine's answers."""

import json
import shutil

import numpy as np
import pytest
from PIL import ImageDraw
from support import COLOURS, new_project, picture, read, run, run_stages, write_classes

import edgekiln
from edgekiln.tasks.multilabel import _precisions, _resampled


def trained(project):
    run_stages(project)
    (bundle,) = project.glob("build/models/*/engines/onnxruntime/*/")
    return bundle


@pytest.mark.long
def test_labels_stay_on_their_outputs_and_stay_text(tmp_path):
    hues = [(230, 30, 30), (30, 220, 30), (30, 30, 230), (230, 230, 30), (30, 230, 230), (230, 30, 230), (5, 5, 5)]
    classes = dict(zip(["1", "2", "10", "007", "NA", "=<script>猫", "a\\b é"], hues, strict=True))
    source = tmp_path / "source"
    write_classes(source / "Train", 25, classes)
    write_classes(source / "Valid", 4, {label: hue for label, hue in classes.items() if label != "10"}, start=100)
    picture(classes["2"], 500).save(source / "Valid/1/wrong.png")
    shutil.copy(source / "Train/=<script>猫/0.png", source / "Train/=<script>猫/again.png")
    project = new_project(tmp_path / "p", source, train__epochs=12, train__input_size=[32, 48], data__fit="pad")

    engine = edgekiln.load(trained(project))
    assert engine.input_size == (32, 48)
    assert [result.label for result in engine.predict([picture(hue, 999) for hue in hues])] == list(classes)
    assert (project / "build/report/suspects.csv").read_text().splitlines()[1].startswith("Valid/1/wrong.png,val,1,2,")
    assert ",'=<script>猫," in (project / "build/models/test_resnet/evaluate/val.csv").read_text()
    page = (project / "build/report/index.html").read_text()
    assert "<script" not in page and "&lt;script&gt;猫/again.png" in page and page.count("data:image/jpeg") >= 3
    assert "&#34;10&#34; has no image in val" in page


def test_five_images_a_class_run_and_say_how_little_that_means(tmp_path, capsys):
    run_stages(new_project(tmp_path / "p", write_classes(tmp_path / "source", 5), train__batch_size=None))
    assert "so the scores mean little" in capsys.readouterr().out


def marked(labels, seed):
    image = picture((128, 128, 128), seed, (48, 48))
    for place, label in enumerate(COLOURS):
        if label in labels:
            ImageDraw.Draw(image).rectangle((0, 16 * place, 47, 16 * place + 12), COLOURS[label])
    return image


def test_several_labels_per_image(tmp_path):
    rows, random = ["file,labels"], np.random.default_rng(0)
    for seed in range(200):
        labels = [label for label in COLOURS if random.random() < 0.4]
        marked(labels, seed).save(tmp_path / f"{seed}.png")
        rows.append(f"{seed}.png,{';'.join(labels)}")
    (tmp_path / "labels.csv").write_text("\n".join(rows))
    bundle = trained(new_project(tmp_path / "p", tmp_path / "labels.csv", train__epochs=8))

    manifest = read(bundle / "manifest.json")
    assert manifest["metrics"]["test"]["metric"] == "mAP" and manifest["metrics"]["test"]["value"] > 0.95
    assert len(set(manifest["thresholds"])) == 3
    results = edgekiln.load(bundle).predict([marked(labels, 999) for labels in ([], ["green"], ["red", "blue"])])
    assert [sorted(result.labels) for result in results] == [[], ["green"], ["blue", "red"]]
    marked(["green"], 999).save(tmp_path / "new.png")
    assert json.loads(run("edgekiln", "predict", bundle, tmp_path / "new.png", "--json").stdout)["labels"] == ["green"]


def test_bootstrap_computes_the_same_map_as_scikit_learn():
    random = np.random.default_rng(0)
    scores, truth, draw = random.random((50, 4)).round(1), random.random((50, 4)) < 0.3, random.integers(0, 3, 50)
    expected = np.mean(list(_precisions(scores.repeat(draw, 0), truth.repeat(draw, 0)).values()))
    assert _resampled(scores, truth, draw[None]) == pytest.approx([expected])
