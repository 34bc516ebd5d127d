import itertools
import subprocess
import sys

import numpy as np
import pytest
from conftest import CRAZYFLIE, all_settle, box, fly, scenario_of

from oeclbf_ros import Mode, Settings, Simulation, load_scenario
from oeclbf_ros.choices import MethodName
from oeclbf_ros.core.broadcast import LEAD, PARKED, STANCE, TIME
from oeclbf_ros.core.envelope import derive
from oeclbf_ros.core.guidance.navigator import Navigator
from oeclbf_ros.core.motion import Reference
from oeclbf_ros.core.perception.memory import empty_memory
from oeclbf_ros.scenario.generators import POINT, SUITES, TASKS, generate
from oeclbf_ros.scenario.reading import named_scenarios
from oeclbf_ros.sim.lidar import Lidars
from oeclbf_ros.sim.runs import controllers_for

ROOM = [box(-1.1, -1, -1, 1), box(1, -1, 1.1, 1), box(-1.1, 1, 1.1, 1.1), box(-1.1, -1.1, 1.1, -1)]


@pytest.mark.parametrize("name", named_scenarios())
def test_shipped_scenarios(name):
    scores, log = fly(load_scenario(name))
    assert scores.settled.all()
    assert log.solver_failures == 0


@pytest.mark.parametrize(
    "suite", [s for s in SUITES if not s.startswith(("rects-256", "rects-512", *TASKS))]
)
def test_built_in_suites(suite):
    for scenario in generate(suite, 2):
        assert all_settle(scenario), scenario.name


@pytest.mark.parametrize(
    ("suite", "seed"),
    [
        pytest.param("bottlenecks", 10, id="a retreat that begins hard against a corridor's wall"),
        pytest.param("bottlenecks", 1015, id="a refuge is sought through the wall"),
        pytest.param("bottlenecks", 1162, id="no cell's centre lies in the middle of a corridor"),
        pytest.param("mixed", 15, id="distant cones' arcs seem to close the only way"),
    ],
)
def test_worlds_that_once_failed(suite, seed):
    assert all_settle(generate(suite, 1, seed)[0])


@pytest.mark.parametrize("method", [MethodName.PAPER, MethodName.BVC])
def test_the_baselines_pass_a_pillar_and_each_other(method):
    flights = [((-2, 0.1), (2, 0)), ((2, -0.6), (-2, -0.6))]
    scenario = scenario_of(flights, obstacles=[{"circle": [0, 0.3], "radius": 0.3}], method=method)
    assert all_settle(scenario)


@pytest.mark.parametrize("base", [CRAZYFLIE, POINT, {"lidar": {"model": "multiranger"}}])
@pytest.mark.parametrize("flight", [((0, 0), (3, 0)), ((3, 0), (0, 0))])
def test_an_unreachable_goal_is_reported_while_the_drone_holds(base, flight):
    scores, log = fly(scenario_of([flight], base, obstacles=ROOM, duration=300))
    assert log.modes == [Mode.UNREACHABLE]
    assert log.time < 150
    assert scores.safe.all()


@pytest.mark.parametrize("width", np.linspace(0.09, 0.18, 10))
def test_a_gap_of_any_width_is_passed_or_given_up(width):
    walls = [*ROOM[::2], ROOM[3], box(1, -1, 1.1, 0.01), box(1, 0.01 + width, 1.1, 1)]
    scores, log = fly(scenario_of([((0, 0), (2, 0))], POINT, obstacles=walls))
    assert scores.safe.all()
    assert log.modes == [Mode.ARRIVED] or (width < 0.15 and log.modes == [Mode.UNREACHABLE])


def test_an_obstacle_that_is_seen_to_have_gone_is_forgotten():
    scenario = scenario_of([((0, 0), (3, 0))], obstacles=ROOM)
    simulation = Simulation(scenario, controllers_for(scenario))
    while simulation.time < 5:
        (step,) = simulation.step()
    assert step.report.mode == Mode.UNREACHABLE
    opened = scenario.model_copy(update={"obstacles": scenario.obstacles[::2]})
    simulation.lidars = Lidars(opened, np.random.default_rng(0))
    while simulation.time < 12:
        (step,) = simulation.step()
    assert step.report.mode == Mode.ARRIVED


