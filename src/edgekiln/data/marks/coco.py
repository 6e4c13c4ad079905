"""COCO's JSON."""

import json
from collections.abc import Iterator
from pathlib import Path

from edgekiln.data.index import Box
from edgekiln.data.marks.numbers import frame_of, numbers_in
from edgekiln.data.marks.placing import Pictures, joined, wrong
from edgekiln.data.sources.entries import Entry, Listing
from edgekiln.data.sources.rows import MAX_TABLE_BYTES, text_of
from edgekiln.errors import DataError

LISTS = ("images", "annotations", "categories")


def coco_files(pictures: Pictures, key: str) -> Iterator[tuple[str, dict]]:
    """Those that have `key` somewhere."""
    for name in pictures.label_files(".json"):
        if (path := Path(pictures.tree[name])).stat().st_size > MAX_TABLE_BYTES:
            raise DataError(f"{pictures.shown(name)}: larger than {MAX_TABLE_BYTES // 10**9} GB. Split it.")
        # COCO's own keypoint files repeat the boxes of one class.
        if name != pictures.named and name.rpartition("/")[2].startswith("person_keypoints"):
            continue
        if '"images"' not in (text := text_of(path)) or f'"{key}"' not in text:
            continue
        try:
            content = json.loads(text)
        except json.JSONDecodeError as error:
            raise DataError(f"{pictures.shown(name)}, row {error.lineno}: not JSON. Export it again.") from error
        if isinstance(content, dict) and "annotations" in content:
            content = {part: content.get(part) or [] for part in LISTS}
            for part, items in content.items():
                if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
                    raise DataError(f'{pictures.shown(name)}: "{part}" is not a list of objects. Export it again.')
            yield name, content


def read_coco(pictures: Pictures) -> Listing:
    files = coco_files(pictures, "categories")
    return joined({name: _read_one(name, content, pictures) for name, content in files if content["categories"]})


def _read_one(name: str, content: dict, pictures: Pictures) -> Listing:
    listing = Listing([])
    classes = {str(one.get("id")): str(one.get("name") or one.get("id")) for one in content["categories"]}
    boxes: dict[str, list[Box]] = {str(image.get("id")): [] for image in content["images"]}
    if len(boxes) < len(content["images"]):
        listing.problems.append(wrong(name, pictures.shown(name), "two images have one id"))
    for number, note in enumerate(content["annotations"], 1):
        row = f"{pictures.shown(name)}, annotation {number}"
        image, category, bbox = str(note.get("image_id")), str(note.get("category_id")), note.get("bbox")
        if image not in boxes:
            listing.problems.append(wrong(name, row, f"no image has the id {image}"))
        elif category not in classes:
            listing.problems.append(wrong(name, row, f"unknown class id {category}"))
        elif not isinstance(bbox, list) or len(edges := numbers_in(bbox)) != 4:
            listing.problems.append(wrong(name, row, "no box as [left, top, width, height]"))
        else:
            left, top, width, height = edges
            crowd = note.get("iscrowd") in (1, "1")
            boxes[image].append(Box(classes[category], left, top, left + width, top + height, crowd))
    for number, one in enumerate(content["images"], 1):
        if found := pictures.find(one.get("file_name"), name, f"{pictures.shown(name)}, image {number}", listing):
            frame = frame_of(one.get("width"), one.get("height"))
            listing.entries.append(Entry(*found, (), boxes=tuple(boxes[str(one.get("id"))]), frame=frame, origin=name))
    return listing
