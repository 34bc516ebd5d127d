"""Several computers for one flight; a cluster, and resuming, for a bench."""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from conftest import oeclbf
from graph_tools import FLY, OECLBF, read_until, spin_until, started, summary

from oeclbf_ros import BagReader, Settings
from oeclbf_ros.bags import messages
from oeclbf_ros.core.envelope import derive
from oeclbf_ros.parallel import Workers
from oeclbf_ros.supervision.roster import Roster, digest_of
from oeclbf_ros.training.demonstrations import demonstrate

UNSHARE = ["unshare", "--map-root-user", "--net", "--mount"]
CROSSING = """
bounds: {min: [-5, -5, 0], max: [5, 5, 2]}
vehicle: {max_speed: 0.7}
lidar: {rate: 10, noise: 0.01}
obstacles: [{circle: [0, 1.5], radius: 0.3}]
drones:
  - {name: cf1, start: [-2, 0, 0.6], goal: [2, 0, 0.6]}
  - {name: cf2, start: [2, 0, 0.6], goal: [-2, 0, 0.6]}
  - {name: cf3, start: [-2, -1, 0.6], goal: [2, -1, 0.6]}
  - {name: cf4, start: [2, -1, 0.6], goal: [-2, -1, 0.6]}
"""


def can_make_computers():
    tools = all(map(shutil.which, ("unshare", "ip"))) and Path("/dev/net/tun").exists()
    return tools and subprocess.run([*UNSHARE, "true"], capture_output=True).returncode == 0


@contextlib.contextmanager
def two_computers(folder, second="a.yaml"):
    """The second one's clock is an hour ahead, if faketime is installed."""
    (folder / "a.yaml").write_text(CROSSING)
    late = ["faketime", "-f", "+1h"] if shutil.which("faketime") else []
    flights = [*FLY, "a.yaml", "--out", "run"], [*late, *FLY, second, "--out", "other"]
    with contextlib.ExitStack() as stack:
        processes = []
        for k, end in enumerate(socket.socketpair(type=socket.SOCK_DGRAM)):
            computer = (
                Path(__file__).with_name("computer.py"),
                str(end.fileno()),
                f"10.99.0.{k + 1}",
            )
            command = [*UNSHARE, sys.executable, *computer, *flights[k], "--share", f"{k + 1}/2"]
            settings = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET"}
            stack.enter_context(end)
            processes.append(
                stack.enter_context(started(command, folder, [end.fileno()], **settings))
            )
        yield processes


needs_namespaces = pytest.mark.skipif(not can_make_computers(), reason="needs network namespaces")


@needs_namespaces
def test_two_computers_fly_one_scenario_through_delay_loss_and_a_short_partition(tmp_path):
    with two_computers(tmp_path) as (first, second):
        read_until(first, "flying:  2")  # head-on, and about to meet
        (tmp_path / "partition").touch()
        read_until(first, "controller_silent")
        time.sleep(0.5)
        (tmp_path / "partition").unlink()
        printed = first.communicate(timeout=150)[0]
        assert second.wait(90) == 0
    assert "4 of 4 at their goals, 0 unsafe" in printed
    assert set(summary(tmp_path)["faults"]) == {"cf2", "cf4"}
    done = oeclbf("replay", tmp_path / "run")
    assert done.exit_code == 0, done.output


@needs_namespaces
def test_in_a_lasting_partition_the_far_drones_land_and_the_others_finish(tmp_path):
    with two_computers(tmp_path) as (first, _):
        read_until(first, "flying:  2")
        (tmp_path / "partition").touch()
        first.communicate(timeout=150)
    outcomes = [(drone["safe"], drone["settled"]) for drone in summary(tmp_path)["drones"]]
    assert outcomes == [(True, True), (True, False)] * 2


@needs_namespaces
def test_a_computer_with_other_settings_is_refused(tmp_path):
    (tmp_path / "b.yaml").write_text(CROSSING.replace("0.7", "0.9"))
    with two_computers(tmp_path, "b.yaml") as (_, second):
        assert "give every computer the same scenario" in second.communicate(timeout=90)[0]
        assert second.returncode == 1


