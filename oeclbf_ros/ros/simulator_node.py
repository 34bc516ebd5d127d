"""The simulator backend: it publishes the clock and the sensors, and carries out setpoints.

It runs at real time. If the computer cannot keep up, it waits for the controllers and its clock
slows, so load changes how long a flight takes and not how it goes.
"""

import time
from pathlib import Path

from nav_msgs.msg import Odometry
from rclpy.node import Node
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import LaserScan
from std_msgs.msg import String
from trajectory_msgs.msg import MultiDOFJointTrajectory

from oeclbf_ros.core.broadcast import GOAL, MODE
from oeclbf_ros.core.interface import Mode, Setpoint
from oeclbf_ros.core.sortie import Phase
from oeclbf_ros.errors import FlightError
from oeclbf_ros.results.folder import finish_flight
from oeclbf_ros.results.tables import print_flight
from oeclbf_ros.ros import topics
from oeclbf_ros.ros.process import Spinner, declare, ros_process
from oeclbf_ros.scenario.reading import load_scenario
from oeclbf_ros.sim.staged import StagedFlight

PATIENCE = 0.5  # s of wall time to wait for a setpoint, before that drone brakes without one
START_LIMIT = 300.0  # s for every node to come up; the first start compiles
CATCH_UP = 0.2  # s of lost time that is made good afterwards
PROGRESS_PERIOD = 2.0  # s


class Port:
    """One drone's end of the graph."""

    def __init__(self, node: Node, name: str, flight: StagedFlight, index: int) -> None:
        self.name, self._flight, self._index = name, flight, index
        self.setpoint: Setpoint | None = None
        self.awaited = False
        self._phase: Phase | None = None
        self.odom, self.scan = Odometry(child_frame_id=name), LaserScan()
        self.odom.header.frame_id, self.scan.header.frame_id = topics.WORLD, f"{name}/laser"
        self.scan.scan_time = flight.scenario.scan_steps * flight.scenario.vehicle.dt
        self.odom_out, self.scan_out, self.phase_out = (
            node.create_publisher(topic.kind, f"{name}/{topic.name}", topic.qos)
            for topic in (topics.ODOM, topics.SCAN, topics.PHASE)
        )
        for topic, callback in (
            (topics.SETPOINT, self._on_setpoint),
            (topics.STATE, self._on_state),
        ):
            node.create_subscription(
                topic.kind, f"{name}/{topic.name}", callback, topic.qos, raw=topic is topics.STATE
            )

    def _on_setpoint(self, message: MultiDOFJointTrajectory) -> None:
        self.setpoint, self.awaited = topics.to_setpoint(message), True

    def _on_state(self, raw: bytes) -> None:
        if not self._flight.log.finished and (state := topics.decode_state(raw)) is not None:
            log, mode = self._flight.log, Mode(int(state[MODE]))
            log.modes[self._index] = mode
            if mode in (Mode.SEEK, Mode.EXPLORE, Mode.ARRIVED, Mode.UNREACHABLE):
                log.goals[self._index] = state[GOAL : GOAL + 3]

    def announce(self, phase: Phase) -> None:
        if phase != self._phase:
            self._phase = phase
            self.phase_out.publish(String(data=phase.value))

    @property
    def late(self) -> bool:
        return self.awaited and (not self.setpoint or self.setpoint.time < self._flight.time - 1e-6)


class SimulatorNode(Node):
    def __init__(self, namespace: str) -> None:
        super().__init__("simulator", namespace=namespace)
        scenario = load_scenario(declare(self, "scenario", "forest", "Scenario file or name"))
        self._folder = Path(declare(self, "out", ".", "Folder for the results"))
        keep_flying = declare(self, "keep_flying", False, "Fly on after all have arrived")
        self._flight = StagedFlight(scenario, keep_flying)
        self._ports = [Port(self, d.name, self._flight, k) for k, d in enumerate(scenario.drones)]
        self._clock_out = self.create_publisher(Clock, "/clock", topics.RELIABLE)

    def fly(self, spinner: Spinner) -> None:
        flight, dt = self._flight, self._flight.scenario.vehicle.dt
        started = due = time.monotonic()
        flying_for, report_at = 0.0, 0.0
        while spinner.running and flight.phase != Phase.LANDED:
            began, phase = time.monotonic(), flight.phase
            self._publish()
            due = max(due + dt, began - CATCH_UP)
            self._wait(spinner, due)
            if flight.phase == Phase.WAITING:
                self._take_off_if_ready(began - started)
            flight.step([port.setpoint for port in self._ports])
            flying_for += (time.monotonic() - began) * (phase == Phase.FLYING)
            if flight.phase != phase or (phase == Phase.FLYING and flight.log.time >= report_at):
                report_at = flight.log.time + PROGRESS_PERIOD - 1e-6
                self._say_progress()
        self._publish()
        if flight.log.samples:
            summary = finish_flight(
                self._folder,
                flight.log,
                wall_time=flying_for,
                real_time_factor=flight.log.time / (flying_for or 1.0),
                missed_setpoints=sum(sortie.missed for sortie in flight.sorties),
            )
            print_flight(summary, self._folder)

    def _publish(self) -> None:
        flight, vehicles = self._flight, self._flight.vehicles
        stamp = topics.stamp_of(flight.time)
        self._clock_out.publish(Clock(clock=stamp))
        for port, sortie in zip(self._ports, flight.sorties, strict=True):
            port.announce(sortie.phase)
        for port, scan in zip(self._ports, flight.scans(), strict=False):
            port.scan.header.stamp = stamp
            topics.fill_scan(port.scan, scan)
            port.scan_out.publish(port.scan)
        states = (
            vehicles.positions.tolist(),
            vehicles.rotations,
            vehicles.velocities,
            vehicles.body_rates.tolist(),
        )
        for port, *state in zip(self._ports, *states, strict=True):
            port.odom.header.stamp = stamp
            topics.fill_odom(port.odom, *state)
            port.odom_out.publish(port.odom)

    def _wait(self, spinner: Spinner, due: float) -> None:
        """Until the step is due and every live controller has answered."""
        give_up = time.monotonic() + PATIENCE
        while spinner.running:
            now, late = time.monotonic(), [port for port in self._ports if port.late]
            if now > give_up:
                for port in late:
                    port.awaited = False
                    self.get_logger().warning(f"no setpoint from {port.name}; it brakes and hovers")
                return
            if now >= due and not late:
                return
            spinner.spin_once((give_up if late else due) - now)

    def _take_off_if_ready(self, waited: float) -> None:
        silent = [f"{port.name}'s controller" for port in self._ports if not port.awaited]
        if any(port.phase_out.get_subscription_count() < 2 for port in self._ports):
            silent.append("the recorder")
        if not silent:
            self._flight.take_off()
        elif waited > START_LIMIT:
            raise FlightError(f"never heard from {', '.join(silent)}; see /diagnostics")

    def _say_progress(self) -> None:
        flight = self._flight
        line = flight.phase.value.replace("_", " ")
        if flight.phase == Phase.FLYING:
            line += (
                f": {flight.log.time:4.1f} s, {flight.log.arrived} of {len(self._ports)} arrived"
            )
        print(line, flush=True)


def main() -> None:
    with ros_process() as spinner:
        spinner.add(node := SimulatorNode(*spinner.namespaces))
        node.fly(spinner)


if __name__ == "__main__":
    main()
