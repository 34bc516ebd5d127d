"""Attacks on the guarantee of docs/safety.md: whatever is wished for, nothing is hit."""

import math
import subprocess
import sys

import numpy as np
import pytest
from conftest import CRAZYFLIE, box, scenario_of
from hypothesis import given, settings
from hypothesis import strategies as st

from oeclbf_ros import InputError, Mode, Observation, SafetyFilter, Settings, Simulation
from oeclbf_ros.core import motion
from oeclbf_ros.core.broadcast import BODY, ID, NO_MESSAGES
from oeclbf_ros.core.envelope import derive
from oeclbf_ros.core.safety import filter as filter_module
from oeclbf_ros.results.score import score
from oeclbf_ros.scenario.generators import generate
from oeclbf_ros.sim.runs import controllers_for
from oeclbf_ros.sim.vehicles import Vehicles

seeds = st.integers(0, 2**31)
GARBAGE = [math.nan, math.inf, -math.inf, 0.0, 1e30, -1e30, 1.0, -1.0]


class GarbageAttention:
    def __init__(self, rng):
        self.rng = rng

    def attend(self, nodes, ids):
        weights = dict(zip(ids, self.rng.choice(GARBAGE, len(ids)), strict=True))
        return weights, self.rng.integers(-2, 20, 3).tolist()


def attack(scenario, rng, seconds):
    """Each drone rams its nearest neighbour, the nearest obstacle or a random direction."""
    count, own = len(scenario.drones), scenario.settings()
    filters = [SafetyFilter(own, k, attention=GarbageAttention(rng)) for k in range(count)]
    simulation = Simulation(scenario)
    corners = np.array([[*c, 1] for o in scenario.obstacles for c in o.polygon] or [[9, 9, 1]])
    samples, places = [simulation.vehicles.positions.copy()], simulation.vehicles.positions
    while simulation.time < seconds:
        if simulation.steps % 40 == 0:
            tactics, directions = rng.integers(3, size=count), rng.normal(size=(count, 3))
        steps = []
        for k, observation in enumerate(simulation.observe()):
            targets = np.delete(places, k, 0), corners, places[k] + directions[[k]]
            offsets = targets[tactics[k]] - places[k]
            wish = offsets[np.linalg.norm(offsets, axis=1).argmin()]
            steps.append(filters[k].step(observation, 10 * wish / np.linalg.norm(wish)))
        simulation.carry_out(steps)
        samples.append(places.copy())
    return score(scenario, np.array(samples))


@pytest.mark.parametrize(
    "suite", ["mixed", "rects-32", "bottlenecks", "paper", "swap", "lossy", "multiranger"]
)
@settings(max_examples=4)
@given(seed=seeds, garbage_svm=st.booleans())
def test_hostile_wishes_and_garbage_models_hit_nothing(suite, seed, garbage_svm):
    (scenario,), rng = generate(suite, 1, seed), np.random.default_rng(seed)
    pose = filter_module.pose

    def misled(e, own, rows, _learnt, *rest):
        return pose(e, own, rows, tuple(rng.choice(GARBAGE, 3) * rng.random(3)), *rest)

    with pytest.MonkeyPatch.context() as patch:
        if garbage_svm:  # run the step's outline uncompiled, so that the SVM can be swapped
            patch.setattr(filter_module, "_build", filter_module.build.py_func)
            patch.setattr(filter_module, "pose", misled)
        scores = attack(scenario, rng, 8)
    assert scores.safe.all()
    assert np.median(scores.peak_speed) > 0.15 * scenario.vehicle.max_speed


@settings(max_examples=80)
@given(
    seeds,
    st.floats(0.3, 5),
    st.floats(1, 8),
    st.integers(1, 60),
    st.sampled_from(["mellinger", "pid"]),
)
def test_the_drone_stays_within_the_tracking_allowance(seed, speed, accel, hold, controller):
    own = Settings(
        vehicle={"max_speed": speed, "max_accel": accel, "controller": controller},
        lidar={"range": 50},
        comms={"range": 99},
    )
    e, rng = derive(own), np.random.default_rng(seed)
    reference, drone = motion.Reference(e), Vehicles(own.vehicle, np.array([[0, 0, 50.0]]))
    reference.synchronise(Observation(0, (0, 0, 50), (0, 0, 0)))
    for k in range(400):
        if k % hold == 0:
            wish = tuple(rng.normal(0, 10, 3) * (1, 1, rng.random()))
        setpoint = reference.command(0.0, motion.nearest_within_limits(e, reference.state, wish))
        drone.step([motion.for_firmware(e, setpoint)])
        assert np.linalg.norm(drone.positions[0] - reference.state[BODY : BODY + 3]) < e.tracking


