"""The supervisor's traffic about the swarm as a whole: neighbour lists and shared goals."""

import importlib

from rclpy.node import Node

from oeclbf_ros.bags import channels, messages
from oeclbf_ros.ros import topics
from oeclbf_ros.ros.ports import Port
from oeclbf_ros.scenario.checks import misplaced
from oeclbf_ros.scenario.director import gather
from oeclbf_ros.supervision import roster
from oeclbf_ros.supervision.fleet import Fleet


class Dispatch:
    def __init__(self, node: Node, fleet: Fleet, ports: list[Port]) -> None:
        self._node, self._fleet, self._ports = node, fleet, ports
        self._roster = roster.Roster(fleet.watch.envelope, len(ports))
        self._digest = roster.digest_of(fleet.scenario, [port.name for port in ports])
        self._turns, self._turn = max(1, int(roster.PERIOD / fleet.scenario.vehicle.dt)), 0
        importlib.import_module("scipy.optimize")  # now, and not when a goal comes in flight
        gather(fleet.scenario, fleet.places(), fleet.scenario.drones[0].goal)
        topics.subscribe(node, channels.GOAL.under("all"), self._on_goal)

    def recorded(self) -> bool:
        return self._node.count_subscribers(channels.COPIES.name) > 0

    def update(self) -> None:
        """The drones get their lists in turn, so that no step bears them all."""
        self._turn, places = (self._turn + 1) % self._turns, self._fleet.places()
        for k in range(self._turn, len(self._ports), self._turns):
            listed = self._roster.neighbours(k, places)
            self._ports[k].neighbours_out.publish(messages.encode_neighbours(self._digest, listed))
        if not self._turn:
            self._fleet.watch.impostor = self._node.count_publishers(channels.CLOCK.name) > 1

    def _on_goal(self, raw: bytes) -> None:
        fleet = self._fleet
        (x, y, z), problem = messages.decode_goal(raw)
        goal = x, y, z or float(fleet.log.goals[:, 2].mean())  # RViz sends z = 0
        problem = problem or misplaced(fleet.scenario, goal)
        places = [] if problem else gather(fleet.scenario, fleet.places(), goal).tolist()
        for port, place in zip(self._ports, places, strict=False):
            port.goal_out.publish(messages.encode_goal(fleet.time, place))
        if not places:
            reason = problem or "the drones do not fit round it"
            self._node.get_logger().warning(f"all/goal_pose ignored: {reason}")
