"""Full stick at a wall, through the safety filter. The simulator stands in for your drone."""

from oeclbf_ros import SafetyFilter, Simulation, load_scenario

scenario = load_scenario("cup")
filters = [SafetyFilter(scenario.settings(), drone_id=k) for k in range(len(scenario.drones))]
world = Simulation(scenario)
while world.time < 10:
    steps = []
    for safety, observation in zip(filters, world.observe(), strict=True):
        wish = (1.2, 0.0, 1.0 - observation.position[2])  # your controller's velocity
        steps.append(safety.step(observation, wish))
    world.carry_out(steps)

report = steps[0].report
print(f"stopped at x = {world.vehicles.positions[0, 0]:.2f}, held by {', '.join(report.binding)}")
