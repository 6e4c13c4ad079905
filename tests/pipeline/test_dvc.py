"""What reruns, under the real DVC."""

import json
import shutil

import pytest
from support import COLOURS, copy_project, edit, picture, read, repro, run, run_stages, write_classes

from edgekiln.project import fingerprints


@pytest.fixture
def copy(project, tmp_path):
    return copy_project(project, tmp_path / project.name)


def changed_plans(project):
    def plans():
        return {path.relative_to(project / "build/plan").as_posix()[:-5]: path.read_bytes() for path in files()}

    def files():
        return (project / "build/plan").rglob("*.json")

    before = plans()
    run_stages(project, "plan")
    # A copy has no registry yet, which always concerns `register`.
    return {name for name, text in plans().items() if before.get(name) != text} - {"register"}


def test_second_run_only_plans(project):
    assert repro(project) == ["plan"]
    assert run("git", "status", "--porcelain", cwd=project).stdout == ""


def test_metrics_and_plots_show(project, tmp_path):
    metrics = json.loads(run("dvc", "metrics", "show", "--json", cwd=project).stdout)[""]["data"]
    assert metrics["build/models/squeezenet1_1/evaluate/metrics.json"]["data"]["test"]["value"] > 0.95
    assert metrics["build/report/metrics.json"]["data"]["test_resnet"]["latency_ms"] > 0
    run("dvc", "plots", "show", "--out", tmp_path, cwd=project)
    page = (tmp_path / "index.html").read_text()
    assert "val_score" in page and "predicted" in page


@pytest.mark.long
def test_experiment_on_one_recipe_reruns_that_model_and_moves_no_alias(copy):
    assert repro(copy)[:2] == ["plan", "register"]
    champion = read(copy / "build/registered/receipt.json")["aliases"]
    output = run("dvc", "exp", "run", "-S", "models/test_resnet.yaml:+seed=5", cwd=copy).stdout
    ran = [line for line in output.splitlines() if line.startswith("Running stage") and "@" in line]
    assert len(ran) == 5 and all("test_resnet" in line for line in ran)
    receipt = read(copy / "build/registered/receipt.json")
    assert receipt["versions"] == {"squeezenet1_1": 1, "test_resnet": 3}
    assert receipt["aliases"] == champion
    assert "seed" in run("dvc", "params", "diff", cwd=copy).stdout


@pytest.mark.parametrize(
    ("change", "plans"),
    [
        ({"train__epochs": 4}, {"train/squeezenet1_1", "train/test_resnet"}),
        ({"release__max_accuracy_drop": 0.02}, {"optimize/onnxruntime", "optimize/openvino"}),
        ({"release__latency_budget_ms": 5}, set()),
        ({"name": "other"}, set()),
        ({"data__seed": 1}, {"prepare"}),
        ({"targets": ["onnxruntime", "tensorrt-rtx"]}, {"optimize/tensorrt-rtx"}),
    ],
)
def test_a_setting_changes_only_the_plans_that_read_it(copy, change, plans):
    edit(copy / "params.yaml", **change)
    assert changed_plans(copy) == plans


def test_changed_image_changes_the_data_set(copy, tmp_path):
    source = write_classes(tmp_path / "source", 5)
    edit(copy / "params.yaml", data__source=str(source))
    run_stages(copy, "plan", "ingest")
    before = read(copy / "build/dataset/index.json")["hash"]
    picture(COLOURS["red"], 99).save(source / "red/0.png")
    assert changed_plans(copy) == {"ingest"}
    run_stages(copy, "ingest")
    assert read(copy / "build/dataset/index.json")["hash"] != before
    assert len(list(copy.glob("build/dataset/images/*/*"))) == 15


@pytest.mark.parametrize(
    ("file", "plans"),
    [
        ("training/loop.py", {"train/squeezenet1_1", "train/test_resnet"}),
        ("export/shufflenet.py", {"export", "optimize/onnxruntime", "optimize/openvino"}),
        ("targets/openvino.py", {"optimize/openvino"}),
        ("report/page.html.jinja", {"report"}),
        ("cli/device.py", set()),
    ],
)
def test_changed_code_changes_only_the_plans_that_run_it(copy, tmp_path, monkeypatch, file, plans):
    package = shutil.copytree(fingerprints.PACKAGE, tmp_path / "edgekiln")
    (package / file).write_text((package / file).read_text() + "\n# changed\n")
    monkeypatch.setattr(fingerprints, "PACKAGE", package)
    assert changed_plans(copy) == plans


def test_failed_plan_leaves_earlier_results(copy):
    def files():
        return {path: path.read_bytes() for path in (copy / "build").rglob("*.json")}

    before = files()
    edit(copy / "params.yaml", data__source="nowhere")
    result = run("dvc", "repro", cwd=copy, check=False)
    assert result.returncode and "error: nowhere: no such" in result.stderr and "Traceback" not in result.stderr
    assert files() == before


def test_report_escapes_names_and_lists_every_trial(copy, capsys):
    edit(copy / "params.yaml", name="<b>it's [red]")
    run_stages(copy, "plan", "register", "report")
    page = (copy / "build/report/index.html").read_text()
    assert "&lt;b&gt;it&#39;s" in page and "<b>it" not in page
    assert page.count("<td>fp32</td>") >= 4 and "slower" in page
    table = capsys.readouterr().out
    assert table.count("verified") == 4 and table.count("verified, champion") == 1
    assert "edgekiln pull '<b>it'\"'\"'s [red]' -o bundle" in table
