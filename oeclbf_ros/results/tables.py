"""The tables that the commands print."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from oeclbf_ros.results.folder import PICTURE, Summary

MOST_ROWS = 16


def _console() -> Console:
    # Names and paths are users' text, never markup. A pipe gets whole lines.
    console = Console(markup=False, highlight=False, emoji=False)
    console.width = console.width if console.is_terminal else 200
    return console


def _table(*headings: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for k, heading in enumerate(headings):
        table.add_column(heading, justify="right" if k else "left", overflow="fold")
    return table


def _centimetres(metres: float | None) -> str:
    return "-" if metres is None else f"{100 * metres:.1f} cm"


def print_flight(summary: Summary, folder: Path) -> None:
    drones, console = summary["drones"], _console()
    table = _table("drone", "outcome", "arrived", "top speed", "to obstacles", "to drones")
    # In a large swarm, show those that failed and then those that took longest.
    worst = sorted(drones, key=lambda drone: (drone["safe"], drone["settled"], -drone["time"]))
    for drone in drones if len(drones) <= MOST_ROWS else worst[:MOST_ROWS]:
        outcome = "at goal" if drone["settled"] else f"not at goal: {drone['mode']}"
        table.add_row(
            drone["name"],
            outcome if drone["safe"] else "UNSAFE",
            f"{drone['time']:.2f} s" if drone["success"] else "-",
            f"{drone['peak_speed']:.2f} m/s",
            _centimetres(drone["obstacle_gap"]),
            _centimetres(drone["drone_gap"]),
        )
    console.print(table)
    settled, unsafe = sum(d["settled"] for d in drones), sum(not d["safe"] for d in drones)
    pace = summary["flight_time"] / (summary["wall_time"] or 1.0)
    console.print(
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

    table, figures = _table("", *columns), columns.values()
    table.add_row("unsafe drones", *(f"{c['unsafe']} of {c['drones']}" for c in figures))
    table.add_row("success", *interval("success", 3))
    table.add_row("settled", *interval("settled", 3))
    table.add_row("time, s", *interval("time", 2))
    table.add_row("SPL", *interval("spl", 3))
    table.add_row("median top speed", *(f"{c['median_peak_speed']:.2f} m/s" for c in figures))
    table.add_row(
        "median gap to obstacles", *(_centimetres(c["median_obstacle_gap"]) for c in figures)
    )
    table.add_row("step", *(f"{c['step_microseconds']:.0f} us" for c in figures))
    table.caption = "Brackets are 95% confidence intervals."
    _console().print(table)
