import math

import numpy as np
import pytest
from conftest import fly, scenario_of
from hypothesis import given, settings
from hypothesis import strategies as st

from oeclbf_ros import Mode, Simulation, Velocity, load_scenario, parse_scenario
from oeclbf_ros.core.perception.movers import VX, VY
from oeclbf_ros.results.score import score
from oeclbf_ros.scenario.checks import undodgeable
from oeclbf_ros.scenario.generators import generate, people
from oeclbf_ros.scenario.geometry import centres
from oeclbf_ros.scenario.schema import Circle
from oeclbf_ros.sim.runs import controllers_for

DEFAULTS = {"lidar": {"rate": 10, "noise": 0.01}}


def person(bearing, speed, meets=(0, 0), after=3.0):
    heading = np.array([math.cos(bearing), math.sin(bearing)])
    start, end = meets - speed * after * heading, meets + 30 * heading
    return {"circle": start.tolist(), "radius": 0.25, "path": [end.tolist()], "speed": speed}


def test_a_circle_walks_its_path_and_back():
    circle = Circle(circle=(0, 0), radius=1, path=[(2, 0), (2, 1)], speed=0.5)
    expected = [[0, 0], [1, 0], [2, 1], [2, 0], [0.5, 0]]
    assert centres(circle, [-math.inf, 2, 6, 8, 13]) == pytest.approx(np.array(expected))


def test_the_score_sees_a_person_walk_through_a_drone():
    scenario = scenario_of([((0, 0), (0, 0))], obstacles=[person(0, 1.0)])
    assert not score(scenario, np.tile([0.0, 0, 1], (300, 1, 1))).safe.any()
    assert score(scenario, np.tile([0.0, 0.36, 1], (300, 1, 1))).safe.all()


@settings(max_examples=25)
@given(
    st.floats(0, math.tau),
    st.floats(0.3, 1.0),
    st.sampled_from(["cross", "hover", "hold", "stick"]),
)
def test_a_person_on_a_collision_course_is_avoided_under_the_defaults(bearing, speed, order):
    start = (-2.6, 0) if order in ("cross", "stick") else (0, 0)
    walker = person(bearing, speed)
    if math.dist(walker["circle"], start) < 0.85:
        walker = person(bearing + 1.5, speed)
    scenario = scenario_of(
        [(start, (3, 0) if order == "cross" else start)], DEFAULTS, obstacles=[walker]
    )
    simulation, samples = Simulation(scenario, controllers_for(scenario)), []
    simulation.goals[0] = {"hold": None, "stick": Velocity(9, 0, 0)}.get(order, simulation.goals[0])
    while simulation.time < 16:
        samples.append(simulation.vehicles.positions.copy())
        simulation.step()
    scores = score(scenario, np.array(samples))
    assert scores.safe.all()
    assert order in ("hold", "stick") or scores.success.all()


def test_a_walkers_velocity_is_measured():
    scenario = scenario_of([((0, 2), (0, 2))], obstacles=[person(0.3, 1.0)])
    (controller,) = controllers_for(scenario)
    simulation = Simulation(scenario, [controller])
    while simulation.time < 3:
        simulation.step()
    (mover,) = controller.filter.movers.table
    assert mover[[VX, VY]] == pytest.approx([math.cos(0.3), math.sin(0.3)], abs=0.25)


@pytest.mark.parametrize("suite", ["lossy", "rects-32", "paper", "crazyflie-bottlenecks"])
def test_nothing_that_stands_still_is_dodged(suite):
    log = fly(generate(suite, 1, 5)[0])[1]
    assert not (np.array(log.mode_samples) == Mode.EVADE).any()


def test_the_check_names_what_cannot_be_dodged():
    def risks(speed, **keys):
        return "".join(
            undodgeable(scenario_of([((0, 0), (0, 0))], obstacles=[person(0, speed)], **keys))
        )

    assert not risks(1.0)
    assert "moves at 2 m/s" in risks(2.0)
    assert "24 beams" in risks(0.5, lidar={"model": "multiranger"})


def test_the_shipped_walker_is_dodged():
    scores, log = fly(load_scenario("walker"))
    assert scores.settled.all()
    assert (np.array(log.mode_samples) == Mode.EVADE).any()


@pytest.mark.parametrize(
    ("seed", "count", "pillars"),
    [
        pytest.param(811000, 2, 3, id="one slips behind a pillar"),
        pytest.param(137, 2, 3, id="one hides another"),
        pytest.param(384, 2, 3, id="one turns back"),
        pytest.param(203, 4, 6, id="one steps out from behind a pillar"),
    ],
)
def test_people_among_pillars_are_avoided(seed, count, pillars):
    world = people(np.random.default_rng(seed), 1.0, count, pillars)
    assert fly(parse_scenario({**world, "seed": seed, "duration": 14}))[0].safe.all()
