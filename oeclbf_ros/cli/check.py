"""`oeclbf check`."""

from oeclbf_ros.choices import MethodName
from oeclbf_ros.cli.flights import NO_ROS, has_ros
from oeclbf_ros.core.envelope import derive
from oeclbf_ros.preparation import prepare
from oeclbf_ros.scenario.checks import unreachable_goals


def run_check(source: str, method: MethodName | None) -> bool:
    scenario = prepare(source, method)
    e, asked = derive(scenario), scenario.vehicle.max_speed
    slowed = f" (not {asked:g}: comms.range is short for this link)" * (e.speed < asked)
    print(
        f"{scenario.name}: {len(scenario.drones)} drones, {len(scenario.obstacles)} obstacles, "
        f"method {scenario.method.value}\n"
        f"  top speed       {e.speed:.2f} m/s{slowed}\n"
        f"  from obstacles  {e.clearance:.2f} m to the centre\n"
        f"  from drones     {e.separation:.2f} m between centres, and more with speed\n"
        f"  narrowest door  {2 * (e.clearance + e.noise) + e.cell:.2f} m"
    )
    if not has_ros():
        print(f"`oeclbf sim` can run here, but `oeclbf fly` needs rclpy; {NO_ROS}")
    problems = list(unreachable_goals(scenario))
    for problem in problems:
        print(f"{source}: {problem}")
    print("It can start, but not every drone can arrive." if problems else "It can fly.")
    return not problems
