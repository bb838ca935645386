"""The `mrkube` command. Each command imports gRPC or pydantic only if it needs them."""

import sys
from typing import Annotated

import typer

from mrkube import __version__
from mrkube.cli import cat, jobs, logs, options, progress, run, servers, streaming
from mrkube.model import JobError
from mrkube.model.errors import Unreachable

app = typer.Typer(
    add_completion=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command(cls=options.WithJobArgs)(run.run)
app.command(cls=options.WithJobArgs)(jobs.submit)
app.command(context_settings=streaming.PARSING, no_args_is_help=True)(streaming.streaming)
for command in cat.cat, jobs.status, logs.logs, servers.coordinator, servers.worker:
    app.command()(command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"mrkube {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """MapReduce for Kubernetes, in Python."""


def main() -> None:
    try:
        app(prog_name="mrkube")
    except JobError as error:
        progress.say(f"error: {error}")
        sys.exit(2 if error.reason.is_invalid_job else 1)
    except (OSError, Unreachable) as error:
        progress.say(f"error: {error}")
        sys.exit(2)
