"""The `latentia` command."""

import sys
import warnings
from typing import Annotated, Any

import typer

from latentia import __version__
from latentia.cli.adapt import adapt
from latentia.cli.biomarkers import biomarkers
from latentia.cli.demo import demo
from latentia.cli.features import features
from latentia.cli.impute import impute
from latentia.cli.integrate import integrate
from latentia.cli.plugins import plugins
from latentia.cli.predict import predict

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (demo, biomarkers, predict, integrate, adapt, impute, features, plugins):
    app.command()(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"latentia {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Bayesian latent factor models."""


def _print_note(message: Any, *_: Any, **__: Any) -> None:
    print(f"Note: {message}", file=sys.stderr)


def main(arguments: list[str] | None = None) -> None:
    """Bad input, and a file that cannot be written, end in one message and the status 2."""
    with warnings.catch_warnings():
        warnings.filterwarnings("default", category=UserWarning)
        warnings.showwarning = _print_note
        try:
            app(arguments, prog_name="latentia")
        except (ValueError, OSError) as error:
            from latentia.contracts import InputError

            if not isinstance(error, InputError | OSError):
                raise
            print(f"Error: {error}", file=sys.stderr)
            sys.exit(2)
