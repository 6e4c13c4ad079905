"""Calls a stage from a command line. Every runner comes through here."""

import argparse
import inspect
import os
from pathlib import Path
from typing import get_type_hints

from edgekiln.settings.plans import Plan
from edgekiln.stages import STAGES
from edgekiln.tables import lookup

# PyTorch reads both as it loads.
TUNING = {
    # Its threads otherwise spin for milliseconds after each operation: one busy core then slows it a hundredfold.
    "GOMP_SPINCOUNT": "5000",
    # Huge pages. Page faults otherwise take a third of a pass over large feature maps.
    "THP_MEM_ALLOC_ENABLE": "1",
}


def call_stage(name: str, arguments: list[str]) -> None:
    """A parameter `out: Path` is the option `--out PATH`. A plan is given as the path of its file."""
    os.environ.update(TUNING | dict(os.environ))
    stage = lookup(STAGES, "stage", name)
    kinds = {parameter: kind for parameter, kind in get_type_hints(stage).items() if parameter != "return"}
    parser = argparse.ArgumentParser(f"edgekiln step {name}", add_help=False)
    for parameter in inspect.signature(stage).parameters.values():
        parser.add_argument(f"--{parameter.name}", required=parameter.default is parameter.empty)
    values = {
        parameter: kind.model_validate_json(Path(text).read_bytes()) if issubclass(kind, Plan) else kind(text)
        for parameter, text in vars(parser.parse_args(arguments)).items()
        if text is not None
        for kind in [kinds[parameter]]
    }
    stage(**values)
