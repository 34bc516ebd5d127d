"""Simulating scenarios into folders, one or many at a time."""

import json
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from oeclbf_ros.choices import Part
from oeclbf_ros.core.perception.senses import Sensing
from oeclbf_ros.errors import InputError
from oeclbf_ros.methods import make_controller
from oeclbf_ros.parallel import Workers
from oeclbf_ros.results.folder import SUMMARY, Summary, begin_flight, finish_flight
from oeclbf_ros.results.log import FlightLog
from oeclbf_ros.scenario.schema import Scenario
from oeclbf_ros.sim.flight import simulate

DRAFT = "_draft"


def controllers_for(scenario: Scenario, without: frozenset[Part] = frozenset()) -> list[Sensing]:
    settings = scenario.settings()
    return [make_controller(settings, k, without) for k in range(len(scenario.drones))]


def finish(
    folder: Path, log: FlightLog, wall_time: float, without: frozenset[Part] = frozenset()
) -> Summary:
    return finish_flight(
        folder,
        log,
        wall_time=wall_time,
        without=sorted(part.value for part in without),
        steps_under_way=log.steps_under_way,
        seconds_under_way=log.seconds_under_way,
        solver_failures=log.solver_failures,
    )


def run_suite(
    scenarios: Sequence[Scenario], folder: Path, without: frozenset[Part], workers: Workers
) -> Iterator[Summary]:
    """Each scenario into folder/<name>, unless it is there already. They come in any order."""
    done = {scenario.name for scenario in scenarios if (folder / scenario.name).is_dir()}
    for name in done:
        try:
            yield json.loads((folder / name / SUMMARY).read_bytes())
        except (OSError, ValueError) as error:
            raise InputError(f"{folder / name}: {error}; remove it to fly it again") from None
    calls = [(scenario, without) for scenario in scenarios if scenario.name not in done]
    for summary, files in workers.map(_fly, calls):
        # A flight's folder appears whole or not at all, so an interrupted suite can go on.
        (draft := folder / DRAFT).mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            (draft / name).write_bytes(content)
        draft.rename(folder / summary["name"])
        yield summary


def _fly(scenario: Scenario, without: frozenset[Part]) -> tuple[Summary, dict[str, bytes]]:
    """Returns the files, since a cluster's worker may share no disk with its client."""
    controllers, began = controllers_for(scenario, without), time.perf_counter()
    log = simulate(scenario, controllers)
    seconds = time.perf_counter() - began
    with tempfile.TemporaryDirectory(prefix="oeclbf-") as temporary:
        folder = begin_flight(Path(temporary), scenario)
        summary = finish(folder, log, seconds, without)
        return summary, {file.name: file.read_bytes() for file in folder.iterdir()}
