import argparse
import time
from collections import Counter
from itertools import takewhile
from random import Random, randrange

from tests.fuzz.targets import TARGETS

parser = argparse.ArgumentParser(prog="python -m tests.fuzz")
parser.add_argument("targets", nargs="*", metavar="TARGET", help=", ".join(TARGETS))
parser.add_argument("--seconds", type=float, default=180, help="of CPU, for each target")
parser.add_argument("--seed", type=int, default=randrange(10**6))
given = parser.parse_args()
for name in given.targets or TARGETS:
    print(f"{name}, seed {given.seed}: ", end="", flush=True)
    end = time.process_time() + given.seconds
    tries = TARGETS[name](Random(given.seed))
    print(dict(Counter(takewhile(lambda _: time.process_time() < end, tries))))  # noqa: B023
