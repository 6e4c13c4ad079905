import pytest
from support import edit, error_line, run, write_classes

from edgekiln.errors import EdgekilnError
from edgekiln.project.load import load_project
from edgekiln.project.scaffold import create_project, template


@pytest.fixture
def source(tmp_path):
    return write_classes(tmp_path / "photos", 3)


def init(folder, data=None, task=None, models=None, targets=None, budget=None):
    create_project(folder, data and str(data), task, models, targets, budget)
    return folder


def test_new_project_is_committed_and_starts_from_pretrained_weights(source, tmp_path):
    run("edgekiln", "init", "007", "--data", "photos", "--targets", "openvino", "--latency-budget", "4", cwd=tmp_path)
    project = load_project(tmp_path / "007")
    assert (project.params.name, project.params.data.source) == ("007", source.resolve().as_posix())
    assert (project.params.targets, project.params.release.latency_budget_ms) == (["openvino"], 4)
    assert {(r.weights, r.flip, r.input_size) for r in project.recipes.values()} == {("pretrained", None, None)}
    assert project.recipes["within_budget"].alternatives and project.teacher.layers == "head"
    assert run("git", "status", "--porcelain", cwd=tmp_path / "007").stdout == ""
    assert (tmp_path / "007/dvc.yaml").read_bytes() == (template() / "dvc.yaml").read_bytes()
    assert "analytics = false" in (tmp_path / "007/.dvc/config").read_text().lower()


def test_project_inside_a_repository_commits_nothing_for_its_owner(source, tmp_path):
    run("git", "init", cwd=tmp_path)
    folder = init(tmp_path / "vision", source)
    assert not (folder / ".git").exists() and (folder / ".dvc").is_dir()
    assert run("git", "log", cwd=tmp_path, check=False).returncode


def test_images_inside_the_project_stay_out_of_git(tmp_path):
    folder = init(tmp_path / "p", write_classes(tmp_path / "p/data", 3))
    assert load_project(folder).params.data.source == "data"
    assert run("git", "status", "--porcelain", cwd=folder).stdout == ""


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"data": "nowhere"}, "nowhere: no such"),
        ({"data": "empty"}, "no images"),
        ({"data": "single"}, 'only one class, "red"'),
        ({"models": ["squeezenet11"]}, 'Did you mean "squeezenet1_1"'),
        ({"targets": ["openvnio"]}, 'Did you mean "openvino"'),
        ({"task": "segment"}, 'unknown task "segment"'),
        ({"budget": -1}, "latency_budget_ms"),
    ],
)
def test_bad_request_creates_nothing(tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty").mkdir()
    write_classes(tmp_path / "single", 3, {"red": (255, 0, 0)})
    with pytest.raises(EdgekilnError, match=message):
        init(tmp_path / "p", **options)
    assert not (tmp_path / "p").exists()


def test_init_overwrites_nothing(source, tmp_path):
    edit(init(tmp_path / "p", source) / "params.yaml", name="mine")
    assert "already exists" in error_line("init", tmp_path / "p")
    assert load_project(tmp_path / "p").params.name == "mine"


def test_project_cannot_live_among_its_images(source):
    with pytest.raises(EdgekilnError, match="holds the project"):
        init(source / "p", source)
