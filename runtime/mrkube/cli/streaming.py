"""`mrkube streaming`."""

import time
from collections.abc import Sequence

import click

from mrkube import manifest
from mrkube.cli import jobs, options, progress, run
from mrkube.cli.cluster import Cluster, pass_cluster

# Hadoop's options pass through. A short option of ours, such as -n, would be found within them.
_PARSING = {"ignore_unknown_options": True, "help_option_names": ["--help", "-help"]}


@click.command(context_settings=_PARSING, no_args_is_help=True)
@click.argument("words", nargs=-1, required=True, metavar="HADOOP_OPTIONS")
@options.overwrite
@click.option("--workers", **options.COUNT, help="Worker processes or pods.")
@options.memory
@click.option("--submit", is_flag=True, help="Start it in a cluster, with the options below.")
@options.submitting
@options.kubernetes(short=False)
@options.standing
@pass_cluster
def streaming(
    words: Sequence[str],
    overwrite: bool,
    workers: int | None,
    memory: int | None,
    submit: bool,
    name: str | None,
    claim: str | None,
    image: str | None,
    wait: bool,
    dry_run: bool,
    cluster: Cluster,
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
    given = manifest.apply(manifest_of_command_line(list(words), progress.note), overrides)
    if submit or dry_run:
        cluster.expect_pods_for(workers, memory, claim, image)
        jobs.submit_manifest(given, cluster, dry_run, wait)
    elif claim or image or cluster.coordinator or cluster.has_kube_options:
        raise click.UsageError("the options about a cluster need --submit")
    else:
        run.run_here(given, started, workers, memory)