def test_a_parked_drone_steps_out_of_a_door_and_comes_back():
    walls = [box(-0.1, 0.3, 0.1, 3), box(-0.1, -3, 0.1, -0.3)]
    bounds = {"min": [-3, -3, 0], "max": [3, 3, 2]}
    scores, log = fly(
        scenario_of([((0, 0), (0, 0)), ((-2, 0), (2, 0))], obstacles=walls, bounds=bounds)
    )
    assert scores.settled.all()
    assert np.linalg.norm(np.array(log.samples)[:, 0, :2], axis=1).max() > 0.4


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_drones_change_places_in_a_dead_end(order):
    walls = [box(0, 0.095, 1.1, 0.3), box(0, -0.3, 1.1, -0.095), box(1.0, -0.1, 1.1, 0.1)]
    slots = [(0.3, 0), (0.6, 0), (0.9, 0)]
    flights = [(slots[k], slots[place]) for k, place in enumerate(order)]
    assert all_settle(scenario_of(flights, POINT, obstacles=walls))


def test_a_sweeping_drone_leaves_the_floor_at_once():
    _, log = fly(scenario_of([((0, 0, 0), (0, 0, 1))], {"lidar": {"model": "multiranger"}}))
    assert np.array(log.samples)[50, 0, 2] > 0.3


def test_drones_one_above_the_other_change_heights():
    assert all_settle(scenario_of([((0, 0, 0.6), (0, 0, 1.8)), ((0, 0, 1.8), (0, 0, 0.6))]))


def test_two_drones_with_one_goal_come_to_rest():
    scores, log = fly(scenario_of([((-2, 0), (0, 0)), ((2.5, 0), (0, 0))], duration=12))
    assert scores.safe.all()
    assert sorted(log.modes) == [Mode.ARRIVED, Mode.BLOCKED]
    assert np.abs(log.samples.last - np.array(log.samples)[-50]).max() < 0.02


def test_a_goal_far_beyond_the_memory_is_reached():
    walls = [box(x, -2, x + 0.3, 2) for x in range(10, 90, 20)]
    assert all_settle(scenario_of([((0, 0), (90, 0))], obstacles=walls, duration=100))


def test_nothing_compiles_once_a_controller_exists():
    program = """
import numba, sys
from oeclbf_ros import Controller, Settings, Simulation, load_scenario
def compiled():
    modules = [m for name, m in sys.modules.items() if name.startswith("oeclbf_ros.core")]
    kernels = {k for m in modules for k in vars(m).values() if numba.extending.is_jitted(k)}
    return {(k.__name__, str(s)) for k in kernels for s in k.signatures}
worlds = [load_scenario(name) for name in ("corridor", "cup", "multiranger")]
for world in worlds:
    idle = Simulation(world); idle.observe(); idle.vehicles.step([None] * len(world.drones))
Controller(Settings())
before = compiled()
for world in worlds:
    flight = Simulation(world, [Controller(world.settings(), k) for k in range(len(world.drones))])
    while flight.time < 12:
        flight.step()
print(sorted(name for name, _ in compiled() - before))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"


def test_a_drone_that_asks_in_vain_without_stirring_tries_every_direction():
    e = derive(Settings())
    own, other = Reference(e, 0).state, np.append(Reference(e, 1).state, 0.0)
    own[TIME], own[LEAD : LEAD + 3] = 0.0, (0, 0, 1)
    other[LEAD : LEAD + 3], other[STANCE] = (0.33, 0, 1), PARKED
    navigator, memory, tried = Navigator(e, own, (5.0, 0.0, 1.0), False, True), empty_memory(), {}
    for step in range(500):
        own[TIME] = other[TIME] = 0.02 * step
        x, y, _ = navigator.wish(memory, other[None])
        tried.setdefault((x > 0, y > 0), own[TIME])
    assert min(tried[False, False], tried[False, True]) > 6
    assert navigator.mode == Mode.BLOCKED
