"""The arguments that several commands take."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from mrkube.model import quantity
from mrkube.model.job import MIN_MEMORY

DEFAULT_CREDENTIALS = Path(typer.get_app_dir("mrkube"), "credentials")


class WithJobArgs(TyperCommand):
    """A command that leaves what follows `--` to the job, in the context's `obj`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        ctx.obj = args[end + 1 :]
        return super().parse_args(ctx, args[:end])

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- MRJOB_ARGS...]"]


def _memory(text: str) -> int:
    try:
        size = quantity.whole(text)
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None
    if size < quantity.whole(MIN_MEMORY):
        raise typer.BadParameter(f"a worker needs at least {MIN_MEMORY}")
    return size


def parse_args(texts: list[str] | None, jsons: list[str] | None) -> dict[str, Any]:
    args: dict[str, Any] = {}
    for option, given in ("--arg", texts), ("--arg-json", jsons):
        for pair in given or ():
            name, found, value = pair.partition("=")
            if not found or name in args:
                problem = "is given twice" if found else "lacks its =VALUE"
                raise typer.BadParameter(f"{name} {problem}", param_hint=option)
            try:
                args[name] = value if option == "--arg" else json.loads(value)
            except ValueError as error:
                raise typer.BadParameter(
                    f"{name} is not JSON: {error}", param_hint=option
                ) from None
    return args


Job = Annotated[
    Path,
    typer.Argument(metavar="JOB", help="A manifest, or a .py file: mapper and reducer, or MRJob."),
]
Inputs = Annotated[
    list[str] | None,
    typer.Argument(metavar="[INPUT]...", help="Files, folders or globs, in place of the job's."),
]
Output = Annotated[str | None, typer.Option("--output", "-o", help="The output folder.")]
Partitions = Annotated[int | None, typer.Option(min=1, help="The number of reduce tasks.")]
Files = Annotated[
    list[Path] | None,
    typer.Option("--file", help="A file for the tasks' working folder. May be repeated."),
]
Args = Annotated[
    list[str] | None,
    typer.Option("--arg", metavar="NAME=TEXT", help="Sets one of args. May be repeated."),
]
JsonArgs = Annotated[
    list[str] | None,
    typer.Option("--arg-json", metavar="NAME=JSON", help="The same, for a value of any type."),
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace an earlier result.")]
Memory = Annotated[
    int | None,
    typer.Option(parser=_memory, metavar="SIZE", help="Each worker's memory, such as 512Mi."),
]
Name = Annotated[str | None, typer.Option(help="In place of the job's own.")]
Claim = Annotated[str | None, typer.Option(help="The claim that holds the files.")]
Image = Annotated[str | None, typer.Option(help="The pods' image.")]
Wait = Annotated[bool, typer.Option("--wait", help="Follow the job to its end.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Only print the manifest.")]
Standing = Annotated[
    str | None,
    typer.Option(metavar="HOST:PORT", help="A standing cluster, in place of Kubernetes."),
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
Namespace = Annotated[
    str | None,
    typer.Option("--namespace", "-n", help="As for kubectl.", show_default="the context's"),
]
Context = Annotated[
    str | None, typer.Option(help="As for kubectl.", show_default="the current one")
]
Kubeconfig = Annotated[
    Path | None, typer.Option(help="As for kubectl.", show_default="$KUBECONFIG")
]
