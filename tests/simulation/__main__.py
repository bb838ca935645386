import argparse
from collections import Counter
from multiprocessing import Pool

from tests.simulation.world import World, explore

# The greenlets of killed coordinators are never freed, so a process runs only so many seeds.
SEEDS_A_PROCESS = 500

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m tests.simulation")
    parser.add_argument("seeds", type=int, nargs="?", default=2000, help="how many seeds to run")
    parser.add_argument("--first", type=int, default=0, help="the seed to start from")
    parser.add_argument("--seed", type=int, help="run this one alone, and tell all that happens")
    options = parser.parse_args()
    if options.seed is not None:
        World(options.seed, tell=True).run()
    else:
        seeds, reached = range(options.first, options.first + options.seeds), Counter()
        shares = (seeds[at : at + SEEDS_A_PROCESS] for at in range(0, len(seeds), SEEDS_A_PROCESS))
        with Pool(maxtasksperchild=1) as pool:
            for counts in pool.imap(explore, shares):
                reached.update(counts)
        for branch, count in reached.items():
            print(f"{count:8} {branch}")
