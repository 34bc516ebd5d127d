"""Flights with random faults, under the supervisor:  fault_campaign.py [FLIGHTS [FIRST_SEED]]

The tests fly single ones. Everything is judged on the simulator's true positions.
"""

import math
import sys
from collections import Counter
from typing import NamedTuple

import joblib
import numpy as np

from oeclbf_ros import Controller, Observation
from oeclbf_ros.backends.simulated import SimulatedBackend
from oeclbf_ros.choices import Command
from oeclbf_ros.core.broadcast import NO_MESSAGES
from oeclbf_ros.core.rotations import heading
from oeclbf_ros.results.score import score
from oeclbf_ros.scenario.generators import generate
from oeclbf_ros.sim.link import Link
from oeclbf_ros.supervision.backend import Options
from oeclbf_ros.supervision.faults import Fault
from oeclbf_ros.supervision.fleet import Fleet
from oeclbf_ros.supervision.supervisor import Phase
from oeclbf_ros.supervision.watch import Watch

# What can be injected, the fault that must be named for it, and its range of durations in s
FOR_GOOD = (math.inf, math.inf)
KINDS = {
    "scans stop": (Fault.SCAN_STALE, (1.0, 4.0)),
    "scans freeze": (Fault.SCAN_FROZEN, (1.0, 4.0)),
    "position stops": (Fault.POSITION_LOST, (0.3, 3.0)),
    "tracking stops": (Fault.POSITION_LOST, FOR_GOOD),
    "position jumps": (Fault.POSITION_JUMP, FOR_GOOD),
    "radio drops out": (Fault.LINK_SILENT, (0.2, 0.45)),
    "radio dies": (Fault.LINK_SILENT, FOR_GOOD),
    "battery sags": (Fault.LOW_BATTERY, FOR_GOOD),
    "controller stalls": (Fault.CONTROLLER_SILENT, (0.4, 3.0)),
    "controller dies": (Fault.CONTROLLER_SILENT, FOR_GOOD),
    "controller raves": (Fault.CONTROLLER_SILENT, FOR_GOOD),
    "controller ignores the fence": (Fault.FENCE_BREACH, FOR_GOOD),
    "tumble": (Fault.TUMBLE, FOR_GOOD),
}
DOOMED = ("radio dies", "tumble")  # by the firmware's design, these fall wherever they drift to
SUITES = ("forest", "multiranger", "mixed", "lossy")


class Injection(NamedTuple):
    kind: str
    drone: int
    at: float  # s into the flight proper
    lasts: float = math.inf


class FaultyBackend(SimulatedBackend):
    def __init__(self, scenario):
        super().__init__(scenario, Options())
        self.active = {}  # the kind of fault, by drone
        self._healthy, self._returns, self._struck = {}, {}, set()
        self._random = np.random.default_rng(scenario.seed)

    def read(self, drone):
        kind, now = self.active.get(drone), self.now()
        if kind and drone not in self._struck:
            self._struck.add(drone)
            self._strike(kind, drone)
        real = super().read(drone)._replace(tracked_at=now)
        if not kind:
            self._healthy[drone] = real
            if np.isfinite(real.scan.ranges).any():  # a frozen scan of no returns cannot be told
                self._returns[drone] = real.scan
        old = self._healthy[drone]
        if kind in ("radio drops out", "radio dies"):
            return old._replace(tracked_at=None)
        frozen = self._returns.get(drone, old.scan).ranges
        changes = {
            "scans stop": {"scan": old.scan},
            "scans freeze": {"scan": real.scan._replace(ranges=frozen)},
            "position stops": {"estimate": old.estimate},
            "tracking stops": {"tracked_at": old.tracked_at},
            "battery sags": {"battery_low": True},
        }
        return real._replace(**changes.get(kind, {}))

    def _strike(self, kind, drone):
        if kind == "position jumps":
            direction = self._random.normal(size=3)
            size = self._random.uniform(0.3, 2.0) / np.linalg.norm(direction)
            self.boards[drone].bias = tuple((size * direction).tolist())
        if kind == "tumble":  # as when a propeller comes off
            self.vehicles.body_rates[drone] = 60.0, 20.0, 0.0
            self.boards[drone].crashed = True

    def _hears(self, drone):
        return self.active.get(drone) not in ("radio drops out", "radio dies")

    def stream(self, drone, setpoint):
        if self._hears(drone):
            super().stream(drone, setpoint)

    def land(self, drone, height, duration):
        if self._hears(drone):
            super().land(drone, height, duration)


