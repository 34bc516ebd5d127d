"""`oeclbf check`: the scenario's margins and goals, then the drones themselves."""

from oeclbf_ros.cli.flights import NO_ROS, has_ros, require_ros
from oeclbf_ros.core.envelope import PID_SPEED, derive
from oeclbf_ros.ros.graph import Request, reserve_namespace
from oeclbf_ros.scenario.checks import undodgeable, unreachable_goals

LISTENS = 11.0  # s from the command's start; the rest of 15 s is for closing the links


def run_check(request: Request, started: float) -> bool:
    scenario, kind = request.resolve(build=False)
    e, asked = derive(scenario), scenario.vehicle.max_speed
    why = "the PID controller's limit" if e.pid and e.speed == PID_SPEED else "comms.range is short"
    slowed = f" (not {asked:g}: {why})" if e.speed < asked else ""
    onboard = "" if e.planar else f", {scenario.vehicle.controller} controller on board"
    print(
        f"{scenario.name}: {len(scenario.drones)} drones, {len(scenario.obstacles)} obstacles, "
        f"method {scenario.method.value}{onboard}\n"
        f"  top speed       {e.speed:.2f} m/s{slowed}\n"
        f"  from obstacles  {e.clearance:.2f} m to the centre\n"
        f"  from drones     {e.separation:.2f} m between centres, and more with speed\n"
        f"  narrowest door  {2 * (e.clearance + e.noise) + e.cell:.2f} m",
        flush=True,
    )
    notes: list[str] = []
    problems: list[str] = []
    if not kind.lockstep:
        require_ros(f"check --backend {request.backend}")
        from oeclbf_ros.ros.preflight import preflight

        namespace, _reservation = reserve_namespace(
            "sim" if kind.simulated(request.options) else "swarm"
        )
        notes, problems = preflight(kind, scenario, request.options, namespace, started + LISTENS)
    elif not has_ros():
        notes = [f"`oeclbf sim` can run here, but `oeclbf fly` needs rclpy; {NO_ROS}"]
    goals = [f"{request.scenario}: {problem}" for problem in unreachable_goals(scenario)]
    risks = [f"{request.scenario}: {problem}" for problem in undodgeable(scenario)]
    verdict = "It can start, but not every drone can arrive." if goals else "It can fly."
    verdict = "It can start, but may not stay clear of what moves." if risks else verdict
    print(
        *notes, *goals, *risks, *problems, "It cannot take off." if problems else verdict, sep="\n"
    )
    return not (goals or risks or problems)
