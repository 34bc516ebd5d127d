"""Recording a flight of `oeclbf sim`, with the topics that the ROS graph would have had."""

import sys
import time
from collections.abc import Sequence
from pathlib import Path

from oeclbf_ros.bags import channels, messages, provenance
from oeclbf_ros.bags.channels import Channel
from oeclbf_ros.bags.journal import Journal, Journalled
from oeclbf_ros.bags.writer import Bag
from oeclbf_ros.core.interface import Velocity
from oeclbf_ros.core.motion import as_vec
from oeclbf_ros.core.perception.senses import Sensing
from oeclbf_ros.core.rotations import from_angles
from oeclbf_ros.scenario.schema import Scenario
from oeclbf_ros.sim.flight import Flight
from oeclbf_ros.supervision.backend import Estimate
from oeclbf_ros.supervision.supervisor import Phase

NAMESPACE = "/sim"


class Recording:
    """Fly its `controllers`, and call `add` after each step. A full disk ends the recording."""

    def __init__(self, folder: Path, scenario: Scenario, controllers: Sequence[Sensing]) -> None:
        self._journal, self._scenario = Journal(), scenario
        self.controllers = [Journalled(c, k, self._journal) for k, c in enumerate(controllers)]
        self._bag: Bag | None = Bag(folder, provenance.about(scenario, NAMESPACE))
        self._began, self._now = time.time_ns(), 0
        self._latched: dict[tuple[str, str], object] = {}
        self._attitudes = [from_angles(0, 0, 0)] * len(controllers)

    def add(self, flight: Flight) -> None:
        if not self._bag:
            self._journal.entries.clear()
            return
        try:
            self._add(flight)
        except OSError as error:
            self._give_up(error)

    def _add(self, flight: Flight) -> None:
        scenario, entries = self._scenario, self._journal.entries[-len(self.controllers) :]
        now, period = entries[0].observation.time, scenario.scan_steps * scenario.vehicle.dt
        self._now = self._began + round(now * 1e9)
        self._write("", channels.CLOCK, messages.encode_clock(now))
        for (k, _, seen, order, _), drone in zip(entries, scenario.drones, strict=True):
            name = drone.name
            if self._is_new(name, channels.PHASE, Phase.FLYING):
                self._write(name, channels.PHASE, messages.encode_text(Phase.FLYING.value))
            goal = None if order is None or isinstance(order, Velocity) else as_vec(order, "goal")
            if goal and self._is_new(name, channels.MISSION_GOAL, goal):
                self._write(name, channels.MISSION_GOAL, messages.encode_goal(now, goal))
            if seen.scan:
                self._write(name, channels.SCAN, messages.encode_scan(name, seen.scan, period))
            place, speed = as_vec(seen.position, "position"), as_vec(seen.velocity, "velocity")
            state = Estimate(now, place, self._attitudes[k], speed)
            self._write(name, channels.ODOM, messages.encode_odom(name, state))
        lag = self.controllers[0].senses.envelope.lag
        for drone, step in zip(scenario.drones, flight.steps, strict=True):
            name, mode = drone.name, step.report.mode
            self._write(name, channels.STATE, messages.encode_state(step.message))
            self._write(name, channels.SETPOINT, messages.encode_setpoint(name, step.setpoint, lag))
            if self._is_new(name, channels.STATUS, mode):
                self._write(name, channels.STATUS, messages.encode_text(mode.name.lower()))
        self._write("", channels.JOURNAL, self._journal.turn_page())
        self._attitudes = list(flight.simulation.vehicles.rotations)

    def _is_new(self, name: str, channel: Channel, value: object) -> bool:
        new = self._latched.get((name, channel.name)) != value
        self._latched[name, channel.name] = value
        return new

    def _write(self, name: str, channel: Channel, raw: bytes) -> None:
        if self._bag:
            self._bag.write(channel.under(f"{NAMESPACE}/{name}".rstrip("/")), self._now, raw)

    def close(self) -> None:
        try:
            if self._bag:
                self._bag.close()
        except OSError as error:
            self._give_up(error)

    def _give_up(self, error: OSError) -> None:
        self._bag = None
        print(f"error: the recording ends here ({error}); the flight goes on", file=sys.stderr)
