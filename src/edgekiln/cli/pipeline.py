"""Commands for the machine that trains."""

import shlex
from pathlib import Path
from typing import Annotated

import typer


def _names(text: str | None) -> list[str] | None:
    return [name.strip() for name in text.split(",") if name.strip()] if text else None


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The model is registered under this folder's name.")],
    data: Annotated[str | None, typer.Option(metavar="SOURCE", help="Labelled images. Default: sample digits.")] = None,
    task: Annotated[str | None, typer.Option(metavar="T", help="Default: classify.")] = None,
    models: Annotated[str | None, typer.Option(metavar="A,B", help="Recipes, or timm:NAME.")] = None,
    targets: Annotated[str | None, typer.Option(metavar="X,Y", help="The runtimes to build engines for.")] = None,
    latency_budget: Annotated[
        float | None, typer.Option(metavar="MS", help="The most that one image may take.")
    ] = None,
) -> None:
    """Make a project: a git and DVC repository that `dvc repro` runs."""
    from edgekiln.project.scaffold import create_project

    create_project(folder, data, task, _names(models), _names(targets), latency_budget)
    print(f"Made {folder}. Its settings are in params.yaml. Next:\n  cd {shlex.quote(str(folder))}\n  dvc repro")


def promote(
    address: Annotated[str, typer.Argument(metavar="NAME[@ALIAS | /VERSION]", help="Default: the challenger.")],
) -> None:
    """Make a version the champion."""
    from edgekiln.registry.client import connect
    from edgekiln.registry.location import existing_uri
    from edgekiln.registry.versions import CHALLENGER, CHAMPION, resolve

    with connect(existing_uri()) as client:
        version = resolve(client, address, default_alias=CHALLENGER)
        version.set_alias(CHAMPION)
    print(f"{version} is champion.")


def step(context: typer.Context, stage: Annotated[str, typer.Argument(help="A stage of dvc.yaml.")]) -> None:
    """Run one stage. Each parameter of its function is an option: see dvc.yaml."""
    from edgekiln.stages.call import call_stage

    call_stage(stage, context.args)
