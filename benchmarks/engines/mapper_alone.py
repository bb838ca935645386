"""The floor: read the input, and drain the mapper. There is no output."""

from collections import deque
from functools import partial
from itertools import chain
from multiprocessing import Process

from benchmarks.engines import CORES, arguments
from benchmarks.workloads import FUNCTIONS


def drain(mapper, files):
    for path in files:
        with open(path) as file:
            while block := file.read(1 << 16):
                lines = (block + file.readline()).split("\n")[:-1]
                deque(chain.from_iterable(map(partial(mapper, path), lines)), maxlen=0)


if __name__ == "__main__":
    job, files, _ = arguments()
    for core in range(CORES):
        Process(target=drain, args=(FUNCTIONS[job][0], files[core::CORES])).start()
