"""Whether a well-formed scenario describes a flight that can begin."""

from collections.abc import Iterator

import numpy as np
import shapely

from oeclbf_ros.choices import MethodName
from oeclbf_ros.core.envelope import Envelope, derive
from oeclbf_ros.errors import InputError
from oeclbf_ros.scenario.formations import slots
from oeclbf_ros.scenario.geometry import (
    moving,
    nearest_obstacle,
    pairs_within,
    shapes,
    squashed,
    standing,
)
from oeclbf_ros.scenario.schema import (
    MOST_IN_MISSION,
    MOST_MOVING,
    MOST_OBSTACLES,
    MOST_SLOTS,
    Drone,
    Scenario,
)
from oeclbf_ros.settings import DOWNWASH, FARTHEST, Point3, Settings

DODGED = 1.0  # m/s; see docs/directing.md


def problems(scenario: Scenario, written: int) -> Iterator[str]:
    """Each as "key: what is wrong; how to mend it". Obstacles past `written` are a map's."""
    try:
        yield from _mission_problems(scenario, derive(scenario))
    except InputError as error:
        yield str(error)
    if len(scenario.obstacles) > MOST_OBSTACLES or len(moving(scenario)) > MOST_MOVING:
        yield f"obstacles: keep to {MOST_OBSTACLES} with the map's, and to {MOST_MOVING} that move"

    drones, radius = scenario.drones, scenario.vehicle.radius
    first_named: dict[str, int] = {}
    for k, drone in enumerate(drones):
        if (first := first_named.setdefault(drone.name, k)) != k:
            yield f"drones[{k}].name: drones[{first}] is {drone.name} too; give each its own name"
        for key, place in {"start": drone.start, **_stops(drone)}.items():
            if problem := misplaced(scenario, place):
                yield f"drones[{k}].{key}: {problem}"
            if scenario.vehicle.model == "point" and place[2] != drone.start[2]:
                level = drone.start[2]
                yield f"drones[{k}].{key}: a point vehicle cannot climb; set z to {level:g}"

    starts = np.array([drone.start for drone in drones])
    gaps, obstacles = nearest_obstacle(scenario, shapely.points(starts[:, :2]))
    for k in np.flatnonzero(gaps < radius).tolist():
        what = f"obstacles[{obstacles[k]}]" if obstacles[k] < written else "a solid part of the map"
        yield (
            f"drones[{k}].start: {drones[k].name} is in or touching {what}; "
            f"move it more than {radius:g} m clear"
        )
    starts = squashed(scenario, starts)
    for i, j in pairs_within(starts, 2 * radius).T.tolist():
        if np.linalg.norm(starts[i] - starts[j]) < 2 * radius:
            yield (
                f"drones[{j}].start: {drones[j].name} is inside {drones[i].name} or its downwash; "
                f"move them more than {2 * radius:g} m apart sideways or {DOWNWASH:g} m in height"
            )


def _stops(drone: Drone) -> dict[str, Point3]:
    return {**{f"waypoints[{k}]": p for k, p in enumerate(drone.waypoints)}, "goal": drone.goal}


def _mission_problems(scenario: Scenario, e: Envelope) -> Iterator[str]:
    mission, count = scenario.mission, len(scenario.drones)
    if mission and (count > MOST_IN_MISSION or count * len(mission) > MOST_SLOTS):
        yield f"mission: keep to {MOST_IN_MISSION} drones, and {MOST_SLOTS} drones times stages"
        return
    if (total := sum(stage.duration for stage in mission)) >= scenario.duration:
        yield f"duration: the mission alone takes {total:g} s; raise it to {total + 20:g} or so"
    heights = {drone.start[2] for drone in scenario.drones}
    if mission and mission[0].task in ("swap", "moving_goal") and not min(heights):
        yield "mission[0].task: that would begin on the floor; put a formation or shared_goal first"
    for k, stage in enumerate(mission):
        if stage.at is None:
            continue
        if problem := misplaced(scenario, stage.at):
            yield f"mission[{k}].at: {problem}"
            continue
        places = slots(e, stage, count)
        if len(places) < count:
            yield f"mission[{k}].at: {count} drones do not fit round it; widen bounds"
        elif e.planar and len({*heights, *places[:, 2].tolist()}) > 1:
            yield f"mission[{k}]: point vehicles cannot climb; keep it flat, at their height"
        elif (places < e.fence_min).any() or (places > e.fence_max).any():
            low, high = places.min(axis=0).round(2).tolist(), places.max(axis=0).round(2).tolist()
            yield (
                f"mission[{k}]: the {stage.shape} reaches from {low} to {high}, outside the fence "
                "or under the floor; move at, lower spacing, or widen bounds"
            )


