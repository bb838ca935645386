"""The arguments that several commands take."""

import json
import os
from collections.abc import Callable, Sequence
from functools import reduce
from pathlib import Path
from typing import Any, get_args

import click

from mrkube import manifest
from mrkube.cli import progress
from mrkube.manifest import yaml
from mrkube.model import quantity
from mrkube.model.job import InputFormat, OutputFormat

Command = Callable[..., None]
Decorator = Callable[[Command], Command]

CREDENTIALS = Path(click.get_app_dir("mrkube"), "credentials")
CREDENTIALS_VARIABLE = "MRKUBE_CREDENTIALS"
PATH = click.Path(path_type=Path)
COUNT: dict[str, Any] = {"type": click.IntRange(min=1), "metavar": "N"}


class WithJobArgs(click.Command):
    """A command that leaves what follows `--` to the job, as the parameter `job_args`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        ctx.params["job_args"] = args[end + 1 :]
        return super().parse_args(ctx, args[:end])

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- MRJOB_ARGS...]"]


def together(*decorators: Decorator) -> Decorator:
    return lambda command: reduce(lambda inner, each: each(inner), reversed(decorators), command)


def _memory(text: str) -> int:
    try:
        return quantity.memory(text)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


memory = click.option(
    "--memory", type=_memory, metavar="SIZE", help="Each worker's memory, such as 512Mi."
)
overwrite = click.option("--overwrite", is_flag=True, help="Replace an earlier result.")
wait = click.option("--wait", is_flag=True, help="Follow the job to its end.")
credentials = click.option(
    "--credentials",
    type=PATH,
    default=CREDENTIALS,
    envvar=CREDENTIALS_VARIABLE,
    show_default=True,
    show_envvar=True,
    help="The folder with the cluster's certificate and key.",
)
submitting = together(
    click.option("--name", help="In place of the job's own."),
    click.option("--claim", help="The claim that holds the files."),
    click.option("--image", help="The pods' image."),
    wait,
    click.option("--dry-run", is_flag=True, help="Only print the manifest."),
)


def kubernetes(short: bool = True) -> Decorator:
    namespace = ["--namespace", "-n"] if short else ["--namespace"]
    return together(
        click.option(*namespace, help="As for kubectl.", show_default="the context's"),
        click.option("--context", help="As for kubectl.", show_default="the current one"),
        click.option("--kubeconfig", type=PATH, help="As for kubectl.", show_default="$KUBECONFIG"),
    )


standing = together(
    click.option(
        "--coordinator", metavar="HOST:PORT", help="A standing cluster, in place of Kubernetes."
    ),
    credentials,
)
# What `load_job` takes.
job = together(
    click.argument("job", type=PATH),
    click.argument("inputs", nargs=-1, metavar="[INPUT]..."),
    click.option("--output", "-o", metavar="PATH", help="The output folder. Others go beside it."),
    click.option(
        "--format", type=click.Choice(get_args(InputFormat)), help="What a record of the input is."
    ),
    click.option(
        "--output-format",
        type=click.Choice(get_args(OutputFormat)),
        help="The format of the parts.",
    ),
    click.option("--partitions", **COUNT, help="The number of reduce tasks."),
    click.option(
        "--arg", multiple=True, metavar="NAME=TEXT", help="Sets one of args. May be repeated."
    ),
    click.option(
        "--arg-json", multiple=True, metavar="NAME=JSON", help="Sets one of args to any JSON value."
    ),
    click.option(
        "--file",
        "files",
        type=PATH,
        multiple=True,
        help="A file or folder for the tasks' working folder. May be repeated.",
    ),
    click.option(
        "--side-input",
        multiple=True,
        metavar="NAME=PATH",
        help="Sets one of sideInputs. May be repeated.",
    ),
    click.option(
        "--requirement",
        "requirements",
        multiple=True,
        metavar="PACKAGE",
        help="Adds to requirements. May be repeated.",
    ),
    click.option(
        "--set",
        "settings",
        multiple=True,
        metavar="FIELD=YAML",
        help="Any other field, such as 'steps[0].sortValues=true'. May be repeated.",
    ),
    overwrite,
    click.option(
        "--resume",
        type=click.Choice(["auto", "always", "never"]),
        help="What to take over from an unfinished run.",
    ),
    click.option("--cache", metavar="PATH", help="A folder that keeps work for later runs."),
)
ABOUT_JOB = (
    "JOB is a manifest, or a .py file with a mapper and a reducer or with an MRJob."
    " INPUT is files, folders or globs, in place of the job's."
)


def load_job(
    job: Path,
    arg: Sequence[str],
    arg_json: Sequence[str],
    side_input: Sequence[str],
    settings: Sequence[str],
    **overrides: Any,
) -> manifest.Manifest:
    texts = _parse("--arg", arg)
    args = _parse("--arg-json", arg_json, _json, taken=texts)
    overrides |= {
        "text_args": list(texts),
        "side_inputs": _parse("--side-input", side_input),
        "set": _parse("--set", settings, _yaml),
    }
    return manifest.load(job, manifest.Overrides(args=args, **overrides), progress.note)


def _parse(
    option: str,
    pairs: Sequence[str],
    convert: Callable[[str], Any] = str,
    taken: dict[str, Any] | None = None,
) -> dict[str, Any]:
    values = dict(taken or {})
    for pair in pairs:
        name, found, value = pair.partition("=")
        try:
            if not found or name in values:
                raise ValueError("is given twice" if found else "lacks its =VALUE")
            values[name] = convert(value)
        except ValueError as error:
            raise click.BadParameter(f"{name} {error}", param_hint=option) from None
    return values


def _json(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError as error:
        raise ValueError(f"is not JSON: {error}") from None


def _yaml(text: str) -> Any:
    try:
        return next(iter(yaml.load_documents(os.fsencode(text))), None)
    except yaml.YAMLError:
        raise ValueError("is not YAML; put the value in quotes") from None
