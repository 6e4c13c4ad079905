"""The splits that come with boxes and captions: in lists, in YOLO's settings, or in names."""

import re
from pathlib import Path, PurePosixPath
from typing import Any

from ruamel.yaml import YAML, YAMLError

from edgekiln.data.marks.placing import Pictures, split_of
from edgekiln.data.problems import Problem
from edgekiln.data.sources.entries import SPLIT_WORDS, Entry, Listing, as_text, split_in
from edgekiln.data.sources.rows import text_of
from edgekiln.errors import DataError, one_line

BOTH = "trainval"


def yolo_settings(name: str, pictures: Pictures) -> dict[str, Any]:
    """Empty for another kind of YAML file."""
    if "names" not in (text := text_of(Path(pictures.tree[name]))):
        return {}
    try:
        settings = YAML(typ="base").load(text)  # Every value stays text: a class may be called "no" or "007".
    except YAMLError as error:
        raise DataError(f"{pictures.shown(name)}: not valid YAML ({one_line(error, 100)}). Mend it.") from error
    return settings if isinstance(settings, dict) and "names" in settings else {}


def _places(pictures: Pictures) -> dict[str, str]:
    """The folders and lists that YOLO's settings name, by how their paths end. One named twice is no split."""
    named: dict[str, set[str]] = {}
    for name in pictures.label_files(".yaml", ".yml"):
        for key, value in yolo_settings(name, pictures).items():
            for place in filter(None, value if isinstance(value, list) else [value]) if key in SPLIT_WORDS else ():
                parts = [part for part in re.split(r"[/\\]", str(place)) if part not in ("", ".", "..")]
                named.setdefault("/" + "/".join(parts[-2:]), set()).add(SPLIT_WORDS[key])
    return {place: splits.pop() for place, splits in named.items() if len(splits) == 1}


def _lists(pictures: Pictures, places: dict[str, str]) -> dict[str, str]:
    """Such as VOC's ImageSets/Main/val.txt, Darknet's valid.txt and Flickr's testImages.txt."""
    lists = {}
    for name in pictures.tree:
        if name.lower().endswith((".txt", ".csv")):
            path = PurePosixPath(name.lower())
            word = re.sub(r"^flickr\w+\.|^autosplit_|images$|\d+$", "", path.stem)
            word = next((split for place, split in places.items() if f"/{name}".endswith(place)), word)
            other_contest = path.parent.parent.name == "imagesets" and path.parent.name != "main"
            if word in (*SPLIT_WORDS, BOTH) and not other_contest and not pictures.candidates(path.stem, name):
                lists[name] = word
    return dict(sorted(lists.items(), key=lambda pair: pair[1] != BOTH))


def with_splits(listing: Listing, pictures: Pictures) -> Listing:
    """A list decides; or else the name of the file of labels, or of a folder. A word that all share is no split."""
    places, listed, problems = _places(pictures), dict[str, str](), list(listing.problems)
    for name, word in _lists(pictures, places).items():
        lines = list(filter(None, map(str.strip, text_of(Path(pictures.tree[name])).splitlines())))
        is_table = name.lower().endswith(".csv")
        found = [
            pictures.candidates(re.split("[,;\t]", line)[0].strip('"') if is_table else line, name) for line in lines
        ]
        listed |= {picture: SPLIT_WORDS.get(word, "train") for some in found for picture, _ in some}
        if not is_table and (stale := [line for line, some in zip(lines, found, strict=True) if not some]):
            message = f'{len(stale)} of its {len(lines)} rows name no picture, "{stale[0][:80]}" first.'
            problems.append(Problem("unused_file", [as_text(name)], message))

    def named(entry: Entry) -> str | None:
        own_file = split_in(PurePosixPath(entry.origin).stem)
        by_settings = next((split for place, split in places.items() if f"{place}/" in f"/{entry.name}"), None)
        return own_file or by_settings or split_of(entry.name.rpartition("/")[0]) or split_of(entry.origin)

    by_name = list(map(named, listing.entries))
    telling = len(set(by_name)) > 1
    entries = [
        entry._replace(split=entry.split or listed.get(entry.name) or (split if telling else None), origin="")
        for entry, split in zip(listing.entries, by_name, strict=True)
    ]
    return Listing(entries, problems)
