"""A task's program for mrjob's `mapper_raw`: `python -m … COMMAND…`, with file names as its input.

The command is run for each file, with its path and its URI. Like mrjob, this unpacks it first.
"""

import bz2
import gzip
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

_PACKED = {".gz": gzip.open, ".bz2": bz2.open}


def main() -> None:
    for line in sys.stdin.buffer:
        uri = os.environ["mapreduce_map_input_file"]  # noqa: SIM112
        with _unpacked(Path(os.fsdecode(line.removesuffix(b"\n"))), Path(uri)) as path:
            if status := subprocess.call([*sys.argv[1:], path, uri], stdin=subprocess.DEVNULL):
                sys.exit(status if status > 0 else 128 - status)


@contextmanager
def _unpacked(path: Path, name: Path) -> Iterator[Path]:
    if name.suffix not in _PACKED:
        yield path
        return
    with TemporaryDirectory(dir=".") as folder:
        copy = Path(folder, name.stem)
        try:
            with _PACKED[name.suffix](path) as packed, copy.open("wb") as file:  # type: ignore[operator]
                shutil.copyfileobj(packed, file)
        except (OSError, EOFError) as error:
            sys.exit(f"cannot unpack {name}: {error}")
        yield copy


if __name__ == "__main__":
    main()
