import json
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import sacrebleu
import torch
from PIL import Image
from support import error_line, read, without

import edgekiln
from edgekiln.data.index import Sample
from edgekiln.errors import SettingsError
from edgekiln.release.gate import objection
from edgekiln.release.trained import load_trained
from edgekiln.runtime.captions import caption_in
from edgekiln.runtime.images import decode
from edgekiln.runtime.words import MOST_WORDS, words_of
from edgekiln.tasks.caption import bleu
from edgekiln.tasks.judge import Outcome
from edgekiln.zoo.systems.captioner import Writer

pytestmark = pytest.mark.long

MODEL = "build/models/captioner_mobilenet"


@pytest.fixture(scope="module")
def captioner(ship, shapes):
    return ship("caption", shapes, "captioner_mobilenet", train__epochs=6, train__batch_size=32)


def test_captions_and_search_depend_on_the_picture(captioner):
    scores = {name: score["value"] for name, score in read(captioner / MODEL / "evaluate/metrics.json").items()}
    chance = 10 / read(captioner / "bundle/manifest.json")["metrics"]["test"]["images"]
    assert scores["test"] > scores["test_wrong_pictures"] + 0.05
    assert min(scores["test_finds_pictures"], scores["test_finds_sentences"]) > 3 * chance
    assert "given: a " in (captioner / "build/report/index.html").read_text()


def test_engine_says_what_pytorch_says(captioner, shapes):
    engine, files = edgekiln.load(captioner / "bundle"), sorted(shapes.glob("*.png"))[:30]
    pixels = torch.tensor(np.stack([decode(file, engine.manifest.input) for file in files]))
    with torch.no_grad():
        rows = load_trained(captioner / MODEL / "train", len(engine.labels)).module(pixels).numpy()
    captions = [result.caption for result in engine.predict(files)]
    assert captions == [caption_in(row, engine.labels) for row in rows] and len(set(captions)) > 3


def test_search_both_ways_without_the_training_packages(captioner, shapes, tmp_path):
    given = {one["caption"]: one["image_id"] for one in read(shapes / "captions.json")["annotations"]}
    sentences = ["a red square on grey", "a blue square on grey"]
    files = [str(shapes / f"{given[sentence]:04}.png") for sentence in sentences]
    absent = ["torch", "onnx", "sacrebleu"]
    command = (
        "search",
        captioner / "bundle",
        *files,
        "--text",
        sentences[0],
        "--text",
        sentences[1],
        "--top",
        1,
        "--json",
    )
    for find in "pictures", "sentences":
        lines = map(json.loads, without(absent, *command, "--find", find).stdout.splitlines())
        assert [(line["file"], line["sentence"]) for line in lines] == list(zip(files, sentences, strict=True))
    engine = edgekiln.load(captioner / "bundle")
    assert engine.find_pictures("A BLUE square on grey!", files, 1)[0][0] == files[1]
    assert engine.find_sentences(Image.open(files[0]), sentences)[0][0] == sentences[0]
    with pytest.raises(SettingsError, match='knows no word of "ein Quadrat"'):
        engine.find_pictures("ein Quadrat", files)
    assert "nothing to draw" in error_line("predict", captioner / "bundle", files[0], "--draw", tmp_path)


def test_beam_search_finds_the_likeliest_caption_of_a_tiny_language():
    torch.manual_seed(1)
    writer, picture = Writer(8, 4).eval(), torch.randn(1, 1, 8)
    with torch.no_grad():
        writer.says[1].weight.mul_(8)
        writer.says[1].bias[0] = 1

        def likelihood(words):
            return -(len(words) + 1) * writer.loss(picture, torch.tensor([[*words] + [0] * (MOST_WORDS - len(words))]))

        best = max((words for count in range(1, 5) for words in product((2, 3), repeat=count)), key=likelihood)
        row = np.pad(writer(picture)[0].numpy(), (0, 1))
    assert caption_in(row, "0123") == " ".join(map(str, best))
    assert row[-2] == pytest.approx(np.exp(likelihood(best).item() / (len(best) + 1)), rel=1e-4)


def test_bleu_is_the_librarys_over_the_corpus():
    said = ["a dog runs on the grass", "two men sit on a red bench"]
    given = [("A dog runs on the beach.", "The dog is on the grass"), ("Two men sit on a bench",)]
    references = [["a dog runs on the beach", "two men sit on a bench"], ["the dog is on the grass", None]]
    score = bleu(said, [Sample("", "", (), captions=captions) for captions in given])
    assert score.value == pytest.approx(sacrebleu.corpus_bleu(said, references).score / 100)
    reference = Outcome(score, {}, answers=said)
    assert "50% of its answers differ" in objection(replace(reference, answers=[said[0], "a cat"]), reference, 0.01)


def test_words_in_other_scripts_stay_whole():
    assert words_of("L\u2019été, a T-shirt — नमस्ते! 白い猫") == ["l'été", "a", "t-shirt", "नमस्ते", "白", "い", "猫"]
