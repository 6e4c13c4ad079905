import os
import unicodedata

import pytest
from support import listed, write_files

from edgekiln.errors import DataError


def reading(tmp_path, names, **labelling):
    listing = listed(write_files(tmp_path / "source", names), tmp_path, **labelling)
    return {entry.name: (*entry.labels, entry.split) for entry in listing.entries}, listing.problems


@pytest.mark.parametrize(
    "layout",
    [
        {"cat/a.png": ("cat", None), "dog/day 1/b.JPG": ("dog", None), "dog/no suffix": ("dog", None)},
        {"w/x/cat/a.png": ("cat", None), "w/x/dog/b.png": ("dog", None)},
        {"Train/a/1.png": ("a", "train"), "Train/b/2.png": ("b", "train"), "VALID/b/3.png": ("b", "val")},
        {"training/a/1.png": ("a", "train"), "Validation/b/2.png": ("b", "val"), "test/a/3.png": ("a", "test")},
        {"w/seg_train/seg_train/a/1.png": ("a", "train"), "w/seg_train/seg_train/b/2.png": ("b", "train")}
        | {"w/seg_test/seg_test/a/3.png": ("a", "test")},
        {"a/train/1.png": ("a", "train"), "a/test/2.png": ("a", "test"), "b/train/3.png": ("b", "train")},
        {"train/1.png": ("train", None), "bus/2.png": ("bus", None), "test tube/3.png": ("test tube", None)},
        {"freight train/1.png": ("freight train", None), "test tube/3.png": ("test tube", None)},
        {"train/a/1.png": ("a", None), "train/b/2.png": ("b", None)},
    ],
)
def test_layout_gives_each_image_its_class_and_split(tmp_path, layout):
    assert reading(tmp_path, layout) == (layout, [])


def test_images_without_a_class_are_named_and_not_used(tmp_path):
    found, (problem,) = reading(tmp_path, ["train/a/1.png", "train/b/2.png", "test/3.png", "preview.png"])
    assert set(found) == {"train/a/1.png", "train/b/2.png"}
    assert (problem.kind, problem.files) == ("unlabelled", ["preview.png", "test/3.png"])


def test_clutter_is_neither_class_nor_image(tmp_path):
    clutter = [".ipynb_checkpoints/a.png", "a/.ipynb_checkpoints/1.png", "__MACOSX/a/1.png", "a/._1.png"]
    write_files(tmp_path / "source", clutter)
    for name in (".DS_Store", "a/Thumbs.db", "a/notes.txt", "a/notes.bin", "LICENSE.txt"):
        (tmp_path / "source" / name).write_text("text")
    assert reading(tmp_path, ["a/1.png", "b/2.png"]) == ({"a/1.png": ("a", None), "b/2.png": ("b", None)}, [])


def test_accents_are_one_class_however_they_are_encoded(tmp_path):
    composed, decomposed = (unicodedata.normalize(form, "café") for form in ("NFC", "NFD"))
    found, problems = reading(tmp_path, [f"{composed}/1.png", f"{decomposed}/2.png", os.fsdecode(b"th\xe9/3.png")])
    assert {label for label, _ in found.values()} == {composed, "th\\xe9"} and not problems


@pytest.mark.parametrize(("choice", "labels"), [("merge", {"cat", "dog"}), ("keep", {"Cat", "cat", "dog"})])
def test_labels_that_differ_in_case_need_a_decision(tmp_path, choice, labels):
    names = ["Cat/1.png", "cat/2.png", "dog/3.png"]
    (problem,) = reading(tmp_path, names)[1]
    assert problem.kind == "similar_labels" and '"Cat" and "cat"' in problem.message
    found, problems = reading(tmp_path, names, label_case=choice)
    assert {label for label, _ in found.values()} == labels and not problems


def test_link_to_a_parent_folder_is_not_followed_forever(tmp_path):
    write_files(tmp_path / "source", ["a/1.png"])
    (tmp_path / "source/a/up").symlink_to(tmp_path / "source")
    assert len(reading(tmp_path, ["a/1.png", "b/2.png"])[0]) == 2


def test_pattern_that_misses_a_file_names_it(tmp_path):
    with pytest.raises(DataError, match=r"b/x.png: data.group"):
        reading(tmp_path, ["a/lot1_1.png", "b/x.png"], group=r"lot(\d+)")


@pytest.mark.parametrize(
    ("used", "unused"),
    [
        ({"train/a/1.png": ("a", "train"), "train/b/2.png": ("b", "train")}, "val/images/3.png"),
        ({"a/train/1.png": ("a", "train"), "b/test/2.png": ("b", "test")}, "a/preview.png"),
    ],
)
def test_what_has_no_label_or_no_split_does_not_spoil_the_rest(tmp_path, used, unused):
    found, (problem,) = reading(tmp_path, [*used, unused])
    assert found == used and problem.files == [unused]


def test_split_with_an_unknown_name_is_not_taken_for_a_class(tmp_path):
    with pytest.raises(DataError, match='"check" has the same classes'):
        reading(tmp_path, ["train/a/1.png", "train/b/2.png", "check/a/3.png"])
