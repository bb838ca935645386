"""What many maps times many reduces cost, for 1.4 MB of words: `python -m benchmarks.shuffle`."""

import argparse
import shutil
from random import Random

from benchmarks.measure import DATA, ROOT, expect_same, fingerprint, measure, medians, write_job
from benchmarks.standing import over_network

SIZE = 1_400_000
SHAPES = [(2000, 1), (1, 2000), (2000, 2000), (10_000, 2000)]


def words():
    random, path = Random(0), DATA / "words.txt"
    DATA.mkdir(parents=True, exist_ok=True)
    lines = (
        " ".join(f"{random.randrange(10**6):06}" for _ in range(10)) for _ in range(SIZE // 70)
    )
    path.write_text("".join(f"{line}\n" for line in lines))
    return path


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds = parser.parse_args().rounds
    source, output, code = words(), DATA / "out", (ROOT / "benchmarks/workloads.py").read_text()
    costs, results = {}, {}
    for _ in range(rounds):
        for maps, reduces in SHAPES:
            steps = [{"mapper": "job:wordcount_map", "reducer": "sum", "partitions": reduces}]
            input = {"splitSize": SIZE // maps}
            run = write_job("shuffle", code, steps, source, output, input=input)
            for way, command in enumerate([run, over_network(run)]):
                shutil.rmtree(output, ignore_errors=True)
                costs.setdefault((maps, reduces, way), []).append(measure(command))
                results[maps, reduces, way] = fingerprint(output)
    expect_same("the shuffle", results)
    print("| Maps | Reduces | CPU s, in place | CPU s, over the network |\n|--:|--:|--:|--:|")
    for maps, reduces in SHAPES:
        cells = (f"{medians(costs[maps, reduces, way]).cpu:.1f}" for way in range(2))
        print(f"| {maps:,} | {reduces:,} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
