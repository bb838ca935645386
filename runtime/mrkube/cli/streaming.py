"""`mrkube streaming`."""

import time
from typing import Annotated

import typer

from mrkube import manifest
from mrkube.cli import jobs, options, progress, run

# Hadoop's options pass through. A short option of ours, such as -n, would be found within them.
PARSING = {"ignore_unknown_options": True, "help_option_names": ["--help", "-help"]}


def streaming(
    words: Annotated[list[str], typer.Argument(metavar="HADOOP_OPTIONS", hidden=True)],
    overwrite: options.Overwrite = False,
    workers: Annotated[int | None, typer.Option(min=1, help="Worker processes or pods.")] = None,
    memory: options.Memory = None,
    dry_run: options.DryRun = False,
    submit: Annotated[
        bool, typer.Option("--submit", help="Start it in a cluster, with the options below.")
    ] = False,
    name: options.Name = None,
    claim: options.Claim = None,
    image: options.Image = None,
    wait: options.Wait = False,
    namespace: Annotated[str | None, typer.Option(help="As for kubectl.")] = None,
    context: options.Context = None,
    kubeconfig: options.Kubeconfig = None,
    coordinator: options.Standing = None,
    credentials: options.CredentialsFolder = options.DEFAULT_CREDENTIALS,
) -> None:
    """Run a Hadoop Streaming command line on this machine, or submit it.

    \b
    -input PATH        Files, folders or globs. May be repeated.
    -output PATH       The output folder.
    -mapper COMMAND    A shell command; so are -combiner and -reducer.
    -numReduceTasks N  1 by default. With 0, the mapper's output is the result.
    -files A,B#NAME    Files and folders for the tasks; also -file and -archives.
    -cmdenv NAME=TEXT  A variable for the commands.
    -partitioner CLASS KeyFieldBasedPartitioner.
    -D NAME=VALUE      One of Hadoop's settings, or one of your own.
    """
    from mrkube.manifest.hadoop.command_line import manifest_of_command_line

    started = time.monotonic()
    overrides = manifest.Overrides(
        overwrite=overwrite,
        name=name,
        memory=memory,
        fields={"workers": workers, "claimName": claim, "image": image},
    )
    given = manifest.apply(manifest_of_command_line(words, progress.note), overrides)
    if submit or dry_run:
        cluster = jobs.Cluster(coordinator, credentials, kubeconfig, context, namespace)
        cluster.expect_pods_for(workers, memory, claim, image)
        jobs.hand_in(given, cluster, dry_run, wait)
    elif claim or image or namespace or context or kubeconfig or coordinator:
        raise typer.BadParameter("the options about a cluster need --submit")
    else:
        run.run_here(given, started, workers, memory)
