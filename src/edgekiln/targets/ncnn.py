"""ncnn, converted by pnnx."""

import tempfile
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import torch

from edgekiln.errors import UnavailableError
from edgekiln.quiet import quiet
from edgekiln.runtime.backends import missing_extra
from edgekiln.runtime.backends.ncnn import LAYERS_FILE, WEIGHTS_FILE
from edgekiln.targets import Ladder, Source
from edgekiln.targets.programs import refusal, run_converter
from edgekiln.targets.pytorch import Planar, candidate, planar_example, scorer_builder


def ladders(source: Source) -> list[Ladder]:
    if find_spec("pnnx") is None:
        raise UnavailableError(missing_extra("pnnx", "ncnn-build"))
    scorer, example = scorer_builder(source, "ncnn"), planar_example(source)

    def write(precision: str, folder: Path) -> None:
        import pnnx

        with tempfile.TemporaryDirectory(dir=folder) as name:
            scratch = Path(name)
            with quiet(), torch.no_grad():
                torch.jit.trace(Planar(scorer()).eval(), example, check_trace=False).save(scratch / "scorer.pt")
            settings = {
                "inputshape": str(list(example[0].shape)).replace(" ", ""),
                "fp16": int(precision == "fp16"),
                "ncnnparam": LAYERS_FILE,
                "ncnnbin": WEIGHTS_FILE,
            }
            # The package's own wrapper prints, and then runs the Python that the program generates.
            command = [pnnx.EXEC_PATH, "scorer.pt", *(f"{key}={value}" for key, value in settings.items())]
            run_converter("pnnx", command, scratch)
            for file in LAYERS_FILE, WEIGHTS_FILE:
                (scratch / file).rename(folder / file)
        # pnnx succeeds even where ncnn has no such layer. It then leaves PyTorch's name, such as `torch.roll`.
        layers = (line.split()[0] for line in (folder / LAYERS_FILE).read_text().splitlines()[2:])
        if unknown := sorted({layer for layer in layers if not layer.isalnum()}):
            raise refusal("pnnx", f"ncnn has no layer for {', '.join(unknown)}")

    return [[candidate(source, name, name, partial(write, name))] for name in ("fp32", "fp16")]
