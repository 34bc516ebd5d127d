"""Reading a flight's folder back."""

import json
import zipfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from oeclbf_ros.core.vectors import Array
from oeclbf_ros.errors import InputError
from oeclbf_ros.results.folder import SCENARIO, STEPS, SUMMARY, TRAJECTORY, Summary
from oeclbf_ros.scenario.reading import load_scenario
from oeclbf_ros.scenario.schema import Scenario

# Of each drone in the summary
NEEDED = ["name", "goal", "mode", "safe", "settled", "success", "time", "peak_speed"]
NEEDED += ["obstacle_gap", "drone_gap"]


class Record(NamedTuple):
    scenario: Scenario
    summary: Summary
    positions: Array  # (samples, drones, 3)
    modes: Array | None  # (samples, drones); version 0.1.0 kept neither
    seconds: Array | None

    @property
    def times(self) -> Array:
        return np.arange(len(self.positions)) * self.scenario.vehicle.dt


def read_record(folder: Path) -> Record:
    for name in (SCENARIO, TRAJECTORY, SUMMARY):
        if not (folder / name).is_file():
            raise InputError(
                f"{folder}: there is no {name}; give the folder of one flight that `oeclbf sim` or "
                "`fly` finished, or use `oeclbf replay --view` on its bag"
            )
    scenario, path = load_scenario(folder / SCENARIO), folder / SUMMARY
    count = len(scenario.drones)
    try:
        summary = json.loads(path.read_text("utf-8-sig"))
        if len([[drone[key] for key in NEEDED] for drone in summary["drones"]]) != count:
            raise ValueError(f"it does not list {count} drones")
        path = folder / TRAJECTORY
        table = np.loadtxt(
            path, delimiter=",", skiprows=1, usecols=(2, 3, 4), ndmin=2, quotechar='"'
        )
        if not (len(table) and np.isfinite(table).all()):
            raise ValueError("it has no samples, or some that are not finite")
        positions, path = table.reshape(-1, count, 3), folder / STEPS
        if not path.exists():
            return Record(scenario, summary, positions, None, None)
        with np.load(path) as steps:
            modes, seconds = (
                steps[key].reshape(len(positions), count) for key in ("modes", "seconds")
            )
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path}: not as the flight wrote it ({error}); fly it again") from None
    return Record(scenario, summary, positions, modes, seconds)
