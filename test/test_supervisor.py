"""The supervisor, on the simulator with the firmware's priorities, watchdog and lock."""

import math

import numpy as np
import pytest
from conftest import CRAZYFLIE, box, scenario_of
from fault_campaign import DOOMED, KINDS, Flight, Injection, random_flight

from oeclbf_ros import Setpoint
from oeclbf_ros.choices import Command
from oeclbf_ros.core.vectors import ZERO
from oeclbf_ros.scenario.generators import POINT
from oeclbf_ros.sim.firmware import Firmware
from oeclbf_ros.supervision.faults import Fault
from oeclbf_ros.supervision.supervisor import Phase

ROOM = {
    "bounds": {"min": [-4, -3, 0], "max": [4, 3, 2.5]},
    "obstacles": [{"circle": [0, 1.2], "radius": 0.3}, {"circle": [1, -1.4], "radius": 0.3}],
    "duration": 25,
}
HEAD_ON = [((-3, 0), (3, 0)), ((3, 0), (-3, 0))]
ALONE = [((-3, 0), (3, 0))]


def phases(flight):
    return [supervisor.phase for supervisor in flight.fleet.supervisors]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("at", [0.5, 1.6])
def test_a_lasting_fault_is_named_and_lands_that_drone_while_the_other_finishes(kind, at):
    lasts = 0.4 if kind == "radio drops out" else math.inf
    flight = Flight(scenario_of(HEAD_ON, **ROOM), [Injection(kind, 0, at, lasts)]).run()
    assert flight.failures() == []
    assert flight.fleet.supervisors[0].causes[0] == KINDS[kind][0]
    assert flight.fleet.supervisors[1].causes == []
    assert flight.healthy_arrivals() == [True]
    assert flight.backend.boards[0].longest_fall > 0.05 or kind not in DOOMED
    assert (math.dist(flight.track[-1][0, :2], (3, 0)) < 0.1) == (kind == "radio drops out")


@pytest.mark.parametrize("kind", ["scans stop", "scans freeze", "controller stalls"])
def test_a_passing_fault_makes_the_drone_brake_hold_and_go_on(kind):
    flight = Flight(scenario_of(ALONE, **ROOM), [Injection(kind, 0, 1.0, 1.5)])
    flight.take_off()
    assert flight.until(lambda: phases(flight) == [Phase.HOLDING])
    assert flight.until(lambda: np.linalg.norm(flight.backend.vehicles.velocities) < 0.1, 1.2)
    assert not flight.backend.boards[0].levelled
    assert flight.until(lambda: flight.fleet.done)
    assert flight.fleet.log.arrived == 1
    assert flight.failures() == []


@pytest.mark.parametrize("seed", [18, 99, 280, 2018, 2634, 2663, 10214, 10768, *range(1000, 1006)])
def test_random_faults(seed):
    assert random_flight(seed).run().failures() == []


def test_a_drone_lands_beside_one_that_is_already_beneath_it():
    flight = Flight(scenario_of([((0, 0, 0.5), (0, 0, 0.5)), ((-2, 0, 1.8), (0, 0, 1.8))])).run()
    assert flight.failures() == []
    assert 0.4 < math.dist(*flight.track[-1]) < 0.8


def test_a_drone_that_must_land_asks_the_one_beneath_to_step_aside():
    scenario = scenario_of([((0, 0, 0.6), (0, 0, 0.6)), ((-1, 0, 2), (0, 0, 2))], duration=14)
    flight = Flight(scenario, [Injection("battery sags", 1, 4.0)], keep_flying=True).run()
    assert flight.failures() == []
    assert flight.track[-1][1] == pytest.approx([0, 0, 0], abs=0.05)


def test_close_and_stacked_starts_take_off_and_land():
    flights = [((0, 0), (0, 2)), ((0.26, 0), (2, 0)), ((0, 0, 2), (-2, 0, 2))]
    flight = Flight(scenario_of(flights)).run()
    assert flight.failures() == []
    assert flight.fleet.log.arrived == 3
    starts = [drone.start for drone in flight.scenario.drones]
    assert np.abs(np.array(flight.fleet.log.samples)[0] - starts).max() < 1e-3


def test_point_vehicles_fly_under_the_supervisor_too():
    flight = Flight(scenario_of([((0, 0), (1, 0)), ((1, 0), (0, 0))], POINT)).run()
    assert (flight.fleet.done, flight.fleet.log.arrived) == (True, 2)


@pytest.mark.parametrize("controller", ["mellinger", "pid"])
def test_either_onboard_controller_reaches_the_asked_speed_and_stops_at_a_wall(controller):
    vehicle = {"max_speed": 0.5, "controller": controller}
    scenario = scenario_of([((0, 0), (4, 0))], vehicle=vehicle, obstacles=[box(2, -1, 2.2, 1)])
    flight = Flight(scenario).run()
    speeds = np.linalg.norm(np.diff(flight.fleet.log.samples, axis=0), axis=-1) / 0.02
    assert np.median(speeds) == pytest.approx(0.5, abs=0.03)
    assert (flight.failures(), flight.fleet.log.arrived) == ([], 1)


def test_a_wall_at_top_speed_with_slow_scans_and_a_late_link():
    base = {**CRAZYFLIE, "vehicle": {"max_speed": 3, "max_accel": 3}, "comms": {"delay": 0.15}}
    bounds = {"min": [-1, -1, 0], "max": [12, 1, 2]}
    scenario = scenario_of([((0, 0), (11, 0))], base, obstacles=[box(9, -2, 9.2, 2)], bounds=bounds)
    flight = Flight(scenario).run()
    assert np.abs(np.diff(flight.track, axis=0)).max() > 2.8 * 0.02
    assert flight.failures() == []


