"""`mrkube cat`."""

import shutil
import signal
import sys

import click


@click.command()
@click.argument("output")
def cat(output: str) -> None:
    """Print a result, checking each part. Parquet is shown as JSON Lines, and frames as text.

    OUTPUT is a finished job's output folder.
    """
    from mrkube.kernel import Gauge, JsonLinesWriter
    from mrkube.local.results import Result

    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # as for `| head`
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Python's handler would wait for a silent store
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
