"""Many worlds of eight drones, stepped at once, on the four tasks and with the published reward."""

import math
from typing import NamedTuple

import numpy as np

import oeclbf_ros.sim.crazyflie as cf
from oeclbf_ros.compiled import direct, kernel
from oeclbf_ros.core.envelope import derive
from oeclbf_ros.core.vectors import Array, get, norm, put, sub, unit
from oeclbf_ros.policy.observation import NEIGHBOURS, PERIOD, SIZE, drive, observe
from oeclbf_ros.scenario import generators
from oeclbf_ros.scenario.formations import slots
from oeclbf_ros.scenario.schema import Stage
from oeclbf_ros.scenario.transition import assign
from oeclbf_ros.settings import Settings

DRONES = 8
ARM_LENGTH = cf.ARM * math.sqrt(2)
COLLISION = 2 * ARM_LENGTH
DISTANCE_COST, RATE_COST, THRUST_COST, TILT_COST = 1.0, 0.1, 0.05, 1.0  # each second
STEEP = 0.7  # cosine of the tilt at which full thrust only just holds the height
FALL_COST = 5.0  # in place of the published floor: a fallen drone starts again
MASSES, LAGS = (0.031, 0.037), (0.015, 0.035)  # kg and s, drawn for each drone in each episode
NOISE = np.r_[
    [0.005] * 3, [0.01] * 3, [0.003] * 9, [0.03] * 3, ([0.005] * 3 + [0.01] * 3) * NEIGHBOURS
]
ROOM = 7.0  # m from the middle of the room, past which a drone counts as fallen
DISTANCE, LAST_SECONDS, COLLISIONS, FALLS, STEPS = range(5)  # a world's running totals
DRAWS = 2**16  # of noise, made once and read from a random place


class Caution(NamedTuple):
    """What training teaches about danger. The defaults are the published ones."""

    reach: float = 4 * ARM_LENGTH  # m within which nearness costs
    nearness: float = 10.0  # each second
    collision: float = 5.0  # once
    toppling: float = 0.0  # each second, for each unit of the tilt's cosine under STEEP
    upset: float = 1.0  # times the usual tilt, speed and spin at a start


class Episodes(NamedTuple):
    starts: Array  # (episodes, DRONES, 3)
    goals: Array  # (episodes, stages, DRONES, 3)
    ends: Array  # (episodes, stages): in steps


class Worlds(NamedTuple):
    states: Array  # (worlds, DRONES, cf.STATE)
    builds: Array  # (worlds, DRONES, 2): mass and motor lag
    clocks: Array  # (worlds, 2): the episode, and the step in it
    touching: Array  # (worlds, DRONES, DRONES)
    totals: Array  # (worlds, 5)


def episodes(count: int, seed: int) -> Episodes:
    """The tasks in turn. As published, all aim at one shared goal, and slots ignore downwash."""
    e = derive(Settings())._replace(separation=0.2, squash=1.0)
    starts, goals, ends = [], [], []
    for k in range(count):
        rng = np.random.default_rng((seed, k))
        world = generators.task(rng, generators.TASKS[k % len(generators.TASKS)], DRONES)
        places = [np.array([drone["start"] for drone in world["drones"]])]
        stages = [Stage(**stage) for stage in world["mission"]]
        for stage in stages:
            if stage.task == "swap":
                places.append(rng.permutation(places[-1]))
            elif stage.shape:
                places.append(assign(places[-1], slots(e, stage, DRONES)))
            else:
                places.append(np.tile(stage.at or (), (DRONES, 1)))
        starts.append(places[0])
        goals.append(places[1:])
        ends.append(np.cumsum([round(stage.duration / PERIOD) for stage in stages]))
    return Episodes(np.array(starts), np.array(goals), np.array(ends))


class Environment:
    """World k begins with episode k, and goes on to others when that ends."""

    def __init__(
        self, worlds: int, pool: Episodes, seed: int, caution: Caution | None = None
    ) -> None:
        self._caution = caution or Caution()
        self._pool, self._random = pool, np.random.default_rng(seed)
        self._normal = self._random.standard_normal(DRAWS + SIZE, np.float32)
        shape = worlds, DRONES
        self.worlds = Worlds(
            np.zeros((*shape, cf.STATE)), np.zeros((*shape, 2)), np.zeros((worlds, 2), np.int64),
            np.zeros((*shape, DRONES), bool), np.zeros((worlds, 5)),
        )  # fmt: skip
        self.worlds.clocks[:] = np.c_[np.arange(worlds) % len(pool.starts), np.full(worlds, -1)]
        self.observations = np.zeros((worlds * DRONES, SIZE), np.float32)
        self.rewards = np.zeros(worlds * DRONES, np.float32)
        self.restarted = np.zeros(worlds * DRONES, bool)  # it fell, or it has a new goal
        self._scratch = np.zeros(DRONES)
        self.step(np.zeros((worlds * DRONES, 4), np.float32))

    def stagger(self) -> None:
        """Move each world on to a random time of its episode, so that goals change at all times."""
        clocks = self.worlds.clocks
        clocks[:, 1] = self._random.integers(self._pool.ends[clocks[:, 0], -1])

    def step(self, actions: Array) -> None:
        """Overwrites `observations`, `rewards` and `restarted`."""
        _step(
            self._pool, self.worlds, self._caution,
            np.ascontiguousarray(actions, np.float32), self._normal,
            int(self._random.integers(DRAWS)), self._scratch, self.observations, self.rewards,
            self.restarted,
        )  # fmt: skip


