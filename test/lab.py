"""A rehearsal room: the CRTP peer on free loopback ports, and the files that point at it."""

import contextlib
import importlib.util
import socket
import threading

import pytest
import yaml

from oeclbf_ros import load_scenario
from oeclbf_ros.results.folder import as_line
from oeclbf_ros.sim.peer import Peer


def needs(module, what):
    absent = importlib.util.find_spec(module) is None
    return pytest.mark.skipif(absent, reason=f"needs {what}")


needs_cflib = needs("cflib", "the `cflib` extra")
needs_simulator = needs("crazyflie_sim", "Crazyswarm2 and its simulator")
needs_server = needs("crazyflie_server_py", "Crazyswarm2 and its cflib server")


def free_uri():
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as link:
        link.bind(("127.0.0.1", 0))
        return f"udp://127.0.0.1:{link.getsockname()[1]}"


def write_room(folder, **changes):
    """room.json and crazyflies.yaml."""
    scenario = load_scenario("rehearsal")
    drones = [drone.model_copy(update={"uri": free_uri()}) for drone in scenario.drones]
    scenario = scenario.model_copy(update={"drones": drones, "duration": 200, **changes})
    (folder / "room.json").write_text(as_line(scenario))
    robots = {
        d.name: {
            "enabled": True,
            "uri": d.uri,
            "type": "cf21",
            "initial_position": list(d.start),
            "firmware_params": {
                "kalman": {"initialX": d.start[0], "initialY": d.start[1], "resetEstimation": 1}
            },
        }
        for d in drones
    }
    topics = {"odom": {"frequency": 50}, "scan": {"frequency": 50}, "status": {"frequency": 2}}
    shared = {
        "firmware_logging": {"enabled": True, "default_topics": topics},
        "firmware_params": {"stabilizer": {"controller": 2}},
    }
    kinds = {"cf21": {"motion_capture": {"tracking": "vendor"}}}
    content = {"fileversion": 3, "robots": robots, "robot_types": kinds, "all": shared}
    (folder / "crazyflies.yaml").write_text(yaml.safe_dump(content))
    return scenario


@contextlib.contextmanager
def serving(scenario):
    """The peer, with the true positions of every other step in `track`."""
    peer, over = Peer(scenario), threading.Event()
    peer.track = []

    def running():
        if peer.steps % 2:
            peer.track.append(peer.vehicles.positions.copy())
        return not over.is_set()

    thread = threading.Thread(target=peer.serve, args=(running,))
    thread.start()
    try:
        yield peer
    finally:
        over.set()
        thread.join()
