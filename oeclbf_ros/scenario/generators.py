"""The built-in suites: seeded generators of worlds in which every goal can be reached."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import shapely
from numpy.random import Generator
from shapely import affinity

from oeclbf_ros.core.vectors import Array
from oeclbf_ros.scenario.reading import parse_scenario
from oeclbf_ros.scenario.schema import Scenario

World = dict[str, Any]

# GCBF+'s double integrator, sensor and link (Zhang, So, Garg and Fan, T-RO 2025)
POINT: World = {
    "duration": 122.88,
    "goal_tolerance": 0.1,
    "vehicle": {"model": "point", "radius": 0.05, "max_speed": 0.5, "max_accel": 10, "dt": 0.03},
    "lidar": {"beams": 32, "range": 0.5},
    "comms": {"range": 0.5},
}
CRAZYFLIE: World = {
    "duration": 60,
    "vehicle": {"max_speed": 2.0, "max_accel": 5.0},
    "lidar": {"beams": 180, "range": 4.0, "rate": 10, "noise": 0.01},
    "comms": {"range": 4.0, "delay": 0.03, "loss": 0.05},
}
SLOW: World = {**CRAZYFLIE, "duration": 120, "vehicle": {"max_speed": 1.0, "max_accel": 3.0}}
POOR_LINK: World = {
    "lidar": {**CRAZYFLIE["lidar"], "noise": 0.03},
    "comms": {"range": 4.0, "delay": 0.15, "loss": 0.3},
}
DECK: World = {
    "duration": 90,
    "vehicle": {"max_speed": 0.7, "max_accel": 3.0},
    "lidar": {"model": "multiranger", "noise": 0.01},
}


def _world(base: World, shapes: Sequence[Any], starts: Array, goals: Array) -> World:
    def place(point: Array) -> list[float]:
        return [*point.round(4).tolist(), 1.0][:3]

    return {
        **base,
        "obstacles": [{"polygon": np.round(s.exterior.coords[:-1], 4).tolist()} for s in shapes],
        "drones": [
            {"name": f"cf{k + 1}", "start": place(start), "goal": place(goal)}
            for k, (start, goal) in enumerate(zip(starts, goals, strict=True))
        ],
    }


def _fence(half: float) -> World:
    return {"bounds": {"min": [-half, -half, 0], "max": [half, half, 2.5]}}


def _turned(rng: Generator, base: World, shapes: list[Any], starts: Array, goals: Array) -> World:
    """At a random angle, so that no wall lines up with a memory's grid."""
    angle = rng.uniform(0, math.tau)
    turn = np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])
    shapes = [affinity.rotate(shape, angle, (0, 0), use_radians=True) for shape in shapes]
    return _world(base, shapes, starts @ turn, goals @ turn)


def _rectangle(rng: Generator, centre: Array, sides: tuple[float, float]) -> Any:
    half = rng.uniform(*sides, 2) / 2
    return affinity.rotate(shapely.box(*(centre - half), *(centre + half)), rng.uniform(0, 180))


def _scatter(rng: Generator, region: Any, count: int, apart: float, box: Array) -> Array:
    """Points in `region` and in the box (low, high), each at least `apart` from the others."""
    shapely.prepare(region)
    points = np.zeros((0, 2))
    while len(points) < count:
        point = rng.uniform(box[0], box[1], 2)
        if shapely.contains_xy(region, *point) and (np.hypot(*(points - point).T) >= apart).all():
            points = np.vstack([points, point])
    return points


def _open_space(shapes: Sequence[Any], passage: float, clear: float, box: Array) -> Any:
    """Where points are `clear` of the shapes and joined to the outside by ways `passage` wide."""
    solid, outside = shapely.union_all(shapes), shapely.box(*box.ravel()).buffer(2)
    joined = max(shapely.get_parts(outside - solid.buffer(passage / 2)), key=lambda part: part.area)
    return joined - solid.buffer(clear)


def rects(rng: Generator, drones: int, obstacles: int, side: float) -> World:
    """Worlds like GCBF+'s: random rectangles, with starts and goals anywhere among them."""
    box = np.array([[0, 0], [side, side]])
    shapes = [_rectangle(rng, rng.uniform(*box), (0.1, 0.5)) for _ in range(obstacles)]
    region = _open_space(shapes, 0.17, 0.2, box)
    return _world(POINT, shapes, *(_scatter(rng, region, drones, 0.2, box) for _ in range(2)))


