"""The live page for `oeclbf sim`, which it slows to real time."""

import time
from collections import deque
from collections.abc import Sequence

import numpy as np

from oeclbf_ros.choices import Command
from oeclbf_ros.core.insight import look_into
from oeclbf_ros.core.perception.senses import Sensing
from oeclbf_ros.core.vectors import Array, Vec
from oeclbf_ros.scenario.director import gather
from oeclbf_ros.scenario.schema import Scenario
from oeclbf_ros.sim.flight import Flight
from oeclbf_ros.view.controls import Controls
from oeclbf_ros.view.drawing import MOST_THINKERS, PERIOD, TRAIL, Frame
from oeclbf_ros.view.page import Page


class LiveView:
    def __init__(self, scenario: Scenario, controllers: Sequence[Sensing]) -> None:
        self._page, self._controllers = Page(scenario), controllers
        self._controls, self._due = Controls(self._page), 0.0
        self._trail: deque[Array] = deque(maxlen=TRAIL)
        self._resumes: dict[int, Vec] = {}  # the goals of drones that have landed
        self._page.announce()
        print("The flight begins when that page is open. Ctrl-C ends it.", flush=True)
        while not self._page.watched:
            time.sleep(0.1)

    def after_step(self, flight: Flight) -> None:
        page, vehicles, dt = self._page, flight.simulation.vehicles, self._page.scenario.vehicle.dt
        for drone, what in self._controls.take():
            self._obey(flight, range(len(flight.steps)) if drone is None else [drone], what)
        if page.watched and flight.simulation.steps % max(1, round(PERIOD / dt)) == 0:
            self._trail.append(vehicles.positions.copy())
            shown = {*range(min(len(flight.steps), 2 * MOST_THINKERS)), page.focus or 0}
            insights = {k: look_into(self._controllers[k], flight.steps[k].report) for k in shown}
            page.show(
                Frame(flight.log.time, np.array(self._trail), vehicles.yaws.tolist(), insights, {})
            )
        self._due = max(self._due + dt, time.monotonic() - 0.2)
        time.sleep(max(0.0, self._due - time.monotonic()))

    def _obey(self, flight: Flight, drones: Sequence[int], what: Command | Vec) -> None:
        places, scenario = flight.simulation.vehicles.positions, self._page.scenario
        if not isinstance(what, Command):
            goals = gather(scenario, places[list(drones)], what).tolist()
            if not goals:
                self._controls.say("They do not fit round that place.")
            for k, goal in zip(drones, goals, strict=False):
                flight.log.director.release(k)
                flight.send(k, tuple(goal))
                self._resumes.pop(k, None)
            return
        for k in drones:
            flight.held.discard(k)
            if what == Command.HOLD:
                flight.held.add(k)
            elif what == Command.LAND and scenario.vehicle.model == "crazyflie":
                flight.log.director.release(k)
                self._resumes.setdefault(k, tuple(flight.log.goals[k].tolist()))
                flight.send(k, (float(places[k, 0]), float(places[k, 1]), 0.0))
            elif k in self._resumes:
                flight.send(k, self._resumes.pop(k))

    def close(self) -> None:
        self._page.close()
