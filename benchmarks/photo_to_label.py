"""From a 12-megapixel JPEG to a label, against PIL + torchvision transforms + ONNX Runtime. One thread each.

    python benchmarks/photo_to_label.py PROJECT BUNDLE PHOTO

BUNDLE was pulled from PROJECT. The stock side runs the same weights, exported unmodified. A PHOTO in another format
is first saved as a JPEG of quality 92, as phones write them.
"""

import argparse
import tempfile
from pathlib import Path

import torch
from engine_speed import with_onnxruntime
from PIL import Image
from torchvision import transforms

import edgekiln
from edgekiln import zoo
from edgekiln.quiet import quiet
from edgekiln.release.outputs import WEIGHTS, ModelFolder, read_training
from edgekiln.runtime.timing import processor, time_calls
from edgekiln.zoo.weights import load_weights


def compare(project: Path, bundle: Path, photo: Path, scratch: Path) -> None:
    torch.set_num_threads(1)
    engine = edgekiln.load(bundle, threads=1)
    model = ModelFolder(project / "build/models" / engine.manifest.model)
    network = zoo.build(read_training(model.train).architecture, len(engine.labels))
    load_weights(network, model.train / WEIGHTS)
    with quiet():
        example = (torch.zeros(1, 3, *engine.input_size),)
        torch.onnx.export(network.module.eval(), example, scratch / "stock.onnx", input_names=["images"])
    session = with_onnxruntime(scratch / "stock.onnx")
    transform = transforms.Compose(
        [transforms.Resize(engine.input_size), transforms.ToTensor(), transforms.Normalize(network.mean, network.std)]
    )
    with Image.open(photo) as image:
        megapixels = image.width * image.height / 1e6
        if image.format != "JPEG":
            image.convert("RGB").save(photo := scratch / "photo.jpg", quality=92)

    def stock() -> str:
        return engine.labels[session(transform(Image.open(photo).convert("RGB"))[None].numpy()).argmax()]

    def ours() -> str:
        return engine.predict([photo])[0].label

    theirs, mine = time_calls([stock, ours], 1, seconds=5)
    print(f"{megapixels:.1f} megapixels, {photo.stat().st_size / 1e6:.1f} MB, {engine.manifest.model}, {processor()}")
    print(f"stock     {theirs.ms:6.1f} ms  {stock()}")
    print(f"edgekiln  {mine.ms:6.1f} ms  {ours()}  ({engine.manifest.target} {engine.manifest.precision})")
    print(f"{theirs.ms / mine.ms:.2f}x")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("project", "bundle", "photo"):
        parser.add_argument(name, type=Path)
    with tempfile.TemporaryDirectory() as folder:
        compare(**vars(parser.parse_args()), scratch=Path(folder))
