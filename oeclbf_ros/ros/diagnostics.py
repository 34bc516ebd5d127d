"""Each controller's and each supervisor's line on /diagnostics, once a second (REP 107)."""

import math
from collections import Counter
from collections.abc import Callable

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from oeclbf_ros.bags.channels import DIAGNOSTICS
from oeclbf_ros.core.interface import Mode, Report
from oeclbf_ros.core.safety.qp import SOLVED
from oeclbf_ros.ros.topics import advertise, stamp_of
from oeclbf_ros.supervision.fleet import Fleet
from oeclbf_ros.supervision.supervisor import Phase

TROUBLE = (Mode.BLOCKED, Mode.UNREACHABLE, Mode.BLIND, Mode.CUT_OFF)


class Diagnostics:
    def __init__(self, namespace: str, awaited: Callable[[], list[str]]) -> None:
        self._namespace, self._awaited = namespace, awaited
        self._reports: list[Report] = []
        self._totals: Counter[str] = Counter()

    def add(self, report: Report) -> None:
        self._reports.append(report)

    def status(self) -> DiagnosticStatus:
        """Of the steps since the last call."""
        namespace, reports, self._reports = self._namespace, self._reports, []
        self._totals.update(
            steps=len(reports),
            steps_with_svm=sum(report.svm_barrier < math.inf for report in reports),
            steps_with_attention=sum(bool(report.attention) for report in reports),
            solver_failures=sum(report.solver != SOLVED for report in reports),
        )
        status = DiagnosticStatus(name=f"{namespace}: controller", hardware_id=namespace)
        values = {key: str(count) for key, count in self._totals.items()}
        if awaited := self._awaited():
            status.level = DiagnosticStatus.WARN
            status.message = f"waiting for {', '.join(awaited)}"
        elif not reports:
            status.level, status.message = DiagnosticStatus.ERROR, "no odometry"
        else:
            last = reports[-1]
            solver = next((r.solver for r in reports if r.solver != SOLVED), SOLVED)
            troubled = last.mode in TROUBLE or solver != SOLVED
            status.level = DiagnosticStatus.WARN if troubled else DiagnosticStatus.OK
            status.message = last.mode.name.lower()
            values |= {
                "barrier": f"{min(report.barrier for report in reports):.3f}",
                "svm_barrier": f"{last.svm_barrier:.3f}",
                "binding": ", ".join(last.binding),
                "attention": ", ".join(f"{k}: {w:.2f}" for k, w in last.attention.items()),
                "solver": solver,
                "longest_step_ms": f"{1e3 * max(report.seconds for report in reports):.3f}",
            }
        status.values = [KeyValue(key=key, value=value) for key, value in values.items()]
        return status


class FleetDiagnostics:
    """A change of phase or of faults goes out at once."""

    def __init__(self, node: Node, fleet: Fleet) -> None:
        self._namespace, self._fleet = node.get_namespace(), fleet
        self._publisher = advertise(node, DIAGNOSTICS)
        self._sent: tuple[float, object] = (-math.inf, None)

    def update(self) -> None:
        fleet = self._fleet
        summary = [(supervisor.phase, *supervisor.faults) for supervisor in fleet.supervisors]
        if summary != self._sent[1] or fleet.time - self._sent[0] >= 1:
            self._sent = fleet.time, summary
            message = DiagnosticArray(status=[self._status(k) for k in range(len(summary))])
            message.header.stamp = stamp_of(fleet.time)
            self._publisher.publish(message)

    def _status(self, drone: int) -> DiagnosticStatus:
        fleet, supervisor = self._fleet, self._fleet.supervisors[drone]
        name = f"{self._namespace}/{fleet.scenario.drones[drone].name}"
        problems = fleet.problems(drone)
        trouble = (
            DiagnosticStatus.WARN if supervisor.phase == Phase.WAITING else DiagnosticStatus.ERROR
        )
        values = {
            "phase": supervisor.phase.value,
            "faults": ", ".join(fault.name.lower() for fault in supervisor.faults),
            "faults_so_far": ", ".join(fault.name.lower() for fault in supervisor.causes),
            "missed_setpoints": str(supervisor.missed),
            "volts": f"{fleet.watch.monitors[drone].telemetry.volts or math.nan:.2f}",
        }
        return DiagnosticStatus(
            level=trouble if problems else DiagnosticStatus.OK,
            name=f"{name}: supervisor",
            message="; ".join(problems) or supervisor.phase.value,
            hardware_id=name,
            values=[KeyValue(key=key, value=value) for key, value in values.items()],
        )
