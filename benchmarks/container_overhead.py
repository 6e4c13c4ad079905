"""What a container adds to each stage: `edgekiln submit --local` against dvc.yaml's commands, both from cold caches.

    python benchmarks/container_overhead.py PHOTOS DVC_REMOTE IMAGE

The network is tiny, so that the stages' own work varies little.
"""

import argparse
import itertools
import re
import shlex
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from edgekiln.project.scaffold import create_project, settings_editor
from edgekiln.runtime.timing import processor


def make_project(project: Path, photos: Path, remote: str) -> None:
    create_project(project, str(photos), None, ["timm:test_resnet"], ["onnxruntime"], None)
    params = (yaml := settings_editor()).load(project / "params.yaml")
    params["train"].update(weights="scratch", input_size=32, epochs=2, precision="fp32")
    yaml.dump(params, project / "params.yaml")
    for command in f"dvc remote add -d store {remote}", "dvc repro ingest", "git commit -am Data", "dvc push":
        subprocess.run(shlex.split(command), cwd=project, check=True, capture_output=True)


def bare(project: Path) -> dict[str, float]:
    from dvc.repo import Repo

    shutil.rmtree(project / "build")
    with Repo(str(project)) as repo:
        commands = [shlex.split(stage.cmd) for stage in repo.index.stages]
    seconds = {}
    for command in commands:
        started = time.perf_counter()
        subprocess.run(command, cwd=project, check=True, capture_output=True)
        seconds[command[2]] = time.perf_counter() - started
    return seconds


def contained(project: Path, image: str) -> dict[str, float]:
    """From the start of each step to the start of the next."""
    command, starts = ["edgekiln", "submit", "--local", "--image", image], [("submit", time.perf_counter())]
    with subprocess.Popen(command, cwd=project, stdout=subprocess.PIPE, text=True) as run:
        for line in run.stdout:
            if found := re.search(r"Executing task \S*'([a-z]+)|Pipeline \S* finished", line):
                starts.append((found[1], time.perf_counter()))
    if run.returncode:
        raise SystemExit("edgekiln submit failed")
    return {name: end - start for (name, start), (_, end) in itertools.pairwise(starts)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("photos", "remote", "image"):
        parser.add_argument(name)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        make_project(project := Path(scratch, "project"), Path(given.photos), given.remote)
        inside = contained(project, given.image)
        for file in project.glob("mlflow.db*"):
            file.unlink()
        outside = bare(project)
    print(f"{processor()}\nsubmit's checks take {inside.pop('submit'):.1f} s")
    for name, seconds in inside.items():
        print(f"{name:9}{outside[name]:6.1f} s bare{seconds:6.1f} s in a container{seconds - outside[name]:+6.1f} s")
