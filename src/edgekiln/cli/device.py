"""Commands that a base install runs."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

import edgekiln

ADDRESS = "NAME[@ALIAS | /VERSION]"

AsJson = Annotated[bool, typer.Option("--json", help="One JSON object a line.")]


def pull(
    address: Annotated[str, typer.Argument(metavar=ADDRESS, help="Default: the champion.")],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="DIR", help="The folder for the bundle.")],
    target: Annotated[str | None, typer.Option(metavar="T", help="Default: the fastest that runs here.")] = None,
    precision: Annotated[str | None, typer.Option(metavar="P", help="Where a target has several.")] = None,
) -> None:
    """Fetch an engine from the registry."""
    from edgekiln.registry.pull import pull as pull_bundle

    version, manifest = pull_bundle(address, out, target, precision)
    test = manifest.metrics.get("test")
    score = f", test {test.metric} {test}" if test else ""
    print(f"{out}: {version}, {manifest.model}, {manifest.target} {manifest.precision}, {manifest.status}{score}")


def predict(
    bundle: Annotated[str, typer.Argument(help="A bundle's folder, or models:/NAME@ALIAS.")],
    paths: Annotated[list[str], typer.Argument(metavar="FILE_OR_FOLDER...")],
    as_json: AsJson = False,
    threads: Annotated[int | None, typer.Option(help="Default: every core.")] = None,
) -> None:
    """Label pictures. Exits with 1 if any is unreadable, after labelling the rest."""
    from edgekiln.errors import ImageError
    from edgekiln.runtime.listing import pictures_in

    engine, files = edgekiln.load(bundle, threads), pictures_in(paths)
    failed = False
    for file, result in zip(files, engine.stream(files), strict=True):
        failed |= isinstance(result, ImageError)
        if as_json:
            fields = {"error": str(result)} if isinstance(result, ImageError) else result.fields()
            print(json.dumps({"file": file, **fields}))
        elif isinstance(result, ImageError):
            print(f"error: {result}", file=sys.stderr)
        else:
            print(f"{file}\t{result}")
    raise typer.Exit(int(failed))


def bench(
    source: Annotated[str, typer.Argument(metavar=f"BUNDLE | {ADDRESS}")],
    threads: Annotated[int, typer.Option()] = 1,
    as_json: AsJson = False,
) -> None:
    """Time a bundle, or each engine of a version that runs here, on one image."""
    from edgekiln.progress import print_table
    from edgekiln.registry.pull import open_all
    from edgekiln.runtime.timing import processor, time_engines

    with open_all(source, threads) as engines:
        timed = list(zip((engine.manifest for engine in engines), time_engines(engines, threads, 2), strict=True))
    if as_json:
        for manifest, latency in timed:
            print(json.dumps(manifest.model_dump(include={"model", "target", "precision"}) | latency.model_dump()))
        return
    rows = [[m.model, m.target, m.precision, f"{t.ms:.3g} ms", f"±{t.noise_ms:.2g} ms"] for m, t in timed]
    print_table(["model", "target", "precision", "latency", "noise"], rows)
    print(f"One image, {threads} thread(s), {processor()}")


def doctor() -> None:
    """Show what this machine can build and run, and check the project and the registry."""
    from edgekiln.progress import print_table
    from edgekiln.project.doctor import examine

    findings = list(examine())
    print_table(["check", "state", "detail"], findings)
    raise typer.Exit(int(any(finding.state == "fault" for finding in findings)))