def test_nothing_moves_before_a_go_and_a_second_flight_needs_no_reboot():
    flight = Flight(scenario_of(HEAD_ON, duration=100), keep_flying=True)
    flight.until(lambda: False, 3)
    assert not any(board.armed or board.flying for board in flight.backend.boards)
    for pause in (0.1, 2.5, 4.9, 8):
        flight.take_off()
        assert flight.until(lambda: phases(flight) == [Phase.FLYING] * 2, 15)
        flight.until(lambda: False, 1.0)
        flight.fleet.command(Command.LAND)
        assert "landing is under way" in flight.fleet.command(Command.TAKEOFF)[0]
        assert flight.until(lambda: phases(flight) == [Phase.LANDED] * 2, 15)
        flight.until(lambda: False, pause)
    assert flight.failures() == []


def test_one_drone_can_be_held_and_stopped_while_the_other_flies_on():
    flight = Flight(scenario_of(HEAD_ON, **ROOM), keep_flying=True)
    flight.take_off()
    flight.until(lambda: flight.fleet.log.time > 1)
    flight.fleet.command(Command.HOLD, 0)
    assert flight.until(lambda: flight.fleet.log.arrived == 1, 10)
    assert phases(flight) == [Phase.HOLDING, Phase.FLYING]
    flight.fleet.command(Command.EMERGENCY, 0)
    flight.until(lambda: False, 1)
    assert flight.track[-1][:, 2] == pytest.approx([0, 1], abs=0.02)
    assert "reboot required" in flight.fleet.command(Command.TAKEOFF, 0)[0]


@pytest.mark.parametrize(
    ("kind", "words"),
    [
        ("radio dies", "link_silent"),
        ("position stops", "position_lost"),
        ("scans stop", "scan_stale"),
        ("battery sags", "low_battery"),
        ("controller dies", "controller_silent"),
        (None, "reboot required"),
    ],
)
def test_one_unfit_drone_keeps_all_on_the_floor(kind, words):
    flight = Flight(scenario_of(HEAD_ON))
    flight.until(lambda: False, 0.5)
    flight.always = {1: kind}
    flight.backend.boards[1].locked = kind is None
    flight.until(lambda: False, 1)
    (refusal,) = flight.fleet.command(Command.TAKEOFF)
    assert refusal.startswith("cf2: ")
    assert words in refusal
    assert phases(flight) == [Phase.WAITING] * 2


def test_a_drone_that_will_not_arm_is_named(monkeypatch):
    monkeypatch.setattr(Firmware, "arm", lambda *_: None)
    flight = Flight(scenario_of(ALONE))
    flight.take_off()
    flight.until(lambda: False, 5)
    assert (phases(flight), flight.fleet.supervisors[0].causes) == (
        [Phase.WAITING],
        [Fault.NOT_ARMED],
    )


def test_a_drone_that_cannot_lift_off_is_named_and_the_other_flies():
    flight = Flight(scenario_of(HEAD_ON))
    flight.backend.boards[0].stream = lambda _: None
    flight.run()
    assert flight.fleet.supervisors[0].causes == [Fault.NO_CLIMB]
    assert (flight.fleet.done, flight.fleet.log.arrived) == (True, 1)


def test_a_start_inside_anothers_margin_does_not_hold_up_the_flight():
    flight = Flight(scenario_of([((0, 0, 1), (2, 0)), ((0, 0, 1.65), (-2, 0))])).run()
    assert (flight.failures(), flight.fleet.log.arrived) == ([], 2)


def test_a_hold_takes_back_a_go():
    flight = Flight(scenario_of(ALONE))
    flight.take_off()
    flight.fleet.command(Command.HOLD)
    flight.until(lambda: False, 2)
    assert (phases(flight), flight.backend.boards[0].flying) == ([Phase.WAITING], False)


@pytest.mark.parametrize("jump", [0.0, -0.5])
def test_the_firmware_lands_the_drones_if_the_supervisor_cannot_go_on(jump):
    flight = Flight(scenario_of(HEAD_ON))
    flight.take_off()
    flight.until(lambda: flight.fleet.log.time > 0.3)
    flight.backend.boards[0].bias = (0.0, 0.0, jump)
    flight.step()
    assert flight.fleet.abandon()
    for _ in range(400):
        flight.backend.advance()
    assert flight.backend.vehicles.positions[:, 2].tolist() == [0, 0]
    assert not any(board.locked or board.longest_fall for board in flight.backend.boards)


@pytest.mark.parametrize(
    ("orders", "falls", "locks"),
    [
        ({1: "land", 2: "release"}, False, False),
        ({1: "release", 20: "land"}, True, False),  # an idle planner stops the motors
        ({1: "land"}, True, True),  # the stream keeps its priority, and the watchdog bites
        ({1: "land", 2: "stream", 3: "release"}, True, False),  # a setpoint erases the plan
    ],
)
def test_the_simulated_firmware_has_the_real_ones_traps(orders, falls, locks):
    board, hover = Firmware(), Setpoint(0, (0, 0, 1), ZERO, ZERO, 0, 0, (0, 0, 1), ZERO)
    actions = {
        "land": lambda: board.land(0, 3),
        "release": board.release,
        "stream": lambda: board.stream(hover),
    }
    board.arm()
    board.stream(hover)
    for step in range(280):
        actions.get(orders.get(step), lambda: None)()
        board.command(0.01 * step, (0, 0, 1), 0.0, 1.0)
    assert (board.longest_fall > 0.05, board.locked) == (falls, locks)
