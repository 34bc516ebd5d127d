"""Simulating scenarios into folders, one or many at a time."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import joblib

from oeclbf_ros.choices import Part
from oeclbf_ros.core.perception.senses import Sensing
from oeclbf_ros.methods import make_controller
from oeclbf_ros.results.folder import Summary, begin_flight, finish_flight
from oeclbf_ros.results.log import FlightLog
from oeclbf_ros.scenario.schema import Scenario
from oeclbf_ros.sim.flight import simulate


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
    scenarios: Sequence[Scenario], folder: Path, without: frozenset[Part], jobs: int | None
) -> Iterator[Summary]:
    """Each scenario into folder/<name>, on `jobs` processes or on every core. Yields in order."""
    jobs = min(jobs or joblib.cpu_count(), len(scenarios))
    yield from joblib.Parallel(jobs, return_as="generator", batch_size=1)(
        joblib.delayed(_begin_and_run)(scenario, folder / scenario.name, without)
        for scenario in scenarios
    )


def _begin_and_run(scenario: Scenario, folder: Path, without: frozenset[Part]) -> Summary:
    folder, controllers = begin_flight(folder, scenario), controllers_for(scenario, without)
    began = time.perf_counter()
    log = simulate(scenario, controllers)
    return finish(folder, log, time.perf_counter() - began, without)
