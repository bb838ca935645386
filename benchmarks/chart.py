"""Draws the last figures of `benchmarks.peers` as docs/speed.svg: `python -m benchmarks.chart`."""

import json

import matplotlib
from matplotlib.figure import Figure

from benchmarks.measure import DATA, ROOT

TITLES = {
    "tiny": "Word count, 3 MB",
    "wordcount": "Word count, 200 MB",
    "sort": "Sort, 500 MB",
    "sessions": "Sessions, 200 MB of JSON",
}
BLUE, GREY, PALE = "#1f6feb", "#6e7781", "#c8ced4"
# The pale ones do not run the job's Python functions.
BARS = {
    "mrkube": ("mrkube", BLUE),
    "mrkube-range": ("mrkube, one order", BLUE),
    "mrkube-batches": ("mrkube, batches", BLUE),
    "dask": ("Dask", GREY),
    "spark": ("PySpark", GREY),
    "ray": ("Ray Data", GREY),
    "duckdb": ("DuckDB (SQL)", PALE),
    "polars": ("Polars", PALE),
    "daft": ("Daft", PALE),
    "gnu-sort": ("GNU sort", PALE),
}


def main():
    # Text stays text, and the same figures give the same file.
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9})
    figures = json.loads((DATA / "peers.json").read_text())
    chart = Figure(figsize=(8.5, 5), layout="constrained")
    chart.suptitle("Wall seconds on two cores, from a cold start")
    for axes, (workload, title) in zip(chart.subplots(2, 2).flat, TITLES.items(), strict=True):
        seconds = {BARS[engine]: s for engine, s in figures[workload].items() if engine in BARS}
        names, colours = zip(*seconds, strict=True)
        axes.bar_label(axes.barh(names, list(seconds.values()), color=colours), fmt=" %.1f")
        axes.set(xticks=[], frame_on=False, xlim=(0, 1.15 * max(seconds.values())))
        axes.set_title(title, loc="left", weight="bold", size=9)
        axes.tick_params(length=0)
        axes.invert_yaxis()
    unsigned = dict.fromkeys(["Creator", "Date", "Format", "Type"])
    chart.savefig(ROOT / "docs/speed.svg", metadata=unsigned)


if __name__ == "__main__":
    main()
