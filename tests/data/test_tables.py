import json
import shutil
from pathlib import Path

import openpyxl
import pyarrow
import pytest
from pyarrow import parquet
from support import listed, write_files

from edgekiln.data.sources import source_for
from edgekiln.errors import DataError
from edgekiln.settings.schema import Labelling

LABELS = {"img/a 1.png": "café", "img/b.png": "NA", "img/c.png": "007", "img/d.png": "<script>"}
EXPECTED = {name: (label,) for name, label in LABELS.items()}
CLEAN = "file,label\n" + "".join(f"{name},{label}\n" for name, label in LABELS.items())


@pytest.fixture
def folder(tmp_path):
    return write_files(tmp_path / "source", LABELS)


def labels_of(path, text=None, encoding="utf-8", **labelling):
    if text is not None:
        path.write_bytes(text.encode(encoding))
    listing = listed(path, path.parent, **labelling)
    assert not listing.problems
    return {entry.name: entry.labels for entry in listing.entries}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace("\n", "\r\n"),
        CLEAN.replace(",", "\t").replace("\n", "\r"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Labels, spring batch\n\n" + CLEAN.replace("\n", "\n,\n"),
        CLEAN.replace("file,label", " File Name , CLASS ").replace("png,", "png , "),
        CLEAN.replace("file,label\n", ""),
        CLEAN.replace("file,label", "Bild,Klasse"),
        CLEAN.replace("img/", "IMG\\").replace(".png", ".PNG"),
        CLEAN.replace("img/", "C:\\Users\\me\\img\\"),
        CLEAN.replace("img/", "").replace(".png", ""),
        CLEAN + CLEAN,
    ],
)
def test_table_reads_the_same_however_it_was_saved(folder, text, encoding):
    assert labels_of(folder / "labels.csv", text, encoding) == EXPECTED


def test_workbook_and_parquet_keep_text_and_numbers(folder):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Read me first"])
    sheet = workbook.create_sheet()
    for row in [["My labels"], [], ["file", "label"], *list(LABELS.items())[:3], ["img/d.png", 10]]:
        sheet.append(row)
    workbook.save(folder / "labels.xlsx")
    assert labels_of(folder / "labels.xlsx") == EXPECTED | {"img/d.png": ("10",)}
    sheet.merge_cells("B6:B7")
    workbook.save(folder / "labels.xlsx")
    assert labels_of(folder / "labels.xlsx") == EXPECTED | {"img/d.png": ("007",)}
    table = pyarrow.table({"path": list(LABELS), "tags": [["a"], ["a", "b"], [], ["b"]]})
    parquet.write_table(table, folder / "labels.parquet")
    assert list(labels_of(folder / "labels.parquet").values()) == [("a",), ("a", "b"), (), ("b",)]


@pytest.mark.parametrize(
    ("header", "cells", "expected"),
    [
        ("cat,dog", ["1,0", "0,1", "1,1", "0,0"], [("cat",), ("dog",), ("cat", "dog"), ()]),
        ("cat,dog", ["TRUE,FALSE", ",x", "1.0,1.0", ","], [("cat",), ("dog",), ("cat", "dog"), ()]),
        ("cat,dog,Remarks", ["1e0,0,", "0,1,blurry", "1,1,", "0,0,"], [("cat",), ("dog",), ("cat", "dog"), ()]),
        ("labels", ["cat", "dog", "dog;cat", ""], [("cat",), ("dog",), ("cat", "dog"), ()]),
        ("labels", ["cat", "dog", '"dog, cat"', "[]"], [("cat",), ("dog",), ("cat", "dog"), ()]),
        ("label", ['"tench, fish"', '"hen, bird"'] * 2, [("tench, fish",), ("hen, bird",)] * 2),
        ("target,is_valid", ["0,1", "1,0"] * 2, [("0",), ("1",)] * 2),
        ("label", ['"a, M6"', '"a, M8"', '"b, M6"', '"b, M8"'], [("a, M6",), ("a, M8",), ("b, M6",), ("b, M8",)]),
        ("label,checked", ["0,1", "1,1"] * 2, [("0",), ("1",)] * 2),
    ],
)
def test_cells_give_their_labels(folder, header, cells, expected):
    text = f"file,{header}\n" + "".join(f"{name},{cell}\n" for name, cell in zip(LABELS, cells, strict=True))
    assert list(labels_of(folder / "labels.csv", text).values()) == expected


def test_label_studio_exports_find_their_images(folder):
    served = [f"/data/upload/3/1a2b3c4d-{name[4:].replace(' ', '%20')}" for name in LABELS]
    served[1] = "/data/local-files/?d=img/b.png"
    rows = list(zip(served, LABELS.values(), strict=True))

    def annotation(label, **extra):
        return {"result": [{"type": "choices", "value": {"choices": [label]}}], **extra}

    skipped = annotation("no", was_cancelled=True)
    full = [{"data": {"image": url}, "annotations": [annotation(label), skipped]} for url, label in rows]
    assert labels_of(folder / "full.json", json.dumps(full)) == EXPECTED
    brief = [{"image": url, "id": 1, "choice": label, "annotator": 1, "lead_time": 2.5} for url, label in rows]
    assert labels_of(folder / "min.json", json.dumps(brief)) == EXPECTED
    table = "annotation_id,annotator,choice,id,image\n" + "".join(f"1,1,{label},1,{url}\n" for url, label in rows)
    assert labels_of(folder / "export.csv", table) == EXPECTED


