"""Thresholds that are fitted on validation, and held against fresh scores."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from scipy.special import softmax

from edgekiln.data.dataset import Dataset
from edgekiln.data.index import Sample
from edgekiln.errors import SettingsError
from edgekiln.release.decisions import check_alarms, fit_decisions, measure_alarms
from edgekiln.runtime.manifest import Manifest
from edgekiln.runtime.results import Classification
from edgekiln.tasks import task_for
from edgekiln.tasks.temperature import fit_temperature

LABELS = ["fine", "defect"]


def drawn(seed, count=4000):
    """Logits that are calibrated by construction, and labels of which about a tenth are defects."""
    random = np.random.default_rng(seed)
    logits = np.stack([np.zeros(count), random.normal(-3.5, 2.2, count)], 1)
    defects = random.random(count) < softmax(logits, 1)[:, 1]
    return logits, [Sample("", "", (LABELS[int(defect)],)) for defect in defects]


@pytest.fixture
def case():
    (val, val_samples), (test, test_samples) = drawn(0), drawn(1)
    splits = {"val": val_samples, "test": test_samples}
    data = Dataset(Path(), SimpleNamespace(task="classify", labels=LABELS, balanced=False, splits=splits))
    return data, {"val": softmax(val, 1), "test": softmax(test, 1)}


def manifest_for(case, min_recall):
    data, scores = case
    fields = fit_decisions(
        scores["val"], data, SimpleNamespace(min_recall=min_recall, max_unknown=0.05), task_for(data.prepared)
    )
    return Manifest.model_construct(task="classify", labels=LABELS, **fields)


def test_rare_class_reaches_its_recall_and_its_false_alarms_are_counted(case):
    (data, scores), manifest = case, manifest_for(case, {"defect": 0.9})
    figures = measure_alarms(manifest, scores, data)["defect"].figures
    assert figures["val"].found >= 0.9 * figures["val"].present
    assert figures["test"].found / figures["test"].present == pytest.approx(0.9, abs=0.04)
    results = [Classification(row, manifest) for row in scores["test"]]
    wrong = [r for r, s in zip(results, data["test"], strict=True) if (r.label, *s.labels) == ("defect", "fine")]
    assert len(wrong) == figures["test"].false_alarms > 0 and min(result.score for result in wrong) < 0.5


def test_few_ordinary_pictures_are_unknown_and_a_toss_up_is(case):
    manifest = manifest_for(case, {})
    assert np.mean([Classification(row, manifest).unknown for row in case[1]["test"]]) == pytest.approx(0.05, abs=0.015)
    assert Classification(np.array([0.5, 0.5]), manifest).fields()["unknown"]


def test_misspelt_class_is_named(case):
    with pytest.raises(SettingsError, match='Did you mean "defect"'):
        check_alarms({"Defects": 0.9}, case[0])


@pytest.mark.parametrize("overconfidence", [0.4, 3])
def test_temperature_undoes_a_known_distortion(case, overconfidence):
    logits, samples = drawn(0)
    found = fit_temperature(task_for(case[0].prepared), torch.tensor(logits * overconfidence), samples)
    assert found == pytest.approx(overconfidence, rel=0.08)
