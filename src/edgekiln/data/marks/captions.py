"""Captions: from a table, from COCO's JSON, or from a text file beside each picture."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from edgekiln.data.index import Sample
from edgekiln.data.marks.coco import coco_files
from edgekiln.data.marks.given_splits import with_splits
from edgekiln.data.marks.placing import Pictures, joined, wrong
from edgekiln.data.problems import Problem
from edgekiln.data.sources.columns import Table, as_list, key_of
from edgekiln.data.sources.entries import Entry, Listing, Tree, finish
from edgekiln.data.sources.finder import Finder
from edgekiln.data.sources.rows import READERS, read_sheets, text_of
from edgekiln.data.sources.table import entries_of
from edgekiln.errors import DataError
from edgekiln.runtime.words import END, MOST_WORDS, UNKNOWN, words_of
from edgekiln.settings.schema import Labelling

CAPTION_COLUMNS = (r"captions?\d*", r"(description|text|sentence)s?\d*", r"(comment|label)s?\d*")
"""The first that any column fits."""
NUMBERED_FILE = re.compile(r"(?<=\.\w{3})#\d+$|(?<=\.\w{4})#\d+$")
"""Flickr8k's own list has `photo.jpg#0`."""
LEAST_USES, LARGEST_VOCABULARY = 3, 10_000
EMPTY = "the caption is empty"


class _Captions(Table):
    last_column_runs_on = True

    def labels(self) -> list[tuple[str, ...]]:
        """Each row's captions."""
        keys = list(enumerate(map(key_of, self.header)))
        fitting = ([column for column, key in keys if re.fullmatch(name, key)] for name in CAPTION_COLUMNS)
        if self.labelling.label_column:
            columns = [self.required(self.labelling.label_column, "label_column")]
        elif not (columns := next(filter(None, fitting), [])):
            raise DataError(f'{self.where}: no column of captions. Call it "caption", or set data.label_column.')
        return [
            tuple(text for column in columns for text in as_list(row[column]) or [row[column]] if words_of(text))
            for row in self.rows.values()
        ]


def _from_table(name: str, pictures: Pictures, labelling: Labelling, where: str) -> Listing:
    listing = Listing([])
    for sheet in read_sheets(name, Path(pictures.tree[name]), where):
        rows = [[NUMBERED_FILE.sub("", cell) for cell in row] for row in sheet]
        if table := _Captions.find(rows, labelling, where):
            rows_of_sheet = entries_of(table, name, Finder(pictures.tree))
            listing.entries += [
                entry._replace(labels=(), captions=entry.labels, origin=name) for entry in rows_of_sheet.entries
            ]
            listing.problems += rows_of_sheet.problems + [
                wrong(name, f"{where}, row {number}", EMPTY)
                for number, captions in zip(table.rows, table.labels(), strict=True)
                if not captions
            ]
    return listing


def _from_coco(name: str, content: dict, pictures: Pictures) -> Listing:
    listing, files = Listing([]), {image.get("id"): image.get("file_name") for image in content["images"]}
    for number, note in enumerate(content["annotations"], 1):
        row = f"{pictures.shown(name)}, annotation {number}"
        if not words_of(caption := str(note.get("caption") or "")):
            listing.problems.append(wrong(name, row, EMPTY))
        elif found := pictures.find(files.get(note.get("image_id")), name, row, listing):
            listing.entries.append(Entry(*found, (), captions=(caption.strip(),), origin=name))
    return listing


def _beside(name: str, picture: str, pictures: Pictures, where: str) -> Listing:
    captions = tuple(line.strip() for line in text_of(Path(pictures.tree[name])).splitlines() if words_of(line))
    if not captions:
        return Listing([], [wrong(name, f"{where}, row 1", EMPTY)])
    return Listing([Entry(picture, pictures.paths[picture], (), captions=captions)])


def read(tree: Tree, labelling: Labelling, where: str, named: str | None) -> Listing:
    pictures, faults = Pictures(tree, where, named), []
    listings = {name: _from_coco(name, content, pictures) for name, content in coco_files(pictures, "caption")}
    in_coco = bool(listings)
    stems = {name.rpartition(".")[0]: name for name in pictures.paths}
    # Flickr8k comes with a second list, in which each word is cut to its stem.
    for name in (name for name in pictures.label_files(*READERS) if name == named or ".lemma." not in name):
        if name.lower().endswith(".txt") and (picture := stems.get(name[:-4])):
            listings[name] = _beside(name, picture, pictures, pictures.shown(name))
        elif name not in listings and not (in_coco and name.lower().endswith(".json")):
            try:
                listings[name] = _from_table(name, pictures, labelling, pictures.shown(name))
            except DataError as fault:  # It may be a licence or a note.
                faults.append(fault)
    found = with_splits(joined(listings), pictures)
    if not (found.entries or found.problems):
        cure = 'Give a table with the columns "file" and "caption", COCO\'s JSON, or a .txt beside each picture.'
        raise faults[0] if faults else DataError(f"{where}: no captions. {cure}")
    merged: dict[tuple[str, str | None], Entry] = {}
    for entry in found.entries:
        first = merged.setdefault((entry.name, entry.split), entry)
        merged[entry.name, entry.split] = first._replace(captions=tuple(dict.fromkeys(first.captions + entry.captions)))
    found.entries = list(merged.values())
    return finish(pictures.noting_the_rest(found), labelling, where)


def check(samples: Sequence[Sample], paths: Mapping[str, str]) -> tuple[list[Sample], list[Problem]]:
    long = [s.name for s in samples if any(len(words_of(caption)) > MOST_WORDS for caption in s.captions)]
    message = f"{len(long)} image(s) have a caption of over {MOST_WORDS} words. Only so many are learnt."
    return list(samples), [Problem("long_caption", long, message)] if long else []


def outputs(splits: Mapping[str, Sequence[Sample]]) -> list[str]:
    uses = Counter(word for sample in splits["train"] for caption in sample.captions for word in words_of(caption))
    if not (words := sorted(word for word, count in uses.most_common(LARGEST_VOCABULARY) if count >= LEAST_USES)):
        raise DataError(f"no word comes {LEAST_USES} times in the training captions. Add captions.")
    return [END, UNKNOWN, *words]
