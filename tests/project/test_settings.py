import shutil

import pytest
from support import edit

from edgekiln.errors import SettingsError
from edgekiln.project.load import load_project
from edgekiln.project.scaffold import template
from edgekiln.project.systems import suits
from edgekiln.settings.reader import read_settings
from edgekiln.settings.schema import Params, Recipe
from edgekiln.settings.section import Section


@pytest.fixture
def folder(tmp_path):
    shutil.copy(template() / "params.yaml", tmp_path)
    shutil.copytree(template() / "models", tmp_path / "models")
    return tmp_path


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"train__epoch": 3}, 'params.yaml, train: unknown setting "epoch". Did you mean "epochs"'),
        ({"modles": []}, 'Did you mean "models"'),
        ({"train__epochs": 0}, "train.epochs: 0 is not allowed"),
        ({"train__weights": "none"}, 'no file "none". Write pretrained, scratch'),
        ({"release__max_accuracy_drop": 1}, "less than 1"),
        ({"models": ["resnet18", "resnet18"]}, "listed twice"),
        ({"models": ["timm:resnet18"]}, "architecture: timm:resnet18"),
        ({"name": 7}, "Put it in quotes"),
        ({"name": "a/b"}, 'cannot hold "/"'),
        ({"data": "photos"}, "not a section"),
    ],
)
def test_bad_setting_is_named_with_its_cure(folder, change, message):
    edit(folder / "params.yaml", **change)
    with pytest.raises(SettingsError, match=message):
        load_project(folder)


def test_broken_yaml_gives_the_line(folder):
    (folder / "params.yaml").write_text("name: a\nmodels: [a\ntask: b\n")
    with pytest.raises(SettingsError, match="line 3: not valid YAML"):
        load_project(folder)


def test_params_override_the_recipe_only_where_they_are_set(folder):
    edit(folder / "models/squeezenet1_1.yaml", epochs=7, batch_size=9)
    edit(folder / "params.yaml", train__epochs=2, train__batch_size=None, train__input_size=[32, 64])
    recipe = load_project(folder).recipes["squeezenet1_1"]
    assert (recipe.epochs, recipe.batch_size, recipe.input_size) == (2, 9, (32, 64))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_settings_saved_by_windows_read_the_same(folder, encoding):
    expected, path = load_project(folder), folder / "params.yaml"
    path.write_text(path.read_text(), encoding=encoding, newline="\r\n")
    assert load_project(folder) == expected


def test_every_recipe_is_valid_for_one_task(folder):
    recipes = {path.stem: read_settings(path, Recipe) for path in sorted((folder / "models").iterdir())}
    edit(folder / "params.yaml", train=None)
    for task in "classify", "detect", "caption", "generate":
        names = [name for name, recipe in recipes.items() if suits(recipe, task)]
        edit(folder / "params.yaml", task=task, models=names)
        assert list(load_project(folder).recipes) == names
        recipes = {name: recipe for name, recipe in recipes.items() if name not in names}
    assert not recipes


def test_every_setting_is_in_params_and_in_the_manual():
    sections = [field.annotation for field in Params.model_fields.values() if isinstance(field.annotation, type)]
    keys = [key for kind in [Params, *sections] if issubclass(kind, Section) for key in kind.model_fields]
    params, manual = (template() / "params.yaml").read_text(), (template() / "docs/settings.md").read_text()
    assert [key for key in keys if f"{key}:" not in params or f"`{key}`" not in manual] == []
