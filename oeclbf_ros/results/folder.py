"""A flight's folder: its scenario, trajectory, steps, summary and picture."""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np

from oeclbf_ros import __version__
from oeclbf_ros.core.vectors import Array
from oeclbf_ros.outputs import claim
from oeclbf_ros.results.log import FlightLog
from oeclbf_ros.results.score import score, stage_errors
from oeclbf_ros.scenario.schema import Scenario

SCENARIO, TRAJECTORY, SUMMARY = "scenario.json", "trajectory.csv", "summary.json"
STEPS, PICTURE = "steps.npz", "flight.png"
Summary = dict[str, Any]


def as_line(scenario: Scenario) -> str:
    """One line of JSON with every default filled in."""
    lidar = scenario.lidar.model_copy(
        update={"rate": scenario.lidar.rate or 1 / scenario.vehicle.dt}
    )
    return scenario.model_copy(update={"lidar": lidar}).model_dump_json(exclude_none=True) + "\n"


def begin_flight(folder: Path | None, scenario: Scenario) -> Path:
    return claim(folder, scenario.name, SCENARIO, as_line(scenario))


def finish_flight(folder: Path, log: FlightLog, **figures: Any) -> Summary:
    """Write the results. `figures` go into the summary as they are."""
    from oeclbf_ros.results.picture import draw  # Matplotlib is slow to load

    positions = np.array(log.samples)
    _write_trajectory(folder / TRAJECTORY, log.scenario, positions)
    np.savez(folder / STEPS, modes=np.array(log.mode_samples), seconds=np.array(log.step_times))
    # Goals sent in flight replace the scenario's, unless its mission was cut short.
    pending, given_at = log.director.pending, log.given_at.copy()
    given_at[list(pending)] = len(positions) - 1
    drones = [
        drone if k in pending else drone.model_copy(update={"goal": tuple(log.goals[k].tolist())})
        for k, drone in enumerate(log.scenario.drones)
    ]
    scenario = log.scenario.model_copy(update={"drones": drones})
    scores = score(scenario, positions, given_at)
    columns = {
        key: values.tolist() for key, values in scores._asdict().items() if key != "closest_sample"
    }
    summary = {
        "name": scenario.name,
        "version": __version__,
        "method": scenario.method.value,
        "finished": log.finished,
        "passed": log.finished and not pending and bool(scores.settled.all()),
        "flight_time": round(log.time, 6),
        **figures,
        "stages": stage_errors(scenario, log.director, positions),
        "events": [[round(t, 3), drones[k].name, text] for t, k, text in log.events],
        "drones": [
            {
                "name": drone.name,
                "goal": drone.goal,
                "mode": log.modes[k].name.lower(),
                **{
                    key: values[k] if math.isfinite(values[k]) else None
                    for key, values in columns.items()
                },
            }
            for k, drone in enumerate(drones)
        ],
    }
    (folder / SUMMARY).write_text(json.dumps(summary, indent=1) + "\n", encoding="utf-8")
    draw(folder / PICTURE, scenario, positions, scores)
    return summary


def _write_trajectory(path: Path, scenario: Scenario, positions: Array) -> None:
    sample = "".join(f"@,{drone.name},%.6f,%.6f,%.6f\n" for drone in scenario.drones)
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write("t,drone,x,y,z\n")
        for k, row in enumerate(positions.reshape(len(positions), -1)):
            file.write(sample.replace("@", f"{k * scenario.vehicle.dt:.6f}") % tuple(row.tolist()))
