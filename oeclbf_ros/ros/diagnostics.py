"""A drone's line on /diagnostics, once a second (REP 107)."""

from collections import Counter
from collections.abc import Callable

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from oeclbf_ros.core.interface import Mode, Report
from oeclbf_ros.core.safety.qp import SOLVED

TOPIC = "/diagnostics"
TROUBLE = (Mode.BLOCKED, Mode.UNREACHABLE, Mode.BLIND, Mode.CUT_OFF)


class Diagnostics:
    def __init__(self, node: Node, awaited: Callable[[], list[str]]) -> None:
        self._node, self._awaited = node, awaited
        self._publisher = node.create_publisher(DiagnosticArray, TOPIC, 10)
        self._reports: list[Report] = []
        self._totals: Counter[str] = Counter()
        node.create_timer(1.0, self._publish)

    def add(self, report: Report) -> None:
        self._reports.append(report)
        del self._reports[:-1000]  # the timer stops with a paused clock
        self._totals["steps"] += 1
        self._totals["steps_with_svm"] += report.svm_barrier < float("inf")
        self._totals["steps_with_attention"] += bool(report.attention)
        self._totals["solver_failures"] += report.solver != SOLVED

    def _publish(self) -> None:
        namespace, reports, self._reports = self._node.get_namespace(), self._reports, []
        status = DiagnosticStatus(name=f"{namespace}: controller", hardware_id=namespace)
        if awaited := self._awaited():
            status.level, status.message = (
                DiagnosticStatus.WARN,
                f"waiting for {', '.join(awaited)}",
            )
        elif not reports:
            status.level, status.message = DiagnosticStatus.ERROR, "no odometry"
        else:
            last = reports[-1]
            solver = next((r.solver for r in reports if r.solver != SOLVED), SOLVED)
            troubled = last.mode in TROUBLE or solver != SOLVED
            status.level = DiagnosticStatus.WARN if troubled else DiagnosticStatus.OK
            status.message = last.mode.name.lower()
            values = {
                "barrier": f"{min(report.barrier for report in reports):.3f}",
                "svm_barrier": f"{last.svm_barrier:.3f}",
                "binding": ", ".join(last.binding),
                "attention": ", ".join(f"{k}: {w:.2f}" for k, w in last.attention.items()),
                "solver": solver,
                "longest_step_ms": f"{1e3 * max(report.seconds for report in reports):.3f}",
                **{key: str(count) for key, count in self._totals.items()},
            }
            status.values = [KeyValue(key=key, value=value) for key, value in values.items()]
        message = DiagnosticArray(status=[status])
        message.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(message)
