"""The arguments that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

from mrkube.model import quantity
from mrkube.worker.budget import MIB, MIN_MEMORY

DEFAULT_CREDENTIALS = Path(typer.get_app_dir("mrkube"), "credentials")


def _memory(text: str) -> int:
    try:
        size = quantity.whole(text)
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None
    if size < MIN_MEMORY:
        raise typer.BadParameter(f"a worker needs at least {MIN_MEMORY // MIB}Mi")
    return size


Job = Annotated[
    Path,
    typer.Argument(metavar="JOB", help="A manifest, or a .py file with a mapper and a reducer."),
]
Inputs = Annotated[
    list[str] | None,
    typer.Argument(metavar="[INPUT]...", help="Files, folders or globs, in place of the job's."),
]
Output = Annotated[str | None, typer.Option("--output", "-o", help="The output folder.")]
Partitions = Annotated[int | None, typer.Option(min=1, help="The number of reduce tasks.")]
Files = Annotated[
    list[Path] | None,
    typer.Option("--file", help="A text file for the tasks' working folder. May be repeated."),
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace an earlier result.")]
Memory = Annotated[
    int | None,
    typer.Option(parser=_memory, metavar="SIZE", help="Each worker's memory, such as 512Mi."),
]
Coordinator = Annotated[str, typer.Option(metavar="HOST:PORT", help="The coordinator's address.")]
CredentialsFolder = Annotated[
    Path,
    typer.Option(
        "--credentials",
        envvar="MRKUBE_CREDENTIALS",
        help="The folder with the cluster's certificate and key.",
    ),
]
