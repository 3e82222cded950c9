"""Prints the tables of docs/evaluation.md, and draws its curve."""

import argparse
import sys
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from benchmarks.monitors.counting import ALL_WIDTHS, SIGMAS, Counts, count
from benchmarks.monitors.faults import MAIN, SUBTLE
from benchmarks.monitors.feeds import FEEDS

_SHOWN = ("low", "medium", "high", "3 sigma")


def _table(heads: Iterable[str], rows: Iterable[Iterable[str]]) -> None:
    heads = list(heads)
    print("\n".join(f"| {' | '.join(row)} |" for row in (heads, ["---"] * len(heads), *rows)), end="\n\n")


def _both(counts: Counts, threshold: str) -> str:
    return f"{counts.rate(threshold, *MAIN):.1%} / {counts.false_alarms(threshold):.1%}"


def _print(feeds: dict[str, Counts], everything: Counts) -> None:
    _table(
        ["caught / false alarms", "faults", *_SHOWN],
        (
            [name, f"{sum(counts.days[fault] for fault in MAIN):,}", *(_both(counts, each) for each in _SHOWN)]
            for name, counts in feeds.items()
        ),
    )
    _table(
        ["subtle faults caught", *_SHOWN],
        ([name, *(f"{counts.rate(each, *SUBTLE):.0%}" for each in _SHOWN)] for name, counts in feeds.items()),
    )
    _table(
        ["caught, in all feeds", *_SHOWN],
        (
            [fault, *(f"{everything.rate(each, fault):.0%}" for each in _SHOWN)]
            for fault in MAIN | SUBTLE
            if everything.days[fault]
        ),
    )
    _table(["width", *ALL_WIDTHS], [["all feeds", *(_both(everything, each) for each in ALL_WIDTHS)]])
    _table(["threshold", *SIGMAS], [["all feeds", *(_both(everything, each) for each in SIGMAS)]])


def _draw(groups: dict[str, Counts], path: Path) -> None:
    figure = Figure(figsize=(9, 3), layout="constrained")
    for axes, (title, counts) in zip(figure.subplots(1, len(groups), sharey=True), groups.items(), strict=True):
        axes.fill_between([0, 1], 95, 100, color="#d8efd8", label="target")
        for label, thresholds in (("QSS", ALL_WIDTHS), ("z-score", SIGMAS)):
            points = {each: (100 * counts.false_alarms(each), 100 * counts.rate(each, *MAIN)) for each in thresholds}
            axes.plot(*zip(*points.values(), strict=True), marker=".", label=label)
            for name in points.keys() & {"medium", "3 sigma"}:
                axes.annotate(name, points[name], xytext=(-8, -12), textcoords="offset points", size=8)
        axes.set_xscale("symlog", linthresh=1, linscale=0.5)
        axes.set_xticks([0, 1, 3, 10, 30, 100], ["0", "1", "3", "10", "30", "100"])
        axes.set(title=title, xlabel="% of clean days with an alarm", xlim=(0, 130), ylim=(50, 101))
    figure.axes[0].set_ylabel("% of faults caught")
    figure.axes[0].legend(loc="lower right")
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}):
        figure.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--feed", action="append", choices=[feed.name for feed in FEEDS], help="by default, all")
    parser.add_argument("--seed", type=int, default=1, help="chooses the faults' rows and columns")
    parser.add_argument("--curve", type=Path, help="where to draw the curve; needs all feeds")
    options = parser.parse_args()
    if options.curve and options.feed:
        parser.error("--curve needs all feeds")

    chosen, counts = [feed for feed in FEEDS if not options.feed or feed.name in options.feed], {}
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        for feed, counted in zip(chosen, pool.map(partial(count, seed=options.seed), chosen), strict=True):
            counts[feed.name] = counted
            print(f"{feed.name}: {_both(counted, 'medium')}", file=sys.stderr)
    everything = sum(counts.values(), Counts())
    _print(counts | {"all": everything}, everything)
    if options.curve:
        held_out = sum((counts[feed.name] for feed in FEEDS if feed.is_held_out), Counts())
        _draw({"flights": counts["flights"], "held out": held_out, "all feeds": everything}, options.curve)


if __name__ == "__main__":
    main()
