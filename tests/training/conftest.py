import pytest
import torch
from safetensors.torch import save_file
from support import new_project, run_stages, write_classes

from edgekiln import zoo


@pytest.fixture
def ready(tmp_path, monkeypatch):
    """Makes a prepared project whose one model is `test_resnet`. `pretrained=True` starts it from a weights file."""

    def make(name="p", pretrained=False, count=24, **changes):
        if not (source := tmp_path / "source").exists():
            write_classes(source, count)
        if pretrained:
            torch.manual_seed(0)
            save_file(zoo.build("timm:test_resnet", 10).module.state_dict(), tmp_path / "start.safetensors")
            changes["train__weights"] = str(tmp_path / "start.safetensors")
        project = new_project(tmp_path / name, source, **changes)
        run_stages(project, "plan", "ingest", "prepare", "teach")
        return project

    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/mlflow.db")
    return make
