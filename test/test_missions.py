import itertools
import subprocess
import sys

import numpy as np
import pytest
from conftest import CRAZYFLIE, ROOT, box, fly, scenario_of
from hypothesis import given, settings
from hypothesis import strategies as st

from oeclbf_ros import (
    InputError,
    Mode,
    Settings,
    Simulation,
    Velocity,
    load_scenario,
    parse_scenario,
)
from oeclbf_ros.core.envelope import derive
from oeclbf_ros.results.score import score
from oeclbf_ros.scenario.formations import packing, slots
from oeclbf_ros.scenario.generators import TASKS, generate
from oeclbf_ros.scenario.schema import Stage
from oeclbf_ros.scenario.transition import assign
from oeclbf_ros.sim.runs import controllers_for

ONE = [{"name": "cf1", "start": [0, 0, 1]}]


@settings(max_examples=60)
@given(
    st.sampled_from([None, "circle", "grid", "sphere", "cube"]),
    st.integers(1, 70),
    st.floats(0.05, 2),
)
def test_slots_keep_out_of_each_others_downwash(shape, count, spacing):
    e = derive(Settings())
    task = "formation" if shape else "shared_goal"
    places = slots(e, Stage(task=task, at=(1, 2, 50), shape=shape, spacing=spacing), count)
    assert places.shape == (count, 3)
    for a, b in itertools.combinations(places * (1, 1, e.squash), 2):
        assert np.linalg.norm(a - b) > 1.1 * e.separation


def test_a_packing_stays_inside_the_fence_or_gives_up():
    e = derive(Settings(bounds={"min": (-2, -2, 0), "max": (2, 2, 1.2)}))
    places = packing(e, np.array([1.9, 1.9, 1.0]), 20)
    assert len(places) == 20
    assert ((places >= (-2, -2, 0.4)) & (places <= (2, 2, 1.2))).all()
    assert not len(packing(e, np.array([0, 0, 1.0]), 500))


@pytest.mark.parametrize("seed", range(5))
def test_slots_are_assigned_for_the_shortest_paths(seed):
    places, targets = np.random.default_rng(seed).normal(size=(2, 6, 3))
    least = min(np.square(places - order).sum() for order in itertools.permutations(targets))
    assert np.square(places - assign(places, targets)).sum() == pytest.approx(least)


@pytest.mark.parametrize("task", TASKS)
def test_each_task_is_flown_safely_to_its_slots_and_home(task):
    scores, log = fly(generate(f"{task}-8", 1, 77)[0])
    assert scores.settled.all()
    assert len(log.stages()) == 3
    assert np.mean([stage["to_slot"] for stage in log.stages()]) < 0.15


def test_a_moving_goal_glides():
    log = fly(load_scenario("formations"))[1]
    centres = np.array(log.samples).mean(axis=1)
    assert centres[[round(t / 0.02) for t in (19, 21, 23)], 0] == pytest.approx(
        [-1.2, -0.2, 0.8], abs=0.25
    )


def test_waypoints_are_visited_in_order_and_arrival_counts_after_them():
    points = [[2, 0, 1], [2, 2, 1.5], [0, 0, 1]]
    scenario = parse_scenario({**CRAZYFLIE, "drones": [{**ONE[0], "waypoints": points}]})
    log = fly(scenario)[1]
    path = np.array(log.samples)
    first, second = (
        np.flatnonzero(np.linalg.norm(path[:, 0] - p, axis=1) < 0.15)[0] for p in points[:2]
    )
    assert first < second < score(scenario, path, log.given_at).time[0] / 0.02 < len(path)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"mission": [{"task": "dance"}]}, r"mission\[0\].task: .*'swap'"),
        ({"mission": [{"task": "formation", "at": [0, 0, 1]}]}, "add shape"),
        ({"mission": [{"task": "shared_goal"}]}, "add at"),
        ({"mission": [{"task": "swap", "duraton": 3}]}, "did you mean duration"),
        ({"mission": [{"task": "swap", "duration": 99}]}, "duration: the mission alone takes 99"),
        ({"mission": [{"task": "shared_goal", "at": [0, 0, -1]}]}, r"mission\[0\].at: .*floor"),
        (
            {"drones": [{**ONE[0], "waypoints": [[0, 0, 1], [0, 0, -1], [0, 0, 1]]}]},
            r"waypoints\[1\]",
        ),
        (
            {"obstacles": [{"circle": [3, 3], "radius": 1, "speed": 1}], "mission": []},
            "both path and speed",
        ),
    ],
)
def test_a_bad_mission_is_named_with_its_mend(keys, words):
    with pytest.raises(InputError, match=words):
        parse_scenario({"drones": [{**ONE[0], "goal": [0, 0, 1]}], **keys})


def steer(scenario, order, seconds):
    simulation, samples, modes = Simulation(scenario, controllers_for(scenario)), [], []
    while simulation.time < seconds:
        simulation.goals[0] = order(simulation.time)
        modes.append([step.report.mode for step in simulation.step()])
        samples.append(simulation.vehicles.positions.copy())
    return np.array(samples), np.array(modes)


def test_full_stick_stops_at_the_wall_and_no_stick_stops_the_drone():
    scenario = scenario_of([((0, 0), (0, 0))], obstacles=[box(4, -9, 5, 9)])
    path, modes = steer(scenario, lambda t: Velocity(50, 0, 0), 7)
    assert score(scenario, path).safe.all()
    assert (path[-1, 0, 0] > 3.6, modes[-1, 0]) == (True, Mode.FILTER)
    path, modes = steer(scenario, lambda t: Velocity(0, 1, 0) if t < 1 else None, 4)
    assert (path[-1, 0, 1] < 1.3, modes[-1, 0]) == (True, Mode.HOLD)


def test_a_drone_that_another_holds_out_of_the_only_door_reports_blocked():
    walls = [box(-0.3, 0.3, 0.3, 3), box(-0.3, -3, 0.3, -0.3)]
    fence = {"min": [-3, -3, 0], "max": [3, 3, 2]}
    scenario = scenario_of([((0, 0), (0, 0)), ((-2, 0), (2, 0))], obstacles=walls, bounds=fence)
    path, modes = steer(scenario, lambda t: None, 20)
    assert score(scenario, path).safe.all()
    assert (modes[-200:, 1] == Mode.BLOCKED).mean() > 0.9


def test_the_formation_example_runs():
    example = ROOT / "examples" / "formation.py"
    lines = subprocess.check_output([sys.executable, example], text=True).splitlines()
    assert [line.split(":")[0] for line in lines] == ["circle", "cube", "sphere"]
    assert max(float(line.split()[1]) for line in lines) < 15
