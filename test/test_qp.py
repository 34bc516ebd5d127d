import math

import numpy as np
import osqp
import pytest
from conftest import box, scenario_of
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from oeclbf_ros import Observation, SafetyFilter, Settings, Simulation
from oeclbf_ros.core.safety import filter as filter_module
from oeclbf_ros.core.safety import qp
from oeclbf_ros.sim.runs import controllers_for


def oracle(cost, linear, rows, bounds):
    solver = osqp.OSQP()
    matrices = sparse.csc_matrix(cost), linear, sparse.csc_matrix(rows)
    options = {"eps_abs": 1e-9, "eps_rel": 1e-9, "max_iter": 200_000, "verbose": False}
    solver.setup(*matrices, np.full(len(bounds), -np.inf), bounds, **options)
    return solver.solve(raise_error=True).x


def problem(seed):
    rng = np.random.default_rng(seed)
    return (
        np.diag(rng.uniform(1, 3, 5)),
        rng.normal(0, 3, 5),
        rng.normal(size=(20, 5)),
        rng.random(20),
    )


@given(st.integers(0, 2**32))
def test_random_problems_agree_with_osqp(seed):
    assert qp.solve(*problem(seed)).x == pytest.approx(oracle(*problem(seed)), abs=1e-6)


def test_a_flights_problems_agree_with_osqp(monkeypatch):
    scenario = scenario_of([((-2, 0), (2, 0)), ((2, 0.1), (-2, 0))], obstacles=[box(0, 0.3, 1, 2)])
    simulation, errors = Simulation(scenario, controllers_for(scenario)), []

    def both(*arguments):
        solution = qp.solve(*arguments)
        errors.append(np.abs(solution.x - oracle(*arguments)).max())
        return solution

    monkeypatch.setattr(filter_module, "solve", both)
    while simulation.time < 3:
        simulation.step()
    assert len(errors) == 300
    assert max(errors) < 1e-5


@pytest.mark.parametrize("factor", [1e-9, 1e-4, 1e6])
def test_the_scale_of_a_row_does_not_matter(factor):
    cost, linear, rows, bounds = problem(0)
    rows[::2] *= factor
    bounds[::2] *= factor
    assert qp.solve(cost, linear, rows, bounds).x == pytest.approx(qp.solve(*problem(0)).x)


@pytest.mark.parametrize("part", range(4))
@pytest.mark.parametrize("value", [math.nan, math.inf])
def test_non_finite_input_is_refused(part, value):
    arguments = problem(0)
    arguments[part].flat[0] = value
    assert qp.solve(*arguments) == qp.Solution("non-finite input")


def test_an_infeasible_problem_says_so_and_the_next_one_solves():
    rows = np.array([[1.0, 0], [-1.0, 0]])
    assert qp.solve(np.eye(2), np.zeros(2), rows, np.array([-0.2, -0.2])).status == "infeasible"
    assert qp.solve(*problem(1)).status == qp.SOLVED


def test_a_wrong_answer_from_the_solver_is_caught(monkeypatch):
    monkeypatch.setattr(qp.daqp, "solve", lambda *_, **__: (np.full(5, 100.0), 0.0, 1, {}))
    assert qp.solve(*problem(0)).status == "residual too large"


def test_without_a_solution_the_drone_brakes_and_says_why(monkeypatch):
    scenario = scenario_of([((0, 0), (9, 0))])
    simulation = Simulation(scenario, controllers_for(scenario))
    while simulation.time < 1.5:
        simulation.step()
    monkeypatch.setattr(filter_module, "solve", lambda *_: qp.Solution("infeasible"))
    while simulation.time < 4:
        (step,) = simulation.step()
    assert step.report.solver == "infeasible"
    assert np.abs(simulation.vehicles.velocities).max() < 0.02


@pytest.mark.parametrize("bad", ["position", "velocity", "wish"])
def test_a_non_finite_state_or_wish_is_an_error(bad):
    values = {
        "position": (0, 0, 1),
        "velocity": (0, 0, 0),
        "wish": (1, 0, 0),
        bad: (math.nan, 0, 0),
    }
    with pytest.raises(ValueError, match="must be finite"):
        SafetyFilter(Settings()).step(
            Observation(0, values["position"], values["velocity"]), values["wish"]
        )