def test_a_bad_share_is_named(tmp_path):
    done = oeclbf("fly", "cup", "--share", "4/3", "--out", tmp_path / "a")
    assert (done.exit_code, "write K/N" in done.output) == (2, True)


def test_a_drone_listens_to_its_neighbours_alone_and_long_before_they_are_in_range():
    e = derive(Settings(comms={"range": 3.0}))
    for side in (20, 40):
        places = 4.0 * np.argwhere(np.ones((side, side, 1)))
        assert len(Roster(e, side**2).neighbours(side * 10 + 10, places)) == 8
    assert Roster(e, 2).reach > e.comms_range + 4 * e.speed
    assert digest_of(Settings(), ["a"]) == digest_of(Settings(lidar={"rate": 50}), ["a"])


def test_drones_that_start_far_apart_subscribe_on_the_way_and_pass(tmp_path, probe):
    (tmp_path / "a.yaml").write_text(
        "comms: {range: 2.5}\nlidar: {rate: 10}\ndrones:\n"
        "- {name: cf1, start: [-4.5, 0, 0.5], goal: [1, 0, 0.5]}\n"
        "- {name: cf2, start: [4.5, 0, 0.5], goal: [-1, 0, 0.5]}"
    )
    with started([*FLY, "a.yaml", "--out", "run"], tmp_path) as flight:
        read_until(flight, "taking off")

        def readers():
            return {s.node_name for s in probe.get_subscriptions_info_by_topic("/sim/cf2/state")}

        spin_until(probe, lambda: "host_cf2" in readers())
        assert "host_cf1" not in readers()
        spin_until(probe, lambda: "host_cf1" in readers())
        assert "2 of 2 at their goals, 0 unsafe" in flight.communicate(timeout=90)[0]
    statuses = BagReader(tmp_path / "run").messages(lambda topic, _: topic == "/sim/cf1/status")
    words = [messages.decode_text(m.raw) for m in statuses]
    assert "hold" not in words[words.index("seek") : words.index("arrived")]


@pytest.fixture
def cluster(tmp_path):
    dask, found = [sys.executable, "-m", "dask"], tmp_path / "scheduler.json"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    local += ["--scheduler-file", found]
    with (
        started([*dask, "scheduler", "--port", "0", *local], tmp_path),
        started([*dask, "worker", "--nworkers", "2", "--nthreads", "2", *local], tmp_path),
    ):
        deadline = time.monotonic() + 60
        while not (found.exists() and found.stat().st_size) and time.monotonic() < deadline:
            time.sleep(0.1)
        yield json.loads(found.read_text())["address"]


def outcomes(folder):
    figures = json.loads((folder / "_results.json").read_text())["oeclbf"]
    return figures | {"step_microseconds": 0}, [
        p.read_bytes() for p in sorted(folder.glob("*/trajectory.csv"))
    ]


def test_a_cluster_and_a_resumed_bench_give_the_results_of_one_core(tmp_path, cluster):
    bench = "bench", "rects-8", "--flights", 6, "--out"
    assert oeclbf(*bench, tmp_path / "one", "--jobs", 1).exit_code == 0
    assert oeclbf(*bench, tmp_path / "many", "--cluster", cluster).exit_code == 0
    assert outcomes(tmp_path / "many") == outcomes(tmp_path / "one")
    ((_, there),) = Workers(cluster=cluster).map(demonstrate, [(3, 0)])
    assert np.array_equal(there.worths, demonstrate(3, 0)[1].worths)

    cut = tmp_path / "cut"
    with started([*OECLBF, *map(str, bench), cut, "--jobs", "1"], tmp_path) as process:
        while not (cut / "rects-8-1").exists():
            time.sleep(0.01)
        os.kill(process.pid, signal.SIGKILL)
    kept = (cut / "rects-8-0" / "summary.json").read_bytes()
    assert "unfinished work with other" in oeclbf(*bench, cut, "--without", "svm").output
    assert "going on" in oeclbf(*bench, cut).output
    assert (cut / "rects-8-0" / "summary.json").read_bytes() == kept
    assert outcomes(cut) == outcomes(tmp_path / "one")
    assert "would be overwritten" in oeclbf(*bench, cut).output
