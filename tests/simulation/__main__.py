import argparse

from tests.simulation.world import World, explore

parser = argparse.ArgumentParser(prog="python -m tests.simulation")
parser.add_argument("seeds", type=int, nargs="?", default=2000, help="how many seeds to run")
parser.add_argument("--first", type=int, default=0, help="the seed to start from")
parser.add_argument("--seed", type=int, help="run this one alone, and tell all that happens")
options = parser.parse_args()
if options.seed is not None:
    World(options.seed, tell=True).run()
else:
    for branch, seeds in explore(range(options.first, options.first + options.seeds)).items():
        print(f"{seeds:8} {branch}")
