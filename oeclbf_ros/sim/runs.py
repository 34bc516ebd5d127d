"""Simulating scenarios into folders, one or many at a time."""

import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import joblib

from oeclbf_ros.choices import Part
from oeclbf_ros.methods import make_controller
from oeclbf_ros.results.folder import Summary, begin_flight, finish_flight
from oeclbf_ros.results.log import FlightLog
from oeclbf_ros.scenario.schema import Scenario
from oeclbf_ros.sim.flight import simulate


def run(
    scenario: Scenario,
    folder: Path,
    without: frozenset[Part] = frozenset(),
    on_step: Callable[[FlightLog], None] | None = None,
) -> Summary:
    """Fly into a folder that `begin_flight` has claimed."""
    settings = scenario.settings()
    controllers = [make_controller(settings, k, without) for k in range(len(scenario.drones))]
    began = time.perf_counter()
    log = simulate(scenario, controllers, on_step)
    return finish_flight(
        folder,
        log,
        wall_time=time.perf_counter() - began,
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
    return run(scenario, begin_flight(folder, scenario), without)
