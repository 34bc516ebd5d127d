"""Starting Crazyswarm2 through its own launch file, out of reach of the terminal's Ctrl-C.

The server must outlive the landing that Ctrl-C begins, so the backend ends it afterwards.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import yaml

from oeclbf_ros.ros.crazyswarm2.configuration import for_simulator
from oeclbf_ros.scenario.schema import Scenario
from oeclbf_ros.supervision.backend import Options


class ServerProcess:
    def __init__(self, scenario: Scenario, options: Options, namespace: str) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="oeclbf-")
        generated = Path(self._folder.name) / "crazyflies.yaml"
        generated.write_text(yaml.safe_dump(for_simulator(scenario)), "utf-8")
        arguments = {
            "backend": options.server,
            "crazyflies_yaml_file": options.crazyflies or str(generated),
            # Its packaged motion_capture.yaml names someone else's computer.
            "mocap": str(bool(options.motion_capture)),
            "teleop": "False",
        }
        if options.motion_capture:
            arguments["motion_capture_yaml_file"] = options.motion_capture
        command = [sys.executable, "-m", __name__, namespace, json.dumps(arguments)]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True)

    def close(self) -> None:
        self.process.communicate()
        self._folder.cleanup()


def main(namespace: str, arguments: str) -> int:
    from ament_index_python import get_package_share_path
    from launch import LaunchDescription, LaunchService
    from launch.actions import IncludeLaunchDescription
    from launch_ros.actions import PushRosNamespace, SetRemap

    def end_with_the_backend() -> None:
        sys.stdin.read()  # ends when the backend closes it, or dies
        os.kill(os.getpid(), signal.SIGINT)

    path = get_package_share_path("crazyflie") / "launch" / "launch.py"
    apart = [PushRosNamespace(namespace), SetRemap("/tf", f"{namespace}/tf")] if namespace else []
    include = IncludeLaunchDescription(str(path), launch_arguments=json.loads(arguments).items())
    service = LaunchService(noninteractive=True)
    service.include_launch_description(LaunchDescription([*apart, include]))
    threading.Thread(target=end_with_the_backend, daemon=True).start()
    return int(service.run())


if __name__ == "__main__":
    status = main(*sys.argv[1:])
    sys.stdout.flush()
    os._exit(status)  # a thread that waits on standard input would hold up the exit
