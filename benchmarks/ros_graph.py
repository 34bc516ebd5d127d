"""How many Crazyflies the ROS graph flies in real time:  ros_graph.py [DRONES...]

Each count crosses a forest with the simulator and the recorder, all within range of each other.
Then its bag is replayed. Run it on an idle computer.
"""

import json
import re
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from flying import OECLBF
from markdown_table import heading, row

from oeclbf_ros import parse_scenario
from oeclbf_ros.results.folder import as_line
from oeclbf_ros.scenario import generators


def world(drones):
    half = max(5.0, 0.4 * drones)
    base = {"comms": {**generators.CRAZYFLIE["comms"], "range": 10.0}, "duration": 20}
    made = generators.forest(
        np.random.default_rng(drones), base, half, drones, round(0.3 * half**2)
    )
    return parse_scenario(made)


def measure(drones, folder):
    (folder / "world.json").write_text(as_line(world(drones)))
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    words = [*OECLBF, "fly", "world.json", "--out", "run", "--keep-flying"]
    subprocess.run(words, cwd=folder, stdout=subprocess.DEVNULL)
    busy = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    summary = json.loads((folder / "run" / "summary.json").read_text())
    began = time.perf_counter()
    replay = subprocess.run([*OECLBF, "replay", "run"], cwd=folder, capture_output=True, text=True)
    took, span = time.perf_counter() - began, re.search(r"from (\S+) s to (\S+) s", replay.stdout)
    row(
        drones,
        sum(not drone["safe"] for drone in summary["drones"]),
        f"{summary['flight_time'] / summary['wall_time']:.2f}",
        f"{100 - 100 * summary['late_steps'] / (summary['flight_time'] / 0.02):.1f}%",
        f"{busy:.0f}",
        f"{(folder / 'run/bag/bag_0.mcap').stat().st_size / 2**20:.0f}",
        "differs" if replay.returncode else f"{(float(span[2]) - float(span[1])) / took:.1f}",
    )


if __name__ == "__main__":
    heading(
        "Drones",
        "Unsafe",
        "Times real time",
        "Ticks on time",
        "CPU, s",
        "Bag, MB",
        "Replay, times real time",
    )
    for count in sys.argv[1:] or (8, 24, 32, 40, 48):
        with tempfile.TemporaryDirectory() as temporary:
            measure(int(count), Path(temporary))