def paper(rng: Generator) -> World:
    """The OE-CLBF paper's room: two drones on each side cross to the other."""
    shapes = []
    for centre in rng.uniform((-2.4, -1.5), (2.4, 1.5), (6, 2)):
        half = rng.uniform(0.3, 0.6, 2)
        disc = shapely.Point(centre).buffer(half[0], 4)
        shapes.append(
            disc if rng.random() < 0.4 else shapely.box(*(centre - half), *(centre + half))
        )

    def sides(sign: int) -> Array:
        u = (rng.uniform(0.15, 1, (4, 2)) * rng.choice([-1, 1], (4, 1)) * (1, -1)).ravel()
        x, y = sign * np.repeat([3.7, -3.7], 2), sign * np.repeat([2.8, -2.8], 2)
        return np.r_[np.c_[x, 2.4 * u[:4]], np.c_[3 * u[4:], y]]

    base = {
        **POINT,
        "vehicle": {**POINT["vehicle"], "radius": 0.1, "dt": 0.1},
        "lidar": {"beams": 50, "range": 1.5},
        "comms": {"range": 2.5},
    }
    return _world(base, shapes, sides(1), sides(-1))


def _wall(corners: Sequence[tuple[float, float]], size: float) -> Any:
    line = shapely.LineString(np.array(corners) * size)
    return line.buffer(0.04 * size, cap_style="square", join_style="mitre")


def traps(rng: Generator, base: World = POINT, size: float = 1.0) -> World:
    """A cup in the way, a cage whose door faces away, or a spiral."""
    row = np.linspace(-0.38, 0.38, 4)
    starts, goals = np.c_[np.zeros(4), row], np.c_[np.full(4, 1.7), row]
    kind, w, d = rng.integers(3), rng.uniform(0.6, 1.0), rng.uniform(0.6, 1.0)
    if kind == 0:
        corners = [(0.6 - d, w), (0.6, w), (0.6, -w), (0.6 - d, -w)]
        starts[:, 0] = -1.6
    elif kind == 1:
        door = rng.uniform(0.16, 0.22)
        upper = [(-0.35, door), (-1.0, door), (-1.0, 0.75), (d, 0.75)]
        corners = upper + [(x, -y) for x, y in reversed(upper)]
    else:
        a, b = 0.5, rng.uniform(0.9, 1.05)
        corners = [(-a, a), (a, a), (a, -a), (-b, -a), (-b, b), (b, b), (b, -b), (-b, -b)]
        starts = 0.2 * np.array([(1, 1), (1, -1), (-1, 1), (-1, -1)])
    return _turned(rng, base, [_wall(corners, size)], starts * size, goals * size)


def _circle(rng: Generator, count: int, radius: float) -> Array:
    angles = rng.uniform(0, math.tau) + np.arange(count) * math.tau / count
    return radius * np.c_[np.cos(angles), np.sin(angles)]


def bottlenecks(rng: Generator, base: World = POINT, size: float = 1.0) -> World:
    """Two rooms swap their drones through a one-drone door or corridor; or a circle inverts."""
    if rng.random() < 0.25:
        count = rng.choice([4, 8, 16, 32])
        starts = _circle(rng, count, size * max(0.6, count / 20))
        return _world(base, [], starts, -starts)
    gap, half = rng.uniform(0.09, 0.1), rng.choice([0.04, 0.25, 0.5, 0.8])
    offset, end = rng.uniform(-0.4, 0.4), half + 1.3
    boxes = [(-half, offset + gap, half, 1.2), (-half, -1.2, half, offset - gap)]
    shapes = [shapely.box(*np.array(box) * size) for box in boxes]
    room = [(-end, -1.2), (end, -1.2), (end, 1.2), (-end, 1.2)]
    shapes += [_wall([room[k - 1], room[k]], size) for k in range(4)]
    left = np.c_[np.full(4, -half - 0.75), np.linspace(-0.6, 0.6, 4)]
    starts = np.r_[left, -left] + rng.uniform(-0.04, 0.04, (8, 2))
    goals = starts[np.r_[4 + rng.permutation(4), rng.permutation(4)]]
    return _turned(rng, base, shapes, starts * size, goals * size)