def test_worse_sensing_is_never_less_careful():
    def envelope(**keys):
        return derive(Settings(vehicle={"max_speed": 2, "max_accel": 5}, **keys))

    assert envelope(lidar={"noise": 0.05}).clearance > envelope().clearance
    assert envelope(lidar={"beams": 30}).clearance > envelope().clearance
    poor, worse = (envelope(comms={"range": 3, "delay": d, "loss": 0.3}) for d in (0.1, 0.3))
    assert worse.speed < poor.speed < envelope().speed
    with pytest.raises(InputError, match=r"comms\.range"):
        envelope(comms={"range": 0.2})


def run(scenario, seconds, tamper):
    """`tamper(time, k, observation)` returns what drone k observes; None skips its step."""
    controllers = controllers_for(scenario)
    simulation, samples, modes = Simulation(scenario, controllers), [], []
    while simulation.time < seconds:
        steps = [
            controller.step(tamper(simulation.time, k, observation), simulation.goals[k])
            for k, (controller, observation) in enumerate(
                zip(controllers, simulation.observe(), strict=True)
            )
        ]
        simulation.carry_out(steps)
        samples.append(simulation.vehicles.positions.copy())
        modes.append([step.report.mode for step in steps])
    return score(scenario, np.array(samples)), modes, controllers


@pytest.mark.parametrize("fails_at", [0.3, 0.8, 1.2, 1.6, 2.0])
def test_a_drone_whose_radio_dies_stops_and_is_avoided(fails_at):
    flights = [((-2.5, 0), (2.5, 0)), ((2.5, 0), (-2.5, 0)), ((2.5, 2), (-2.5, 2))]

    def tamper(time, k, observation):
        if time < fails_at:
            return observation
        heard = observation.messages
        return observation._replace(messages=NO_MESSAGES if k == 0 else heard[heard[:, ID] != 0])

    scores, modes, _ = run(
        scenario_of(flights, comms={**CRAZYFLIE["comms"], "range": 8}), 15, tamper
    )
    assert scores.safe.all()
    assert modes[-1][0] == Mode.CUT_OFF
    assert scores.settled[2]


def test_a_neighbour_that_flies_out_of_range_is_dropped():
    scenario = scenario_of([((0, 0), (-4, 0)), ((1, 0), (5, 0))])
    scores, modes, controllers = run(scenario, 6, lambda time, k, observation: observation)
    assert scores.settled.all()
    assert Mode.CUT_OFF not in np.ravel(modes)
    assert [len(c.filter.senses.neighbours.table) for c in controllers] == [0, 0]


def test_nothing_compiles_once_a_drone_is_in_the_air():
    program = """
from numba.core import event
from oeclbf_ros import *
from oeclbf_ros.scenario.generators import generate
from oeclbf_ros.sim.runs import controllers_for
worlds = [generate(suite, 1)[0] for suite in ("people", "bottlenecks", "multiranger", "traps")]
worlds += [load_scenario(name) for name in ("corridor", "cup")]
flights = [Simulation(world, controllers_for(world)) for world in worlds]
for flight in flights:
    flight.step()  # the simulator's own kernels
with event.install_recorder("numba:compiler_lock") as compiling:
    for flight in flights:
        while flight.time < 10:
            flight.step()
        flight.goals[0] = Velocity(1, 0, 0)
        flight.step()
print(len(compiling.buffer))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "0\n"


def test_corrupt_messages_are_ignored():
    def tamper(time, k, observation):
        return observation._replace(
            messages=np.vstack([observation.messages, observation.messages * math.nan])
        )

    assert run(scenario_of([((-2, 0), (2, 0)), ((2, 0), (-2, 0))]), 7, tamper)[0].settled.all()


def test_a_drone_whose_scans_stop_brakes_short_of_the_wall():
    scenario = scenario_of([((0, 0), (9, 0))], obstacles=[box(6, -9, 7, 9)])
    scores, modes, _ = run(scenario, 6, lambda t, k, o: o._replace(scan=None) if t > 1 else o)
    assert scores.safe.all()
    assert modes[-1] == [Mode.BLIND]


def test_drones_that_start_nearer_than_their_margins_part_safely():
    scenario = scenario_of(
        [((0, 0), (3, 0)), ((0.26, 0), (-3, 0))], obstacles=[box(-1, 0.12, 1, 1)]
    )
    assert run(scenario, 15, lambda time, k, observation: observation)[0].settled.all()
