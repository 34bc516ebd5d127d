"""Directing, watching, recording and following a flight through real rclpy and DDS."""

import os
import re
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest
from conftest import DATA, ROOT, oeclbf
from graph_tools import FLY, OECLBF, rclpy, read_until, spin_until, started, summary

# isort: split
from visualization_msgs.msg import MarkerArray

from oeclbf_ros import BagReader
from oeclbf_ros.bags import channels, messages
from oeclbf_ros.results.folder import as_line
from oeclbf_ros.ros import topics
from oeclbf_ros.scenario.generators import generate

PAIR = DATA / "pair.yaml"


def listen(node, channel, namespace, read=lambda message: message.data):
    seen = []
    topics.subscribe(
        node,
        channel.under(namespace),
        lambda raw: seen.append(read(messages.decode(raw, channel.kind))),
    )
    return seen


def test_eight_drones_on_a_lossy_link_replay_identically(tmp_path):
    (tmp_path / "lossy.json").write_text(as_line(generate("lossy", 1, 3)[0]))
    with started([*FLY, "lossy.json", "--out", "run"], tmp_path) as flight:
        assert "8 of 8 at their goals, 0 unsafe" in flight.communicate(timeout=200)[0]
    done = oeclbf("replay", tmp_path / "run")
    assert (done.exit_code, done.output.splitlines()[1:]) == (0, ["Every command is identical."])
    assert int(re.search(r"(\d+) steps of 8", done.output)[1]) > 8 * 50 * 12


def test_the_example_planner_is_stopped_at_the_wall_and_holds_when_it_ends(tmp_path, probe):
    status = listen(probe, channels.STATUS, "/sim/cf1")
    example = [sys.executable, ROOT / "examples" / "own_planner.py"]
    with (
        started([*FLY, "cup", "--out", "run"], tmp_path) as flight,
        started(example, tmp_path) as planner,
    ):
        printed = planner.communicate(timeout=120)[0]
        spin_until(probe, lambda: status[-1:] == ["hold"])
        os.killpg(flight.pid, signal.SIGINT)
        flight.communicate(timeout=60)
    assert 1.5 < float(re.search(r"x = (\S+)", printed)[1]) < 1.8
    assert all(drone["safe"] for drone in summary(tmp_path)["drones"])
    assert oeclbf("replay", tmp_path / "run").exit_code == 0


def test_a_mission_flies_and_then_orders_statuses_and_markers_work(tmp_path, probe):
    mission = "mission: [{task: formation, shape: circle, at: [0, -1, 1], duration: 3}]\n"
    (tmp_path / "a.yaml").write_text(PAIR.read_text() + mission)
    status, markers = listen(probe, channels.STATUS, "/sim/cf1"), {}
    goal, everyone = (
        topics.advertise(probe, channels.GOAL.under(f"/sim/{n}")) for n in ("cf1", "all")
    )
    with started([*FLY, "a.yaml", "--out", "run", "--keep-flying"], tmp_path) as flight:
        read_until(flight, "flying:  6")
        assert probe.count_subscribers("/sim/insight") == 0  # nobody looks, so nothing is made
        probe.create_subscription(
            MarkerArray,
            "/sim/markers",
            lambda array: markers.update({m.ns: m for m in array.markers if m.points or m.text}),
            1,
        )
        spin_until(probe, lambda: status[-1:] == ["arrived"])
        goal.publish(messages.encode_goal(0, (0.0, 0.7, 0.0)))  # in the pillar
        spin_until(probe, lambda: status[-1] == "unreachable")
        everyone.publish(messages.encode_goal(0, (1.5, 1.5, 1.0)))
        spin_until(probe, lambda: status[-1] == "arrived")
        spin_until(
            probe, lambda: {"scans", "memory", "boundary", "attention", "modes"} <= set(markers)
        )
        os.killpg(flight.pid, signal.SIGINT)
        flight.communicate(timeout=60)
    result = summary(tmp_path)
    assert result["stages"][0]["to_slot"] < 0.05
    assert np.mean([d["goal"] for d in result["drones"]], axis=0) == pytest.approx(
        [1.5, 1.5, 1], abs=0.25
    )


def test_live_nodes_follow_a_looping_bag_with_the_same_commands_on_each_pass(tmp_path, probe):
    oeclbf("sim", PAIR, "--record", "--out", tmp_path / "run")
    played = list(BagReader(tmp_path / "run").messages(lambda topic, _: "journal" not in topic))
    known = {c.name: c for c in (*channels.RECORDED, channels.CLOCK)}
    outs = {
        t: topics.advertise(probe, known[t.rpartition("/")[2]]._replace(name=t))
        for t in {m.topic for m in played}
    }
    passes = []
    topics.subscribe(
        probe, channels.SETPOINT.under("/shadow/cf1"), lambda raw: passes[-1].append(raw)
    )
    with started([*OECLBF, "shadow", "run", "--out", "live"], tmp_path) as nodes:
        spin_until(
            probe,
            lambda: all(outs[f"/sim/{n}/odom"].get_subscription_count() for n in ("cf1", "cf2")),
        )
        for _ in range(3):  # the first is for discovery to finish
            passes.append([])
            for message in played:
                outs[message.topic].publish(message.raw)
                for _ in range(4 * message.topic.endswith(("odom", "scan"))):
                    rclpy.spin_once(probe, timeout_sec=0.003)
            for _ in range(20):
                rclpy.spin_once(probe, timeout_sec=0.01)
        published = {
            t for t, _ in probe.get_publisher_names_and_types_by_node("controller", "/shadow/cf1")
        }
        os.killpg(nodes.pid, signal.SIGINT)
        printed = nodes.communicate(timeout=30)[0]
    assert "Traceback" not in printed
    assert {t for t in published if not t.startswith("/shadow/")} <= {
        "/rosout",
        "/parameter_events",
    }
    _, second, third = passes
    assert len(second) > 100
    assert second == third


def test_a_bag_that_is_played_into_a_flight_makes_it_land(tmp_path, probe):
    with started([*FLY, PAIR, "--out", "run", "--keep-flying"], tmp_path) as flight:
        read_until(flight, "flying")
        topics.advertise(probe, channels.CLOCK.under("/sim"))
        read_until(flight, "stop the bag that is playing")
        read_until(flight, "landed")


@pytest.mark.skipif(
    not shutil.which("ros2") or subprocess.run(["ros2", "bag"], capture_output=True).returncode,
    reason="needs ros2 bag, which the rclpy wheels lack",
)
def test_ros2_bag_reads_and_loops_our_bags(tmp_path, probe):
    oeclbf("sim", PAIR, "--record", "--out", tmp_path / "run")
    info = subprocess.check_output(["ros2", "bag", "info", "run/bag"], cwd=tmp_path, text=True)
    assert re.search(r"Topic: /sim/cf1/odom \| Type: nav_msgs/msg/Odometry \| Count: 1\d\d", info)
    stamps = listen(
        probe, channels.SETPOINT, "/shadow/cf1", lambda m: messages.seconds(m.header.stamp)
    )
    play = ["ros2", "bag", "play", "run/bag", "--loop", "--disable-keyboard-controls"]
    with started([*OECLBF, "shadow", "run", "--out", "live"], tmp_path), started(play, tmp_path):
        spin_until(probe, lambda: (np.diff(stamps) < -1).sum() >= 2)
