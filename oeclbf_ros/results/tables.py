"""The tables that the commands print."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from oeclbf_ros.results.folder import PICTURE, Summary

MOST_ROWS = 16
HEADINGS = "drone", "outcome", "arrived", "top speed", "to obstacles", "to drones"


def console() -> Console:
    # Names and paths are users' text, never markup. A pipe gets whole lines.
    made = Console(markup=False, highlight=False, emoji=False)
    made.width = made.width if made.is_terminal else 200
    return made


def table(*headings: str) -> Table:
    made = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for k, heading in enumerate(headings):
        made.add_column(heading, justify="right" if k else "left", overflow="fold")
    return made


def centimetres(metres: float | None) -> str:
    return "-" if metres is None else f"{100 * metres:.1f} cm"


def worst_first(drones: list[Summary]) -> list[Summary]:
    """Those that failed, and then those that took longest."""
    return sorted(drones, key=lambda drone: (drone["safe"], drone["settled"], -drone["time"]))


def outcome_of(drone: Summary) -> tuple[str, ...]:
    outcome = "at goal" if drone["settled"] else f"not at goal: {drone['mode']}"
    return (
        drone["name"],
        outcome if drone["safe"] else "UNSAFE",
        f"{drone['time']:.2f} s" if drone["success"] else "-",
        f"{drone['peak_speed']:.2f} m/s",
        centimetres(drone["obstacle_gap"]),
        centimetres(drone["drone_gap"]),
    )


def print_flight(summary: Summary, folder: Path) -> None:
    drones, rows = summary["drones"], table(*HEADINGS)
    for drone in drones if len(drones) <= MOST_ROWS else worst_first(drones)[:MOST_ROWS]:
        rows.add_row(*outcome_of(drone))
    console().print(rows)
    for k, stage in enumerate(summary["stages"][:MOST_ROWS], 1):
        print(f"stage {k}, {stage['task']}: {centimetres(stage['to_slot'])} from their slots")
    settled, unsafe = sum(d["settled"] for d in drones), sum(not d["safe"] for d in drones)
    pace = summary["flight_time"] / (summary["wall_time"] or 1.0)
    console().print(
        f"{summary['name']}: {settled} of {len(drones)} at their goals, {unsafe} unsafe, "
        f"{'after' if summary['finished'] else 'interrupted at'} {summary['flight_time']:.1f} s "
        f"({pace:.2f} x real time)\nPicture: {folder / PICTURE}",
        soft_wrap=True,
    )


def print_suite(columns: Mapping[str, dict[str, Any]]) -> None:
    """One column for each method."""

    def interval(key: str, digits: int) -> list[str]:
        return [
            "{0:.{3}f} [{1:.{3}f}, {2:.{3}f}]".format(*c[key], digits) for c in columns.values()
        ]

    rows, figures = table("", *columns), columns.values()
    rows.add_row("unsafe drones", *(f"{c['unsafe']} of {c['drones']}" for c in figures))
    rows.add_row("success", *interval("success", 3))
    rows.add_row("settled", *interval("settled", 3))
    rows.add_row("time, s", *interval("time", 2))
    rows.add_row("SPL", *interval("spl", 3))
    rows.add_row("median top speed", *(f"{c['median_peak_speed']:.2f} m/s" for c in figures))
    rows.add_row(
        "median gap to obstacles", *(centimetres(c["median_obstacle_gap"]) for c in figures)
    )
    rows.add_row("step", *(f"{c['step_microseconds']:.0f} us" for c in figures))
    rows.caption = "Brackets are 95% confidence intervals."
    console().print(rows)
