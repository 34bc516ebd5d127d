"""`oeclbf sim`."""

import contextlib
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from oeclbf_ros.choices import MethodName
from oeclbf_ros.core.interface import Method
from oeclbf_ros.errors import needs_extra
from oeclbf_ros.preparation import prepare, require_setpoints
from oeclbf_ros.progress import progress_bar
from oeclbf_ros.results.folder import begin_flight
from oeclbf_ros.results.tables import print_flight
from oeclbf_ros.scenario.reading import load_scenario
from oeclbf_ros.sim.flight import Flight
from oeclbf_ros.sim.runs import controllers_for, finish


def run_sim(
    source: str,
    out: Path | None,
    method: MethodName | None,
    record: bool,
    view: bool,
    keep_flying: bool,
) -> bool:
    """Returns whether every drone ended safely at its goal. Ctrl-C keeps what was flown."""
    scenario = prepare(load_scenario(source), method, source)
    if record:
        require_setpoints(scenario, "a bag records only")
    if view:
        with needs_extra("view", "--view"):
            from oeclbf_ros.view.live import LiveView
    folder, count = begin_flight(out, scenario), len(scenario.drones)
    controllers = controllers_for(scenario)
    flown: Sequence[Method] = controllers
    onlookers: list[Callable[[Flight], None]] = []
    with contextlib.ExitStack() as stack:
        if record:
            from oeclbf_ros.bags.simulated import Recording

            recording = Recording(folder / "bag", scenario, controllers)
            flown = stack.enter_context(contextlib.closing(recording)).controllers
            onlookers.append(recording.add)
        if view:
            page = stack.enter_context(contextlib.closing(LiveView(scenario, controllers)))
            onlookers.append(page.after_step)
        bar, began = stack.enter_context(progress_bar()), time.perf_counter()
        task = bar.add_task(scenario.name, total=count)
        flight = Flight(scenario, flown, keep_flying)
        with contextlib.suppress(KeyboardInterrupt):
            while not (log := flight.log).finished:
                flight.step()
                for onlooker in onlookers:
                    onlooker(flight)
                text = f"{log.time:.1f} s, {log.arrived} of {count} arrived"
                bar.update(task, completed=log.arrived, description=text)
    summary = finish(folder, flight.log, time.perf_counter() - began)
    print_flight(summary, folder)
    return bool(summary["passed"])
