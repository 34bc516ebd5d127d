"""Prints the tables of docs/benchmarks.md:  safety_and_success.py methods|ablation|campaign"""

import sys
import tempfile
from pathlib import Path

from markdown_table import heading, row

from oeclbf_ros.choices import MethodName, Part
from oeclbf_ros.parallel import Workers
from oeclbf_ros.results.statistics import aggregate
from oeclbf_ros.scenario.generators import generate
from oeclbf_ros.sim.runs import run_suite

# Flights a suite. The paper's method is slow, and runs to the time limit when a drone is stuck.
METHODS = {
    "paper": 20, "rects-8": 16, "rects-32": 4, "rects-64": 2, "traps": 6, "bottlenecks": 6,
    "forest": 6, "lossy": 4, "multiranger": 4, "swap": 8,
}  # fmt: skip
ABLATION = {"rects-64": 4, "traps": 24, "bottlenecks": 12, "forest": 24, "multiranger": 60}
CAMPAIGN = {
    "paper": 200, "rects-8": 200, "rects-32": 100, "rects-64": 80, "rects-256": 12, "rects-512": 4,
    "traps": 250, "bottlenecks": 100, "forest": 50, "lossy": 40, "multiranger": 60, "swap": 40,
    "crazyflie-traps": 30, "crazyflie-bottlenecks": 30, "mixed": 100,
}  # fmt: skip
FRESH = 500_000  # first seed of the campaign; no default was chosen on these


def fly(scenarios, without=frozenset(), **changes):
    scenarios = [scenario.model_copy(update=changes) for scenario in scenarios]
    with tempfile.TemporaryDirectory() as folder:
        summaries = list(run_suite(scenarios, Path(folder), without, Workers()))
    for summary in summaries:
        if not (summary["passed"] or without or changes):
            print(f"failed: {summary['name']}", file=sys.stderr)
    return aggregate(summaries)


def outcome(figures):
    return (
        f"{figures['unsafe']} of {figures['drones']}",
        "{:.3f} [{:.3f}, {:.3f}]".format(*figures["settled"]),
        "{:.1f} [{:.1f}, {:.1f}]".format(*figures["time"]),
        f"{figures['spl'][0]:.2f}",
        f"{figures['median_peak_speed']:.2f}",
    )


def methods():
    heading("Suite", "Method", "Unsafe", "Settled", "Time, s", "SPL", "Peak, m/s")
    for suite, flights in METHODS.items():
        for method in (MethodName.OECLBF, MethodName.PAPER, MethodName.BVC):
            figures = fly(generate(suite, flights), method=method)
            row(f"`{suite}`", f"`{method.value}`", *outcome(figures))
    swaps = generate("swap", METHODS["swap"])
    slow = swaps[0].vehicle.model_copy(update={"max_speed": 1.0})
    row("`swap`", "`bvc` at 1 m/s", *outcome(fly(swaps, method=MethodName.BVC, vehicle=slow)))


def ablation():
    def cell(suite, without):
        f = fly(generate(suite, ABLATION[suite]), without)
        gap = 100 * f["median_obstacle_gap"]
        return f"{f['unsafe']}, {f['settled'][0]:.2f}, {f['time'][0]:.1f} s, {gap:.1f} cm"

    heading("Without", *(f"`{suite}`" for suite in ABLATION))
    row("nothing", *(cell(suite, frozenset()) for suite in ABLATION))
    for part in Part:
        row(f"`{part.value}`", *(cell(suite, frozenset({part})) for suite in ABLATION))


def campaign():
    heading("Suite", "Vehicle", "Unsafe", "Settled", "Time, s", "SPL", "Peak, m/s")
    for suite, flights in CAMPAIGN.items():
        scenarios = generate(suite, flights, FRESH)
        row(f"`{suite}`", scenarios[0].vehicle.model, *outcome(fly(scenarios)))


if __name__ == "__main__":
    {"methods": methods, "ablation": ablation, "campaign": campaign}[sys.argv[1]]()
