"""Boxes and captions as users' tools write them."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image, ImageOps
from support import COLOURS, SHARED, audited, listed, needs_shared, picture, prepared, sides, write_files

from edgekiln.data.audit.boxes import check_boxes
from edgekiln.data.index import Box, Sample, data_hash, origin_of
from edgekiln.data.problems import stop_at_fatal
from edgekiln.errors import DataError
from edgekiln.files import value_hash
from edgekiln.settings.schema import Columns, Labelling

WIDTH, HEIGHT = 40, 32
SCENES = {f"{n}": [("cat", 4, 8, 20, 24), ("dog", 10 + n, 4, 30 + n, 16)][: 1 + n % 2] for n in range(8)}


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def pictures(folder, names=SCENES):
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        picture(COLOURS["red"], int(name)).save(folder / f"{name}.png")


def xml(boxes, size=(WIDTH, HEIGHT)):
    thing = (
        "<object><name>{}</name><bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox></object>"
    )
    head = "<filename>stale.png</filename><size><width>{}</width><height>{}</height></size>".format(*size)
    return f"<annotation>{head}{''.join(thing.format(*box) for box in boxes)}</annotation>"


def voc(folder, scenes=SCENES):
    pictures(folder / "JPEGImages", scenes)
    for name, boxes in scenes.items():
        write(folder / f"Annotations/{name}.xml", xml(boxes))
    return folder


def coco(folder, scenes=SCENES, images="images", file="annotations/instances.json"):
    pictures(folder / images, scenes)
    content = {
        "images": [{"id": int(n), "file_name": f"{n}.png", "width": WIDTH, "height": HEIGHT} for n in scenes],
        "categories": [{"id": 7, "name": "cat"}, {"id": 3, "name": "dog"}],
        "annotations": [
            {"image_id": int(name), "category_id": 7 if label == "cat" else 3, "bbox": [x, y, right - x, bottom - y]}
            for name, boxes in scenes.items()
            for label, x, y, right, bottom in boxes
        ],
    }
    write(folder / file, json.dumps(content))
    return folder


def yolo(folder, scenes=SCENES, split=""):
    pictures(folder / "images" / split, scenes)
    write(folder / "data.yaml", "names:\n  0: cat\n  1: dog\n")
    for name, boxes in scenes.items():
        rows = [
            f"{int(label == 'dog')} {(x + r) / 2 / WIDTH} {(y + b) / 2 / HEIGHT} {(r - x) / WIDTH} {(b - y) / HEIGHT}\n"
            for label, x, y, r, b in boxes
        ]
        write(folder / "labels" / split / f"{name}.txt", "".join(rows))
    return folder


def boxes_of(data):
    return {
        sample.name.rpartition("/")[2][:-4]: [(box.label, *np.round(box[1:5], 6)) for box in sample.boxes]
        for samples in data.prepared.splits.values()
        for sample in samples
    }


def kinds(source):
    return {problem.kind: problem for problem in audited(source, "detect").problems}


@pytest.mark.parametrize("form", [voc, coco, yolo])
@pytest.mark.parametrize("packed", [False, True])
def test_every_format_gives_the_same_boxes(form, packed, tmp_path):
    source = form(tmp_path / "test data")
    source = shutil.make_archive(tmp_path / "packed", "zip", tmp_path, "test data") if packed else source
    assert boxes_of(prepared(source, tmp_path, "detect")) == SCENES


def test_boxes_survive_the_versioned_copy(tmp_path):
    first = prepared(yolo(tmp_path / "in"), tmp_path / "one", "detect")
    assert prepared(first.folder, tmp_path / "two", "detect").prepared == first.prepared


def test_splits_come_from_lists_folders_and_file_names(tmp_path):
    parts = {"train": list(SCENES)[:4], "val": ["4", "5"], "test": ["6", "7"]}
    write(voc(tmp_path / "voc") / "ImageSets/Main/trainval.txt", "\n".join(parts["train"] + parts["val"]))
    for split, names in parts.items():
        write(tmp_path / f"voc/ImageSets/Main/{split}.txt", "\r\n".join(names))
        yolo(tmp_path / "yolo", {name: SCENES[name] for name in names}, split)
        coco(tmp_path / "coco", {name: SCENES[name] for name in names}, file=f"instances_{split}2017.json")
    for form in "voc", "yolo", "coco":
        found = sides(prepared(tmp_path / form, tmp_path / f"{form}.work", "detect"))
        assert {name[-5]: split for name, split in found.items()} == {n: s for s in parts for n in parts[s]}


@pytest.mark.parametrize(
    "files",
    [
        {"train.txt": "data/obj/0.png\n", "test.txt": "data/obj/1.png\n"},
        {"autosplit_train.txt": "./images/a/0.png\n", "autosplit_test.txt": "./images/b/1.png\n"},
        {"data.yaml": "train: ../images/a\ntest: [C:\\sets\\images\\b]\nnames: [cat, dog]\n"},
    ],
)
def test_splits_that_yolos_tools_write_are_kept(files, tmp_path):
    yolo(yolo(tmp_path / "in", {"0": SCENES["0"]}, "a"), {"1": SCENES["1"]}, "b")
    for name, text in files.items():
        write(tmp_path / "in" / name, text)
    assert [entry.split for entry in listed(tmp_path / "in", tmp_path, marks="boxes").entries] == ["train", "test"]


def test_labels_of_a_deleted_picture_stay_off_its_namesake(tmp_path):
    yolo(yolo(tmp_path / "in", {"1": SCENES["1"]}, "train"), {"1": SCENES["0"]}, "test")
    (tmp_path / "in/images/train/1.png").unlink()
    assert [len(entry.boxes) for entry in listed(tmp_path / "in", tmp_path, marks="boxes").entries] == [1]


def test_masks_key_points_and_absent_downloads_do_not_get_in_the_way(tmp_path):
    pictures(voc(tmp_path / "voc") / "SegmentationClass")
    write(yolo(tmp_path / "pose") / "data.yaml", "kpt_shape: [2, 3]\nnames: [cat, dog]")
    write(tmp_path / "pose/labels/0.txt", "0 0.3 0.5 0.4 0.5 0.3 0.4 2 0.35 0.6 2")
    coco(tmp_path / "coco", {"9": SCENES["0"]}, "train2017", "annotations/instances_train2017.json")
    shutil.rmtree(coco(tmp_path / "coco", images="val2017") / "train2017")
    for number, source in enumerate(["voc", "pose", "coco", "coco/annotations/instances.json"]):
        assert boxes_of(prepared(tmp_path / source, tmp_path / str(number), "detect")) == SCENES


def test_altered_copies_of_one_photo_share_a_split(tmp_path):
    names = [f"{label}/{n}_jpg.rf.{copy}.png" for label in "ab" for n in range(label == "a", 30, 2) for copy in "xyz"]
    found = sides(prepared(write_files(tmp_path / "in", names), tmp_path))
    assert len({(name.partition(".")[0], split) for name, split in found.items()}) == 30


def test_pictures_with_one_name_go_with_the_labels_of_their_own_split(tmp_path):
    yolo(tmp_path / "in", {"1": SCENES["0"]}, "train")
    entries = listed(yolo(tmp_path / "in", {"1": SCENES["1"]}, "val"), tmp_path, marks="boxes").entries
    assert [(entry.split, len(entry.boxes)) for entry in entries] == [("train", 1), ("val", 2)]


@pytest.mark.parametrize(
    ("box", "kind", "kept"),
    [
        ((5, 5, 5, 9), "no_area", []),
        ((20, 24, 4, 8), "swapped_corners", [(4, 8, 20, 24)]),
        ((30, -9, 60, 20), "out_of_bounds", [(30, 0, 40, 20)]),
        ((50, 5, 60, 20), "out_of_bounds", []),
    ],
)
def test_audit_names_a_faulty_box_and_mends_or_drops_it(box, kind, kept, tmp_path):
    source = voc(tmp_path / "in", SCENES | {"0": [SCENES["1"][1], ("cat", *box)]})
    assert 'JPEGImages/0.png: box 2, "cat"' in kinds(source)[kind].message
    assert [box[1:] for box in boxes_of(prepared(source, tmp_path, "detect"))["0"][1:]] == kept


def test_empty_picture_is_background_but_an_unlabelled_one_is_left_out(tmp_path):
    source = voc(tmp_path / "voc", SCENES | {"8": []})
    pictures(source / "JPEGImages", ["9"])
    assert [kinds(source)[kind].files for kind in ("no_objects", "unlabelled")] == [
        ["JPEGImages/8.png"],
        ["JPEGImages/9.png"],
    ]
    pictures(yolo(tmp_path / "yolo") / "images", ["8"])
    pictures(tmp_path / "yolo/later", ["9"])
    found = kinds(tmp_path / "yolo")
    assert (found["no_objects"].files, found["unlabelled"].files) == (["images/8.png"], ["later/9.png"])


@pytest.mark.parametrize("orientation", range(2, 9))
@pytest.mark.parametrize("drawn_upright", [False, True])
def test_boxes_of_a_rotated_photo_end_on_their_object(orientation, drawn_upright, tmp_path):
    (stored := Image.new("L", (WIDTH, HEIGHT))).paste(255, (4, 8, 12, 28))
    (exif := Image.Exif())[274] = orientation
    stored.save(file := tmp_path / "a.png", exif=exif)
    upright = ImageOps.exif_transpose(Image.open(file))
    # The stored size tells the two apart only for a picture on its side.
    seen = upright if drawn_upright or orientation < 5 else stored
    sample = Sample("a", "a.png", ("x",), boxes=(Box("x", *seen.getbbox()),), frame=seen.size)
    (checked,), problems = check_boxes([sample], {"a": str(file)})
    assert checked.boxes[0][1:5] == pytest.approx(upright.getbbox()) and [one.kind for one in problems] == ["rotated"]


def test_labels_for_another_size_are_scaled_or_else_set_aside(tmp_path):
    write(voc(tmp_path / "in") / "Annotations/0.xml", xml([("cat", 8, 16, 40, 48)], (80, 64)))
    write(tmp_path / "in/Annotations/2.xml", xml(SCENES["2"], (32, 40)))
    assert kinds(tmp_path / "in").keys() >= {"resized", "wrong_size"}
    assert boxes_of(prepared(tmp_path / "in", tmp_path, "detect")) == {n: SCENES[n] for n in SCENES if n != "2"}


@pytest.mark.parametrize(
    ("form", "file", "change", "message"),
    [
        (yolo, "labels/3.txt", ("\n1 ", "\n2 "), "labels/3.txt, row 2: unknown class id 2; data.yaml names 2"),
        (yolo, "labels/0.txt", ("0.3", "12"), "labels/0.txt, row 1: its numbers look like pixels"),
        (yolo, "labels/0.txt", ("0 ", "cat "), "labels/0.txt, row 1: not a class id"),
        (coco, "annotations/instances.json", ('"id": 3, "n', '"id": 4, "n'), "json, annotation 3: unknown class id 3"),
        (coco, "annotations/instances.json", ("bbox", "mask"), "json, annotation 1: no box"),
        (coco, "annotations/instances.json", ("5.png", "55.png"), 'json, image 6: no picture "55.png"'),
        (coco, "annotations/instances.json", ("}]}", "}"), "json, row 1: not JSON"),
        (voc, "Annotations/1.xml", (">31<", "><"), "1.xml, object 2: no box"),
        (voc, "Annotations/1.xml", ("</size>", ""), "1.xml, row 1: not valid XML"),
    ],
)
def test_wrong_label_is_named_by_file_and_row(form, file, change, message, tmp_path):
    path = form(tmp_path / "in") / file
    path.write_text(path.read_text().replace(*change))
    with pytest.raises(DataError, match=message):
        prepared(tmp_path / "in", tmp_path, "detect")


def test_source_without_the_tasks_labels_says_what_it_needs(discs, tmp_path):
    for marks, message in ("boxes", "no boxes.*Pascal VOC"), ("captions", 'no captions.*"caption"'):
        with pytest.raises(DataError, match=message):
            listed(discs, tmp_path, marks=marks)


def test_two_formats_that_disagree_are_not_chosen_between(tmp_path):
    pictures(source := tmp_path / "in")
    for name, boxes in SCENES.items():
        write(source / f"{name}.xml", xml(boxes))
    assert len(listed(coco(source, images=""), tmp_path, marks="boxes").entries) == 8
    write(source / "0.xml", xml(SCENES["1"]))
    with pytest.raises(DataError, match="COCO and Pascal VOC labels differ"):
        listed(source, tmp_path, marks="boxes")


@pytest.mark.parametrize("row", ["1 0.25 0.25 0.75 0.25 0.5 0.75", "1.0\t0,5\t0,5\t0,5\t0,5", "1,0.5,0.5,0.5,0.5,0.9"])
def test_yolo_rows_as_other_tools_write_them(row, tmp_path):
    write(yolo(tmp_path / "in") / "labels/0.txt", f"\n{row}\r\n\n")
    assert listed(tmp_path / "in", tmp_path, marks="boxes").entries[0].boxes == (Box("dog", 0.25, 0.25, 0.75, 0.75),)


@pytest.mark.parametrize(
    "files",
    [
        {"captions.txt": 'image,caption\n0.png,"A cat, asleep."\n0.png,A cat\n1.png,A dog\n', "LICENSE.txt": "a, b\n"},
        {"labels.csv": "File,Caption\n0.png,A cat, asleep.\n0.png,A cat\n1.png,A dog\n"},
        {"a.csv": "My photos\n\nfile;caption_1;caption_2\n0.png;A cat, asleep.;A cat\n1.png;A dog;\n"},
        {"tokens.txt": "0.png#0\tA cat, asleep.\n0.png#1\tA cat\n1.png#0\tA dog\n"},
        {"a.csv": 'file,label,caption\n0.png,cat,"A cat, asleep."\n0.png,cat,A cat\n1.png,dog,A dog\n'},
        {"a.json": '[{"file": "0.png", "caption": ["A cat, asleep.", "A cat"]}, {"file":"1.png","caption":"A dog"}]'},
        {"0.txt": "A cat, asleep.\n\nA cat\n", "1.txt": "A dog"},
    ],
)
def test_captions_in_each_usual_form(files, tmp_path):
    pictures(tmp_path / "in", "01")
    for name, text in files.items():
        write(tmp_path / "in" / name, text)
    listing = listed(tmp_path / "in", tmp_path, marks="captions")
    assert [entry.captions for entry in listing.entries] == [("A cat, asleep.", "A cat"), ("A dog",)]
    assert not listing.problems


def test_quote_that_a_caption_leaves_open_swallows_no_rows(tmp_path):
    pictures(tmp_path / "in", "01")
    write(tmp_path / "in/tokens.txt", '0.png#0\t" Stop , it says\n1.png#0\tA dog\n')
    assert [len(entry.captions) for entry in listed(tmp_path / "in", tmp_path, marks="captions").entries] == [1, 1]


def test_empty_caption_is_named_by_file_and_row(tmp_path):
    pictures(tmp_path / "in", "01")
    write(tmp_path / "in/captions.csv", "file,caption\n0.png,A cat\n\n1.png, .\n")
    with pytest.raises(DataError, match=r"captions\.csv, row 4: the caption is empty"):
        stop_at_fatal(listed(tmp_path / "in/captions.csv", tmp_path, marks="captions").problems)


def test_classified_data_keeps_its_hashes():
    fields = {"hash": "ab", "name": "a.png", "labels": ["x"], "split": None, "group": None, "time": None}
    assert data_hash([Sample("ab", "a.png", ("x",))]) == value_hash([fields])
    assert origin_of("photos", Labelling()) == value_hash(["photos", Columns()])


@needs_shared
def test_blood_cells_keep_their_lists_and_lose_two_boxes():
    found = audited(SHARED / "bccd", "detect")
    assert (found.images, [problem.kind for problem in found.problems]) == (364, ["no_area"] * 2)
