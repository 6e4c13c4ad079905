"""Wall time and peak memory of whole commands, each in a new process. Linux only.

python benchmarks/commands.py PROJECT BUNDLE PICTURE
"""

import argparse
import os
import statistics
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path


def measure(command: Sequence[object], cwd: Path) -> tuple[float, float]:
    """Seconds, and the peak resident megabytes."""
    started = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), cwd=cwd, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command} failed")
    return time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e6


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("project", "bundle", "picture"):
        parser.add_argument(name, type=lambda text: Path(text).absolute())
    given = parser.parse_args()
    for title, command in {
        "edgekiln --help": ["edgekiln", "--help"],
        "edgekiln predict, one file": ["edgekiln", "predict", given.bundle, given.picture],
        "edgekiln step plan": ["edgekiln", "step", "plan", "--project", ".", "--out", "build/plan"],
        "dvc repro, nothing changed": ["dvc", "repro"],
    }.items():
        seconds, megabytes = zip(*(measure(command, given.project) for _ in range(5)), strict=True)
        print(f"{title:30}{statistics.median(seconds):6.2f} s {max(megabytes):5.0f} MB")
