"""One drone's node. Each odometry message that is due triggers one step of its controller."""

import math

from rclpy.node import Node

from oeclbf_ros.bags import channels, messages
from oeclbf_ros.bags.journal import Journal, Journalled
from oeclbf_ros.core.insight import Insight, look_into
from oeclbf_ros.core.interface import Observation, Report, Velocity
from oeclbf_ros.core.vectors import Vec
from oeclbf_ros.errors import InputError
from oeclbf_ros.methods import make_controller
from oeclbf_ros.ros import topics
from oeclbf_ros.ros.carbon import Carbon
from oeclbf_ros.ros.diagnostics import Diagnostics
from oeclbf_ros.ros.inbox import Hearing
from oeclbf_ros.ros.orders import Orders
from oeclbf_ros.ros.parameters import declare_settings
from oeclbf_ros.ros.process import declare
from oeclbf_ros.supervision.roster import DISCOVERY, digest_of
from oeclbf_ros.supervision.supervisor import Phase

REWIND = 0.5  # s that the clock must go back by for the controller to start afresh


class ControllerNode(Node):
    def __init__(self, namespace: str, journal: Journal, carbon: Carbon) -> None:
        super().__init__("controller", namespace=namespace)
        self.swarm, _, name = namespace.rpartition("/")
        self.settings = declare_settings(self)
        self.names = declare(self, "drones", [name], "Every drone's name; its place here is its id")
        self.seed = declare(
            self, "link_seed", -1, "Seed for imposing `comms` on what is heard; -1: off"
        )
        played = declare(
            self, "source", "", "A played bag's namespace, to read in place of the swarm's"
        )
        if name not in self.names:
            raise InputError(
                f"parameters of {namespace}: drones: {name} is not in {self.names}; add it"
            )
        self.drone, self.source = self.names.index(name), played or self.swarm
        self.phase, self._name, self._journal = Phase.WAITING.value, name, journal
        self._digest = digest_of(self.settings, self.names)
        self._controller = self._new_controller()
        self._orders = Orders(self, f"{self.source}/{name}", self.settings)
        self._due, self._ready = -math.inf, False
        self._report: Report | None = None
        # Its neighbours, and since when. With no supervisor to list them, that is everyone.
        self._listed = dict.fromkeys(range(len(self.names)) if played else (), -math.inf)
        self._listed_at = math.inf if played else -math.inf
        self.diagnostics = Diagnostics(namespace, self._awaited)
        self._announced: Vec | None = None
        self._state_out = carbon.advertise(self, channels.STATE)
        self._setpoint_out = carbon.advertise(self, channels.SETPOINT)
        self._status_out = carbon.advertise(self, channels.STATUS)
        self._goal_out = carbon.advertise(self, channels.ACTIVE_GOAL)

    def _new_controller(self) -> Journalled:
        return Journalled(make_controller(self.settings, self.drone), self.drone, self._journal)

    def begin(self, hearing: Hearing) -> None:
        self._hearing, self._scans = hearing, hearing.own_scans[self.drone]
        hearing.listen(self.drone, list(self._listed))
        inputs = {channels.PHASE: self._on_phase, channels.ODOM: self._on_odom}
        if self.source == self.swarm:
            inputs[channels.NEIGHBOURS] = self._on_neighbours
        for channel, callback in inputs.items():
            topics.subscribe(self, channel.under(f"{self.source}/{self._name}"), callback)

    def insight(self) -> Insight | None:
        return self._report and look_into(self._controller.controller, self._report)

    def _awaited(self, patience: float = -math.inf) -> list[str]:
        """Inputs that have not come. Until all do, no setpoint is sent and nobody takes off."""
        came = {
            "odom": self._orders.height is not None,
            "scan": self._scans.heard,
            "neighbours": self._due - self._listed_at < DISCOVERY,
        }
        return [name for name in came if not came[name]] + [
            f"{self.names[k]}/state"
            for k in self._listed.keys() - self._hearing.heard - {self.drone}
            if not self._due - self._listed[k] < patience
        ]

    def _on_phase(self, raw: bytes) -> None:
        self.phase = messages.decode_text(raw)

    def _on_neighbours(self, raw: bytes) -> None:
        digest, ids = messages.decode_array(raw, channels.NEIGHBOURS.kind)
        if digest != self._digest:
            raise InputError(
                f"{self._name}: the supervisor has other settings, drones or another version; "
                "give every computer the same scenario and the same oeclbf_ros"
            )
        self._listed_at, listed = self._due, ids.tolist()
        if listed != list(self._listed):
            self._listed = {k: self._listed.get(k, self._due) for k in listed}
            self._hearing.listen(self.drone, listed)

    def _on_odom(self, raw: bytes) -> None:
        now, position, velocity, yaw = messages.decode_odom(self._name, raw)
        dt = self.settings.vehicle.dt
        if not math.isfinite(sum(position) + sum(velocity) + yaw):
            return
        if now < self._due - REWIND and self.source != self.swarm:  # the bag has looped
            self._controller, self._ready = self._new_controller(), False
            self._orders.start_over()
        elif -REWIND <= now - self._due < -1.5 * dt:  # overtaken on its way
            return
        self._orders.height = position[2]
        self._scans.add_pose(now, position, yaw)
        if -1.5 * dt <= now - self._due < -0.25 * dt:  # odometry may come faster than the steps
            return
        self._due = (self._due if abs(now - self._due) < dt / 2 else now) + dt

        engaged, order = self.phase == Phase.FLYING, self._orders.at(now)
        heard, shared = self._hearing.take(self.drone, now, position)
        observation = Observation(
            now, position, velocity, yaw, self._scans.take(), heard, shared, engaged
        )
        # A drone that cannot hear one that is coming near holds, long before they could meet.
        step = self._controller.step(
            observation, order if engaged and not self._awaited(DISCOVERY) else None
        )

        if engaged:  # otherwise the supervisor speaks for the drone
            self._state_out(messages.encode_state(step.message))
        self._ready = self._ready or not self._awaited()
        if self._ready:
            lag = self._controller.senses.envelope.lag
            self._setpoint_out(messages.encode_setpoint(self._name, step.setpoint, lag))
        if engaged and order != self._announced:
            self._announced = order
            if order and not isinstance(order, Velocity):
                self._goal_out(messages.encode_goal(now, order))
        if not self._report or self._report.mode != step.report.mode:
            self._status_out(messages.encode_text(step.report.mode.name.lower()))
        self._report = step.report
        self.diagnostics.add(step.report)
