"""The supervisor's end of each drone's topics."""

import time
from collections import deque

from rclpy.node import Node

from oeclbf_ros.bags import channels, messages
from oeclbf_ros.core.interface import Mode, Setpoint
from oeclbf_ros.core.vectors import Vec
from oeclbf_ros.ros import topics
from oeclbf_ros.ros.carbon import Carbon
from oeclbf_ros.supervision.fleet import Fleet
from oeclbf_ros.supervision.supervisor import Phase


class Port:
    def __init__(self, node: Node, fleet: Fleet, index: int, carbon: Carbon) -> None:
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
        self._odom_out = carbon.advertise(node, channels.ODOM.under(name))
        self._scan_out = carbon.advertise(node, channels.SCAN.under(name))
        self._state_out = carbon.advertise(node, channels.STATE.under(name))
        self._phase_out = carbon.advertise(node, channels.PHASE.under(name))
        self._mission_out = carbon.advertise(node, channels.MISSION_GOAL.under(name))
        self.goal_out = topics.advertise(node, channels.GOAL.under(name))
        self.neighbours_out = topics.advertise(node, channels.NEIGHBOURS.under(name))
        # Best effort: across a lossy network, a repeat of an old setpoint would hold up new ones.
        setpoints = channels.SETPOINT._replace(reliable=False)
        topics.subscribe(node, setpoints.under(name), self._on_setpoint)
        topics.subscribe(node, channels.STATUS.under(name), self._on_status)
        topics.subscribe(node, channels.ACTIVE_GOAL.under(name), self._on_goal)

    def _on_setpoint(self, raw: bytes) -> None:
        self.setpoint = messages.decode_setpoint(self.name, raw, self._fleet.watch.envelope.lag)
        self.responsive = True
        self._fleet.log.seconds[self._index] = time.monotonic() - self._asked_at

    def _on_status(self, raw: bytes) -> None:
        log, word = self._fleet.log, messages.decode_text(raw)
        if self._supervisor.phase == Phase.FLYING and word.upper() in Mode.__members__:
            log.modes[self._index] = Mode[word.upper()]
            if log.modes[self._index] == Mode.FILTER:
                self._take_over()
                log.steered.add(self._index)

    def _on_goal(self, raw: bytes) -> None:
        goal, _ = messages.decode_goal(raw)
        if goal not in self._sent:
            self._take_over()
            self._fleet.log.set_goal(self._index, goal)

    def _take_over(self) -> None:
        """A user has given it an order, which ends its part in the mission."""
        self._fleet.log.director.release(self._index)
        self._sent.clear()

    @property
    def late(self) -> bool:
        answered = self.setpoint and self.setpoint.time > self._fleet.time - 1e-4
        return self.responsive and self._monitor.fresh and not answered

    def publish_senses(self) -> None:
        """The odometry comes last, because it makes the controller step."""
        if goal := self._fleet.orders.get(self._index):
            self._sent.append(goal)
            self._mission_out(messages.encode_goal(self._fleet.time, goal))
        self.publish_phase()
        state, scan = self._monitor.state, self._monitor.scan
        if scan:
            self._scan_out(messages.encode_scan(self.name, scan, self._scan_period))
        if state and self._monitor.fresh:
            self._asked_at = time.monotonic()
            self._odom_out(messages.encode_odom(self.name, state))

    def publish_phase(self) -> None:
        if (phase := self._supervisor.phase) != self._phase:
            self._phase = phase
            self._phase_out(messages.encode_text(phase.value))

    def publish_state(self) -> None:
        """In the controller's place, whenever that does not fly the drone."""
        if (message := self._supervisor.message) is not None:
            self._state_out(messages.encode_state(message))
