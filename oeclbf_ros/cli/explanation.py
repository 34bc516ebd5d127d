"""Why one step's command was what it was."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from oeclbf_ros.bags.replay import Replayed
from oeclbf_ros.core.broadcast import ID, LEADER, TIME
from oeclbf_ros.core.controller import Controller
from oeclbf_ros.core.insight import named, reason
from oeclbf_ros.core.safety.rows import name_of
from oeclbf_ros.results.tables import console, table

MOST_SLACK_ROWS = 6


def triple(value: Any, digits: int = 3) -> str:
    return "(" + ", ".join(f"{part + 0:.{digits}f}" for part in np.ravel(value).round(digits)) + ")"


def explain(step: Replayed, names: Sequence[str]) -> None:
    seen, report, senses = step.observation, step.step.report, step.controller.senses
    heard = [
        f"{names[int(row[ID]) % len(names)]} {seen.time - row[TIME]:.2f} s ago"
        for row in senses.neighbours.table
    ]
    why = named(reason(report, int(senses.own[LEADER])), names)
    facts = {
        "mode": f"{report.mode.name.lower()}: {why}",
        "position": f"{triple(seen.position)} m",
        "velocity": f"{triple(seen.velocity)} m/s",
        "heard": ", ".join(heard) or "nobody",
        "least spare": f"{report.barrier:.3f} m",
    }
    decision = step.controller.filter.decision if isinstance(step.controller, Controller) else None
    if decision:
        facts["wished"] = f"{triple(decision.wish)} m/s"
    facts["commanded"] = f"{triple(step.step.setpoint.lead_velocity)} m/s"
    facts["recorded"] = f"{triple(step.recorded.lead_velocity)} m/s"
    print(f"{names[step.drone]} at {step.time:.2f} s")
    for key, text in facts.items():
        print(f"  {key:<12} {text}")
    if not decision or decision.solution is None or decision.multipliers is None:
        return
    problem, used = decision.problem, decision.used
    slack = problem.bounds[:used] - problem.rows[:used] @ decision.solution
    binding = np.count_nonzero(decision.multipliers)
    rows = table("row", "binds", "limits the velocity towards", "slack, m/s", "multiplier")
    for k in np.lexsort((slack, -decision.multipliers))[: binding + MOST_SLACK_ROWS]:
        normal, force = problem.rows[k, :3], decision.multipliers[k]
        rows.add_row(
            named(name_of(int(problem.labels[k])), names),
            "yes" if force else "no",
            triple(normal / (np.linalg.norm(normal) or 1.0), 2),
            f"{max(slack[k], 0.0):.3f}",
            f"{force:.3f}",
        )
    rows.caption = f"{binding} of the QP's {used} rows bind; the nearest others follow them."
    console().print(rows)
