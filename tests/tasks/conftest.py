import pytest
from support import edit, run_stages

from edgekiln.data.sources.shapes import write_shapes
from edgekiln.project.scaffold import create_project
from edgekiln.registry.pull import pull


@pytest.fixture(scope="session")
def shapes(tmp_path_factory):
    write_shapes(folder := tmp_path_factory.mktemp("shapes"), 600)
    return folder


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    """A project on a tiny backbone."""

    def start(task, source, recipe, targets=("onnxruntime",), **changes):
        folder = tmp_path_factory.mktemp(task) / "p"
        create_project(folder, str(source), task, [recipe], list(targets), None)
        if task != "generate":
            edit(folder / f"models/{recipe}.yaml", architecture="timm:test_resnet", weights="scratch")
        edit(folder / "params.yaml", **({"train__precision": "fp32", "train__input_size": 64} | changes))
        return folder

    return start


@pytest.fixture(scope="module")
def ship(start):
    """The whole pipeline, and then the champion in `bundle`."""

    def ship(*arguments, **changes):
        run_stages(folder := start(*arguments, **changes))
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(folder)
            pull("p", folder / "bundle", "onnxruntime")
        return folder

    return ship
