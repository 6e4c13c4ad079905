"""The command that matches pictures and sentences."""

import json
from typing import Annotated, Literal

import typer

import edgekiln
from edgekiln.cli.device import AsJson


def search(
    bundle: Annotated[str, typer.Argument(help="A caption model's bundle, or models:/NAME@ALIAS.")],
    paths: Annotated[list[str], typer.Argument(metavar="FILE_OR_FOLDER...")],
    text: Annotated[list[str], typer.Option(metavar="SENTENCE", help="Give it once for each.")],
    find: Annotated[Literal["pictures", "sentences"], typer.Option(help="For each of the others.")] = "pictures",
    top: Annotated[int, typer.Option(min=1)] = 5,
    as_json: AsJson = False,
) -> None:
    """Find the pictures that fit a sentence, or the sentences that fit a picture."""
    from edgekiln.errors import ImageError, SettingsError
    from edgekiln.progress import note
    from edgekiln.runtime.captions import Captioner, best_of

    if not isinstance(engine := edgekiln.load(bundle), Captioner):
        raise SettingsError(f"{bundle}: `search` needs a `caption` model, and this is `{engine.manifest.task}`.")
    engine.likeness([], text)  # A sentence's fault shows before the pictures are read.
    requested, files, rows = engine.requests(paths), [], []
    for file, result in zip(requested, engine.stream(requested), strict=True):
        if isinstance(result, ImageError):
            note(f"error: {result}")
        else:
            files.append(file)
            rows.append(result)
    scores = engine.likeness(rows, text)
    if find == "pictures":
        matches = [
            (f, t, score) for t, own in zip(text, scores.T, strict=True) for f, score in best_of(files, own, top)
        ]
    else:
        matches = [(f, t, score) for f, own in zip(files, scores, strict=True) for t, score in best_of(text, own, top)]
    for file, sentence, score in matches:
        fields = {"file": file, "sentence": sentence, "score": score}
        print(json.dumps(fields) if as_json else f"{file}\t{score:.3f}\t{sentence}")
    raise typer.Exit(int(len(files) < len(requested)))
