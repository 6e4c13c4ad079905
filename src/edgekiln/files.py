"""Outputs that appear whole or not at all, and their checksums."""

import csv
import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic_core import to_json


def _sibling(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.tmp")


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """A scratch path that replaces `path` when the block succeeds."""
    scratch = _sibling(path)
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def whole_folder(path: Path) -> Iterator[Path]:
    """A scratch folder that replaces `path` when the block succeeds."""
    scratch, previous = _sibling(path), _sibling(path)
    for left_by_a_killed_run in [p for p in path.parent.glob(".*.tmp") if p.name.rsplit(".", 2)[0] == f".{path.name}"]:
        shutil.rmtree(left_by_a_killed_run, ignore_errors=True)
    scratch.mkdir()
    try:
        yield scratch
        if path.exists():
            path.rename(previous)
        scratch.rename(path)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        shutil.rmtree(previous, ignore_errors=True)


def flush_to_disk(path: Path) -> None:
    """Before a rename, so that a power cut cannot leave the new name on an empty file."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def write_json(path: Path, value: Any, indent: int | None = 1) -> None:
    with whole_file(path) as scratch:
        scratch.write_bytes(to_json(value, indent=indent) + b"\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def file_hash(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as stream:
        while block := stream.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def value_hash(value: Any) -> str:
    return hashlib.sha256(to_json(value)).hexdigest()


def write_csv(path: Path, rows: Sequence[Mapping[str, object]]) -> None:
    """Text that a spreadsheet would take for a formula gets a leading apostrophe."""

    def cell(value: object) -> object:
        return f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")) else value

    with whole_file(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(rows[0] if rows else [])
        writer.writerows(map(cell, row.values()) for row in rows)