def _trees(rng: Generator, count: int, spread: tuple[float, float]) -> list[Any]:
    shapes: list[Any] = []
    for centre in rng.uniform(-1, 1, (100 * count, 2)) * spread:
        disc = shapely.Point(centre).buffer(rng.uniform(0.1, 0.4), 4)
        shape = disc if rng.random() < 0.5 else _rectangle(rng, centre, (0.2, 0.7))
        if len(shapes) < count and all(shape.distance(other) > 0.6 for other in shapes):
            shapes.append(shape)
    return shapes


def forest(rng: Generator, base: World, half: float, drones: int, trees: int) -> World:
    """Two lines of Crazyflies cross among pillars."""
    left = np.c_[np.full(drones // 2, 0.8 - half), np.linspace(-half, half, drones // 2) / 2]
    starts = np.r_[left, -left]
    goals = -starts + rng.uniform(-0.15, 0.15, starts.shape)
    shapes = _trees(rng, trees, (half - 2, half - 0.8))
    return _world({**CRAZYFLIE, **base, **_fence(half)}, shapes, starts, goals)


def swap(rng: Generator) -> World:
    """Eight fast Crazyflies on a circle fly to its opposite side."""
    starts = _circle(rng, 8, rng.uniform(3.0, 4.0))
    base = {
        "duration": 15,
        "vehicle": {"max_speed": 4.0, "max_accel": 7.0},
        "lidar": {**CRAZYFLIE["lidar"], "range": 8.0},
        "comms": {**CRAZYFLIE["comms"], "range": 10.0},
    }
    return _world({**base, **_fence(6)}, [], starts, -starts)


def mixed(rng: Generator) -> World:
    """A crowded room, with the vehicle, sensor, link and heights all drawn at random."""
    lidar = {
        "beams": int(rng.choice([16, 36, 90, 360, 720])),
        "range": rng.uniform(4, 8),
        "rate": int(rng.choice([5, 10, 25])),
        "noise": rng.uniform(0, 0.03),
    }
    base = {
        "duration": 120,
        "vehicle": {"max_speed": rng.uniform(0.5, 3), "max_accel": rng.uniform(2, 8)},
        "lidar": DECK["lidar"] if rng.random() < 0.2 else lidar,
        "comms": {
            "range": rng.uniform(3, 10),
            "delay": rng.uniform(0, 0.15),
            "loss": rng.uniform(0, 0.3),
        },
        **_fence(4),
    }
    if base["lidar"] is not lidar:
        base["vehicle"]["max_speed"] = rng.uniform(0.4, 1.5)
    shapes, box = _trees(rng, 8, (2.8, 2.8)), np.array([[-3.5, -3.5], [3.5, 3.5]])
    region = _open_space(shapes, 0.8, 0.45, box)
    starts, goals = (_scatter(rng, region, 12, 0.9, box) for _ in range(2))
    heights = rng.uniform(0.5, 2.0, (2, 12))
    heights[0] *= rng.random(12) < 0.7  # some start on the floor
    return _world(base, shapes, np.c_[starts, heights[0]], np.c_[goals, heights[1]])


def task(rng: Generator, kind: str, drones: int) -> World:
    """The tasks of Batra et al. (CoRL 2021): 16 s in a 10 m cube, with a change every 4 to 6 s."""

    def place() -> list[float]:
        return (rng.uniform(-1, 1, 3) * (2, 2, 1) + (0, 0, 5)).tolist()

    def formation(at: list[float]) -> World:
        shape = rng.choice(["circle", "sphere", "grid", "cube"])
        return {"task": "formation", "shape": shape, "at": at, "spacing": rng.uniform(0.25, 0.8)}

    centre = [0.0, 0.0, 5.0]
    stages = {
        "static-goal": lambda k: {"task": "shared_goal", "at": centre},
        "moving-goal": lambda k: {"task": "shared_goal", "at": place()},
        "swap-goals": lambda k: {"task": "swap"} if k else formation(centre),
        "formations": lambda k: formation(
            np.add(centre, np.subtract(place(), centre) / 4).tolist()
        ),
    }
    mission = [{**stages[kind](k), "duration": round(rng.uniform(4, 6), 1)} for k in range(3)]
    box = np.array([[-3, -3], [3, 3]])
    starts = np.c_[
        _scatter(rng, shapely.box(*box.ravel()), drones, 0.7, box), rng.uniform(4, 6, drones)
    ]
    base = {
        **CRAZYFLIE,
        "comms": {"range": 5.0},
        "bounds": {"min": [-5, -5, 0], "max": [5, 5, 10]},
        "mission": mission,
    }
    return _world(base, [], starts, starts)


def people(rng: Generator, speed: float = 1.0, count: int = 1, pillars: int = 3) -> World:
    """People walk across a room, through the drones' ways and their goals."""
    shapes = _trees(rng, pillars, (1.5, 3.0))
    box = np.array([[-3.0, -3.0], [3.0, 3.0]])
    starts, goals = (_scatter(rng, _open_space(shapes, 0.8, 0.7, box), 4, 1.2, box) for _ in "ab")
    world = _world({**SLOW, **_fence(5), "duration": 60}, shapes, starts, goals)
    solid = shapely.union_all(shapes)
    walkers: list[World] = []
    while len(walkers) < count:
        k, angle = rng.integers(4), rng.uniform(0, math.tau)
        share = min(1.0, rng.uniform(0.3, 1.5))
        direction = np.array([math.cos(angle), math.sin(angle)])
        meeting = starts[k] + share * (goals[k] - starts[k])
        due = 0.5 + math.dist(starts[k], meeting) + (share == 1) * rng.uniform(0, 3)
        start, end = meeting - speed * due * direction, meeting + 8 * direction
        clear = np.linalg.norm(starts - start, axis=1).min() > 0.6 + speed
        if clear and not solid.dwithin(shapely.LineString([start, end]), 0.25):
            walkers.append(
                {"circle": start.tolist(), "radius": 0.25, "path": [end.tolist()], "speed": speed}
            )
    return {**world, "obstacles": world["obstacles"] + walkers}


TASKS = ("static-goal", "moving-goal", "swap-goals", "formations")
# Each suite's generator, and its usual number of flights
SUITES: dict[str, tuple[Callable[[Generator], World], int]] = {
    "paper": (paper, 20),
    "rects-8": (functools.partial(rects, drones=8, obstacles=8, side=4), 16),
    "rects-32": (functools.partial(rects, drones=32, obstacles=16, side=4), 16),
    "rects-64": (functools.partial(rects, drones=64, obstacles=32, side=4), 16),
    "rects-256": (functools.partial(rects, drones=256, obstacles=32, side=8), 4),
    "rects-512": (functools.partial(rects, drones=512, obstacles=32, side=8), 2),
    "traps": (traps, 12),
    "bottlenecks": (bottlenecks, 12),
    "forest": (functools.partial(forest, base={}, half=5, drones=8, trees=16), 12),
    "lossy": (functools.partial(forest, base=POOR_LINK, half=5, drones=8, trees=16), 8),
    "multiranger": (functools.partial(forest, base=DECK, half=3.5, drones=4, trees=6), 8),
    "crowd": (functools.partial(forest, base={}, half=5, drones=16, trees=24), 8),
    "multiranger-crowd": (functools.partial(forest, base=DECK, half=3.5, drones=12, trees=6), 8),
    "swap": (swap, 8),
    "crazyflie-traps": (functools.partial(traps, base=SLOW, size=2.5), 12),
    "crazyflie-bottlenecks": (functools.partial(bottlenecks, base=SLOW, size=3.0), 12),
    "mixed": (mixed, 12),
    "people": (people, 20),
    **{
        f"{kind}-{drones}": (functools.partial(task, kind=kind, drones=drones), 20)
        for kind in TASKS
        for drones in (8, 32)
    },
}


def generate(suite: str, flights: int | None = None, seed: int = 0) -> list[Scenario]:
    """Scenarios from consecutive seeds, each named after its own."""
    make, usual = SUITES[suite]
    return [
        parse_scenario({**make(np.random.default_rng(k)), "name": f"{suite}-{k}", "seed": k}, suite)
        for k in range(seed, seed + (flights or usual))
    ]
