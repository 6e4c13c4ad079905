"""The page's figures, and the page in a real browser."""

import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from support import client_of, read

from edgekiln.data.audit.faults import Audit
from edgekiln.data.dataset import Dataset
from edgekiln.data.index import Sample
from edgekiln.report.findings import Findings
from edgekiln.report.page import render_page
from edgekiln.report.summary import summarise

DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 375, "height": 700}


def samples(*labels):
    return [Sample(str(number), str(number), tuple(own)) for number, own in enumerate(labels)]


def test_findings_count_each_labels_hits_and_mixups():
    scores = np.array([[0.95, 0.05, 0], [0.05, 0.95, 0], [0.35, 0.65, 0], [0.05, 0.95, 0], [0, 0.05, 0.95]])
    found = Findings(list("abc"), samples(*"aaabc"), scores, scores > 0.5, exclusive=True)
    assert found.confusion(3)[1].tolist() == [[1, 2, 0], [0, 1, 0], [0, 0, 1]] and found.confusion(2)[0] == ["a", "b"]
    worst, second, _ = found.by_label()
    assert (worst.label, worst.recall, worst.taken_for, second.precision) == ("a", 1 / 3, "b (2)", 1 / 3)
    assert [(one.sample.name, one.answer, one.score) for one in found.mistakes(9)] == [
        ("1", "b", 0.95),
        ("2", "b", 0.65),
    ]
    assert found.calibration_error == pytest.approx((4 * 0.2 + 0.65) / 5)


def test_findings_with_several_labels_name_what_was_missed():
    scores = np.array([[0.9, 0.2], [0.6, 0.9]])
    found = Findings(list("ab"), samples("ab", "b"), scores, scores > 0.5, exclusive=False)
    assert [one.answer for one in found.mistakes(9)] == ["not b", "a"]


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium") and not os.environ.get("CI"):
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


def shown(browser, file, screen):
    """After checking that the page needs nothing else, draws every picture, and fits the screen's width."""
    page, requests = browser.new_page(viewport=screen, offline=True), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(file.as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [file.as_uri()]
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.evaluate("document.documentElement.scrollWidth") <= screen["width"]
    return page


@pytest.mark.parametrize("screen", [DESKTOP, PHONE])
def test_first_screen_says_what_to_ship_and_why(browser, project, screen):
    receipt = read(project / "build/registered/receipt.json")
    page = shown(browser, project / "build/report/index.html", screen)
    answer, champion = page.locator("#answer"), receipt["aliases"]["champion"]
    assert answer.bounding_box()["y"] + answer.bounding_box()["height"] <= screen["height"]
    model = next(name for name, version in receipt["versions"].items() if version == champion)
    assert f"Ship version {champion}: {model}" in answer.inner_text() and receipt["decision"] in answer.inner_text()
    assert page.locator(".chart").count() == 5
    assert page.evaluate("[...document.links].every(link => document.querySelector(link.hash))")


def test_page_is_attached_to_the_pipeline_run(project, tmp_path):
    run = read(project / "build/registered/receipt.json")["run"]
    attached = Path(client_of(project).download_artifacts(run, "report/index.html", str(tmp_path)))
    assert attached.read_bytes() == (project / "build/report/index.html").read_bytes()


def test_page_stays_short_with_a_thousand_labels(browser, project, tmp_path):
    labels, random = [f"<i>$類 {'long ' * 12}{number}$" for number in range(1000)], np.random.default_rng(0)
    scores = random.dirichlet(np.full(1000, 0.001), 5000)
    truth = np.where(random.random(5000) < 0.7, scores.argmax(1), np.arange(5000) % 1000)
    dataset = Dataset.open(project / "build/dataset", project / "build/prepared")
    scored = SimpleNamespace(
        dataset=Dataset(dataset.folder, dataset.prepared.model_copy(update={"labels": labels})),
        split=lambda name: (samples(*([labels[at]] for at in truth)), scores),
        answers=lambda name: scores == scores.max(1, keepdims=True),
        thresholds=None,
        manifest=None,
    )
    summary = summarise(project / "build/models", project / "build/registered")
    audit = Audit.model_validate_json((project / "build/prepared/audit.json").read_bytes())
    (file := tmp_path / "index.html").write_text(render_page(summary, scored, audit, []), "utf-8")
    page = shown(browser, file, PHONE)
    assert file.stat().st_size < 1e6 and page.evaluate("document.body.scrollHeight") < 15_000
    assert page.locator("i").count() == 0 and page.locator("tr").count() > len(set(truth))
