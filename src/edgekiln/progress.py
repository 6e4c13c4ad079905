"""What the terminal shows: progress bars with time left, notes and tables."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Table

Item = TypeVar("Item")

LOG_LINE_SECONDS = 10

console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


def note(text: str) -> None:
    console.print(text)


@contextmanager
def progress(title: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yields `advance(steps)`. A terminal gets a bar; a log gets a line every few seconds."""
    if console.is_terminal:
        columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
        with Progress(*columns, TimeRemainingColumn(), console=console, transient=True, refresh_per_second=2) as bar:
            task = bar.add_task(title, total=total)
            yield lambda steps: bar.advance(task, steps)
        return

    started = printed = time.monotonic()
    done = 0

    def advance(steps: int) -> None:
        nonlocal done, printed
        done += steps
        if done and (now := time.monotonic()) - printed > LOG_LINE_SECONDS:
            printed = now
            left = timedelta(seconds=round((now - started) * max(0, total - done) / done))
            note(f"{title}: {done}/{total}, {left} left")

    yield advance


def track(items: Iterable[Item], title: str, total: int) -> Iterator[Item]:
    with progress(title, total) as advance:
        for item in items:
            yield item
            advance(1)


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """On standard output, never cut to the terminal's width."""
    table = Table(*header, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*row)
    plain = Console(markup=False, emoji=False, highlight=False, width=1000)
    with plain.capture() as drawn:
        plain.print(table)
    print(*map(str.rstrip, drawn.get().splitlines()), sep="\n")
