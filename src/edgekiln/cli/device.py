"""Commands that a base install runs."""

import json
import platform
import sys
import tempfile
from pathlib import Path
from typing import Annotated, Literal

import typer

import edgekiln

ADDRESS = "NAME[@ALIAS | /VERSION]"

AsJson = Annotated[bool, typer.Option("--json", help="One JSON object a line.")]


def pull(
    address: Annotated[str, typer.Argument(metavar=ADDRESS, help="Default: the champion.")],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="DIR", help="The folder for the bundle.")],
    target: Annotated[str | None, typer.Option(metavar="T", help="Default: the fastest that runs here.")] = None,
    precision: Annotated[str | None, typer.Option(metavar="P", help="Where a target has several.")] = None,
    layout: Annotated[Literal["bundle", "triton"], typer.Option(help="triton: DIR is a model repository.")] = "bundle",
) -> None:
    """Fetch an engine from the registry."""
    from edgekiln.registry import triton
    from edgekiln.registry.pull import pull as pull_bundle

    if layout == "triton":
        triton.check_target(target := target or triton.DEFAULT_TARGET)
        with tempfile.TemporaryDirectory() as scratch:
            version, manifest = pull_bundle(address, Path(scratch), target, precision)
            out = triton.write_triton(Path(scratch), out)
    else:
        version, manifest = pull_bundle(address, out, target, precision)
    test = manifest.metrics.get("test")
    score = f", test {test.metric} {test}" if test else ""
    print(f"{out}: {version}, {manifest.model}, {manifest.target} {manifest.precision}, {manifest.status}{score}")


def predict(
    bundle: Annotated[str, typer.Argument(help="A bundle's folder, or models:/NAME@ALIAS.")],
    paths: Annotated[list[str], typer.Argument(metavar="FILE_OR_FOLDER...", help="For a generator: [LABEL:]SEED.")],
    as_json: AsJson = False,
    threads: Annotated[int | None, typer.Option(help="Default: every core.")] = None,
    draw: Annotated[Path | None, typer.Option(metavar="DIR", help="Save pictures with boxes, or drawn ones.")] = None,
) -> None:
    """Answer for pictures. Exits with 1 if any is unreadable, after answering the rest."""
    from edgekiln.errors import ImageError
    from edgekiln.runtime.sketchbook import Sketchbook

    engine = edgekiln.load(bundle, threads)
    files, folder, failed = engine.requests(paths), draw or engine.drawn_to, False
    book = Sketchbook(Path(folder), engine.manifest) if folder else None
    for file, result in zip(files, engine.stream(files), strict=True):
        if isinstance(result, ImageError):
            failed = True
            line = json.dumps({"file": file, "error": str(result)}) if as_json else f"error: {result}"
            print(line, file=sys.stdout if as_json else sys.stderr)
        else:
            fields = {"file": file, **result.fields(), **(book.save(result, file) if book else {})}
            print(json.dumps(fields) if as_json else f"{fields['file']}\t{result}")
    raise typer.Exit(int(failed))


def bench(
    source: Annotated[str, typer.Argument(metavar=f"BUNDLE | {ADDRESS}")],
    threads: Annotated[int, typer.Option()] = 1,
    images: Annotated[str | None, typer.Option(metavar="SOURCE", help="Labelled images to score on.")] = None,
    record: Annotated[bool, typer.Option("--record", help="Write the figures to the version.")] = False,
    device: Annotated[str | None, typer.Option(metavar="NAME", help="Default: this machine's name.")] = None,
    figures: Annotated[Path | None, typer.Option("--import", metavar="FILE", help="Record a phone's figures.")] = None,
    as_json: AsJson = False,
) -> None:
    """Time a bundle, or each engine of a version that runs here, on one image."""
    from edgekiln.errors import SettingsError
    from edgekiln.progress import note, print_table
    from edgekiln.registry.bench import bench_bundle, bench_version, import_figures
    from edgekiln.registry.client import connect_to_versions
    from edgekiln.registry.versions import resolve
    from edgekiln.runtime.bundle import MANIFEST

    here = device or platform.node() or "unnamed"
    if (Path(source) / MANIFEST).exists():
        if record or figures:
            raise SettingsError(f"{source}: is a bundle, and figures belong to a version. Name it as {ADDRESS}.")
        results = bench_bundle(Path(source), here, threads, images)
    else:
        with connect_to_versions() as client:
            version = resolve(client, source)
            if figures:
                results = import_figures(version, figures, device)
            else:
                results = bench_version(version, here, threads, images)
            if record or figures:
                for _, measurement in results:
                    version.record(measurement)
                note(f"Recorded on {version}, for the device {', '.join(sorted({m.device for _, m in results}))}.")
    if as_json:
        for model, one in results:
            fields = one.model_dump(exclude={"latency"}, exclude_none=True)
            print(json.dumps({"model": model, **fields, **one.latency.model_dump()}))
        return
    rows = [
        [
            *(model, one.target, one.precision, f"{one.latency.ms:.3g} ms", f"±{one.latency.noise_ms:.2g} ms"),
            *([str(one.score or "-"), ": ".join(filter(None, [one.verdict, one.reason]))] if images or figures else []),
        ]
        for model, one in results
    ]
    print_table(["model", "target", "precision", "latency", "noise", "score", "gate"][: len(rows[0])], rows)
    if not figures:
        print(*dict.fromkeys(f"Latency: {one.latency}" for _, one in results), sep="\n")


def doctor() -> None:
    """Show what this machine can build and run, and check the project and the registry."""
    from edgekiln.progress import print_table
    from edgekiln.project.doctor import examine

    findings = list(examine())
    print_table(["check", "state", "detail"], findings)
    raise typer.Exit(int(any(finding.state == "fault" for finding in findings)))
