"""A process that hosts some drones' nodes, with what they share: hearing, journal and reports."""

import itertools
import time

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from rclpy.parameter import Parameter

from oeclbf_ros.bags import channels, messages
from oeclbf_ros.bags.journal import Journal
from oeclbf_ros.ros import topics
from oeclbf_ros.ros.carbon import Carbon
from oeclbf_ros.ros.controller_node import ControllerNode
from oeclbf_ros.ros.inbox import Hearing
from oeclbf_ros.ros.process import Spinner, declare, ros_process
from oeclbf_ros.supervision.supervisor import Phase

PAGE_WAIT = 0.05  # s of wall time for the rest of a step's entries
INSIGHT_PERIOD = 0.1  # s of wall time between two of one drone, if the process hosts few
LANDED_SILENCE, LONGEST_SILENCE = 3.0, 60.0  # s without a clock, on another computer


class Host(Node):
    def __init__(self, drones: list[ControllerNode], journal: Journal, carbon: Carbon) -> None:
        first, sim_time = drones[0], Parameter("use_sim_time", value=True)
        name = f"host_{first.names[first.drone]}"
        super().__init__(name, namespace=first.swarm, parameter_overrides=[sim_time])
        self._drones, self._journal, self._turns = drones, journal, itertools.cycle(drones)
        self._remote = declare(self, "remote", False, "End when the supervisor falls silent")
        namespaces = [f"{first.source}/{other}" for other in first.names]
        hearing = Hearing(self, namespaces, [d.drone for d in drones], first.settings, first.seed)
        for drone in drones:
            drone.begin(hearing)
        self._carbon = carbon
        carbon.connect(self)
        self._insight_out, self._diagnostics_out = (
            topics.advertise(self, channel) for channel in (channels.INSIGHT, channels.DIAGNOSTICS)
        )
        self._paged_at = self._shown_at = self._reported_at = time.monotonic()
        self._stepped = False

    def tend(self) -> None:
        """Between callbacks. Once a step's setpoints are all out, there is time for the rest."""
        entries, now = len(self._journal.entries), time.monotonic()
        if entries >= len(self._drones) or (entries and now - self._paged_at > PAGE_WAIT):
            self._carbon.add(channels.JOURNAL, self._journal.turn_page())
            self._carbon.send()
            self._paged_at, self._stepped = now, True
            if now - self._shown_at > INSIGHT_PERIOD / len(self._drones):
                self._shown_at = now
                self._show()
        if now - self._reported_at > 1.0:
            self._reported_at = now
            report = DiagnosticArray(status=[drone.diagnostics.status() for drone in self._drones])
            report.header.stamp = self.get_clock().now().to_msg()
            self._diagnostics_out.publish(report)

    def _show(self) -> None:
        """One drone a step at most, so that onlookers cost the same whatever the swarm's size."""
        if self._insight_out.get_subscription_count() and (insight := next(self._turns).insight()):
            self._insight_out.publish(messages.encode_insight(insight))

    @property
    def deserted(self) -> bool:
        """Whether the flight is over, for a process that no launch on this computer will end."""
        if not (self._remote and self._stepped):
            return False
        landed = all(drone.phase in (Phase.LANDED, Phase.DOWN) for drone in self._drones)
        return time.monotonic() - self._paged_at > (LANDED_SILENCE if landed else LONGEST_SILENCE)


def _serve(spinner: Spinner) -> None:
    journal, carbon = Journal(), Carbon()
    drones = [ControllerNode(namespace, journal, carbon) for namespace in spinner.namespaces]
    host = Host(drones, journal, carbon)
    for node in (host, *drones):
        spinner.add(node)
    spinner.after_each = host.tend
    spinner.spin(lambda: host.deserted, lingers=drones[0].source == drones[0].swarm)


def main() -> None:
    with ros_process() as spinner:
        _serve(spinner)