def misplaced(settings: Settings, place: Point3) -> str | None:
    """What is wrong with a start or goal, if anything."""
    bounds = settings.bounds
    if not all(abs(x) <= FARTHEST for x in place):
        return f"{list(place)} is no place; use numbers within {FARTHEST} m of the origin"
    if bounds and not all(
        a <= x <= b for a, x, b in zip(bounds.min, place, bounds.max, strict=True)
    ):
        return (
            f"{list(place)} is outside the fence; move it between "
            f"{list(bounds.min)} and {list(bounds.max)}, or widen bounds"
        )
    if place[2] < 0:
        return f"z = {place[2]:g} is under the floor; z points up, so make it 0 or more"
    return None


def undodgeable(scenario: Scenario) -> Iterator[str]:
    e, fastest = derive(scenario), max((o.speed or 0.0 for o in moving(scenario)), default=0.0)
    if fastest and (e.sweep or scenario.method != MethodName.OECLBF):
        yield "obstacles: some move; to dodge them, use the method oeclbf and 24 beams or more"
    elif fastest > min(e.speed, DODGED):
        yield (
            f"obstacles: one moves at {fastest:g} m/s; drones dodge up to {DODGED:g} m/s, and no "
            f"more than their own {e.speed:g}; lower its speed"
        )


def unreachable_goals(scenario: Scenario) -> Iterator[str]:
    """Judged on the true world. Such a flight is safe, so this is no reason to refuse it."""
    e, drones = derive(scenario), scenario.drones
    cores, radii = shapes(standing(scenario))
    solid = shapely.union_all(shapely.buffer(cores, radii + e.clearance))
    ends = np.array([[drone.start, drone.goal] for drone in drones])
    staged = {k: slots(e, s, len(drones)) for k, s in enumerate(scenario.mission) if s.at}
    visited = np.vstack([*ends, *staged.values(), *(d.waypoints for d in drones if d.waypoints)])
    area = shapely.envelope(shapely.multipoints(visited[:, :2]) | solid).buffer(1.0)
    if scenario.bounds:
        area = shapely.box(*e.fence_min[:2], *e.fence_max[:2])
    rooms = shapely.STRtree(shapely.get_parts(area - solid))
    for k, drone in enumerate(drones):
        start = rooms.query(shapely.Point(drone.start[:2]), "dwithin", e.clearance)
        for key, place in _stops(drone).items():
            goal = rooms.query(shapely.Point(place[:2]), "dwithin", e.tolerance)
            if not len(goal):
                yield (
                    f"drones[{k}].{key}: in or too near an obstacle; "
                    f"move it {e.clearance:.2f} m clear"
                )
            elif not set(start) & set(goal):
                yield (
                    f"drones[{k}].{key}: no way to it is {2 * e.clearance:.2f} m wide; move it, "
                    "widen the way, or lower vehicle.max_accel for tighter margins"
                )
    for k, places in staged.items():
        points = shapely.points(places[:, :2])
        if len(set(rooms.query(points, "dwithin", e.tolerance)[0])) < len(points):
            yield f"mission[{k}].at: some of its slots are in or too near an obstacle; move it"
    goals = squashed(scenario, ends[:, 1])
    least = e.separation - e.tolerance
    for i, j in pairs_within(goals, max(least, 0.0)).T.tolist():
        if np.linalg.norm(goals[i] - goals[j]) < least:
            yield (
                f"drones[{j}].goal: {drones[i].name} needs the same place; move the goals "
                f"{e.separation:.2f} m apart"
            )
