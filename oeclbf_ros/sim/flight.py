"""A whole flight without ROS, repeatable to the bit."""

import contextlib
import gc
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from oeclbf_ros.core.broadcast import NO_MESSAGES
from oeclbf_ros.core.envelope import derive
from oeclbf_ros.core.interface import Method, Observation, Scan, Step
from oeclbf_ros.core.motion import for_firmware
from oeclbf_ros.core.vectors import Array, Vec
from oeclbf_ros.results.log import FlightLog
from oeclbf_ros.scenario.schema import Scenario
from oeclbf_ros.sim.lidar import Lidars
from oeclbf_ros.sim.link import Link
from oeclbf_ros.sim.vehicles import Vehicles


class Simulation:
    """A simulated swarm. Give it controllers and call `step`, or `observe` and `carry_out`."""

    def __init__(self, scenario: Scenario, controllers: Sequence[Method] = ()) -> None:
        self.scenario, self.controllers = scenario, controllers
        self._envelope = derive(scenario)
        self.vehicles = Vehicles(scenario.vehicle, np.array([d.start for d in scenario.drones]))
        for k, controller in enumerate(controllers):
            if onboard := getattr(controller, "onboard", None):
                self.vehicles.install(k, onboard)
        noise, message_loss, scan_loss = np.random.default_rng(scenario.seed).spawn(3)
        self.lidars = Lidars(scenario, noise)
        self._messages: Link[Array] = Link(scenario.comms, scenario.delay_steps, message_loss)
        self._scans: Link[list[Scan]] = Link(scenario.comms, scenario.delay_steps, scan_loss)
        # The drones have been switched on, without a goal, for long enough to hear each other.
        self.steps = -round(self._envelope.overdue / scenario.vehicle.dt) if controllers else 0
        self.goals: list[Vec | None] = [None] * len(controllers)
        while self.steps < 0:
            self.step()
        self.goals = [drone.goal for drone in scenario.drones]

    @property
    def time(self) -> float:
        return self.steps * self.scenario.vehicle.dt

    def observe(self) -> list[Observation]:
        """What each drone learns at this step. Call it once a step."""
        vehicles, count, now = self.vehicles, len(self.scenario.drones), self.time
        yaws = vehicles.yaws
        scans: Sequence[Scan | None] = [None] * count
        if self.steps % self.scenario.scan_steps == 0:
            scans = taken = self.lidars.scan(now, vehicles.positions, yaws)
            self._scans.send(self.steps, vehicles.positions, taken)
        messages = [NO_MESSAGES] * count
        if heard := self._messages.receive(self.steps):
            sent, senders, starts = heard
            rows = sent[senders]
            messages = [rows[starts[k] : starts[k + 1]] for k in range(count)]
        shared: list[dict[int, Scan]] = [{}] * count
        if seen := self._scans.receive(self.steps):
            taken, senders, starts = seen
            ids = senders.tolist()
            shared = [{j: taken[j] for j in ids[starts[k] : starts[k + 1]]} for k in range(count)]
        states = vehicles.positions.tolist(), vehicles.velocities.tolist(), yaws.tolist()
        return [
            Observation(now, *row) for row in zip(*states, scans, messages, shared, strict=True)
        ]

    def carry_out(self, steps: Sequence[Step]) -> None:
        self._messages.send(
            self.steps, self.vehicles.positions, np.array([s.message for s in steps])
        )
        if self.steps >= 0:
            self.vehicles.step([for_firmware(self._envelope, step.setpoint) for step in steps])
        self.steps += 1

    def step(self, held: Collection[int] = ()) -> list[Step]:
        """The drones in `held` get no goal."""
        goals = [None if k in held else g for k, g in enumerate(self.goals)] if held else self.goals
        steps = [
            controller.step(observation, goal)
            for controller, observation, goal in zip(
                self.controllers, self.observe(), goals, strict=True
            )
        ]
        self.carry_out(steps)
        return steps


@contextlib.contextmanager
def _no_collections() -> Iterator[None]:
    """A large swarm's step makes so many objects that Python would search them again and again."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


class Flight:
    """A simulation under its scenario's mission, with its log."""

    def __init__(
        self, scenario: Scenario, controllers: Sequence[Method], keep_flying: bool = False
    ) -> None:
        self.simulation = Simulation(scenario, controllers)
        self.log = FlightLog(scenario, keep_flying)
        self.log.add_positions(self.simulation.vehicles.positions)
        self.steps: list[Step] = []
        self.held: set[int] = set()

    def send(self, drone: int, goal: Vec) -> None:
        self.simulation.goals[drone] = goal
        self.log.set_goal(drone, goal)

    def step(self) -> None:
        log, positions = self.log, self.simulation.vehicles.positions
        for drone, goal in log.director.orders(log.time, positions).items():
            self.send(drone, goal)
        with _no_collections():
            self.steps = self.simulation.step(self.held)
        log.add_reports([step.report for step in self.steps])
        log.add_positions(positions)


def simulate(scenario: Scenario, controllers: Sequence[Method]) -> FlightLog:
    """Fly until every drone rests at its goal, or the scenario's time is up."""
    flight = Flight(scenario, controllers)
    while not flight.log.finished:
        flight.step()
    return flight.log
