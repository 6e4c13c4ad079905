import pytest
from support import copy_project, edit

from edgekiln.registry import election
from edgekiln.runtime.manifest import Latency


@pytest.fixture
def copy(project, tmp_path, monkeypatch):
    folder = copy_project(project, tmp_path / "copy")
    edit(folder / "params.yaml", name="discs")
    monkeypatch.chdir(folder)
    # The rule is under test here, not the clock.
    monkeypatch.setattr(election, "time_engines", lambda engines, threads: [fixed_latency(e.manifest) for e in engines])
    return folder


def fixed_latency(manifest):
    return Latency(ms={"test_resnet": 1, "squeezenet1_1": 2}[manifest.model], noise_ms=0.1, threads=1, hardware="")
