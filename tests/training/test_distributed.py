"""Real processes on the processor, over loopback."""

import os
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
import torch
from support import curves, free_port, mlflow_runs, read, run, stage_command

pytestmark = pytest.mark.long


@pytest.fixture(autouse=True)
def loopback(monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
    monkeypatch.setenv("OMP_NUM_THREADS", "1")


def test_two_ranks_make_the_update_of_one_and_validate_each_image_once(tmp_path):
    script = Path(__file__).with_name("one_update.py")
    run(sys.executable, script, tmp_path / "one.pt")
    run(
        "torchrun",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={free_port()}",
        script,
        tmp_path / "two.pt",
    )
    one, two = torch.load(tmp_path / "one.pt"), torch.load(tmp_path / "two.pt")
    torch.testing.assert_close(two["gradients"], one["gradients"])
    torch.testing.assert_close(two["weights"], one["weights"], atol=2e-3, rtol=0)
    assert two["validated"].tolist() == list(range(7))


def test_two_nodes_leave_one_run_and_one_set_of_files(ready):
    nodes = [ready(name, pretrained=True, train__layers="all", train__processes=1) for name in ("first", "second")]
    shared = {"PET_NNODES": "2", "PET_MASTER_ADDR": "127.0.0.1", "PET_MASTER_PORT": str(free_port())}
    processes = [
        subprocess.Popen(stage_command(node, "train"), cwd=node, env=os.environ | shared | {"PET_NODE_RANK": str(rank)})
        for rank, node in enumerate(nodes)
    ]
    try:
        assert [process.wait(180) for process in processes] == [0, 0]
    finally:
        for process in processes:
            process.terminate()
    assert read(nodes[0] / "build/models/test_resnet/train/training.json")["device"] == "2 x cpu"
    assert curves(nodes[0])[-1]["val_score"] > 0.9 and not (nodes[1] / "build/models").exists()
    assert len(mlflow_runs("first")) == 1


def test_rank_that_dies_ends_the_job_with_its_error(ready):
    project = ready(train__processes=2, train__epochs=5000, train__checkpoint_seconds=0)
    with psutil.Popen(stage_command(project, "train"), cwd=project, stderr=subprocess.PIPE, text=True) as job:
        try:
            while not list(project.glob("build/cache/checkpoints/train/*/0.pt")):
                assert job.poll() is None, job.stderr.read()
                time.sleep(0.1)
            ranks = sorted(
                (one for one in job.children() if "spawn_main" in str(one.cmdline())), key=lambda one: one.pid
            )
            ranks[1].kill()
            errors = job.communicate(timeout=90)[1]
        finally:
            if job.poll() is None:
                job.terminate()
    assert job.returncode == 1 and "error: rank 1 failed (Signal 9" in errors and "Traceback" not in errors
    assert not psutil.wait_procs(ranks, timeout=10)[1]
