import json
import shutil

import numpy as np
import pytest
from PIL import Image, ImageDraw
from support import COLOURS, audited, picture, prepared, read, run, sides, write_classes

from edgekiln.data.audit import survey
from edgekiln.data.store import Store, store_spec
from edgekiln.errors import DataError
from edgekiln.runtime.images import decode


@pytest.fixture
def source(tmp_path):
    return write_classes(tmp_path / "source", 20)


def add_copy(original, path):
    picture(COLOURS["red"], 77, (200, 160)).save(original)
    Image.open(original).resize((120, 96), Image.Resampling.LANCZOS).save(path, quality=80)


def test_clean_data_has_no_problems(source):
    assert audited(source).model_dump() == {"images": 60, "classes": dict.fromkeys(COLOURS, 20), "problems": []}


def test_audit_names_each_fault_and_changes_nothing(source):
    (source / "red/empty.jpg").touch()
    (source / "red/cut.png").write_bytes((source / "red/0.png").read_bytes()[:-60])
    (source / "red/link.png").symlink_to("nowhere")
    shutil.copy(source / "red/1.png", source / "red/again.png")
    shutil.copy(source / "red/2.png", source / "blue/stray.png")
    add_copy(source / "red/big.png", source / "red/small.jpg")
    write_classes(source, 2, {"rare": (200, 200, 0)})
    before = {path: path.lstat().st_ctime_ns for path in source.rglob("*")}
    report = json.loads(run("edgekiln", "audit", source, "--json").stdout)
    assert {path: path.lstat().st_ctime_ns for path in source.rglob("*")} == before
    assert (report["images"], report["classes"]["red"]) == (66, 23)
    assert sorted((problem["kind"], problem["files"]) for problem in report["problems"]) == [
        ("conflicting_labels", ["blue/stray.png", "red/2.png"]),
        ("duplicate", ["red/1.png", "red/again.png"]),
        ("imbalance", []),
        ("near_duplicate", ["red/big.png", "red/small.jpg"]),
        ("tiny_class", ["rare/0.png", "rare/1.png"]),
        ("unreadable", ["red/cut.png"]),
        ("unreadable", ["red/empty.jpg"]),
        ("unreadable", ["red/link.png"]),
    ]
    assert "red/empty.jpg: empty, or not an image" in run("edgekiln", "audit", source).stdout


def test_faulty_images_are_set_aside_until_there_are_too_many(source, tmp_path, capsys):
    shutil.copy(source / "red/2.png", source / "blue/stray.png")
    (source / "red/empty.jpg").touch()
    assert len(sides(prepared(source, tmp_path))) == 59 and "red/empty.jpg" in capsys.readouterr().err
    earlier = read(tmp_path / "prepared/splits.json")
    for number in range(6):
        (source / f"red/text{number}.jpg").write_text(str(number))
    with pytest.raises(DataError, match=r"9 of 68 images are unusable, over the 10%"):
        prepared(source, tmp_path)
    assert read(tmp_path / "prepared/splits.json") == earlier


def test_leak_between_the_users_splits_is_named_and_kept_out_of_training(tmp_path):
    source = tmp_path / "source"
    for split, start in {"train": 0, "val": 20, "test": 40}.items():
        write_classes(source / split, 7, start=start)
    shutil.copy(source / "val/red/20.png", source / "train/red/exact.png")
    add_copy(source / "train/red/big.png", source / "test/red/small.jpg")
    assert sorted(problem.files for problem in audited(source).problems if problem.kind == "leak") == [
        ["test/red/small.jpg", "train/red/big.png"],
        ["train/red/exact.png", "val/red/20.png"],
    ]
    where = sides(prepared(source, tmp_path))
    assert len(where) == 64 and all(name.startswith(split) for name, split in where.items())


@pytest.mark.parametrize("noise", [0, 2])
def test_fixed_camera_shots_that_differ_by_a_scratch_are_not_copies(tmp_path, noise):
    random, part = np.random.default_rng(0), np.asarray(picture(COLOURS["blue"], 0, (320, 240)))
    for number in range(8):
        shot = Image.fromarray((part + random.normal(0, noise, (240, 320, 1))).clip(0, 255).astype(np.uint8))
        if number % 2 or not noise:
            ImageDraw.Draw(shot).line([(20 + 30 * number, 30), (29 + 30 * number, 32)], (20, 20, 20))
        (tmp_path / str(number % 2)).mkdir(exist_ok=True)
        shot.save(tmp_path / f"{number % 2}/{number}.jpg", quality=90)
    assert {problem.kind for problem in audited(tmp_path).problems} == {"tiny_class"}


def test_adding_images_decodes_only_those_and_moves_none(source, tmp_path, monkeypatch):
    write_classes(source, 40)
    before, decoded, look = sides(prepared(source, tmp_path)), [], survey._look
    monkeypatch.setattr(survey, "_look", lambda spec, job: decoded.append(job) or look(spec, job))
    write_classes(source, 2, start=40)
    (source / "red/0.png").unlink()
    dataset = prepared(source, tmp_path)
    assert len(decoded) == 6 and before.items() - sides(dataset).items() == {("red/0.png", before["red/0.png"])}

    spec = store_spec(dataset.prepared.native)
    pixels, rows = Store(tmp_path / "cache", spec).open(dataset)
    assert np.array_equal(pixels[rows], [decode(dataset.folder / sample.file, spec) for sample in dataset["train"]])


def test_processes_see_what_threads_do(source, tmp_path, monkeypatch):
    expected = prepared(source, tmp_path / "threads").prepared
    many = survey.executor_for(10**6)
    monkeypatch.setattr(survey, "executor_for", lambda jobs: many)
    assert prepared(source, tmp_path / "processes").prepared == expected


def test_one_stray_row_does_not_change_the_task(source, tmp_path):
    rows = [f"{path.relative_to(source)},{path.parent.name}" for path in sorted(source.glob("*/*"))]
    (source / "labels.csv").write_text("\n".join(["file,label", *rows]) + ";blue")
    dataset = prepared(source / "labels.csv", tmp_path)
    assert (dataset.prepared.task, len(sides(dataset))) == ("classify", 59)
