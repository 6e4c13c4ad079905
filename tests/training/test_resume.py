import signal
import subprocess
import time

import psutil
import pytest
from support import curves, edit, mlflow_runs, run_stages, stage_command, trained_weights

from edgekiln.errors import TrainingError
from edgekiln.training.checkpoint import Checkpoint


class StopError(Exception):
    pass


def stop_after_every(monkeypatch, saves):
    save, calls = Checkpoint.save, []

    def save_then_stop(self, weights):
        save(self, weights)
        calls.append(1)
        if len(calls) % saves == 0:
            raise StopError

    monkeypatch.setattr(Checkpoint, "save", save_then_stop)


def train_until_done(project):
    for stops in range(40):
        try:
            run_stages(project, "train")
            return stops
        except StopError:
            continue
    raise AssertionError("training never ends")


@pytest.mark.parametrize(
    "changes",
    [
        {"train__ema": 0.9, "train__mixup": 0.2, "train__cutmix": 1, "train__precision": "bf16"},
        {"pretrained": True, "train__layers": "all", "train__epochs": 4, "train__batch_size": 32},
        {"train__precision": "fp16", "train__input_size": 16},
    ],
)
def test_run_that_is_stopped_again_and_again_ends_with_the_same_weights(ready, monkeypatch, changes):
    unbroken, broken = (ready(name, train__checkpoint_seconds=0, **changes) for name in "ab")
    run_stages(unbroken, "train")
    stop_after_every(monkeypatch, 4)
    assert train_until_done(broken) >= 3
    assert trained_weights(broken) == trained_weights(unbroken) and curves(broken) == curves(unbroken)
    assert len(mlflow_runs("b")) == 1 and not list(broken.glob("build/cache/checkpoints/*/*"))


@pytest.mark.long
def test_killed_process_resumes_to_the_same_weights(ready, capsys):
    unbroken, broken = (ready(name, train__checkpoint_seconds=0, train__epochs=30) for name in "ab")
    run_stages(unbroken, "train")
    checkpoint = broken / "build/cache/checkpoints/train/test_resnet/0.pt"
    for kill in (signal.SIGKILL, signal.SIGTERM):
        before = checkpoint.exists() and checkpoint.stat().st_mtime_ns
        process = psutil.Popen(stage_command(broken, "train"), cwd=broken, stderr=subprocess.DEVNULL)
        while (checkpoint.exists() and checkpoint.stat().st_mtime_ns) == before:
            assert process.poll() is None
            time.sleep(0.01)
        time.sleep(0.3)
        process.send_signal(kill)
        assert process.wait(30) == -kill
    run_stages(broken, "train")
    assert "resuming" in capsys.readouterr().err and trained_weights(broken) == trained_weights(unbroken)
    assert [path.name for path in (broken / "build/models/test_resnet").iterdir()] == ["train"]


@pytest.mark.parametrize("change", [{"train__seed": 1}, {"data__seed": 1}])
def test_checkpoint_from_other_settings_or_data_is_not_resumed(ready, monkeypatch, capsys, change):
    project = ready(train__checkpoint_seconds=0)
    with monkeypatch.context() as patch, pytest.raises(StopError):
        stop_after_every(patch, 5)
        run_stages(project, "train")
    edit(project / "params.yaml", **change)
    run_stages(project, "plan", "prepare", "train")
    assert "resuming" not in capsys.readouterr().err


def test_time_budget_is_resolved_once(ready, monkeypatch):
    from edgekiln.training.stepper import Stepper

    project = ready(train__checkpoint_seconds=0, train__epochs=None, train__minutes=1000)
    monkeypatch.setattr(Stepper, "seconds", lambda *arguments: 5000.0)
    with monkeypatch.context() as patch, pytest.raises(StopError):
        stop_after_every(patch, 2)
        run_stages(project, "train")
    monkeypatch.setattr(Stepper, "seconds", lambda *arguments: 1.0)
    run_stages(project, "train")
    # 1,000 minutes buy ten steps of 5,000 s, at four steps an epoch.
    assert len(curves(project)) == 3


def test_loss_that_turns_nan_stops_the_run_with_a_cause(ready):
    project = ready(train__learning_rate=1e30)
    with pytest.raises(TrainingError, match=r"became nan.*Lower train.learning_rate"):
        run_stages(project, "train")
    assert not (project / "build/models/test_resnet/train").exists()
