"""The supervisor's node. It owns the backend, feeds the controllers and carries out their
setpoints, and it lives in a process of its own so that it outlasts any of theirs."""

import contextlib
import gc
import math
import sys
import time
from pathlib import Path

from rclpy.node import Node

from oeclbf_ros.backends.registry import load_backend
from oeclbf_ros.bags import channels, messages
from oeclbf_ros.choices import NETWORKED, Command
from oeclbf_ros.errors import FlightError
from oeclbf_ros.results.folder import finish_flight
from oeclbf_ros.results.tables import print_flight
from oeclbf_ros.ros.carbon import Carbon
from oeclbf_ros.ros.diagnostics import FleetDiagnostics
from oeclbf_ros.ros.dispatch import Dispatch
from oeclbf_ros.ros.pacing import Pacer
from oeclbf_ros.ros.ports import Port
from oeclbf_ros.ros.preflight import watching
from oeclbf_ros.ros.process import Spinner, declare, ros_process
from oeclbf_ros.ros.services import offer_services
from oeclbf_ros.scenario.reading import load_scenario
from oeclbf_ros.supervision.backend import Options
from oeclbf_ros.supervision.faults import Fault
from oeclbf_ros.supervision.fleet import Fleet
from oeclbf_ros.supervision.supervisor import Phase

DRONES_LIMIT = 30.0  # s for the drones to be fit to fly
NODES_LIMIT = 300.0  # s for every node to come up; the first start compiles
PROGRESS_PERIOD = 2.0  # s


class Flight:
    def __init__(self, node: Node, spinner: Spinner, fleet: Fleet, go: bool) -> None:
        self._node, self._spinner, self._fleet, self._go = node, spinner, fleet, go
        self._carbon = Carbon()
        self._carbon.connect(node)
        self._ports = [Port(node, fleet, k, self._carbon) for k in range(len(fleet.supervisors))]
        self._clock_out = self._carbon.advertise(node, channels.CLOCK)
        self._dispatch = Dispatch(node, fleet, self._ports)
        self._diagnostics = FleetDiagnostics(node, fleet)
        offer_services(node, fleet)
        self._started, self._ready = time.monotonic(), False
        self._said: set[str] = set()
        self._phases: set[Phase] = {Phase.WAITING}
        self._report_at = -math.inf
        self.figures = {"wall_time": 0.0, "late_steps": 0}

    def run(self, pacer: Pacer) -> None:
        fleet, ports = self._fleet, self._ports
        gc.freeze()  # as in `Spinner.spin`
        while not fleet.done:
            began, samples = time.monotonic(), len(fleet.log.samples)
            fleet.sense(pacer.next_step())
            self._clock_out(messages.encode_clock(fleet.time))
            for port in ports:
                port.publish_senses()
            pacer.await_setpoints(ports)
            fleet.act([port.setpoint for port in ports])
            for port in ports:
                port.publish_state()
                port.publish_phase()
            self._carbon.send()
            self._dispatch.update()
            self._diagnostics.update()
            if not self._spinner.running:
                fleet.end()
            elif not self._ready:
                self._prepare()
            if 0 < samples < len(fleet.log.samples):
                self.figures["wall_time"] += time.monotonic() - began
                self.figures["late_steps"] += pacer.overran
            self._say_progress()

    def _prepare(self) -> None:
        fleet, waited = self._fleet, time.monotonic() - self._started
        if any(supervisor.phase != Phase.WAITING for supervisor in fleet.supervisors):
            self._ready = True
            return
        problems = [line for k in range(len(self._ports)) for line in fleet.problems(k)]
        drones = [line for line in problems if str(Fault.CONTROLLER_SILENT) not in line]
        if not self._dispatch.recorded():
            problems.append("the recorder has not started")
        if (drones and waited > DRONES_LIMIT) or (problems and waited > NODES_LIMIT):
            raise FlightError("no take-off:\n" + "\n".join(drones or problems))
        for line in drones if waited > DRONES_LIMIT / 3 else ():
            self._say_once(line.partition("(")[0], f"waiting for {line}")
        self._ready = not problems
        if self._ready and self._go:
            fleet.command(Command.TAKEOFF)
        elif self._ready:
            for note in fleet.watch.notes():
                say(note)
            say(f"ready; to go, run: oeclbf send takeoff --namespace {self._node.get_namespace()}")

    def _say_progress(self) -> None:
        fleet, log = self._fleet, self._fleet.log
        phases = {supervisor.phase for supervisor in fleet.supervisors}
        for phase in phases - self._phases - {Phase.FLYING}:
            say(phase.value.replace("_", " "))
        self._phases = phases
        if Phase.FLYING in phases and log.time >= self._report_at:
            self._report_at = log.time + PROGRESS_PERIOD - 1e-6
            say(f"flying: {log.time:4.1f} s, {log.arrived} of {len(self._ports)} arrived")
        for port, supervisor in zip(self._ports, fleet.supervisors, strict=True):
            for cause in supervisor.causes:
                self._say_once(f"{port.name} {cause.name}", f"{port.name}: {cause}")

    def _say_once(self, key: str, line: str) -> None:
        if key not in self._said:
            self._said.add(key)
            say(line)


def say(line: str) -> None:
    with contextlib.suppress(OSError):  # a closed terminal must not stop a landing
        print(line, flush=True)


def main() -> None:
    with ros_process() as spinner:
        spinner.add(node := Node("supervisor", namespace=spinner.namespaces[0]))
        scenario = load_scenario(declare(node, "scenario", "forest", "Scenario file or name"))
        folder = Path(declare(node, "out", ".", "Folder for the results"))
        kind = load_backend(declare(node, "backend", "sim", "What carries out the setpoints"))
        options = Options(
            *(declare(node, key, "", "As the launch argument") for key in Options._fields)
        )
        keep_flying = declare(node, "keep_flying", False, "Go on after all have arrived or landed")
        go = declare(node, "go", False, "Take off when ready, without waiting for the service")
        with watching(node, kind, scenario, options) as watch:
            fleet = Fleet(watch, keep_flying)
            flight = Flight(node, spinner, fleet, go or kind.simulated(options))
            try:
                flight.run(Pacer(watch.backend, spinner, NETWORKED in sys.argv))
            finally:
                if fleet.abandon():
                    spinner.spin_until(lambda: False, 5.0)
                if fleet.log.samples:
                    summary = finish_flight(folder, fleet.log, **flight.figures, **fleet.figures())
                    with contextlib.suppress(OSError):
                        print_flight(summary, folder)