class Flight:
    """The controllers and the supervisor in one process, as the ROS graph joins them."""

    def __init__(self, scenario, injections=(), keep_flying=False):
        self.scenario, self.injections = scenario, injections
        self.backend = FaultyBackend(scenario)
        self.fleet = Fleet(Watch(self.backend), keep_flying)
        self.goals = [drone.goal for drone in scenario.drones]
        self._controllers = [Controller(scenario.settings(), k) for k in range(len(self.goals))]
        for injection in injections:
            if injection.kind == "controller ignores the fence":
                unfenced = scenario.settings().model_copy(update={"bounds": None})
                self._controllers[injection.drone] = Controller(unfenced, injection.drone)
                x, y, z = self.goals[injection.drone]
                self.goals[injection.drone] = (*np.array([x, y]) * 20 / math.hypot(x, y), z)
        self._link = Link(
            scenario.comms, scenario.delay_steps, np.random.default_rng(scenario.seed)
        )
        self._messages = np.zeros((len(self.goals), NO_MESSAGES.shape[1]))
        self.track = []
        self.always = {}  # faults that do not wait for the flight proper, by drone

    def step(self):
        backend, fleet, steps = self.backend, self.fleet, len(self.track)
        backend.active = self.always | {
            i.drone: i.kind
            for i in self.injections
            if fleet.log.samples and 0 <= backend.now() - self._began - i.at < i.lasts
        }
        if not fleet.log.samples:
            self._began = backend.now()
        fleet.sense(backend.now())
        heard = self._link.receive(steps)
        fleet.act([self._control(k, heard) for k in range(len(self.goals))])
        for k, supervisor in enumerate(fleet.supervisors):
            if supervisor.message is not None:
                self._messages[k] = supervisor.message
        self._link.send(steps, backend.vehicles.positions, self._messages.copy())
        self.track.append(backend.vehicles.positions.copy())

    def _control(self, k, heard):
        monitor, kind = self.fleet.watch.monitors[k], self.backend.active.get(k)
        phase = self.fleet.supervisors[k].phase
        if not monitor.fresh or kind in ("controller stalls", "controller dies"):
            return None
        state, engaged = monitor.state, phase == Phase.FLYING
        messages = heard[0][heard[1][heard[2][k] : heard[2][k + 1]]] if heard else NO_MESSAGES
        pose = state.position, state.velocity, heading(state.rotation)
        observation = Observation(state.time, *pose, monitor.scan, messages, engaged=engaged)
        step = self._controllers[k].step(observation, self.goals[k])
        self.fleet.log.modes[k] = step.report.mode
        if engaged:
            self._messages[k] = step.message
        if kind == "controller raves":
            wild = (math.nan, 0.0, 1.0) if len(self.track) % 2 else (0.0, 0.0, 30.0)
            return step.setpoint._replace(position=wild)
        return step.setpoint

    def until(self, condition, seconds=200):
        deadline = self.backend.now() + seconds
        while not condition() and self.backend.now() < deadline:
            self.step()
        return condition()

    def take_off(self):
        assert self.until(lambda: not self.fleet.command(Command.TAKEOFF), 2)

    def run(self):
        """To the end, and on for long enough for any watchdog to bite."""
        self.take_off()
        self.until(lambda: self.fleet.done)
        self.until(lambda: False, 3)
        return self

    def failures(self):
        """What software should have prevented, in words."""
        scores, found = score(self.scenario, np.array(self.track)), []
        doomed = {i.drone for i in self.injections if i.kind in DOOMED and i.drone in self.struck}
        for k, board in enumerate(self.backend.boards):
            if not (scores.safe[k] or k in doomed):  # a hit on a sound drone counts for that one
                found.append(f"collision of drone {k}")
            if k not in doomed and (board.longest_fall > 0.05 or board.locked or board.crashed):
                found.append(f"fall of drone {k}")
            if self.track[-1][k, 2] > 0.01:
                found.append(f"drone {k} still in the air")
        for i in self.injections:
            if (
                i.drone in self.struck
                and KINDS[i.kind][0] not in self.fleet.supervisors[i.drone].causes
            ):
                found.append(f"unnamed: {i.kind}")
        return found

    @property
    def struck(self):
        return self.backend._struck

    def healthy_arrivals(self):
        """For each drone without a fault, whether it reached its goal."""
        reached = (
            score(self.scenario, np.array(self.fleet.log.samples)).time < self.scenario.duration
        )
        return np.delete(reached, [i.drone for i in self.injections]).tolist()


def random_flight(seed):
    """One or two drones fail, early enough to be under way."""
    rng = np.random.default_rng(seed)
    (scenario,) = generate(SUITES[seed % len(SUITES)], 1, seed)
    scenario = scenario.model_copy(update={"drones": scenario.drones[:8], "duration": 30})
    injections = []
    for drone in rng.choice(len(scenario.drones), rng.integers(1, 3), replace=False).tolist():
        kind = list(KINDS)[rng.integers(len(KINDS))]
        low, high = KINDS[kind][1]
        lasts = low if low == high else rng.uniform(low, high)
        injections.append(Injection(kind, drone, rng.uniform(0.2, 3.5), lasts))
    return Flight(scenario, injections)


def _outcome(seed):
    flight = random_flight(seed).run()
    return flight.injections, flight.failures(), flight.healthy_arrivals()


def main(flights=1000, first=0):
    seeds, kinds, arrivals, failed = range(first, first + flights), Counter(), [], 0
    results = joblib.Parallel(-1, return_as="generator")(map(joblib.delayed(_outcome), seeds))
    for seed, (injections, failures, arrived) in zip(seeds, results, strict=True):
        kinds.update(injection.kind for injection in injections)
        arrivals += arrived
        failed += bool(failures)
        if failures:
            print(f"seed {seed}: {', '.join(failures)}; {injections}", flush=True)
    print(f"{flights} flights, {failed} with a failure; injected: {dict(kinds)}")
    print(f"{sum(arrivals)} of {len(arrivals)} drones without a fault reached their goals")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
