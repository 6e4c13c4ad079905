"""From a project's settings to KFP's YAML."""

import sys
import tempfile
from importlib import import_module
from pathlib import Path
from typing import Any

from edgekiln.files import whole_file
from edgekiln.project.scaffold import template
from edgekiln.settings.schema import Params


def pipeline_for(params: Params) -> Any:
    """By the files in components/ and pipelines/: those of the project in the working folder, else edgekiln's own."""
    sys.path[:0] = roots = [str(Path.cwd()), str(template())]
    sys.dont_write_bytecode, writes_none = True, sys.dont_write_bytecode
    try:
        return import_module("pipelines.pipeline").pipeline_for(params)
    finally:
        sys.dont_write_bytecode = writes_none
        del sys.path[: len(roots)]


def write_pipeline(params: Params, file: Path) -> None:
    from kfp.compiler import Compiler

    with tempfile.TemporaryDirectory() as scratch, whole_file(file) as whole:
        Compiler().compile(pipeline_for(params), str(compiled := Path(scratch, "pipeline.yaml")))
        whole.write_bytes(compiled.read_bytes())
