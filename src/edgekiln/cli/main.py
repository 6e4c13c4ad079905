"""The `edgekiln` command."""

import io
import os
import sys
from typing import Annotated

import typer

from edgekiln.cli import device, explain, pipeline, search
from edgekiln.errors import EdgekilnError, one_line

app = typer.Typer(
    help="Labelled images in, the fastest still-accurate edge engine out.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    pipeline.init,
    pipeline.audit,
    pipeline.models,
    pipeline.submit,
    device.pull,
    device.predict,
    search.search,
    device.bench,
    explain.explain,
    pipeline.promote,
    pipeline.restore,
    device.doctor,
):
    app.command()(command)
app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})(pipeline.step)


@app.callback()
def _options(debug: Annotated[bool, typer.Option("--debug", help="Show the traceback of an error.")] = False) -> None:
    pass


def main() -> None:
    # Also after the command's name, and from the environment for stages that DVC starts.
    debug = "--debug" in sys.argv or bool(os.environ.get("EDGEKILN_DEBUG"))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app([argument for argument in sys.argv[1:] if argument != "--debug"])
    except Exception as error:
        if debug:
            raise
        sys.exit(f"error: {_describe(error)}")


def _describe(error: Exception) -> str:
    if isinstance(error, EdgekilnError):
        return " ".join(str(error).splitlines())
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename or 'writing a file'}: {error.strerror}. Mend that and run this again."
    if isinstance(error, ModuleNotFoundError):
        extra = "train,kubeflow" if str(error.name).startswith(("kfp", "docker", "kubernetes")) else "train"
        return f"{error.name} is not installed. The pipeline needs edgekiln's [{extra}] extra."
    return (
        f"unexpected {type(error).__name__}: {one_line(error)}. Set EDGEKILN_DEBUG=1 or pass --debug for the traceback."
    )
