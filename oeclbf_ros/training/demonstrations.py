"""Flights in which every drone uses every neighbour's scan: what the network learns to imitate."""

from typing import NamedTuple

import numpy as np

from oeclbf_ros.core.broadcast import MODE, VELOCITY
from oeclbf_ros.core.controller import Controller
from oeclbf_ros.core.interface import Mode
from oeclbf_ros.core.perception.attention import FEATURES, describe, goal_heading
from oeclbf_ros.core.vectors import Array
from oeclbf_ros.scenario.generators import generate
from oeclbf_ros.sim.flight import Simulation

SUITES = ("paper", "rects-32", "forest", "multiranger", "mixed")  # taken in turn
FIRST_SEED = 1_000_000  # far from the seeds that benchmarks use
STEPS = 200  # samples a drone, as in the paper
SAMPLE_PERIOD = 0.1  # s
MOST_NEIGHBOURS = 12


class Demonstrations(NamedTuple):
    nodes: Array  # (samples, 1 + MOST_NEIGHBOURS, FEATURES), padded with zeros
    present: Array  # (samples, MOST_NEIGHBOURS)
    actions: Array  # (samples, 2): the commanded velocity, in the features' frame and scale


class Everyone:
    """Takes the network's place, so that no model is needed to make one."""

    def attend(self, nodes: Array, ids: list[int]) -> tuple[dict[int, float], list[int]]:
        return dict.fromkeys(ids, 1 / len(ids)), ids


def demonstrate(flight: int, seed: int) -> Demonstrations:
    (scenario,) = generate(SUITES[flight % len(SUITES)], 1, FIRST_SEED * (seed + 1) + flight)
    settings = scenario.settings()
    controllers = [
        Controller(settings, k, attention=Everyone()) for k in range(len(scenario.drones))
    ]
    simulation, graphs, actions = Simulation(scenario, controllers), [], []
    senses = [controller.filter.senses for controller in controllers]
    for _ in range(STEPS):
        # The velocity is an input, so the action is the one that follows a sample period later.
        before = [
            (drone, describe(drone.envelope, drone.own, table)[0], goal_heading(drone.own))
            for drone in senses
            if drone.own[MODE] not in (Mode.ARRIVED, Mode.HOLD, Mode.LISTEN)
            and 0 < len(table := drone.neighbours.table) <= MOST_NEIGHBOURS
        ]
        for _ in range(max(1, round(SAMPLE_PERIOD / scenario.vehicle.dt))):
            simulation.step()
        for drone, graph, (x, y, _) in before:
            vx, vy = drone.own[VELOCITY : VELOCITY + 2] / drone.envelope.speed
            graphs.append(graph)
            actions.append((x * vx + y * vy, x * vy - y * vx))
        if all(drone.own[MODE] == Mode.ARRIVED for drone in senses):
            break
    return _padded(graphs, actions)


def _padded(graphs: list[Array], actions: list[tuple[float, float]]) -> Demonstrations:
    nodes = np.zeros((len(graphs), 1 + MOST_NEIGHBOURS, FEATURES), np.float32)
    for k, graph in enumerate(graphs):
        nodes[k, : len(graph)] = graph
    present = np.arange(MOST_NEIGHBOURS) < np.array([len(graph) - 1 for graph in graphs])[:, None]
    return Demonstrations(nodes, present, np.array(actions, np.float32).reshape(-1, 2))
