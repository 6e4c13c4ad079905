"""Commands for the machine that trains."""

import json
import shlex
import tempfile
from pathlib import Path
from typing import Annotated

import typer


def _names(text: str | None) -> list[str] | None:
    return [name.strip() for name in text.split(",") if name.strip()] if text else None


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The model is registered under this folder's name.")],
    data: Annotated[str | None, typer.Option(metavar="SOURCE", help="Labelled images. Default: a sample.")] = None,
    task: Annotated[
        str | None, typer.Option(metavar="T", help="classify, multilabel, detect, caption or generate.")
    ] = None,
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


def models(
    as_json: Annotated[bool, typer.Option("--json", help="As one JSON list.")] = False,
    task: Annotated[str | None, typer.Option(metavar="T", help="Default: this project's, or classify.")] = None,
) -> None:
    """List the recipes, with their size at the paper's input and number of classes."""
    from edgekiln.progress import print_table
    from edgekiln.project.listing import list_models

    listed = list_models(task)
    if as_json:
        print(json.dumps(listed))
        return
    rows = [
        [one["name"], f"{one['params']:,}", f"{one['macs'] / 1e6:,.1f}", "{} x {}".format(*one["input_size"])]
        for one in listed
    ]
    print_table(["recipe", "parameters", "MMACs", "input"], rows)


def promote(
    address: Annotated[str, typer.Argument(metavar="NAME[@ALIAS | /VERSION]", help="Default: the challenger.")],
    rollback: Annotated[bool, typer.Option("--rollback", help="Go back to the champion before this one.")] = False,
    show_history: Annotated[bool, typer.Option("--history", help="Only list the champions so far.")] = False,
) -> None:
    """Make a version the champion."""
    from edgekiln.progress import print_table
    from edgekiln.registry.client import connect_to_versions
    from edgekiln.registry.history import history
    from edgekiln.registry.versions import CHALLENGER, known_model, resolve, roll_back

    with connect_to_versions() as client:
        if show_history:
            changes = history(client, known_model(client, address))
            rows = [[one.time, str(one.version), str(one.replaced or "-"), one.reason] for one in changes]
            print_table(["time", "champion", "replaced", "why"], rows)
            return
        if rollback:
            version = roll_back(client, address)
        else:
            version = resolve(client, address, default_alias=CHALLENGER)
            version.promote()
    print(f"{version} is champion.")


def audit(
    source: Annotated[str, typer.Argument(help="A folder, archive, table or address of labelled images.")],
    as_json: Annotated[bool, typer.Option("--json", help="Every problem, as one JSON object.")] = False,
    task: Annotated[str | None, typer.Option(metavar="T", help="Default: classify.")] = None,
    label_column: Annotated[str | None, typer.Option(metavar="NAME", help="If a table leaves it unclear.")] = None,
    file_column: Annotated[str | None, typer.Option(metavar="NAME", help="If a table leaves it unclear.")] = None,
) -> None:
    """Find a data set's faults. Nothing in it is changed. A project's own source is read with its settings."""
    from edgekiln.data.audit.source import audit_source
    from edgekiln.progress import print_table
    from edgekiln.project.load import data_settings
    from edgekiln.report.problems import describe

    found = audit_source(*data_settings(source, task, label_column=label_column, file_column=file_column))
    if as_json:
        print(found.model_dump_json(ensure_ascii=True))
        return
    print_table(["class", "images"], [[label, str(count)] for label, count in found.classes.items()])
    print(f"\n{found.images} images, {len(found.problems)} problem(s)", *describe(found.problems, most=10), sep="\n")


def restore(
    address: Annotated[str, typer.Argument(metavar="NAME[@ALIAS | /VERSION]", help="Default: the champion.")],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="DIR", help="A new folder.")],
) -> None:
    """Make a project with the data and settings that made a version. Run it in the project, or a clone of it."""
    from edgekiln.project.snapshot import restore_project
    from edgekiln.registry.client import connect_to_versions
    from edgekiln.registry.versions import PROJECT_FOLDER, resolve

    with connect_to_versions() as client, tempfile.TemporaryDirectory() as scratch:
        version = resolve(client, address)
        restore_project(version.download(PROJECT_FOLDER, Path(scratch)), out)
    print(f"{out} has the data and settings of {version}. `dvc repro` there trains it again.")


def submit(
    local: Annotated[bool, typer.Option("--local", help="Run the containers here, with Docker or podman.")] = False,
    revision: Annotated[
        str | None, typer.Option(metavar="REV", help="A branch, tag or commit. Default: the one checked out.")
    ] = None,
    schedule: Annotated[
        str | None, typer.Option(metavar="CRON", help="Run again and again, as in '0 3 * * 1'. 'off' ends that.")
    ] = None,
    wait: Annotated[bool, typer.Option(help="Follow the run to its end.")] = True,
    compile_to: Annotated[
        Path | None, typer.Option("--compile", metavar="FILE", help="Only write the compiled pipeline.")
    ] = None,
    image: Annotated[str | None, typer.Option(metavar="NAME", help="Default: kubeflow.image.")] = None,
    host: Annotated[
        str | None, typer.Option(metavar="URL", envvar="KF_PIPELINES_ENDPOINT", help="Default: kubeflow.host.")
    ] = None,
    namespace: Annotated[str | None, typer.Option(metavar="NAME", help="Default: kubeflow.namespace.")] = None,
) -> None:
    """Run this project's pipeline on Kubeflow."""
    from edgekiln.kubeflow import submit

    if sum(map(bool, (local, schedule, compile_to))) > 1:
        raise typer.BadParameter("give only one of --local, --schedule and --compile.")
    params = submit.settings(image=image, host=host, namespace=namespace)
    if compile_to:
        submit.compile_only(params, compile_to)
    elif local:
        submit.run_locally(params, revision)
    elif schedule:
        submit.schedule(params, revision, schedule)
    else:
        submit.run(params, revision, wait)


def step(context: typer.Context, stage: Annotated[str, typer.Argument(help="A stage of dvc.yaml.")]) -> None:
    """Run one stage. Each parameter of its function is an option: see dvc.yaml."""
    if {"--kfp", "--node"} & set(context.args):
        from edgekiln.kubeflow.step import run_step

        run_step(stage, context.args)
    else:
        from edgekiln.stages.call import call_stage

        call_stage(stage, context.args)
