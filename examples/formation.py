"""Twelve drones form a circle, a cube and a sphere, in a mission that is made in Python."""

from oeclbf_ros import Controller, parse_scenario, simulate

shapes = ["circle", "cube", "sphere"]
scenario = parse_scenario(
    {
        "vehicle": {"max_speed": 1.5, "max_accel": 4.0},
        "drones": [{"name": f"cf{k}", "start": [k % 4 - 1.5, k // 4 - 1, 2]} for k in range(12)],
        "mission": [{"task": "formation", "shape": s, "at": [0, 0, 2.5]} for s in shapes],
    }
)
log = simulate(scenario, [Controller(scenario.settings(), k) for k in range(12)])
for shape, stage in zip(shapes, log.stages(), strict=True):
    print(f"{shape}: {100 * stage['to_slot']:.1f} cm from their slots")