def test_table_inside_a_folder_or_archive_is_found(folder, tmp_path):
    (folder / "labels.csv").write_text(CLEAN)
    assert labels_of(folder) == EXPECTED
    assert labels_of(Path(shutil.make_archive(tmp_path / "source", "zip", folder))) == EXPECTED


def test_a_table_per_split_keeps_the_splits(tmp_path):
    folder = write_files(tmp_path / "source", ["train/1.png", "train/2.png", "valid/1.png"])
    (folder / "train/_classes.csv").write_text("filename, a, b\n1.png, 1, 0\n2.png, 0, 1\n")
    (folder / "valid/_classes.csv").write_text("filename, a, b\n1.png, 0, 1\n")
    entries = listed(folder, tmp_path).entries
    assert [(*entry.labels, entry.split) for entry in entries] == [("a", "train"), ("b", "train"), ("b", "val")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "\nimg/gone.png,x\n", 'row 7: no file "img/gone.png"'),
        (CLEAN + "other/b.png,x\n", 'row 6: no file "other/b.png"'),
        ("file,species,colour\nimg/b.png,a,b\n", '"species", "colour".*data.label_column'),
        ("file,label\nimg/b.png,cat,dog\n", "row 2: more cells"),
        ("file,label,split\nimg/b.png,a,train\nimg/c.png,b,spare\n", 'row 3: "spare" is not a split'),
        ("file,a,b\n" + "img/b.png,1,0\n" * 5 + "img/c.png,0,#N/A\n", 'row 7: "#N/A" under "b"'),
        ("file,label\nimg/b.png,\n", "no images with a label"),
        ("just some words\n", "no header"),
        ("", "no header"),
    ],
)
def test_fault_in_a_table_names_its_place(folder, text, message):
    (folder / "labels.csv").write_text(text)
    with pytest.raises(DataError, match=f"labels.csv.*{message}"):
        source_for(str(folder / "labels.csv")).fingerprint(str(folder / "labels.csv"), Labelling())


def test_fingerprint_follows_the_images_that_a_table_lists(folder):
    table = folder / "labels.csv"
    table.write_text(CLEAN)
    before = source_for(str(table)).fingerprint(str(table), Labelling())
    shutil.copy(folder / "img/b.png", folder / "img/c.png")
    assert source_for(str(table)).fingerprint(str(table), Labelling()) != before


def test_table_labels_images_that_folders_only_split(tmp_path):
    folder = write_files(tmp_path / "source", ["train_images/1.png", "train_images/2.png", "test_images/3.png"])
    (folder / "train.csv").write_text("image_id,label,is_valid\n1.png,a,False\n2.png,b,True\n")
    (folder / "sample_submission.csv").write_text("image_id,label\n3.png,a\n")
    assert [(*e.labels, e.split) for e in listed(folder, tmp_path).entries] == [("a", "train"), ("b", "val")]


def test_table_beside_class_folders_adds_to_them_or_is_a_question(tmp_path):
    folder = write_files(tmp_path / "source", ["a/1.png", "a/2.png", "b/3.png"])
    (folder / "meta.csv").write_text("file,label,patient\n1.png,0,p\n2.png,0,q\n3.png,1,q\n")
    entries = listed(folder, tmp_path, group="patient").entries
    assert [(*entry.labels, entry.group) for entry in entries] == [("a", "p"), ("a", "q"), ("b", "q")]
    (folder / "meta.csv").write_text("file,label\n1.png,0\n2.png,1\n3.png,1\n")
    with pytest.raises(DataError, match="label the images differently"):
        listed(folder, tmp_path)
    (folder / "meta.csv").write_text("file,photographer\n1.png,A\n2.png,B\n3.png,B\n")
    assert labels_of(folder) == {"a/1.png": ("a",), "a/2.png": ("a",), "b/3.png": ("b",)}


def test_task_that_nobody_annotated_is_not_a_negative_example(folder):
    choices = [[{"result": [{"value": {"choices": ["a", "b"]}}]}], [{"result": []}], []]
    tasks = [{"data": {"image": name}, "annotations": one} for name, one in zip(LABELS, choices, strict=False)]
    (folder / "export.json").write_text(json.dumps(tasks))
    listing = listed(folder / "export.json", folder)
    assert [entry.labels for entry in listing.entries] == [("a", "b"), ()]
    assert [(problem.kind, problem.files) for problem in listing.problems] == [("unlabelled", ["img/c.png"])]


def test_table_in_another_code_page_is_refused_not_garbled(folder):
    with pytest.raises(DataError, match="CSV UTF-8"):
        labels_of(folder / "labels.csv", "file,label\nimg/b.png,кошка\nimg/c.png,собака\n", "cp1251")
