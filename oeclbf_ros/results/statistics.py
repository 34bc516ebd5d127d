"""A suite's figures, with 95% confidence intervals."""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import Any

import numpy as np

from oeclbf_ros.results.folder import Summary

Z = NormalDist().inv_cdf(0.975)
RESAMPLES = 2000


def aggregate(summaries: Sequence[Summary]) -> dict[str, Any]:
    """Each figure is [mean over drones, low, high].

    Drones of one flight are not independent, so the interval resamples whole flights. That gives
    no width when no drone failed, so a share's interval also covers Wilson's over drones.
    """
    summaries = sorted(summaries, key=lambda summary: summary["name"])  # they come in any order
    drones = [drone for summary in summaries for drone in summary["drones"]]
    counts = np.array([len(summary["drones"]) for summary in summaries])
    draws = np.random.default_rng(0).multinomial(
        len(counts), [1 / len(counts)] * len(counts), RESAMPLES
    )
    figures: dict[str, Any] = {
        "flights": len(summaries),
        "drones": len(drones),
        "unsafe": sum(not drone["safe"] for drone in drones),
    }
    for key in ("success", "settled", "time", "spl"):
        sums = np.array([sum(drone[key] for drone in summary["drones"]) for summary in summaries])
        mean = sums.sum() / len(drones)
        low, high = np.percentile(draws @ sums / (draws @ counts), [2.5, 97.5])
        if key in ("success", "settled"):
            floor, ceiling = wilson(mean, len(drones))
            low, high = min(low, floor), max(high, ceiling)
        figures[key] = [float(mean), float(low), float(high)]
    figures["median_peak_speed"] = float(np.median([drone["peak_speed"] for drone in drones]))
    gaps = [drone["obstacle_gap"] for drone in drones if drone["obstacle_gap"] is not None]
    figures["median_obstacle_gap"] = float(np.median(gaps)) if gaps else None
    steps = sum(summary["steps_under_way"] for summary in summaries)
    seconds = sum(summary["seconds_under_way"] for summary in summaries)
    figures["step_microseconds"] = 1e6 * seconds / max(steps, 1)
    return figures


def wilson(share: float, count: int) -> tuple[float, float]:
    centre = (share + Z**2 / (2 * count)) / (1 + Z**2 / count)
    half = Z * math.sqrt(share * (1 - share) / count + Z**2 / (4 * count**2)) / (1 + Z**2 / count)
    return max(0.0, centre - half), min(1.0, centre + half)