@direct
@kernel
def _step(
    pool: Episodes, w: Worlds, caution: Caution, actions: Array, normal: Array, draw: int,
    scratch: Array, observations: Array, rewards: Array, restarted: Array,
) -> None:  # fmt: skip
    for world in range(len(w.states)):
        states, first = w.states[world], world * DRONES
        episode, step = w.clocks[world, 0], w.clocks[world, 1]
        if step >= 0:
            for k in range(DRONES):
                drive(states[k], actions[first + k], w.builds[world, k, 0], w.builds[world, k, 1])
            _score(pool, w, caution, world, actions[first:], rewards[first:], restarted[first:])
        over = step < 0 or step + 1 >= pool.ends[episode, -1]
        if over and step >= 0:
            episode = (episode + 1 + (draw + world) * 7919) % len(pool.starts)
        w.clocks[world, 0], w.clocks[world, 1] = episode, 0 if over else step + 1
        stage = _stage(pool, episode, w.clocks[world, 1])
        goals = pool.goals[episode, stage]
        changes = stage > 0 and step + 1 == pool.ends[episode, stage - 1]
        for k in range(DRONES):
            if over or restarted[first + k]:
                draw = _next(draw)
                start = pool.starts[episode, k]
                _place(states[k], w.builds[world, k], start, caution.upset, normal[draw:])
            restarted[first + k] |= over or changes
        for k in range(DRONES):
            row, draw = observations[first + k], _next(draw)
            observe(states[k], get(goals[k], 0), states, k, scratch, row)
            for column in range(SIZE):
                row[column] += NOISE[column] * normal[draw + column]


@kernel
def _next(draw: int) -> int:
    """Another place in the table of noise; this generator visits them all."""
    return (draw * 25173 + 13849) % DRAWS


@kernel
def _stage(pool: Episodes, episode: int, step: int) -> int:
    stage = 0
    while step >= pool.ends[episode, stage]:
        stage += 1
    return stage


@kernel
def _score(
    pool: Episodes,
    w: Worlds,
    caution: Caution,
    world: int,
    actions: Array,
    rewards: Array,
    fell: Array,
) -> None:
    states, totals = w.states[world], w.totals[world]
    episode, step = w.clocks[world, 0], w.clocks[world, 1]
    stage = _stage(pool, episode, step)
    closing = pool.ends[episode, stage] - step <= round(1 / PERIOD)
    totals[STEPS] += DRONES
    for k in range(DRONES):
        state, effort = states[k], 0.0
        x, y, z = position = get(state, cf.POSITION)
        distance = norm(sub(position, get(pool.goals[episode, stage, k], 0)))
        for motor in range(4):
            effort += (min(max(actions[k, motor], -1.0), 1.0) + 1) ** 2 / 4
        cost = DISTANCE_COST * distance + RATE_COST * norm(get(state, cf.RATES))
        cost += THRUST_COST * math.sqrt(effort) + TILT_COST * (1 - state[cf.Z_AXIS + 2])
        cost += caution.toppling * max(STEEP - state[cf.Z_AXIS + 2], 0.0)
        fell[k] = not (state[cf.Z_AXIS + 2] > 0 and z > 0 and max(abs(x), abs(y), z - 5) < ROOM)
        rewards[k] = -PERIOD * cost - FALL_COST * fell[k]
        totals[DISTANCE] += closing * distance
        totals[LAST_SECONDS] += closing
        totals[FALLS] += fell[k]
        for j in range(k):
            dx, dy, dz = sub(position, get(states[j], cf.POSITION))
            squared, cost = dx * dx + dy * dy + dz * dz, 0.0
            if squared < caution.reach**2:
                begins = squared < COLLISION**2 and not w.touching[world, k, j]
                cost = PERIOD * caution.nearness * (1 - math.sqrt(squared) / caution.reach)
                cost += caution.collision * begins
                rewards[k] -= cost
                rewards[j] -= cost
                totals[COLLISIONS] += begins
            w.touching[world, k, j] = squared < COLLISION**2


@kernel
def _place(state: Array, build: Array, start: Array, upset: float, normal: Array) -> None:
    """Near its start, a little tilted, turned and moving."""
    for index, (low, high) in enumerate((MASSES, LAGS)):
        build[index] = low + (high - low) * (1 + math.erf(normal[index] / math.sqrt(2))) / 2
    for index in range(cf.STATE):
        state[index] = 0.0
    for axis in range(3):
        state[cf.POSITION + axis] = start[axis] + 0.05 * normal[2 + axis]
        state[cf.VELOCITY + axis] = 0.3 * upset * normal[5 + axis]
        state[cf.RATES + axis] = 0.5 * upset * normal[8 + axis]
    z = unit((0.1 * upset * normal[11], 0.1 * upset * normal[12], 1.0))
    yaw = 0.3 * normal[13]
    c, s = math.cos(yaw), math.sin(yaw)
    put(state, cf.Z_AXIS, z)
    put(state, cf.X_AXIS, unit((c, s, -(c * z[0] + s * z[1]) / z[2])))
    for motor in range(4):
        state[cf.THRUSTS + motor] = build[0] * cf.GRAVITY / 4


def figures(totals: Array) -> dict[str, float]:
    """From the sum of some worlds' totals."""
    total = totals.tolist()
    minutes = total[STEPS] * PERIOD / 60
    return {
        "distance": total[DISTANCE] / max(total[LAST_SECONDS], 1),
        "collisions": total[COLLISIONS] / minutes,
        "falls": total[FALLS] / minutes,
    }
