"""Starting flights as processes, and listening in on them."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

rclpy = pytest.importorskip("rclpy", reason="needs ROS 2, or the `ros` extra")

OECLBF = [sys.executable, "-m", "oeclbf_ros"]
FLY = [*OECLBF, "fly"]


def members(group):
    """The live processes of a process group, with their command lines."""
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            state, _, owner = (folder / "stat").read_text().rpartition(")")[2].split()[:3]
            if int(owner) == group and state != "Z":
                found[int(folder.name)] = (folder / "cmdline").read_text()
    return found


@contextlib.contextmanager
def started(command, folder, inherited=(), **environment):
    process = subprocess.Popen(
        command, cwd=folder, env={**os.environ, **environment}, start_new_session=True,
        stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, pass_fds=inherited,
    )  # fmt: skip
    try:
        yield process
    finally:
        for pid in members(process.pid):
            os.kill(pid, signal.SIGKILL)
        process.communicate()


def read_until(process, words):
    lines = []
    for line in process.stdout:
        lines.append(line)
        if words in line:
            return
    pytest.fail(f"never printed {words!r}:\n{''.join(lines)}")


def summary(folder):
    return json.loads((folder / "run" / "summary.json").read_text())


def spin_until(node, condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        rclpy.spin_once(node, timeout_sec=0.05)


def call(node, kind, name, **fields):
    client = node.create_client(kind, name)
    assert client.wait_for_service(30)
    for _ in range(5):  # a reply is lost if the server has yet to discover this client
        future = client.call_async(kind.Request(**fields))
        rclpy.spin_until_future_complete(node, future, timeout_sec=3)
        if future.done():
            break
    return future.result()


def check(folder, *words):
    command = [*OECLBF, "check", "room.json", *words]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=60)
