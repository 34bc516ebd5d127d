"""The supervisor's end of each drone's topics."""

import time
from collections import deque

from rclpy.node import Node

from oeclbf_ros.bags import channels, messages
from oeclbf_ros.core.broadcast import GOAL, MODE
from oeclbf_ros.core.interface import Mode, Setpoint
from oeclbf_ros.core.vectors import Vec
from oeclbf_ros.ros import topics
from oeclbf_ros.supervision.fleet import Fleet
from oeclbf_ros.supervision.supervisor import Phase

SEEKING = (Mode.SEEK, Mode.EXPLORE, Mode.ARRIVED, Mode.UNREACHABLE)


class Port:
    def __init__(self, node: Node, fleet: Fleet, index: int) -> None:
        scenario = fleet.scenario
        self.name = name = scenario.drones[index].name
        self._fleet, self._index = fleet, index
        self._monitor, self._supervisor = fleet.watch.monitors[index], fleet.supervisors[index]
        self._scan_period = scenario.scan_steps * scenario.vehicle.dt
        self.setpoint: Setpoint | None = None
        self.responsive = False  # whether its controller is worth waiting for
        self._phase: Phase | None = None
        self._asked_at = 0.0
        self._sent: deque[Vec] = deque([scenario.drones[index].goal], maxlen=64)  # by the mission
        self._goal: Vec | None = None  # its controller's
        self._odom_out, self._scan_out, self._state_out, self.phase_out = (
            topics.advertise(node, channel.under(name))
            for channel in (channels.ODOM, channels.SCAN, channels.STATE, channels.PHASE)
        )
        self._mission_out, self.goal_out, self.neighbours_out = (
            topics.advertise(node, channel.under(name))
            for channel in (channels.MISSION_GOAL, channels.GOAL, channels.NEIGHBOURS)
        )
        # Best effort: across a lossy network, a repeat of an old setpoint would hold up new ones.
        setpoints = channels.SETPOINT._replace(reliable=False)
        topics.subscribe(node, setpoints.under(name), self._on_setpoint)
        topics.subscribe(node, channels.STATE.under(name), self._on_state)

    def _on_setpoint(self, raw: bytes) -> None:
        self.setpoint, self.responsive = messages.decode_setpoint(raw), True
        self._fleet.log.seconds[self._index] = time.monotonic() - self._asked_at

    def _on_state(self, raw: bytes) -> None:
        if self._supervisor.phase != Phase.FLYING or (state := messages.decode_state(raw)) is None:
            return
        log, drone = self._fleet.log, self._index
        log.modes[drone] = mode = Mode(int(state[MODE]))
        x, y, z = state[GOAL : GOAL + 3].tolist()
        if mode == Mode.FILTER:
            log.director.release(drone)
            log.steered.add(drone)
            self._goal = None
            self._sent.clear()
        elif mode in SEEKING and (x, y, z) != self._goal:
            self._goal = x, y, z
            if self._goal not in self._sent:  # a user has taken it over
                log.director.release(drone)
                log.set_goal(drone, self._goal)
                self._sent.clear()

    @property
    def late(self) -> bool:
        answered = self.setpoint and self.setpoint.time > self._fleet.time - 1e-4
        return self.responsive and self._monitor.fresh and not answered

    def publish_senses(self) -> None:
        """The odometry comes last, because it makes the controller step."""
        if goal := self._fleet.orders.get(self._index):
            self._sent.append(goal)
            self._mission_out.publish(messages.encode_goal(self._fleet.time, goal))
        self.publish_phase()
        state, scan = self._monitor.state, self._monitor.scan
        if scan:
            self._scan_out.publish(messages.encode_scan(self.name, scan, self._scan_period))
        if state and self._monitor.fresh:
            self._asked_at = time.monotonic()
            self._odom_out.publish(messages.encode_odom(self.name, state))

    def publish_phase(self) -> None:
        if (phase := self._supervisor.phase) != self._phase:
            self._phase = phase
            self.phase_out.publish(messages.encode_text(phase.value))

    def publish_state(self) -> None:
        """In the controller's place, whenever that does not fly the drone."""
        if (message := self._supervisor.message) is not None:
            self._state_out.publish(messages.encode_state(message))
