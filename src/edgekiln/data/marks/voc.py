"""Pascal VOC: an XML file for each picture."""

import re
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree

from edgekiln.data.index import Box
from edgekiln.data.marks.numbers import frame_of, numbers_in
from edgekiln.data.marks.placing import Pictures, wrong
from edgekiln.data.sources.entries import Entry, Listing
from edgekiln.data.sources.rows import text_of

EDGES = ("xmin", "ymin", "xmax", "ymax")


def read_voc(pictures: Pictures) -> Listing:
    listing = Listing([])
    for name in pictures.label_files(".xml"):
        stem, where = PurePosixPath(name).stem, pictures.shown(name)
        # Renaming a pair of files leaves the name inside stale.
        paired = pictures.candidates(stem, name)
        if not (re.search(r"<annotation[\s>/]", text := text_of(Path(pictures.tree[name]))) or paired):
            continue
        try:
            root = ElementTree.fromstring(text.lstrip())
        except ElementTree.ParseError as error:
            listing.problems.append(wrong(name, f"{where}, row {error.position[0]}", "not valid XML"))
            continue
        if root.tag != "annotation":
            continue
        boxes = []
        for number, thing in enumerate(root.findall("object"), 1):
            label = (thing.findtext("name") or "").strip()
            if label and (edges := numbers_in(thing.findtext(f"bndbox/{edge}") for edge in EDGES)):
                left, top, right, bottom = edges
                boxes.append(Box(label, left, top, right, bottom, (thing.findtext("difficult") or "").strip() == "1"))
            else:
                fault = f"no box with the numbers {', '.join(EDGES)}" if label else "no name"
                listing.problems.append(wrong(name, f"{where}, object {number}", fault))
        cell = stem if len(paired) == 1 else (root.findtext("filename") or stem).strip()
        if found := pictures.find(cell, name, where, listing):
            frame = frame_of(root.findtext("size/width"), root.findtext("size/height"))
            listing.entries.append(Entry(*found, (), boxes=tuple(boxes), frame=frame))
    return listing
