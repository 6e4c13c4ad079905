"""Writes two data sets that are unlike ImageNet, as class folders, to check the training defaults on.

    python benchmarks/other_data.py OUT --fashion /usr/share/datasets/fashion-mnist --bccd path/to/BCCD

Fashion-MNIST is Zalando's (Xiao, Rasul and Vollgraf); its first 5,000 images are used. The cells are cut from the boxes
of the BCCD data set. Their names begin with their smear's, so set `data.group` to '(BloodImage_\\d+)'.
"""

import argparse
import gzip
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from PIL import Image


def fashion(folder: Path) -> Iterator[tuple[str, Image.Image]]:
    def read(name: str, header: int) -> np.ndarray:
        return np.frombuffer(gzip.decompress((folder / name).read_bytes()), np.uint8, offset=header)

    images, labels = read("train-images-idx3-ubyte.gz", 16).reshape(-1, 28, 28), read("train-labels-idx1-ubyte.gz", 8)
    for number in range(5000):
        yield f"fashion/{labels[number]}/{number}.png", Image.fromarray(images[number])


def cells(folder: Path) -> Iterator[tuple[str, Image.Image]]:
    for file in sorted(folder.glob("Annotations/*.xml")):
        with Image.open(folder / "JPEGImages" / f"{file.stem}.jpg") as smear:
            for number, cell in enumerate(ElementTree.parse(file).iter("object")):
                box = [int(cell.findtext(f"bndbox/{side}")) for side in ("xmin", "ymin", "xmax", "ymax")]
                if box[0] < box[2] and box[1] < box[3]:
                    yield f"cells/{cell.findtext('name')}/{file.stem}_{number}.png", smear.crop(box).resize((64, 64))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path)
    for name in ("--fashion", "--bccd"):
        parser.add_argument(name, type=Path, required=True)
    given = parser.parse_args()
    for name, image in (*fashion(given.fashion), *cells(given.bccd)):
        (given.out / name).parent.mkdir(parents=True, exist_ok=True)
        image.save(given.out / name)
