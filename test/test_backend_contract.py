"""One flight that every backend must fly alike, through the ROS graph and its services."""

import contextlib
import math
import os
import signal
import subprocess
import time

import numpy as np
import pytest
from graph_tools import FLY, OECLBF, call, members, read_until, spin_until, started, summary
from lab import needs_cflib, needs_server, needs_simulator, serving, write_room

# isort: split
from geometry_msgs.msg import PoseStamped
from std_srvs.srv import Trigger

from oeclbf_ros.bags import channels, messages
from oeclbf_ros.core.rotations import heading
from oeclbf_ros.results.score import score
from oeclbf_ros.ros import topics

CRAZYSWARM2 = ["--backend", "crazyswarm2", "--crazyflies", "crazyflies.yaml", "--server"]
SLOWEST = 200  # s for any stage, in a simulator that runs at a fraction of real time


class Swarm:
    def __init__(self, node, namespace, names):
        self.node, self.namespace, self.names = node, namespace, names
        self.odom, self.phase = {}, {}
        self._goals = {
            n: node.create_publisher(PoseStamped, f"{namespace}/{n}/goal_pose", 1) for n in names
        }
        for name in names:
            for topic, store in ((channels.ODOM, self.odom), (channels.PHASE, self.phase)):
                keep = lambda message, store=store, name=name: store.update({name: message})  # noqa: E731
                node.create_subscription(
                    topics.kind_of(topic),
                    f"{namespace}/{name}/{topic.name}",
                    keep,
                    topics.qos_of(topic),
                )

    def order(self, name):
        reply = call(self.node, Trigger, f"{self.namespace}/{name}")
        assert reply.success, reply.message

    def send_to(self, places):
        for name, place in zip(self.names, places, strict=True):
            goal = PoseStamped()
            topics.set_xyz(goal.pose.position, place)
            self._goals[name].publish(goal)

    @property
    def places(self):
        return np.array([messages.xyz(self.odom[name].pose.pose.position) for name in self.names])

    def reach(self, *phases):
        spin_until(
            self.node,
            lambda: [getattr(self.phase.get(n), "data", "") for n in self.names] == list(phases),
            SLOWEST,
        )

    def arrive(self, places):
        spin_until(self.node, lambda: np.abs(self.places - places).max() < 0.1, SLOWEST)

    def wait(self, seconds):
        """On the flight's own clock."""
        spin_until(self.node, lambda: len(self.odom) == len(self.names))
        now = lambda: messages.seconds(self.odom["cf1"].header.stamp)  # noqa: E731
        end = now() + seconds
        spin_until(self.node, lambda: now() >= end, SLOWEST)


@pytest.mark.parametrize(
    ("arguments", "radio"),
    [
        pytest.param([], False, id="sim"),
        pytest.param(["--backend", "cflib"], True, id="cflib", marks=needs_cflib),
        pytest.param([*CRAZYSWARM2, "sim"], False, id="crazyswarm2 sim", marks=needs_simulator),
        pytest.param([*CRAZYSWARM2, "cflib"], True, id="crazyswarm2 cflib", marks=needs_server),
    ],
)
def test_take_off_hold_cross_land_fly_again_stop_one_and_land_on_ctrl_c(
    tmp_path, probe, arguments, radio
):
    scenario = write_room(tmp_path)
    goals = [drone.goal for drone in scenario.drones]
    swarm = Swarm(probe, "/swarm" if radio else "/sim", [drone.name for drone in scenario.drones])
    command = [*FLY, "room.json", "--out", "run", "--keep-flying", *arguments]
    with (
        serving(scenario) if radio else contextlib.nullcontext() as peer,
        started(command, tmp_path) as flight,
    ):
        if radio:
            read_until(flight, "ready; to go")
            swarm.wait(1)
            assert swarm.places == pytest.approx(
                np.array([d.start for d in scenario.drones]), abs=0.01
            )
            assert not any(board.armed for board in peer.boards)
            subprocess.run([*OECLBF, "send", "takeoff"], check=True)
        swarm.reach("flying", "flying", "flying")
        swarm.wait(1.5)
        yaw = heading(messages.from_pose(swarm.odom["cf1"]).rotation)
        swarm.wait(0.5)
        turned = heading(messages.from_pose(swarm.odom["cf1"]).rotation) - yaw
        assert math.remainder(turned, math.tau) == pytest.approx(1.0, abs=0.45)  # counter-clockwise

        swarm.order("cf1/hold")
        swarm.reach("holding", "flying", "flying")
        swarm.wait(1.5)
        assert math.hypot(*messages.xyz(swarm.odom["cf1"].twist.twist.linear)) < 0.1
        swarm.order("cf1/takeoff")
        swarm.arrive(goals)

        swarm.order("all/land")
        swarm.reach("landed", "landed", "landed")
        assert swarm.places[:, 2].max() < 0.03
        swarm.wait(5.5)
        back = [(*drone.start[:2], 0.8) for drone in scenario.drones]
        swarm.send_to(back)
        swarm.order("all/takeoff")
        swarm.arrive(back)
        if radio:
            assert not any(board.locked or board.longest_fall > 0.05 for board in peer.boards)

        swarm.order("cf3/emergency")
        swarm.wait(1.5)
        assert swarm.places[:, 2] == pytest.approx([0.8, 0.8, 0], abs=0.1)
        os.killpg(flight.pid, signal.SIGINT)
        swarm.reach("landed", "landed", "down")
        printed = flight.communicate(timeout=SLOWEST)[0]
        assert not members(flight.pid)
        if radio:
            time.sleep(2.5)  # long enough for the watchdog to lock a drone that was left wrongly
            assert not any(board.locked or board.longest_fall > 0.05 for board in peer.boards[:2])
            assert score(scenario, np.array(peer.track)).safe.all()
    assert swarm.places[:, 2].max() < 0.03
    assert "oeclbf_ros/" not in printed.partition("Traceback")[2]
    assert all(drone["safe"] for drone in summary(tmp_path)["drones"])
    assert "emergency_stop" in summary(tmp_path)["faults"]["cf3"]
