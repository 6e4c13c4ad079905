"""The command that draws what an engine looks at."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from edgekiln.explain import METHODS


def explain(
    bundle: Annotated[str, typer.Argument(help="A bundle's folder, or models:/NAME@ALIAS.")],
    paths: Annotated[list[str] | None, typer.Argument(metavar="FILE_OR_FOLDER...")] = None,
    out: Annotated[Path, typer.Option("--out", "-o", metavar="DIR")] = Path("explained"),
    method: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help=f"{', '.join(METHODS)}. Default: all that can run.")
    ] = None,
    label: Annotated[str | None, typer.Option(help="What the maps explain. Default: each picture's answer.")] = None,
    layer: Annotated[int | None, typer.Option(help="The deconvnet's convolution, from 1. Default: a late one.")] = None,
    unit: Annotated[list[int] | None, typer.Option(help="Its channel, from 0. Default: the eight liveliest.")] = None,
) -> None:
    """Draw what an engine looks at. Exits with 1 if a picture is unreadable, after drawing the rest."""
    from edgekiln.errors import SettingsError, UnavailableError, one_line
    from edgekiln.explain.pictures import Explainer
    from edgekiln.progress import note
    from edgekiln.runtime.listing import pictures_in
    from edgekiln.tables import require

    names = [name.strip().lower().replace("-", "") for text in method or [] for name in text.split(",") if name.strip()]
    wanted = [require(dict.fromkeys(METHODS), "method", name) for name in names]
    if not paths and wanted != ["filters"]:
        raise SettingsError("name the pictures to explain. Only `--method filters` needs none.")
    if not (wanted or (find_spec("torch") and find_spec("onnx"))):
        note("note: without edgekiln's [train] extra, only occlusion maps are drawn.")
        wanted = ["occlusion"]
    if bundle.startswith("models:/"):
        from edgekiln.registry.pull import pull_to_cache

        bundle = str(pull_to_cache(bundle))
    explainer = Explainer(Path(bundle), pictures_in(paths or []), out, label, layer, unit or ())
    for name in dict.fromkeys(wanted or METHODS):
        try:
            for file, shown in explainer.write(name):
                print(f"{file}\t{shown}")
        except UnavailableError as error:
            if wanted:
                raise UnavailableError(f"{name}: {one_line(error)}. Name another --method.") from error
            note(f"warning: no {name}: {one_line(error)}.")
    raise typer.Exit(int(bool(explainer.unreadable)))
