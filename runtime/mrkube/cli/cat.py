"""`mrkube cat`."""

import shutil
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from mrkube.cli import options
from mrkube.cli.cluster import kube_jobs
from mrkube.cli.kube_status import job_status, output_of
from mrkube.model import JobError, Reason
from mrkube.model.messages import Phase

if TYPE_CHECKING:
    from mrkube.cli.kube import KubeJobs


@click.command()
@click.argument("output", required=False)
@click.option("--job", metavar="NAME", help="Read it in the cluster, as this job's pods would.")
@click.option("--step", metavar="NAME", help="Print this finished step of an unfinished job.")
@options.kubernetes()
def cat(
    output: str | None,
    job: str | None,
    step: str | None,
    namespace: str | None,
    context: str | None,
    kubeconfig: Path | None,
) -> None:
    """Print a result, checking each part. Parquet is shown as JSON Lines, and frames as text.

    OUTPUT is a finished job's output folder. With --job, it is by default the job's main one.
    """
    if job:
        _print_from_cluster(kube_jobs(kubeconfig, context, namespace), job, output, step)
    elif output and not (namespace or context or kubeconfig):
        _print(output, step)
    else:
        raise click.UsageError("give an OUTPUT on this machine, or the --job of a cluster")


def _print_from_cluster(jobs: "KubeJobs", name: str, output: str | None, step: str | None) -> None:
    from mrkube.cli import helper_pod

    status = job_status(job := jobs.get(name))
    if status.phase is not Phase.SUCCEEDED and not step:  # It may hold an earlier job's result.
        message = f"the job {name} has no result: it is {status.phase.name.capitalize()}"
        raise JobError(Reason.INPUT_NOT_FOUND, message)
    command = [
        "mrkube",
        "cat",
        *([f"--step={step}"] if step else ()),
        "--",
        output or output_of(job),
    ]
    with helper_pod.beside(jobs, job, command) as remote:
        while data := remote.read(1 << 20):
            sys.stdout.buffer.write(data)
        sys.stdout.flush()


def _print(output: str, step: str | None) -> None:
    from mrkube.formats.shown import lines_of
    from mrkube.kernel import Gauge, JsonLinesWriter
    from mrkube.local.results import Result
    from mrkube.local.unfinished import pairs_of

    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # as for `| head`
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Python's handler would wait for a silent store
    if step:
        sys.stdout.buffer.writelines(map(lines_of, pairs_of(output, step)))
        return
    result, out = Result(output), sys.stdout.buffer
    if result.report.format == "csv":
        out.writelines(result.csv_lines())
    elif result.report.format == "parquet" or result.report.partition_by:
        writer = JsonLinesWriter(Gauge(), out.write, False)
        writer.extend((None, row) for row in result.rows())
        writer.flush()
    elif result.report.format == "frames":
        out.writelines(b"%s\t%s\n" % (_shown(key), _shown(value)) for key, value in result.pairs())
    else:
        for part in result.report.parts:
            with result.open(part) as file:
                shutil.copyfileobj(file, out)


def _shown(frame: bytes) -> bytes:
    text = frame.replace(b"\\", b"\\\\").decode(errors="backslashreplace")
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text).encode()
